"""Describes the SDK's components as their files would."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from azure.ai.ml import load_component
from azure.ai.ml.entities import (
    Command,
    CommandComponent,
    Component,
    Job,
    ParallelComponent,
    PipelineComponent,
)

from amlio.api import documents
from amlio.api.internals import as_dict, component_of, is_from_a_file, source_file
from amlio.api.values import without_empty
from amlio.diagnostics import Route
from amlio.spec.ports import AMLIO_INPUT_KEYS
from amlio.syntax.document import load_document
from amlio.syntax.trees import mapping_at, updated

# The SDK sends a step's component without a name, and makes its version from a hash.
_NOT_SENT = ("$schema", "name", "version", "id", "creation_context")


def loaded_again(component: Component) -> Component | None:
    """The component as its file has it now, or None if it has no file that can be loaded."""
    file = _file_of(component)
    if file is None:
        return None
    try:
        return load_component(file, params_override=[{"name": "again"}])
    except Exception:  # The SDK raises a dozen unrelated types for bad input.
        return None


def unchanged_file(component: Component, *, local: bool) -> Path | None:
    """The component's file, or None if the SDK would send something other than the file says."""
    loaded = loaded_again(component)
    if loaded is None or _has_inferred_optional_inputs(loaded):
        return None
    if local and _has_unsent_variables(loaded):  # A local run of the file would have them.
        return None
    try:
        is_unchanged = _comparable(loaded) == _comparable(component)
    except Exception:  # What the SDK cannot write is reported when the object is described.
        return None
    return _file_of(component) if is_unchanged else None


def _comparable(component: Component) -> tuple[dict[str, Any], dict[str, Any]]:
    return _as_sent(component), _code_and_environment(component)


def unsent_variables(component: Any, step: Any = None) -> list[str]:
    """The component's variables that a pipeline loses, as the SDK sends only a step's own."""
    if not isinstance(component, CommandComponent):
        return []
    own = step.environment_variables if isinstance(step, Command) else None
    sent = own if isinstance(own, Mapping) else {}
    return [name for name in component.environment_variables or {} if name not in sent]


def _has_unsent_variables(component: Any, step: Any = None) -> bool:
    if isinstance(component, PipelineComponent):
        steps = steps_with_components(component)
        return any(_has_unsent_variables(component_of(each), each) for each in steps)
    return bool(unsent_variables(component, step))


def steps_with_components(pipeline: PipelineComponent) -> list[Any]:
    """The pipeline's steps, except branches, loops and AutoML steps."""
    steps = pipeline.jobs.values()
    return [step for step in steps if isinstance(step, Job) and step.type != "automl"]


def _has_inferred_optional_inputs(loaded: Component) -> bool:
    """Whether the SDK lets a step leave out an input that the file requires."""
    written = mapping_at(written_in_its_file(loaded), "inputs")
    return any(
        port.optional and not mapping_at(written, name).keys() & {"optional", "default"}
        for name, port in loaded.inputs.items()
        if name in written
    )


def written_in_its_file(component: Component) -> dict[Any, Any]:
    """The contents of the component's file, with amlio's keys, which the SDK ignores."""
    file = _file_of(component)
    return load_document(file).data if file else {}


def component_fields(component: Component) -> dict[str, Any]:
    """The component's fields, with absolute paths so that they can stand in any file."""
    fields = _as_sent(component)
    if isinstance(component, ParallelComponent) and component.task:
        fields["task"] |= _code_and_environment(component.task)
    else:
        fields |= _code_and_environment(component)
    if isinstance(component, CommandComponent):
        fields["environment_variables"] = None  # Only a step's own are sent.
    fields = without_empty(updated(fields, _amlio_keys(component)))
    return documents.with_absolute_paths(fields, component.base_path)


def _code_and_environment(holder: Any) -> dict[str, Any]:
    """The two fields, read directly: the SDK would write a missing folder as an asset."""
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
