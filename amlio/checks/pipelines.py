"""Rules about how the steps of a pipeline fit together. Each is also checked as a command."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from amlio.checks.registry import ERROR, WARNING, Problem, also, rule
from amlio.diagnostics import Route, shown
from amlio.diagnostics.wording import some_of
from amlio.spec import CommandJob, Job, Target
from amlio.spec.bindings import Data, bound_to, resolve_input, upstream
from amlio.spec.composite import CompositeJob, PipelineJob
from amlio.spec.graph import Step
from amlio.spec.ports import AMLIO_INPUT_KEYS, PATH_KEYS
from amlio.spec.shapes import is_bound
from amlio.spec.spots import Spot
from amlio.spec.steps import HasSteps, PipelineComponent
from amlio.spec.tuning import tuning


@rule("pipeline-cycle", ERROR, essential=True)
def pipeline_cycle(pipeline: Step) -> Iterator[Problem]:
    """Steps wait for each other's outputs, or a component includes itself."""
    if not pipeline.steps:
        return
    try:
        TopologicalSorter({step: upstream(step) for step in pipeline.steps.values()}).prepare()
    except CycleError as error:
        cycle: list[Step] = error.args[1]
        writer, reader = cycle[:2]
        for name, value in reader.given("inputs").items():
            if (bound_to(value) or [])[:3] == ["jobs", writer.name, "outputs"]:
                message = f"the steps form a cycle: {' -> '.join(step.name for step in cycle)}"
                fix = "remove one of these bindings"
                yield Problem(reader.node.at("inputs", name), message, fix)
                return


@rule("missing-compute", ERROR)
def missing_compute(step: Step) -> Iterator[Problem]:
    """A step has no compute, and its pipeline has no default."""
    is_attached_spark = step.type == "spark" and "resources" not in step.node
    needs_one = step.type in ("command", "sweep", "parallel", "automl") or is_attached_spark
    if step.parent is None or step.node.target is not Target.AZURE or not needs_one:
        return
    if step.node.spot.file.has_fault_within(step.node.spot.route) and not step.node.fields:
        return
    if not any(_names_a_compute(each) for each in step.lineage()):
        fix = "add `compute`, or `settings: {default_compute: azureml:serverless}`"
        yield Problem(step.node.spot, f"step {shown(step.name)} has no compute", fix, key=True)


def _names_a_compute(step: Step) -> bool:
    """Whether the step or pipeline gives a compute, even in a form that another rule reports."""
    node = step.node
    if isinstance(node, PipelineJob) and "default_compute" in node.document.data:
        return True
    settings = node.at("settings")
    is_invalid = settings.value is not None and not isinstance(settings.value, dict)
    return "compute" in node or "default_compute" in settings.mapping or is_invalid


@rule("lost-key", ERROR, essential=True)
def lost_key(step: Step) -> Iterator[Problem]:
    """One of amlio's keys is on a job or step where it can have no effect."""
    if step.runs_a_command or step.steps or step.is_unused_component or step.unreadable:
        return
    for spot in _amlio_keys(step):
        message = f"`{spot.route[-1]}` has no effect on a {step.type} job or step"
        if step.type == "command":
            message = f"`{spot.route[-1]}` has no effect on a component that has no command"
        elif step.type == "pipeline":
            message = f"`{spot.route[-1]}` has no effect on the steps of a registered pipeline"
        fix = "set the variables that `amlio profiles` shows under `environment_variables`"
        yield Problem(spot, message, fix, key=True)


@also("lost-key")
def lost_in_another_job(job: Job) -> Iterator[Problem]:
    if not isinstance(job, CommandJob | CompositeJob) and not job.spot.route:
        yield from lost_key(Step("", job, definition=job))


@also("lost-key")
def lost_in_a_command(job: CommandJob) -> Iterator[Problem]:
    step = job.step
    if step is None:
        return
    is_sweep_step = step.type == "sweep" and step.parent and job.target is not Target.LOCAL
    if is_sweep_step and (setting := _first_amlio_setting(job)):
        message = "the SDK drops the variables, and so the settings, of a sweep in a pipeline"
        yield Problem(setting, message, "submit the sweep as a job of its own")
    elif is_bound(job.at("environment_variables").value) and (setting := _first_amlio_setting(job)):
        message = "settings cannot be added to `environment_variables` that are bound as a whole"
        yield Problem(setting, message, "bind each variable by itself")
    is_registered = step.names_its_component and step.definition is None
    if is_registered and (route := next(_keys_that_change_the_command(job), None)):
        message = f"`{route[-1]}` cannot change a registered component's command"
        fix = "use the component's file, or only a profile and settings"
        yield Problem(route, message, fix, key=True)


def _first_amlio_setting(job: CommandJob) -> Route | None:
    """Where the job chooses a profile or a setting, which amlio would turn into variables."""
    routes = (choice.route for choice in tuning(job).choices.values())
    return next((route for route in routes if route[0] != "environment_variables"), None)


def _amlio_keys(step: Step) -> Iterator[Spot]:
    for key in step.node.amlio.fields:
        if key != "ignore":
            yield step.node.amlio.at(key)
    for name in step.given("inputs"):
        for spot in resolve_input(step, name).way:
            for key in AMLIO_INPUT_KEYS:
                if key in spot.mapping and key != "expect":
                    yield spot.at(key)


def _keys_that_change_the_command(job: CommandJob) -> Iterator[Route]:
    if job.amlio.preflight:
        yield "amlio", "preflight"
    if job.amlio.helpers:
        yield "amlio", "helpers"
    for port in job.data_inputs:
        for key in ("replicas", "shards", "prefetch", "path_on_compute"):
            if key in port.fields:
                yield *port.route, key
    yield from (route for route, found in job.references if job.port(found))


@rule("unsent-variables", WARNING)
def unsent_variables(job: CommandJob) -> Iterator[Problem]:
    """A step's component has `environment_variables`, which the SDK does not send."""
    step = job.step
    if step is None or step.parent is None or step.component is None:
        return
    if step.root.node.document.text is None:
        return  # For a pipeline from Python, `submit` has said it already.
    if _first_amlio_setting(job):
        return  # amlio writes all of the variables on a step that it gives settings.
    spot = step.component.at("environment_variables")
    own = step.node.at("environment_variables")
    unsent = [str(name) for name in spot.mapping if name not in own.mapping]
    if unsent and not is_bound(own.value):
        message = f"a component's variables do not reach Azure, so the step lacks {some_of(unsent)}"
        fix = "move them to the step" if step.type == "command" else "export them in the command"
        yield Problem(spot.at(unsent[0]), message, fix, key=True)


@rule("step-name", ERROR, only_on_azure=True)
def step_name(pipeline: HasSteps) -> Iterator[Problem]:
    """A step's name has something other than lower-case letters, digits and `_`."""
    for name in pipeline.at("jobs").mapping:
        if not isinstance(name, str) or not re.fullmatch(r"[a-z_][a-z0-9_]*", name):
            better = re.sub(r"[^a-z0-9_]|^(?=\d)", "_", str(name).lower())
            fix = f"use lower-case letters, digits and _, as in {shown(better)}"
            message = f"{shown(name)} cannot be a step's name"
            yield Problem(pipeline.at("jobs", name), message, fix, key=True)


@also("missing-key")
def no_steps(pipeline: PipelineJob | PipelineComponent) -> Iterator[Problem]:
    is_misnamed = "steps" in pipeline.spot.written
    if pipeline.fields.get("jobs", {}) == {} and "component" not in pipeline and not is_misnamed:
        fix = "add steps under `jobs`"
        yield Problem(pipeline.at("jobs"), "the pipeline has no `jobs`", fix, key=True)


@also("conflicting-keys")
def steps_and_component(pipeline: PipelineJob) -> Iterator[Problem]:
    if pipeline.jobs and "component" in pipeline:
        message = "a pipeline has `jobs` or `component`, not both"
        yield Problem(pipeline.at("component"), message, "remove one of them", key=True)


@also("missing-path")
def data_without_a_path(step: Step) -> Iterator[Problem]:
    if (step.parent is None and step.type != "sweep") or step.node.target is Target.TEMPLATE:
        return
    for name in step.given("inputs"):
        data, port = resolve_input(step, name).value, step.declared_inputs.get(name)
        if not isinstance(data, Data) or not isinstance(data.spot.value, dict):
            continue
        if data.spot.mapping.keys() & set(PATH_KEYS):
            continue
        has_fault = any(each.route[:-1] == data.spot.route for each in data.spot.file.mismatches)
        if not has_fault and not (port and port.optional):
            message = f"input {shown(data.spot.route[-1])} has no `path`"
            # A batch endpoint gives a pipeline its data with each call.
            is_doubtful = step.parent is not None
            yield Problem(
                data.spot,
                message,
                "add `path: ./data`, or a URI",
                key=True,
                is_doubtful=is_doubtful,
            )


@also("lost-key")
def options_that_reach_no_step(pipeline: Step) -> Iterator[Problem]:
    if pipeline.steps and not any(each.runs_a_command for each in pipeline.walk()):
        for key in pipeline.node.amlio.fields.keys() - {"ignore"}:
            message = f"`{key}` has no effect, since no step runs a command that amlio can change"
            yield Problem(pipeline.node.amlio.at(key), message, "remove it", key=True)
