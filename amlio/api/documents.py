"""Describes the SDK's Python objects as the job file that would say the same."""

import enum
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from azure.ai.ml import Input as SdkInput
from azure.ai.ml import Output as SdkOutput

from amlio.api.findings import caller
from amlio.api.keys import amlio_keys
from amlio.syntax.document import Document
from amlio.syntax.secret_values import remember_values
from amlio.vocabulary import locations
from amlio.vocabulary.modes import INPUT_MODES, LITERAL_TYPES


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


def asset_reference(text: str) -> str:
    """In Python the `azureml:` in front is optional."""
    return text if text.startswith("azureml:") else f"azureml:{text}"


def sdk_reference(text: str) -> str:
    """In Python the SDK would look `azureml:NAME@latest` up under the name `azureml:NAME`."""
    location = locations.parse(text)
    if isinstance(location, locations.Asset) and location.label:
        return text.removeprefix("azureml:")
    return text
