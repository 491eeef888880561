"""Describes the SDK's Python objects as the job file that would say the same."""

import re
from pathlib import Path
from typing import Any

from azure.ai.ml import Input as SdkInput
from azure.ai.ml import Output as SdkOutput
from azure.ai.ml.entities import Environment
from azure.ai.ml.sweep import Choice

from amlio.api.findings import caller
from amlio.api.internals import as_dict
from amlio.api.keys import amlio_keys
from amlio.api.values import plain, without_empty, without_none
from amlio.spec.bindings import bound_to
from amlio.spec.local_paths import AUTOML_DATA, local_paths
from amlio.syntax.document import Document
from amlio.syntax.secret_values import remember_values
from amlio.syntax.trees import updated
from amlio.vocabulary import locations
from amlio.vocabulary.modes import INPUT_MODES, LITERAL_TYPES

_BARE_ASSET = re.compile(r"(?!azureml:|file:)[\w.-]+[:@][\w.+-]+|/subscriptions/.+")
PLACEHOLDER = "azureml:stand-in:1"
"""Takes the place of a part that the SDK would write wrongly, while it writes the rest."""


def document(data: dict[str, Any], base: Path | None = None) -> Document:
    remember_values(data)
    return Document(data, base or Path.cwd(), caller())


def input_fields(value: Any) -> Any:
    """An input as a job file has it: a literal, or the fields of a data input."""
    if not isinstance(value, SdkInput):
        literal = plain(value)
        if isinstance(literal, str | int | float | None):
            return literal
        return ""  # A search space, or a pipeline's binding, is a literal whose value comes later.
    if value.type in LITERAL_TYPES:
        return "" if value.default is None else plain(value.default)
    return without_none(
        type=value.type,
        path=value.path,
        mode=value.mode,
        datastore=value.datastore,
        path_on_compute=value.path_on_compute,
        **amlio_keys(value),
    )


def given_input(value: Any) -> Any:
    """An input's fields in a job that is to be sent. The SDK keeps an asset without `azureml:`."""
    fields = input_fields(value)
    if isinstance(fields, dict) and _BARE_ASSET.fullmatch(str(fields.get("path"))):
        fields["path"] = asset_reference(fields["path"])
    return fields


def with_declared_mode(fields: dict[str, Any], declared: SdkInput) -> dict[str, Any]:
    """An input's fields, with the mode that its component declares if it has none of its own."""
    if declared.mode in INPUT_MODES["mltable"]:  # A component may have modes that no job has.
        return {"mode": declared.mode} | fields
    return fields


def output_fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, SdkOutput) or value.type in LITERAL_TYPES:
        return {}
    names = ("type", "path", "mode", "name", "version", "path_on_compute")
    return without_none(**{name: getattr(value, name, None) for name in names})


def environment_fields(environment: Any) -> Any:
    if environment is None:
        return None
    if not isinstance(environment, Environment):
        return asset_reference(environment) if isinstance(environment, str) else plain(environment)
    if environment.id:
        return asset_reference(environment.id)
    fields = without_empty(as_dict(environment))
    if environment.path:  # The SDK writes its build context as seen from the working directory.
        fields["build"]["path"] = Path(environment.path).as_posix()
    return {key: value for key, value in fields.items() if key not in ("name", "version")}


def object_fields(value: Any) -> Any:
    """What a job file has for one of the SDK's values, or the value if that is not known."""
    if isinstance(value, SdkInput):
        job = {"inputs": {"only": given_input(value)}}  # Paths are found by their keys in a job.
        return with_absolute_paths(job, Path.cwd())["inputs"]["only"]
    if isinstance(value, SdkOutput):
        return output_fields(value)
    if isinstance(value, Environment):
        return environment_fields(value)
    if type(value).__module__ == Choice.__module__:  # One of a sweep's distributions.
        return without_none(**vars(value))
    return value


def automl_parts(job: Any) -> dict[str, Any]:
    """An AutoML job's data and search space.

    The SDK would write local data as an asset, and a search space as text that it cannot read.
    """
    parts = {}
    for key in AUTOML_DATA:
        data = getattr(job, key, None)
        if isinstance(data, SdkInput) and not bound_to(data.path):
            parts[key] = given_input(data)
    if spaces := getattr(job, "search_space", None):
        parts["search_space"] = [
            without_none(**{key: object_fields(value) for key, value in vars(space).items()})
            for space in spaces
        ]
    return parts


def code_field(code: Any) -> str | None:
    if code is None:
        return None
    text = str(plain(code))
    return asset_reference(text) if isinstance(locations.parse(text), locations.Asset) else text


def with_absolute_paths(data: dict[str, Any], base: Any) -> dict[str, Any]:
    """The data with its paths made absolute, where relative ones start at `base`."""
    folder = Path(base).absolute()
    paths = {
        each.route: each.prefix + each.resolve(folder).as_posix() for each in local_paths(data)
    }
    return dict(updated(data, paths))


def asset_reference(text: str) -> str:
    """The reference with `azureml:` in front, which Python lets a user leave out."""
    return text if text.startswith(("azureml:", "${{")) else f"azureml:{text}"


def sdk_reference(text: str) -> str:
    """The reference for the SDK, which takes `NAME@latest` only without `azureml:` in front."""
    location = locations.parse(text)
    if isinstance(location, locations.Asset) and location.label:
        return text.removeprefix("azureml:")
    return text
