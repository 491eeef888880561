"""Describes the SDK's Python objects as the job file that would say the same."""

import enum
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from azure.ai.ml import Input as SdkInput
from azure.ai.ml import Output as SdkOutput
from azure.ai.ml.entities import Command

from amlio.api.findings import caller
from amlio.api.internals import private
from amlio.api.keys import amlio_keys
from amlio.syntax.document import Document
from amlio.syntax.secret_values import remember_values
from amlio.vocabulary import locations
from amlio.vocabulary.modes import DATA_TYPES, LITERAL_TYPES


def document(data: dict[str, Any], base: Path | None = None) -> Document:
    remember_values(data)
    return Document(data, base or Path.cwd(), caller())


def plain(value: Any) -> Any:
    """The value in the types that YAML has."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return kind(value)  # It may be of a subclass, such as NumPy's float64.
    return value


def without_none(**fields: Any) -> dict[str, Any]:
    return {key: plain(value) for key, value in fields.items() if value is not None}


def input_fields(value: Any) -> Any:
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


def output_fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, SdkOutput) or value.type in LITERAL_TYPES:
        return {}
    names = ("type", "path", "mode", "name", "version", "path_on_compute")
    return without_none(**{name: getattr(value, name, None) for name in names})


def environment_reference(text: str) -> str:
    """In Python the `azureml:` in front is optional."""
    return text if text.startswith("azureml:") else f"azureml:{text}"


def sdk_reference(text: str) -> str:
    """In Python the SDK would look `azureml:NAME@latest` up under the name `azureml:NAME`."""
    location = locations.parse(text)
    if isinstance(location, locations.Asset) and location.label:
        return text.removeprefix("azureml:")
    return text


def command_document(job: Command) -> Document:
    if not isinstance(job, Command):
        raise TypeError(
            f"submit() takes a Command or the path of a job file, not a {type(job).__name__}; "
            "pass other jobs to MLClient.jobs.create_or_update"
        )
    stock = private(job, "_to_job")()
    inputs, outputs = stock.inputs or {}, stock.outputs or {}
    code, environment = stock.code, stock.environment
    # The SDK's own dump mistakes local paths for assets, and insists on an environment.
    stock.inputs, stock.outputs, stock.code = {}, {}, None
    stock.environment = "azureml:stand-in:1" if isinstance(environment, str | None) else environment
    data = {
        key: value
        for key, value in plain(private(stock, "_to_dict")()).items()
        if value not in ({}, None)
    }
    if isinstance(environment, str | None):
        del data["environment"]
    ports = getattr(job.component, "inputs", {})
    optional = {name for name, port in ports.items() if port.optional}
    bound = {name: input_fields(each) for name, each in inputs.items() if each is not None}
    bound = {
        name: each for name, each in bound.items() if not (name in optional and _is_unbound(each))
    }
    data |= without_none(
        code=code,
        environment=environment_reference(environment) if isinstance(environment, str) else None,
        inputs=bound or None,
        outputs={name: output_fields(each) for name, each in outputs.items()} or None,
    )
    # An optional input without a value is meant to drop its block.
    ignore = [
        *getattr(job.component, "reported_rules", ()),
        *["absent-optional-input"] * bool(optional),
    ]
    if ignore:
        data["amlio"] = {"ignore": ignore}
    return document(data, Path(job.base_path).absolute())


def _is_unbound(fields: Any) -> bool:
    return isinstance(fields, dict) and fields.get("type") in DATA_TYPES and "path" not in fields
