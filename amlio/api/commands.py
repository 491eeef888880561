"""Describes a `Command` as a job file. A step says only part: its component has the rest."""

import copy
from pathlib import Path
from typing import Any

from azure.ai.ml import Input as SdkInput
from azure.ai.ml import Output as SdkOutput
from azure.ai.ml.entities import Command, CommandComponent, Component, Parallel

from amlio.api import documents
from amlio.api.documents import plain, without_none
from amlio.api.findings import WrongKind, refusal
from amlio.api.guards import GuardedComponent, refuse_new_keys
from amlio.api.internals import bound_values, is_from_a_job, private
from amlio.api.profiled_steps import CALL_AGAIN, ProfiledStep
from amlio.diagnostics import InvalidJob, shown
from amlio.spec.ports import PATH_KEYS
from amlio.syntax.document import Document, load_document
from amlio.syntax.trees import mapping_at
from amlio.vocabulary import expressions, locations
from amlio.vocabulary.modes import DATA_TYPES

_THROUGH_THE_SDK = "pass it to MLClient.jobs.create_or_update"
_AS_A_STEP = f"use it as a step in a @dsl.pipeline function, and {_THROUGH_THE_SDK}"


def command_document(job: Command) -> Document:
    """The standalone job that does what the `Command` does."""
    if not isinstance(job, Command):
        raise _not_a_command(job)
    component = _component(job)
    # A key that was assigned later would lose against the variables that are already there.
    if isinstance(component, GuardedComponent):
        refuse_new_keys(bound_values(job.inputs))
    elif isinstance(job, ProfiledStep) and job.has_applied_profiles:
        refuse_new_keys(bound_values(job.inputs), CALL_AGAIN)
    inputs = _inputs(job, component)
    data = _settings(job, component) | without_none(
        command=_command(component, inputs),
        code=_code(job, component),
        inputs=inputs or None,
        outputs=_outputs(job, component) or None,
    )
    ignore = list(getattr(component, "reported_rules", ()))
    if any(port.optional for port in component.inputs.values()):
        ignore.append("absent-optional-input")  # One without a value is meant to drop its block.
    options = _options_in_its_file(component)
    if ignore:
        options["ignore"] = [*(options.get("ignore") or ()), *ignore]
    if options:
        data["amlio"] = options
    return documents.document(data, Path(job.base_path).absolute())


def _options_in_its_file(component: CommandComponent) -> dict[str, Any]:
    """What a loaded component has under `amlio`, which the SDK passes over."""
    source = private(component, "_source_path")
    if not isinstance(source, str | Path) or not Path(source).is_file():
        return {}
    return dict(mapping_at(load_document(Path(source)).data, "amlio"))


def _not_a_command(job: object) -> InvalidJob:
    if isinstance(job, CommandComponent):
        hint = "call the component with its inputs, and submit what that returns"
    elif isinstance(job, Component | Parallel):
        hint = _AS_A_STEP
    elif callable(job):
        hint = f"if it is a pipeline function, call it and {_THROUGH_THE_SDK}"
    else:
        hint = f"{_THROUGH_THE_SDK}, or write it as a job file and submit the path"
    message = f"submit() takes a Command or the path of a job file, not a {type(job).__name__}"
    return refusal("job-type", message, hint, WrongKind)


def _component(job: Command) -> CommandComponent:
    component = job.component
    if not isinstance(component, CommandComponent):
        raise refusal(
            "job-type",
            f"the step only names its component, {shown(component)}, so its command is not known",
            f"fetch the component with MLClient.components.get and call it, or {_AS_A_STEP}",
        )
    if component.additional_includes:
        raise refusal(
            "job-type",
            "the step's component has `additional_includes`, which a job of its own cannot have",
            f"move those files into the component's `code`, or {_AS_A_STEP}",
        )
    return component


def _settings(job: Command, component: CommandComponent) -> dict[str, Any]:
    """All but the command, code, inputs and outputs, as the SDK writes it."""
    stock = private(job, "_to_job")()
    # The SDK's own dump mistakes local paths for assets, and insists on an environment.
    stock.inputs, stock.outputs, stock.code = {}, {}, None
    environment = job.environment or component.environment
    is_inline = not isinstance(environment, str | None)
    stock.environment = environment if is_inline else "azureml:stand-in:1"
    if not is_from_a_job(component):
        inherited = component.environment_variables or {}
        stock.environment_variables = inherited | (job.environment_variables or {})
        stock.resources = _resources(job, component)

    dumped = plain(private(stock, "_to_dict")())
    data = {key: value for key, value in dumped.items() if value not in ({}, None)}
    if environment is None:
        del data["environment"]
    elif isinstance(environment, str):
        data["environment"] = documents.asset_reference(environment)
    return data


def _resources(job: Command, component: CommandComponent) -> Any:
    """The step's resources, and the component's where the step says nothing."""
    if job.resources is None or component.resources is None:
        return job.resources or component.resources
    resources = copy.copy(job.resources)
    for name, value in vars(component.resources).items():
        if not vars(resources).get(name):
            setattr(resources, name, value)
    return resources


def _command(component: CommandComponent, inputs: dict[str, Any]) -> str | None:
    if component.command is None or is_from_a_job(component):
        return component.command
    # Azure ML documents `$[[...]]` for components only, so it is settled before the job is sent.
    absent = {("inputs", name) for name in component.inputs if name not in inputs}
    return expressions.resolve_optional_blocks(
        component.command, lambda reference: reference.target not in absent
    )


def _code(job: Command, component: CommandComponent) -> str | None:
    """A component's code starts at its own file, though the step's inputs do not."""
    if component.code is None:
        return None
    code = str(component.code)
    location, base = locations.parse(code), Path(component.base_path).absolute()
    if isinstance(location, locations.Asset):
        return documents.asset_reference(code)
    if isinstance(location, locations.Local) and base != Path(job.base_path).absolute():
        return (base / location.path).as_posix()
    return code


def _inputs(job: Command, component: CommandComponent) -> dict[str, Any]:
    inputs = {}
    for name, value in bound_values(job.inputs).items():
        declared = component.inputs.get(name, SdkInput())
        if value is None:
            value = declared.default
        if value is None and not declared.optional:
            raise refusal(
                "unbound-input",
                f"the required input {shown(name)} has no value",
                f"give it one in the call: `{name}=...`",
            )
        if value is None:
            continue
        _refuse_a_later_value(name, value)
        fields = documents.input_fields(value)
        if isinstance(fields, dict) and not is_from_a_job(component):
            fields = documents.with_declared_mode(fields, declared)
        if not (declared.optional and _is_unbound(fields)):
            inputs[name] = fields
    return inputs


def _refuse_a_later_value(name: str, value: Any) -> None:
    """Refuses a search space, a pipeline's input and another step's output."""
    if isinstance(plain(value), SdkInput | str | int | float):
        return
    raise refusal(
        "unbound-input",
        f"input {shown(name)} is a {type(value).__name__}, which has a value only "
        "in a pipeline or a sweep",
        "give it a literal or an Input, or pass the whole pipeline or sweep to "
        "MLClient.jobs.create_or_update",
    )


def _is_unbound(fields: Any) -> bool:
    if not isinstance(fields, dict) or fields.get("type") not in DATA_TYPES:
        return False
    return not any(key in fields for key in PATH_KEYS)


def _outputs(job: Command, component: CommandComponent) -> dict[str, Any]:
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
