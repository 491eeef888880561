"""Decides what happens when the SDK takes an `Input` that still has amlio's keys.

The SDK offers no hook for this, but it cannot bind, write or send an input without reading its
type, mode or path. So those reads are watched, and the stack says who is reading. Whatever
is not recognised here is refused: a change in the SDK can cause an error, but not a silent loss.
"""

import sys
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any

from azure.ai.ml import Input as SdkInput
from azure.ai.ml.entities import Command, Pipeline, PipelineJob

from amlio.api.findings import WrongKind, module_of, refusal
from amlio.api.internals import Assignment, assignment_of, is_inside_pipeline
from amlio.api.keys import keys_to_compile
from amlio.api.profiled_steps import ProfiledStep
from amlio.diagnostics import InvalidJob, shown

_WATCHED = ("type", "mode", "path")
_SDK_MODULES = ("azure.ai.ml.", "marshmallow.")  # The SDK writes YAML through marshmallow.
_USE_COMMAND = "build the job or step with amlio.command(), and give it this input there"


class WatchedInput(SdkInput):
    """The part of `amlio.Input` that notices the SDK."""

    if not TYPE_CHECKING:  # A type checker would then accept any attribute.

        def __getattribute__(self, name):
            if name in _WATCHED and keys_to_compile(self):
                _on_read(self, name, sys._getframe(1))
            return super().__getattribute__(name)

    def __getitem__(self, key: Any) -> Any:
        if key in _WATCHED and keys_to_compile(self):
            _on_read(self, key, sys._getframe(1))
        return super().__getitem__(key)

    def __str__(self) -> str:
        fields = {name: value for name, value in self.items() if value is not None}
        if _is_the_sdk(sys._getframe(1)):
            fields.pop("expect", None)  # It sends this text for an input of an AutoML step.
        return str(fields)

    def _to_dict(self) -> dict[Any, Any]:
        # The SDK's builders copy an input through this.
        if keys_to_compile(self):
            raise _lost(self, WrongKind)
        return super()._to_dict()


def _on_read(value: SdkInput, field: str, reader: FrameType) -> None:
    """Raises InvalidJob if the SDK is the reader, unless the keys will still be applied."""
    frames = list(_sdk_frames(reader))
    if not frames or frames[0].f_locals.get("self") is value:
        return  # The user's code, amlio's, or one of the input's own methods.
    if all(frame.f_code.co_name == field for frame in frames):
        return  # The user's `step.inputs.NAME.path`.
    for frame in frames:
        if binding := assignment_of(value, frame):
            _on_binding(value, binding)
            return
    raise _lost(value)


def _lost(value: SdkInput, kind: type[InvalidJob] = InvalidJob) -> InvalidJob:
    """The error for an input that reached the SDK by a way that tells nothing more."""
    key = keys_to_compile(value)[0]
    if key == "profile":
        places = "the inputs of amlio.command(), or in the call of a command component"
    else:
        places = "the inputs of amlio.command()"
    message = f"the SDK would drop `{key}` of an Input: it works only in {places}"
    return refusal("lost-key", message, f"{_USE_COMMAND}; or remove `{key}`", kind)


def _is_the_sdk(frame: FrameType) -> bool:
    return module_of(frame).startswith(_SDK_MODULES)


def _sdk_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """From this frame outwards, for as long as they are the SDK's."""
    while frame is not None and _is_the_sdk(frame):
        yield frame
        frame = frame.f_back


def _on_binding(value: SdkInput, binding: Assignment) -> None:
    owner, keys = binding.owner, keys_to_compile(value)
    if owner is None:
        # A pipeline function's argument. Unless it is a non-pipeline input, the pipeline
        # binds it once more, as its owner.
        return
    if type(owner) in (Command, ProfiledStep):
        if keys == ["profile"]:
            owner.__class__ = ProfiledStep
            return
        if not is_inside_pipeline():
            return  # `submit` compiles it. If the SDK is to send it, that is one more read.
        keys = [key for key in keys if key != "profile"]
    raise _lost_in(owner, binding.name, keys[0])


def _lost_in(owner: Any, name: str, key: str) -> InvalidJob:
    if isinstance(owner, PipelineJob | Pipeline):
        reason = "a pipeline hands only the path on to its steps"
        hint = f"{_USE_COMMAND}; or list {shown(name)} in the pipeline's non_pipeline_inputs"
        if key == "profile":
            hint = (
                "give the pipeline a plain Input, and call the step's component with "
                f"`Input(path={name}, profile=...)`; or {_USE_COMMAND}"
            )
    elif isinstance(owner, Command):
        reason = "it must be compiled into the step, and the component is already made"
        hint = _USE_COMMAND
    else:
        reason = f"amlio cannot compile a {type(owner).__name__} object"
        hint = f"remove `{key}`; or {_USE_COMMAND}"
    return refusal("lost-key", f"`{key}` of input {shown(name)} would be lost: {reason}", hint)
