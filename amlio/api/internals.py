"""The SDK's private names. Each is looked up when it is needed, since a release may move it."""

import copy
import shutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import azure.ai.ml as sdk

from amlio.api.values import plain
from amlio.diagnostics import AmlioError
from amlio.syntax.trees import scalars_in, updated

_PIPELINE_BUILDER = "azure.ai.ml.dsl._pipeline_component_builder"
_JOB_SOURCES = ("BUILDER", "YAML.JOB", "REMOTE.WORKSPACE.JOB")


class Assignment(NamedTuple):
    """An input that the SDK is giving a value."""

    name: str
    owner: Any
    """The step or job under construction; None for the argument of a pipeline function."""


def private(owner: object, name: str) -> Any:
    """A private attribute of one of the SDK's objects."""
    try:
        return getattr(owner, name)
    except AttributeError as error:
        raise _missing_from_the_sdk(f"{type(owner).__name__}.{name}") from error


def changed_copy(entity: Any, **fields: Any) -> Any:
    """A shallow copy with some fields changed. For a property, the attribute behind it is set."""
    changed = copy.copy(entity)
    for name, value in fields.items():
        kept_as = f"_{name}" if f"_{name}" in vars(entity) else name
        private(entity, kept_as)  # Fails clearly if this release of the SDK has no such field.
        vars(changed)[kept_as] = value
    return changed


def as_dict(entity: object, **options: Any) -> dict[str, Any]:
    """What the SDK would write in a YAML file."""
    fields = plain(private(entity, "_to_dict")(**options))
    # Where any value will do, it leaves a pipeline's input as an object.
    bindings = {
        route: str(value)
        for route, value in scalars_in(fields)
        if hasattr(type(value), "_data_binding")
    }
    return dict(updated(fields, bindings))


def as_job(step: object) -> Any:
    """The job that the SDK makes of a step that is submitted by itself."""
    return private(step, "_to_job")()


def component_of(step: object) -> Any:
    """A step's component or a sweep's trial: the object, or the name of a registered one."""
    return private(step, "_component")


def source_file(entity: object) -> Path | None:
    """The YAML file that it was loaded from, or the Python file of a pipeline function."""
    source = private(entity, "_source_path")
    return Path(source) if source and isinstance(source, str | Path) else None


def built_inputs(owner: Any, names: list[str]) -> dict[str, Any]:
    """Some inputs as the SDK sends them: groups flattened, and bindings as text."""
    ports = {name: owner.inputs[name] for name in names}
    return dict(private(changed_copy(owner, inputs=ports), "_build_inputs")())


def built_outputs(owner: object) -> dict[str, Any]:
    return dict(private(owner, "_build_outputs")())


def copy_merged_code(component: object, target: Path) -> list[str]:
    """Copies a component's code and `additional_includes`, or returns why the SDK would not."""
    includes = private(component, "_generate_additional_includes_obj")()
    if complaints := includes.validate().error_messages:
        return list(complaints.values())
    with includes.merge_local_code_and_additional_includes() as merged:
        shutil.copytree(merged, target)
    return []


def bound_values(ports: Mapping[str, object]) -> dict[str, Any]:
    """What a step's inputs or outputs were last given, in its call or by assignment."""
    values = {}
    for name, port in ports.items():
        # `step.inputs[NAME] = ...` puts the bare value in the place of the SDK's wrapper.
        # A group of inputs is a dict.
        is_bare = isinstance(port, sdk.Input | sdk.Output | str | int | float | dict | None)
        values[name] = port if is_bare else private(port, "_data")
    return values


def rebind(step: Any, name: str, value: object) -> None:
    """Replaces an input's value, both for a pipeline and for a job of its own."""
    setattr(step.inputs, name, value)
    step._job_inputs = private(step, "_job_inputs") | {name: value}


def assignment_of(value: object, frame: FrameType) -> Assignment | None:
    """The assignment of this value that the frame is making, if it is recognisably one."""
    if frame.f_code.co_name != "__init__":
        return None
    fields = getattr(frame.f_locals.get("self"), "__dict__", {})
    if fields.get("_data") is not value or not {"_port_name", "_owner"} <= fields.keys():
        return None
    return Assignment(fields["_port_name"], fields["_owner"])


def is_from_a_job(component: object) -> bool:
    """Whether the SDK made the component out of a job, such as one from `command()`."""
    return private(component, "_source") in _JOB_SOURCES


def is_from_a_file(component: object) -> bool:
    return bool(private(component, "_source") == "YAML.COMPONENT")


def is_anonymous(asset: object) -> bool:
    return bool(private(asset, "_is_anonymous"))


def is_inside_pipeline() -> bool:
    """Whether a `@dsl.pipeline` function is running."""
    try:
        is_inside = import_module(_PIPELINE_BUILDER)._is_inside_dsl_pipeline_func
    except (ImportError, AttributeError) as error:
        raise _missing_from_the_sdk(f"{_PIPELINE_BUILDER}._is_inside_dsl_pipeline_func") from error
    return bool(is_inside())


def _missing_from_the_sdk(name: str) -> AmlioError:
    return AmlioError(
        f"amlio needs {name} for this, and azure-ai-ml {sdk.__version__} does not have it",
        "upgrade amlio, or install an earlier azure-ai-ml, or write the job as a file",
    )
