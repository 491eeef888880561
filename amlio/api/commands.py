"""Describes a `Command` or a `Sweep` as a job of its own.

A step holds only a part of such a job, and its component holds the rest.
"""

import copy
from pathlib import Path
from typing import Any

from azure.ai.ml import Input as SdkInput
from azure.ai.ml import Output as SdkOutput
from azure.ai.ml.entities import Command, CommandComponent, Sweep

from amlio.api import components, documents
from amlio.api.documents import PLACEHOLDER
from amlio.api.findings import refusal
from amlio.api.guards import GuardedComponent, refuse_new_keys
from amlio.api.internals import (
    as_dict,
    as_job,
    bound_values,
    changed_copy,
    component_of,
    is_from_a_job,
)
from amlio.api.profiled_steps import CALL_AGAIN, ProfiledStep
from amlio.api.restoring import restored
from amlio.api.scratch import Scratch
from amlio.api.values import plain, without_empty, without_none
from amlio.diagnostics import Route, shown
from amlio.spec.ports import PATH_KEYS
from amlio.spec.search import MOST_TRIALS
from amlio.syntax.trees import mapping_at, updated, value_at
from amlio.vocabulary import expressions
from amlio.vocabulary.modes import DATA_TYPES

_NO_SLACK = {"slack_factor": None, "slack_amount": None}


def command_fields(job: Command, scratch: Scratch) -> dict[str, Any]:
    component = _component(job)
    return (
        _settings(job, component)
        | _command_and_code(job, component, scratch)
        | _ports(job, component)
    )


def sweep_fields(sweep: Sweep, scratch: Scratch) -> dict[str, Any]:
    component = _component(sweep)
    # The SDK points the command at the search space, in the very component that it is given.
    sdk_job = as_job(changed_copy(sweep, component=copy.copy(component)))
    fields = sweep_settings(sdk_job)
    fields["trial"] |= _command_and_code(sweep, sdk_job.trial, scratch)
    return fields | _ports(sweep, component)


def sweep_settings(job: Any) -> dict[str, Any]:
    """The fields of the SDK's `SweepJob`, except its inputs and outputs."""
    trial = changed_copy(job.trial, code=None, environment=PLACEHOLDER)
    fields = without_empty(as_dict(changed_copy(job, trial=trial, inputs={}, outputs={})))
    own = {
        "code": documents.code_field(job.trial.code),
        "environment": documents.environment_fields(job.trial.environment),
    }
    fields["trial"] = without_empty(fields["trial"] | own)
    # Python may leave these out. A file must have the first, and reads the others as 0.
    fields["limits"] = {"max_total_trials": MOST_TRIALS} | fields.get("limits", {})
    if mapping_at(fields, "early_termination").get("type") == "bandit":
        fields["early_termination"] = _NO_SLACK | fields["early_termination"]
    return fields


def after_overrides(data: dict[str, Any], job: Command | Sweep) -> dict[str, Any]:
    """Checks the required inputs and resolves `$[[...]]`, once overrides have given theirs."""
    component, given = _component(job), mapping_at(data, "inputs")
    absent = component.inputs.keys() - given.keys() - mapping_at(data, "search_space").keys()
    for name, declared in component.inputs.items():
        if name in absent and not declared.optional:
            message = f"the required input {shown(name)} has no value"
            raise refusal("unbound-input", message, f"give it one in the call: `{name}=...`")
    if is_from_a_job(component):
        return data

    changes: dict[Route, Any] = {
        ("inputs", name): _as_declared(given[name], declared)
        for name, declared in component.inputs.items()
        if name in given
    }
    # Azure ML documents `$[[...]]` for components only, so it is resolved before it is sent.
    route = ("trial", "command") if isinstance(job, Sweep) else ("command",)
    if isinstance(command := value_at(data, route), str):
        changes[route] = expressions.resolve_optional_blocks(
            command, lambda found: found.scope != "inputs" or found.name not in absent
        )
    return dict(updated(data, changes))


def refuse_late_keys(step: Any) -> None:
    """Refuses amlio's keys on an input that was assigned after its step was compiled.

    The step already has its variables, and they would win over such a key.
    """
    if isinstance(component_of(step), GuardedComponent):
        refuse_new_keys(bound_values(step.inputs))
    elif isinstance(step, ProfiledStep) and step.has_applied_profiles:
        refuse_new_keys(bound_values(step.inputs), CALL_AGAIN)


def _component(job: Command | Sweep) -> CommandComponent:
    component = restored(component_of(job))
    if not isinstance(component, CommandComponent):
        raise refusal(
            "job-type",
            f"the step only names its component, {shown(component)}, so its command is not known",
            "fetch the component with MLClient.components.get and call it, "
            "or use the step in a @dsl.pipeline function",
        )
    return component


def _settings(job: Command, component: CommandComponent) -> dict[str, Any]:
    """The job's fields, except its command, code, inputs and outputs."""
    sdk_job = as_job(job)
    # The SDK's own dump mistakes local paths for assets, and insists on an environment.
    sdk_job.inputs, sdk_job.outputs, sdk_job.code, sdk_job.environment = {}, {}, None, PLACEHOLDER
    if not is_from_a_job(component):
        inherited = component.environment_variables or {}
        sdk_job.environment_variables = inherited | (job.environment_variables or {})
        sdk_job.resources = _resources(job, component)
    # A step starts with its component's environment, which may have been an upload by then.
    is_own = job.environment and job.environment != component_of(job).environment
    environment = documents.environment_fields(job.environment if is_own else component.environment)
    return without_empty(as_dict(sdk_job) | {"environment": environment})


def _resources(job: Command, component: CommandComponent) -> Any:
    """The step's resources, and the component's where the step says nothing."""
    if job.resources is None or component.resources is None:
        return job.resources or component.resources
    resources = copy.copy(job.resources)
    for name, value in vars(component.resources).items():
        if not vars(resources).get(name):
            setattr(resources, name, value)
    return resources


def _command_and_code(
    job: Command | Sweep, component: CommandComponent, scratch: Scratch
) -> dict[str, Any]:
    """The component's command and code. A relative path starts at the component's file."""
    if component.additional_includes:
        return without_none(command=component.command, code=scratch.merged_code(component))
    fields = without_none(command=component.command, code=documents.code_field(component.code))
    if Path(component.base_path).absolute() == Path(job.base_path).absolute():
        return fields
    return documents.with_absolute_paths(fields, component.base_path)


def _ports(job: Command | Sweep, component: CommandComponent) -> dict[str, Any]:
    """The inputs and outputs, and the options that go with them."""
    refuse_late_keys(job)
    inputs = _inputs(job, component)
    ignore = list(getattr(component, "reported_rules", ()))
    if any(port.optional for port in component.inputs.values()):
        ignore.append("absent-optional-input")  # One without a value is meant to drop its block.
    if isinstance(job, Sweep) and inputs.keys() & (job.search_space or {}).keys():
        # `.sweep(search_space=...)` leaves the value that it replaces.
        ignore.append("unused-input")
    options = dict(mapping_at(components.written_in_its_file(component), "amlio"))
    if ignore:
        options["ignore"] = [*(options.get("ignore") or ()), *ignore]
    return without_empty({"inputs": inputs, "outputs": _outputs(job, component), "amlio": options})


def _inputs(job: Command | Sweep, component: CommandComponent) -> dict[str, Any]:
    searched = (job.search_space or {}) if isinstance(job, Sweep) else {}
    inputs = {}
    for name, value in bound_values(job.inputs).items():
        declared = component.inputs.get(name, SdkInput())
        if value is None and name not in searched:
            value = declared.default
        if value is None:
            continue
        _refuse_a_value_not_yet_known(name, value)
        fields = documents.given_input(value)
        if not (declared.optional and _is_unbound(fields)):
            inputs[name] = fields
    return inputs


def _as_declared(value: Any, declared: SdkInput) -> Any:
    """An input's value with the type and mode that its component declares. Text may be a path."""
    if declared.type in DATA_TYPES and isinstance(value, str):
        value = {"path": value}
    if not isinstance(value, dict):
        return value
    if declared.type in DATA_TYPES and "paths" not in value:
        value = {"type": declared.type} | value
    return documents.with_declared_mode(value, declared)


def _refuse_a_value_not_yet_known(name: str, value: Any) -> None:
    """Refuses a search space, a pipeline's input and another step's output."""
    if isinstance(plain(value), SdkInput | str | int | float):
        return
    raise refusal(
        "unbound-input",
        f"input {shown(name)} is a {type(value).__name__}, which has a value only "
        "in a pipeline or a sweep",
        "give it a literal or an Input, or submit the whole pipeline, or what `.sweep()` returns",
    )


def _is_unbound(fields: Any) -> bool:
    if not isinstance(fields, dict) or fields.get("type") not in DATA_TYPES:
        return False
    return not any(key in fields for key in PATH_KEYS)


def _outputs(job: Command | Sweep, component: CommandComponent) -> dict[str, Any]:
    outputs = {}
    for name, value in bound_values(job.outputs).items():
        fields = {}
        declared = component.outputs.get(name)
        if declared is not None and declared.type in DATA_TYPES and not is_from_a_job(component):
            fields = without_none(type=declared.type, mode=declared.mode)
        if isinstance(value, str):
            fields["path"] = value
        elif isinstance(value, SdkOutput):
            fields |= documents.output_fields(value)
        outputs[name] = fields
    return outputs
