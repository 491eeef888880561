"""The SDK's private names. Each is looked up when it is needed, since a release may move it."""

from collections.abc import Mapping
from importlib import import_module
from types import FrameType
from typing import Any, NamedTuple

import azure.ai.ml as sdk

from amlio.diagnostics import AmlioError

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
        raise _moved(f"{type(owner).__name__}.{name}") from error


def bound_values(ports: Mapping[str, object]) -> dict[str, Any]:
    """What a step's inputs or outputs were last given, in its call or by assignment."""
    values = {}
    for name, port in ports.items():
        # `step.inputs[NAME] = ...` puts the bare value in the place of the SDK's wrapper.
        is_bare = isinstance(port, sdk.Input | sdk.Output | str | int | float | None)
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


def is_inside_pipeline() -> bool:
    """Whether a `@dsl.pipeline` function is running."""
    try:
        is_inside = import_module(_PIPELINE_BUILDER)._is_inside_dsl_pipeline_func
    except (ImportError, AttributeError) as error:
        raise _moved(f"{_PIPELINE_BUILDER}._is_inside_dsl_pipeline_func") from error
    return bool(is_inside())


def _moved(name: str) -> AmlioError:
    return AmlioError(
        f"amlio needs {name} for this, and azure-ai-ml {sdk.__version__} does not have it",
        "upgrade amlio, or install an earlier azure-ai-ml, or write the job as a file",
    )
