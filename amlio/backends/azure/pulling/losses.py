"""Names what a pulled file loses or gains, by comparing the SDK's request with the first one."""

import re
from collections.abc import Iterator
from typing import Any

from amlio.backends.azure import sdk
from amlio.backends.azure.pulling.values import azure_keys, seconds
from amlio.diagnostics import Route, dotted, shown
from amlio.syntax.trees import scalars_in, texts_in
from amlio.vocabulary.references import DATA, DATASTORES, parse_name
from amlio.workspace.locating import Workspace
from amlio.workspace.replies import Reply

_BOOKKEEPING = ("_source",)
"""The SDK's record of where a step was defined."""
_OF_EVERY_NEW_JOB = (("displayName",), ("isArchived",))
"""The SDK fills these in, and they do not change what the job does."""
_EXACT = {"value", "command", "args", "tags", "searchSpace", "search_space"}
_EXACT |= {"environmentVariables", "environment_variables"}
"""What reaches the user's program, and so must stay the same character for character."""
_MASKED = re.compile(r"\*{3,}|[<\[]?redacted[>\]]?", re.IGNORECASE)
_ASSET_KEYS = ("environment", "path", "uri", "component", "componentId", "trial")


def find_losses(request: Reply, job: dict[str, Any], workspace: Workspace) -> list[str]:
    """A note on each way in which a run of the job file may differ from the earlier run."""
    notes = [*_masked_values(job), *unpinned_assets(job)]
    try:
        second = sdk.request_for(job)
    except sdk.RefusedJob as refusal:
        return [*notes, f"{refusal}; correct that, and compare the rest with the job in the studio"]
    return [*notes, *_differences(request, second, (), workspace)]


def _masked_values(job: dict[str, Any]) -> Iterator[str]:
    for route, text in texts_in(job):
        if _MASKED.fullmatch(text):
            yield f"{dotted(route)} is {text} in Azure ML; if that hides a value, put it back"


def unpinned_assets(definition: dict[str, Any]) -> Iterator[str]:
    """Notes on the assets that a job or a component names by a label, or with no version."""
    for route, text in texts_in(definition):
        name = parse_name(text, DATA) if text.startswith("azureml:") else None
        if name is None or name.kind == DATASTORES:
            continue
        lacks_version = name.version is None and route[-1] in _ASSET_KEYS
        if name.label or name.version == "latest" or lacks_version:
            yield (
                f"{dotted(route)} is {text}, which may be a later version by now; "
                "to repeat the job exactly, write the version that the studio shows"
            )


def _differences(first: Any, second: Any, route: Route, workspace: Workspace) -> Iterator[str]:
    """A note for each place where the `second` request differs from the `first`."""
    if second is None:
        if _says_something(first, route):
            yield f"Azure ML's {dotted(route)} is lost: the SDK cannot send it from a file"
    elif first is None:
        if _says_something(second, route) and route not in _OF_EVERY_NEW_JOB:
            yield f"the SDK adds {dotted(route)}: {shown(second)}, which the first job did not have"
    elif isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            if key not in _BOOKKEEPING:
                yield from _differences(first.get(key), second.get(key), (*route, key), workspace)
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
