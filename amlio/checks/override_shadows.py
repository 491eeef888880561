"""Finds the changes that a stronger key hides, such as a default that no step falls back on."""

import re
from collections.abc import Iterator
from contextlib import suppress

from amlio.checks.override_ports import change_at, key_of, set_instead
from amlio.checks.registry import Problem
from amlio.diagnostics import Route, shown
from amlio.spec import CommandJob, CompositeJob, Job, Target
from amlio.spec.assembly import StepDocument
from amlio.spec.graph import Step
from amlio.spec.placement import compute_spots
from amlio.spec.ports import is_input
from amlio.spec.shapes import is_bound
from amlio.spec.spots import Spot
from amlio.spec.steps import CONTROL_FLOW, CommandStep
from amlio.spec.tuning import tuning
from amlio.syntax.trees import scalars_in
from amlio.vocabulary.settings import find_setting

_ONLY_IN_THE_COMPONENT = ("command", "code", "environment")
_LEADING_EXPORTS = re.compile(r"(?:\s*export [^;&\n]*(?:;|&&|\n))+")


def commands_of(job: Job) -> list[CommandJob]:
    """The job itself, or else those of its steps that run a command."""
    if isinstance(job, CompositeJob):
        return list(job.steps.values())
    return [job] if isinstance(job, CommandJob) else []


def origin(command: CommandJob, route: Route) -> Spot:
    """Where one of a command's values is written. For a step, that may be in its pipeline."""
    document = command.document
    return document.spot(route) if isinstance(document, StepDocument) else command.at(*route)


def _hidden(changed: Spot, winners: list[Spot]) -> Iterator[Problem]:
    """The finding for a changed value, given the values that count in each place where it could."""
    position = change_at(changed)
    if position is None or not winners or changed in winners:
        return
    if any(winner.value == changed.value for winner in winners):
        return  # The user has what they asked for.
    message = f"{key_of(changed)} has no effect, since {key_of(winners[0])} overrides it"
    if len(set(winners)) > 1:
        message = f"{key_of(changed)} has no effect, since each step overrides it"
    yield Problem(position, message, set_instead(winners, changed))


def hidden_compute(pipeline: Step) -> Iterator[Problem]:
    if pipeline.type != "pipeline" or pipeline.node.target is Target.LOCAL:
        return
    used = []
    for step in pipeline.walk():
        is_serverless_spark = step.type == "spark" and "resources" in step.node
        if step.steps or step.type in CONTROL_FLOW or is_serverless_spark:
            continue
        nearest_first = [spot for each in step.lineage() for spot in compute_spots(each)]
        used += nearest_first[:1]
    for spot in (pipeline.node.at("compute"), pipeline.node.at("settings", "default_compute")):
        if not is_bound(spot.value):
            yield from _hidden(spot, used)


def hidden_component_keys(step: Step) -> Iterator[Problem]:
    """Changes to a component that is written out in its step, where the step has the same key."""
    component = step.component
    if component is None or component.file is not step.node.file:
        return
    routes: list[Route] = [("distribution",)]
    routes += [("resources", key) for key in component.at("resources").mapping]
    for route in routes:
        if step.node.at(*route).value is not None:
            yield from _hidden(component.at(*route), [step.node.at(*route)])
    for name in step.given("inputs"):
        default = component.at("inputs", name, "default")
        yield from _hidden(default, [step.node.at("inputs", name)])


def dropped_keys(step: Step) -> Iterator[Problem]:
    """The keys that the SDK takes only from a step's component."""
    if not isinstance(step.node, CommandStep) or "component" not in step.node:
        return
    component = step.node.at("component")
    for key in _ONLY_IN_THE_COMPONENT:
        if position := change_at(step.node.at(key)):
            message = f"step {shown(step.name)} takes `{key}` from its component, so this is lost"
            fix = f"set {key_of(component)} to a component with the `{key}` that you want"
            if isinstance(component.value, dict):
                fix = set_instead([component.at(key)], component)
            yield Problem(position, message, fix)


def exported_variables(job: Job) -> Iterator[Problem]:
    """The changed variables that the command sets again before it does anything else."""
    for command in commands_of(job):
        exports = _LEADING_EXPORTS.match(command.command)
        if exports is None:
            continue
        for name in command.variables:
            word = re.escape(str(name))
            is_set = re.search(rf"\s{word}=", exports[0])
            is_extended = re.search(rf"\$\{{?{word}\b", exports[0])
            position = change_at(origin(command, ("environment_variables", name)))
            if position and is_set and not is_extended:
                message = f"the command exports its own {shown(name)}, so this has no effect"
                yield Problem(position, message, "change that `export`, or take it out")


def hidden_tuning(job: Job) -> Iterator[Problem]:
    """The changed profiles and settings of which nothing arrives in any command."""
    for route, value in scalars_in(job.file.values):
        wanted = _variables_of(job, route, value)
        position = job.document.change_at(route) if wanted else None
        if position is None:
            continue
        changed = job.at(*route)
        commands = [each for each in commands_of(job) if _is_meant_for(each, route)]
        if commands and route[-1] == "profile" and _reads_no_data_unnoticed(commands, value):
            message = f"the profile {value} tunes the reading of data, and there is no data input"
            yield Problem(position, message, "leave it out, or add an input with a `path`")
        elif not any(_arrives(each, changed, wanted) for each in commands):
            winners = [spot for each in commands for spot in _stronger(each, wanted)[:1]]
            yield from _hidden(changed, winners)


def _variables_of(job: Job, route: Route, value: object) -> dict[str, str]:
    """The variables that a value stands for, if it is a valid profile or setting."""
    if route[-1:] == ("profile",) and (route[-2:-1] == ("amlio",) or is_input(route[:-1])):
        profile = job.project.profiles.get(str(value))
        return dict(profile.variables) if profile else {}
    if route[-3:-1] == ("amlio", "settings") and (setting := find_setting(route[-1])):
        with suppress(ValueError):
            return {setting.variable: setting.kind.convert(value)}
    return {}


def _is_meant_for(command: CommandJob, route: Route) -> bool:
    """Whether a key stands on the command's own step, or on a pipeline around it."""
    if command.step is None or route[0] != "jobs":
        return True
    in_the_job = (each for each in command.step.lineage() if each.parent is command.step.root)
    return any(each.name == route[1] for each in in_the_job)


def _reads_no_data_unnoticed(commands: list[CommandJob], profile_name: str) -> bool:
    """Whether there is no data input, and `ineffective-setting` does not say so already."""
    if any(each.data_inputs or each.is_uncertain("inputs") for each in commands):
        return False
    needs_mount = commands[0].project.profiles[profile_name].needs_mount
    return not needs_mount or all(each.outputs for each in commands)


def _arrives(command: CommandJob, changed: Spot, wanted: dict[str, str]) -> bool:
    """Whether the change decides a variable, or the job's own settings already say the same."""
    choices = tuning(command).choices
    if any(origin(command, choice.route) == changed for choice in choices.values()):
        return True
    # Another profile may have all of the wanted variables, and yet work in quite another way.
    explicit = {name: each.value for name, each in choices.items() if each.route[-1] != "profile"}
    return wanted.items() <= explicit.items()


def _stronger(command: CommandJob, wanted: dict[str, str]) -> list[Spot]:
    """The keys that decide the wanted variables in a command."""
    choices = tuning(command).choices
    routes = [choices[variable].route for variable in wanted if variable in choices]
    if command.amlio.profile:
        routes.append(("amlio", "profile"))
    return [origin(command, route) for route in routes]
