"""Rules about what `--set` and values files add to a job."""

import re
from collections.abc import Iterator
from typing import Any

from amlio.checks.registry import ERROR, Problem, rule
from amlio.diagnostics import Route, dotted, shown
from amlio.spec import CompositeJob, Job
from amlio.spec.graph import Step
from amlio.spec.override_values import similar_key
from amlio.spec.shapes import Fault
from amlio.spec.spots import SpecFile
from amlio.syntax.trees import mapping_at, texts_in

_NAMED_BY_THE_USER = ("inputs", "outputs", "search_space")


@rule("misspelt-override", ERROR)
def misspelt_override(job: Job) -> Iterator[Problem]:
    """A `--set` or a values file misspells a name, so the job would keep its old value."""
    if job.spot.route:
        return
    for route, position in job.document.added.items():
        if _is_no_step(job, route):
            message = f"the pipeline has no step {shown(route[-1])} to change"
            near = _nearest(job, route)
            fix = "use the name of a step, or give the new one a `component` or a `command`"
            yield Problem(position, message, f"did you mean {shown(near[-1])}?" if near else fix)
        elif meant := _meant(job, route):
            message = f"nothing refers to {shown(dotted(route))}, so it would change nothing"
            yield Problem(position, message, f"did you mean {shown(dotted(meant))}?")


def at_its_removal(problem: Problem, file: SpecFile, missing: Route) -> Problem:
    """Points at the `null` in a values file, if that is why a key is missing."""
    if not file.document.is_removed(missing):
        return problem
    fix = "it is required, so give it a value here, or delete this line"
    return problem._replace(at=missing, fix=fix, key=True)


def _is_no_step(job: Job, route: Route) -> bool:
    """Whether what was added under `jobs` says nothing of what to run."""
    return route[:-1] == ("jobs",) and any(
        each.route == route and each.fault is Fault.MISSING_KEY and each.meant == "component"
        for each in job.file.mismatches
    )


def _meant(job: Job, route: Route) -> Route | None:
    """The key that an added key probably misspells, if the added one would change nothing."""
    is_port = len(route) > 1 and route[-2] in _NAMED_BY_THE_USER
    if is_port:
        return None if _is_used(job, route) else _nearest(job, route)
    if not _is_unknown_key(job, route):
        return None
    if len(route) == 1 and route[0] in mapping_at(job.document.data, "inputs"):
        return "inputs", route[0]
    return _nearest(job, route)


def _nearest(job: Job, route: Route) -> Route | None:
    """The most similar key beside this one, leaving out those that the same override added."""
    parent, added = route[:-1], job.document.added
    its_own = {other for other, position in added.items() if position.file == added[route].file}
    beside = mapping_at(job.document.data, *parent)
    others = [str(key) for key in beside if (*parent, key) not in its_own]
    near = similar_key(str(route[-1]), others)
    return None if near is None else (*parent, near)


def _is_unknown_key(job: Job, route: Route) -> bool:
    return any(
        each.route == route and each.fault is Fault.UNKNOWN_KEY for each in job.file.mismatches
    )


def _is_used(job: Job, route: Route) -> bool:
    """Whether anything refers to this input, output or parameter. True if that is not known."""
    fields = mapping_at(job.document.data, *route)
    if "path_on_compute" in fields or (fields and job.amlio.helpers):
        return True
    side, name = map(str, route[-2:])
    word = re.escape(name)
    port = rf"{side}\.{word}(?![\w-])"
    use = rf"\b{port}|(?i:_(?:INPUT|OUTPUT|PARAMETER)_{word}\b)"
    if not isinstance(job, CompositeJob):
        return _holds(job.document.data, use)
    ours = (step for step in job.graph.walk() if step.node.document is job.document)
    step = next((step for step in ours if step.node.spot.route == route[:-2]), None)
    if step is None or step.definition is None or _is_declared(step, side, name):
        return True
    if step.type == "pipeline":
        use = rf"parent\.{port}"
    by_another_step = rf"jobs\.{re.escape(step.name)}\.{port}"
    own = [step.node.spot.written, step.definition.spot.written]
    return _holds(own, use) or _holds(job.document.data, by_another_step)


def _is_declared(step: Step, side: str, name: str) -> bool:
    return name in (step.declared_inputs if side == "inputs" else step.declared_outputs)


def _holds(data: Any, pattern: str) -> bool:
    return any(re.search(pattern, text) for _, text in texts_in(data))
