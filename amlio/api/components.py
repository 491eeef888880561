"""Describes the SDK's components as their files would."""

from pathlib import Path
from typing import Any

from azure.ai.ml import load_component
from azure.ai.ml.entities import CommandComponent, Component, ParallelComponent

from amlio.api import documents
from amlio.api.internals import as_dict, is_from_a_file, source_file
from amlio.api.values import without_empty
from amlio.diagnostics import Route
from amlio.spec.ports import AMLIO_INPUT_KEYS
from amlio.syntax.document import load_document
from amlio.syntax.trees import mapping_at, updated

# The SDK sends a step's component without a name, and makes its version from a hash.
_NOT_SENT = ("$schema", "name", "version", "id", "creation_context")


def unchanged_file(component: Component) -> Path | None:
    """The component's file, if that still says what the object does. Either may have changed."""
    file = _file_of(component)
    if file is None:
        return None
    try:
        loaded = load_component(file, params_override=[{"name": "again"}])
        return file if _as_sent(loaded) == _as_sent(component) else None
    except Exception:  # The SDK raises a dozen unrelated types for bad input.
        return None


def written_in_its_file(component: Component) -> dict[Any, Any]:
    """The file has amlio's keys, which the SDK passes over."""
    file = _file_of(component)
    return load_document(file).data if file else {}


def component_fields(component: Component) -> dict[str, Any]:
    """Its paths are absolute, so that it can stand anywhere."""
    fields = _as_sent(component)
    if isinstance(component, ParallelComponent) and component.task:
        fields["task"] |= _located_parts(component.task)
    else:
        fields |= _located_parts(component)
    if isinstance(component, CommandComponent):
        fields["environment_variables"] = None  # Only a step's own are sent.
    fields = without_empty(updated(fields, _amlio_keys(component)))
    return documents.with_absolute_paths(fields, component.base_path)


def _located_parts(holder: Any) -> dict[str, Any]:
    """Its code and environment. The SDK writes a folder that is missing as an asset."""
    return without_empty(
        {
            "code": documents.code_field(getattr(holder, "code", None)),
            "environment": documents.environment_fields(getattr(holder, "environment", None)),
        }
    )


def _file_of(component: Component) -> Path | None:
    file = source_file(component)
    return file.absolute() if file and is_from_a_file(component) and file.is_file() else None


def _as_sent(component: Component) -> dict[str, Any]:
    fields = as_dict(component)
    return {key: value for key, value in fields.items() if key not in _NOT_SENT}


def _amlio_keys(component: Component) -> dict[Route, Any]:
    written = written_in_its_file(component)
    keys: dict[Route, Any] = {("amlio",): written.get("amlio")}
    for name in component.inputs:
        port = mapping_at(written, "inputs", name)
        keys |= {("inputs", name, key): port[key] for key in AMLIO_INPUT_KEYS if key in port}
    return keys
