"""Describes a `PipelineJob` and its steps.

The SDK writes most keys of each part itself. Inputs, outputs, components and paths are written
here, since the SDK's text for them does not load back to the same job.
"""

from collections.abc import Iterator
from typing import Any

from azure.ai.ml import Input as SdkInput
from azure.ai.ml import Output as SdkOutput
from azure.ai.ml.entities import (
    CommandComponent,
    Component,
    Job,
    Parallel,
    Pipeline,
    PipelineComponent,
    PipelineJob,
    Spark,
    Sweep,
)

from amlio.api import components, documents
from amlio.api.commands import refuse_late_keys
from amlio.api.documents import PLACEHOLDER
from amlio.api.findings import refusal
from amlio.api.internals import (
    as_dict,
    bound_values,
    built_inputs,
    built_outputs,
    changed_copy,
    component_of,
    source_file,
)
from amlio.api.keys import amlio_keys
from amlio.api.restoring import restored
from amlio.api.scratch import Scratch
from amlio.api.step_positions import step_positions
from amlio.api.values import plain, without_empty
from amlio.diagnostics import Route, shown
from amlio.spec.bindings import bound_to
from amlio.syntax.trees import REMOVE, mapping_at, updated
from amlio.vocabulary.expressions import expression


class PipelineWriter:
    """Describes each component once, however many steps use it."""

    def __init__(self, scratch: Scratch, *, local: bool) -> None:
        self._scratch, self._is_local = scratch, local
        self._described: dict[int, tuple[Component, Any]] = {}
        """By `id()`. Each component is kept, so that no other gets its id."""

    def job(self, job: PipelineJob) -> dict[str, Any]:
        bare = changed_copy(job, component=PLACEHOLDER, jobs={}, inputs={}, outputs={})
        fields = as_dict(bare) | {"inputs": _inputs(job), "outputs": _outputs(job)}
        if job.settings is not None:  # The SDK writes only those that it knows, but sends all.
            fields["settings"] = as_dict(job.settings) | fields.get("settings", {})
        component = job.component
        # A pipeline that is registered, or has a file, is referred to. Any other is written out.
        if isinstance(component, str) or component.id or components.written_in_its_file(component):
            return without_empty(fields | {"component": self._component(component)})
        return without_empty(fields | {"component": None, "jobs": self._steps(component)})

    def _steps(self, pipeline: PipelineComponent) -> dict[str, Any]:
        return {
            name: documents.with_absolute_paths(self._step(step), pipeline.base_path)
            for name, step in pipeline.jobs.items()
        }

    def _step(self, step: Any) -> dict[str, Any]:
        if not isinstance(step, Job):  # A branch or a loop.
            return without_empty(as_dict(step))
        if step.type == "automl":
            fields = as_dict(step, inside_pipeline=True) | documents.automl_parts(step)
            return without_empty(fields | {"outputs": _outputs(step)})
        refuse_late_keys(step)
        component = component_of(step)
        fields = as_dict(changed_copy(step, component=PLACEHOLDER, inputs={}, outputs={}))
        fields |= {
            "trial" if isinstance(step, Sweep) else "component": self._component(component),
            "inputs": _inputs(step),
            "outputs": _outputs(step),
            "display_name": step.display_name,
            "tags": step.tags,
            "environment": None,  # The SDK sends only the component's.
        }
        if reported := getattr(component, "reported_rules", None):
            fields["amlio"] = {"ignore": plain(reported)}
        if isinstance(step, Pipeline) and step.compute:
            fields["compute"] = str(step.compute)  # Here the SDK would not take `azureml:` off.
        if isinstance(step, Spark) and step.entry == getattr(component, "entry", None):
            fields.pop("entry", None)  # It is a file of the component's code, not of the step's.
        if isinstance(step, Parallel):
            _refuse_a_changed_task(step, fields.pop("task", {}))
        return without_empty(fields)

    def _component(self, component: Component | str) -> Any:
        if isinstance(component, str):
            return documents.asset_reference(component)
        if id(component) not in self._described:
            self._described[id(component)] = component, self._describe(restored(component))
        return self._described[id(component)][1]

    def _describe(self, component: Component) -> Any:
        """The component as a step names it: a name in the workspace, a file, or its fields."""
        # To run locally, a fetched component needs its workspace again only for its code.
        has_no_code = isinstance(component, CommandComponent) and component.code is None
        if component.id and not (self._is_local and has_no_code):
            return documents.asset_reference(component.id)
        if file := components.unchanged_file(component, local=self._is_local):
            return file.as_posix()
        if component.type == "promptflow_parallel":  # The flow is uploaded as it stands on disk.
            return plain(source_file(component))
        if not isinstance(component, PipelineComponent):
            return components.component_fields(component)
        # The SDK takes a pipeline within a pipeline only from a file.
        fields = components.component_fields(changed_copy(component, jobs={}))
        fields["jobs"] = self._steps(component)
        for name, port in mapping_at(fields, "inputs").items():
            if _is_optional(component, name):
                port["optional"] = True
        return self._scratch.component_file(fields, step_positions(component))


def after_overrides(data: dict[str, Any], job: PipelineJob, *, local: bool) -> dict[str, Any]:
    """Moves overrides into the steps' components, and deals with inputs that have no value."""
    changes = _moves_into_components(data) | _changes_for_absent_inputs(data, job, local=local)
    return dict(updated(data, changes))


def _moves_into_components(data: dict[str, Any]) -> dict[Route, Any]:
    """Moves a step's overridden command, code and environment into its component.

    The SDK splits a `command()` into a step and a component. An override need not know that.
    """
    changes: dict[Route, Any] = {}
    for name in mapping_at(data, "jobs"):
        step = mapping_at(data, "jobs", name)
        if mapping_at(step, "component").get("type") != "command":
            continue
        for key in step.keys() & {"command", "code", "environment"}:
            changes["jobs", name, "component", key] = step[key]
            changes["jobs", name, key] = REMOVE
    return changes


def _changes_for_absent_inputs(
    data: dict[str, Any], job: PipelineJob, *, local: bool
) -> dict[Route, Any]:
    """Changes the steps that are bound to a pipeline input without a value, or refuses them."""
    declared = getattr(job.component, "inputs", {})
    absent = declared.keys() - mapping_at(data, "inputs").keys()
    changes: dict[Route, Any] = {}
    for step, port, name in _bindings_to_inputs(data):
        if name not in absent:
            continue
        if not (_is_optional(job.component, name) or _is_optional(job.jobs.get(step), port)):
            message = f"the pipeline's required input {shown(name)} has no value"
            raise refusal("unbound-input", message, f"give it one in the call: `{name}=...`")
        if local:
            changes["jobs", step, "inputs", port] = REMOVE
        else:  # The SDK sends the binding, though the job has no such input.
            ignored = mapping_at(data, "jobs", step, "amlio").get("ignore", [])
            changes["jobs", step, "amlio", "ignore"] = [*ignored, "unknown-binding"]
    return changes


def _bindings_to_inputs(data: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each step and port that is bound to an input of the pipeline, with that input's name."""
    for step in mapping_at(data, "jobs"):
        for port, value in mapping_at(data, "jobs", step, "inputs").items():
            scope, *name = bound_to(value) or [""]
            if scope == "inputs":
                yield step, port, ".".join(name)


def _is_optional(owner: Any, name: str) -> bool:
    """Whether a component, or that of a step, can do without the input.

    As for the SDK, a pipeline can if it binds the input only to optional ones.
    """
    component = component_of(owner) if isinstance(owner, Job) else owner
    stated = getattr(getattr(component, "inputs", {}).get(name), "optional", None)
    if stated is not None or not isinstance(component, PipelineComponent):
        return bool(stated)
    binding = expression("parent", f"inputs.{name}")
    uses = [
        _is_optional(step, port)
        for step in components.steps_with_components(component)
        for port, value in _inputs(step).items()
        if binding in str(value)
    ]
    return bool(uses) and all(uses)


def _refuse_a_changed_task(step: Parallel, task: dict[str, Any]) -> None:
    """Refuses a step whose task is not its component's, which a job file cannot express."""
    component = component_of(step)
    declared = as_dict(component).get("task", {}) if isinstance(component, Component) else {}
    for key, value in task.items():
        if key not in ("code", "environment") and value != declared.get(key):
            message = f"`task.{key}` of step {shown(step.name)} differs from its component's"
            raise refusal("lost-key", message, "set it on the component, before you call that")


def _inputs(owner: Any) -> dict[str, Any]:
    given = bound_values(owner.inputs)
    kept = {name: value for name, value in given.items() if _is_kept_from_the_sdk(value)}
    inputs = built_inputs(owner, [name for name in given if name not in kept]) | kept
    return {name: _input(value) for name, value in inputs.items() if value is not None}


def _is_kept_from_the_sdk(value: Any) -> bool:
    """Whether the SDK would lose amlio's keys, or take a text that holds bindings for a path."""
    return bool(amlio_keys(value)) or (isinstance(value, str) and not bound_to(value))


def _input(value: Any) -> Any:
    if not isinstance(value, SdkInput):
        return plain(value)
    fields = documents.given_input(value)
    return _binding(fields) if isinstance(fields, dict) else fields


def _outputs(owner: Any) -> dict[str, Any]:
    return {
        name: _binding(documents.output_fields(value)) if isinstance(value, SdkOutput) else value
        for name, value in built_outputs(owner).items()
    }


def _binding(fields: dict[str, Any]) -> Any:
    """A port's fields, without `type` if it is bound. A bare binding becomes just its text."""
    if not bound_to(fields):
        return fields
    own = {key: value for key, value in fields.items() if key != "type"}
    return own["path"] if len(own) == 1 else own
