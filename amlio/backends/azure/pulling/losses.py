"""Names what a pulled job file loses, by comparing the SDK's request for it with the first one."""

import re
from collections.abc import Iterator
from typing import Any

from amlio.backends.azure import sdk
from amlio.backends.azure.pulling.values import azure_keys, seconds
from amlio.diagnostics import Route, dotted
from amlio.syntax.trees import scalars_in, texts_in
from amlio.workspace.locating import Workspace
from amlio.workspace.replies import Reply

_BOOKKEEPING = ("_source",)
"""The SDK's record of where a step was defined."""
_EXACT = {"value", "command", "args", "tags", "searchSpace", "search_space"}
_EXACT |= {"environmentVariables", "environment_variables"}
"""What reaches the user's program, and so must stay the same character for character."""
_MASKED = re.compile(r"\*{3,}|[<\[]?redacted[>\]]?", re.IGNORECASE)
_BY_LABEL = re.compile(r"azureml:(?!.*/paths/)(.*/labels/[^/]+|.*/versions/latest|[^/]+@[^/]+)")


def find_losses(request: Reply, job: dict[str, Any], workspace: Workspace) -> list[str]:
    """A note on each way in which a run of the job file may differ from the earlier run."""
    notes = list(_unknown_values(job))
    try:
        second = sdk.request_for(job)
    except sdk.RefusedJob as refusal:
        return [*notes, f"{refusal}; correct that, and compare the rest with the job in the studio"]
    return [*notes, *_differences(request, second, (), workspace)]


def _unknown_values(job: dict[str, Any]) -> Iterator[str]:
    """Notes on the places where the record does not say what the earlier run used."""
    for route, text in texts_in(job):
        if _MASKED.fullmatch(text):
            yield f"{dotted(route)} is {text} in Azure ML; if that hides a value, put it back"
        elif _BY_LABEL.fullmatch(text):
            yield (
                f"{dotted(route)} is {text}, which may be a later version by now; "
                "to repeat the job exactly, write the version that the studio shows"
            )


def _differences(first: Any, second: Any, route: Route, workspace: Workspace) -> Iterator[str]:
    """A note for each place where the `second` request lacks what the `first` has."""
    if second is None:
        if _says_something(first, route):
            yield f"Azure ML's {dotted(route)} is lost: the SDK cannot send it from a file"
    elif isinstance(first, dict) and isinstance(second, dict):
        for key, value in first.items():
            if key not in _BOOKKEEPING:
                yield from _differences(value, second.get(key), (*route, key), workspace)
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, (one, other) in enumerate(zip(first, second, strict=True)):
            yield from _differences(one, other, (*route, index), workspace)
    elif _meaning(first, route, workspace) != _meaning(second, route, workspace):
        yield f"Azure ML's {dotted(route)} changes when the SDK sends this file"


def _says_something(value: Any, route: Route) -> bool:
    """Whether a value is more than empty. Azure writes a bandit policy's unused slack as 0."""
    is_unused_slack = str(route[-1]).startswith("slack") and value == 0
    return not is_unused_slack and any(each is not None for _, each in scalars_in(value))


def _meaning(value: Any, route: Route, workspace: Workspace) -> Any:
    """The value in a form that is the same for all the ways in which Azure may write it."""
    if _EXACT & azure_keys(route):
        return str(value)
    text = str(seconds(value)).lower().removeprefix("azureml:")
    # The SDK makes a short name into an id only as it submits.
    own = (
        f"/subscriptions/{workspace.subscription}/resourcegroups/{workspace.group}"
        f"/providers/microsoft.machinelearningservices/workspaces/{workspace.name}/"
    ).lower()
    if text.startswith(own):
        text = text.removeprefix(own).partition("/")[2].replace("/versions/", ":")
    return text.replace("_", "").removesuffix(".0")
