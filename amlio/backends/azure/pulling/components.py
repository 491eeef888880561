"""Reads the components that a pipeline names, for what its job file does not show."""

from collections.abc import Iterator
from typing import NamedTuple

from amlio.diagnostics import Route, dotted
from amlio.syntax.trees import mapping_at
from amlio.vocabulary.references import COMPONENTS, parse_name
from amlio.workspace.reader import WorkspaceReader
from amlio.workspace.replies import Reply
from amlio.workspace.resources import AssetVersion


class UsedComponent(NamedTuple):
    users: list[Route]
    """The steps that run it. The empty route is the job itself."""
    definition: Reply | None
    """None if it cannot be read."""

    @property
    def label(self) -> str:
        steps = ", ".join(dotted(route) or "the job" for route in self.users)
        return f"the component of {steps}"


def components_of(request: Reply, reader: WorkspaceReader) -> list[UsedComponent]:
    """Each component that the job runs, at any depth, once."""
    used: dict[str, UsedComponent] = {}
    waiting = list(_component_ids(request, ()))
    while waiting:
        route, component_id = waiting.pop(0)
        if component_id not in used:
            definition = _read(component_id, reader)
            used[component_id] = UsedComponent([], definition)
            waiting += _component_ids(definition or {}, route)
        used[component_id].users.append(route)
    return list(used.values())


def _read(component_id: str, reader: WorkspaceReader) -> Reply | None:
    name = parse_name(component_id, COMPONENTS)
    found = reader.find(name) if name else None
    if isinstance(found, AssetVersion) and found.component is not None:
        return dict(found.component)
    return None


def _component_ids(job: Reply, route: Route) -> Iterator[tuple[Route, str]]:
    if job.get("jobType") == "Pipeline" and "componentId" in job:
        yield route, job["componentId"]
    for name, step in mapping_at(job, "jobs").items():
        if component_id := step.get("componentId") or mapping_at(step, "trial").get("componentId"):
            yield (*route, "jobs", name), component_id
