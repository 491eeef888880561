"""Rules about what `--set` and values files change in a job."""

import re
from collections.abc import Iterator

from amlio.checks import override_ports, override_shadows, override_texts
from amlio.checks.override_ports import mentions
from amlio.checks.registry import ERROR, WARNING, Problem, also, rule
from amlio.diagnostics import Route, dotted, one_of, shown
from amlio.diagnostics.wording import some_of
from amlio.spec import CompositeJob, Job, Target
from amlio.spec.graph import Step
from amlio.spec.job import SparkJob
from amlio.spec.override_values import similar_key
from amlio.spec.shapes import Fault
from amlio.spec.spots import SpecFile
from amlio.syntax.trees import mapping_at

_NAMED_BY_THE_USER = ("inputs", "outputs", "search_space")


@rule("misspelt-override", ERROR)
def misspelt_override(job: Job) -> Iterator[Problem]:
    """A `--set` or a values file misspells a name, so the job would keep its old value."""
    if job.spot.route:
        return
    for route, position in job.document.added.items():
        if _is_no_step(job, route):
            message = f"the pipeline has no step {shown(route[-1])} to change"
            yield Problem(position, message, _fix_for_no_step(job, route))
        elif meant := _meant(job, route):
            message = f"nothing refers to {shown(dotted(route))}, so it would change nothing"
            yield Problem(position, message, f"did you mean {shown(dotted(meant))}?")


@rule("ineffective-override", WARNING)
def ineffective_override(job: Job) -> Iterator[Problem]:
    """A `--set`, `--profile` or values file makes a change that does not reach what runs."""
    if not job.document.changes or job.spot.route:
        return
    yield from override_texts.joined_assignments(job)
    yield from override_shadows.hidden_tuning(job)
    yield from override_shadows.exported_variables(job)
    if isinstance(job, CompositeJob):
        for step in override_ports.steps_in_the_file(job):
            yield from override_ports.hidden_inputs(step)
            yield from override_ports.unread_parameters(step)
            yield from override_shadows.hidden_compute(step)
            yield from override_shadows.hidden_component_keys(step)
            yield from override_shadows.dropped_keys(step)


@also("unused-input")
def unread_input_of_a_step(job: CompositeJob) -> Iterator[Problem]:
    if job.document.changes and not job.spot.route:
        for step in override_ports.steps_in_the_file(job):
            yield from override_ports.unread_inputs(step)


@also("unused-input")
def unread_input_of_spark(job: SparkJob) -> Iterator[Problem]:
    if job.document.changes and not job.spot.route:
        yield from override_ports.unread_inputs(Step("", job, definition=job))


@also("unused-output")
def unwritten_output_of_a_pipeline(job: CompositeJob) -> Iterator[Problem]:
    if job.document.changes and not job.spot.route:
        yield from override_ports.unwritten_outputs(job.graph)


@rule("boolean-override", WARNING)
def boolean_override(job: Job) -> Iterator[Problem]:
    """`--set` gives an input `true` or `false`, and the job gets `True` or `False` instead."""
    if job.document.typed and not job.spot.route:
        yield from override_texts.capitalised_booleans(job)


def at_its_removal(problem: Problem, file: SpecFile, missing: Route) -> Problem:
    """Points at the `null` in a values file, if that is why a key is missing."""
    if not file.document.is_removed(missing):
        return problem
    fix = "it is required, so give it a value here, or delete this line"
    return problem._replace(at=missing, fix=fix, key=True)


def _is_no_step(job: Job, route: Route) -> bool:
    """Whether what was added under `jobs` is too little to be meant as a step of its own."""
    if route[:-1] != ("jobs",):
        return False
    faults = (each for each in job.file.mismatches if each.route == route)
    missing = {each.meant for each in faults if each.fault is Fault.MISSING_KEY}
    if missing == {"environment"}:  # A local run needs none.
        return job.target is not Target.LOCAL and bool(_steps_meant(job, route))
    return not missing.isdisjoint({"component", "command"})


def _steps_meant(job: Job, route: Route) -> list[str]:
    """The steps whose name is like the added one, or holds it, as `prep_job` holds `prep`."""
    if near := _nearest(job, route):
        return [str(near[-1])]
    name = str(route[-1]).lower()
    return [step for step in _own_steps(job) if name in step or step in name.split("_")]


def _own_steps(job: Job) -> list[str]:
    """The names of the steps that the job file has."""
    names = mapping_at(job.document.data, "jobs")
    return [str(name) for name in names if ("jobs", name) not in job.document.added]


def _fix_for_no_step(job: Job, route: Route) -> str:
    if meant := _steps_meant(job, route):
        return f"did you mean {one_of(map(shown, meant))}?"
    known = f" ({some_of(_own_steps(job))})" if _own_steps(job) else ""
    return f"use the name of a step{known}, or give the new one a `component` or a `command`"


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
        return mentions(job.document.data, use)
    ours = override_ports.steps_in_the_file(job)
    step = next((step for step in ours if step.node.spot.route == route[:-2]), None)
    if step is None or step.definition is None or _is_declared(step, side, name):
        return True
    if step.type == "pipeline":
        use = rf"parent\.{port}"
    by_another_step = rf"jobs\.{re.escape(step.name)}\.{port}"
    own = [step.node.spot.written, step.definition.spot.written]
    return mentions(own, use) or mentions(job.document.data, by_another_step)


def _is_declared(step: Step, side: str, name: str) -> bool:
    return name in (step.declared_inputs if side == "inputs" else step.declared_outputs)
