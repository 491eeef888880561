"""Rules that compare the inputs and outputs of a step with those that its component declares."""

from collections.abc import Iterator
from typing import Any

from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, Problem, Skipped, rule
from amlio.diagnostics import closest, did_you_mean, shown
from amlio.diagnostics.wording import some_of
from amlio.spec.bindings import bound_to
from amlio.spec.components import ComponentWithPorts
from amlio.spec.graph import Step
from amlio.syntax.trees import texts_in
from amlio.vocabulary import expressions
from amlio.vocabulary.references import COMPONENTS
from amlio.workspace.resources import Missing, Unanswered

_NOT_OFFLINE = Skipped(
    "the ports of a registered component are not known offline;"
    " validate with --online, or together with the component's file"
)


def _component(step: Step, facts: Facts) -> ComponentWithPorts | Skipped | None:
    """The component that a step uses, from its file or from the workspace."""
    if step.definition_key is None:
        return None
    if step.names_its_component and step.definition is None:
        if registered := facts.registered(step):
            return registered
        if facts.in_a_file(step):
            return None  # `component_files.py` checks it.
        return _why_not_known(step.node.fields[step.definition_key], facts)
    return step.component


def _why_not_known(reference: str, facts: Facts) -> Skipped | None:
    """Why a registered component's ports are unknown. None if it is missing: a rule says that."""
    if facts.survey is None:
        return _NOT_OFFLINE
    found = facts.answer(reference, COMPONENTS)
    if isinstance(found, Unanswered):
        return Skipped(found.reason)
    unknown = Skipped(f"the ports of {shown(reference)} are not known")
    return None if isinstance(found, Missing) else unknown


def _undeclared(step: Step, component: ComponentWithPorts, side: str) -> list[Any]:
    """What a step binds that its component does not declare."""
    if component.file.has_fault_within(component.at(side).route) and not component.at(side).mapping:
        return []
    declared = {str(name).partition(".")[0] for name in component.at(side).mapping}
    return [name for name in step.given(side) if str(name).partition(".")[0] not in declared]


@rule("unknown-port", ERROR, refused=True)
def unknown_port(step: Step, facts: Facts) -> Iterator[Problem | Skipped]:
    """A step binds an input or output that its component does not have."""
    component = _component(step, facts)
    if isinstance(component, Skipped):
        yield component
    if not isinstance(component, ComponentWithPorts):
        return
    for side in ("inputs", "outputs"):
        for name in _undeclared(step, component, side):
            ports = list(map(str, component.at(side).mapping))
            fix = "declare it there, or remove it"
            if step.component is None:
                fix = f"remove it, or use one of {some_of(ports)}" if ports else "remove it"
            yield Problem(
                step.node.at(side, name),
                f"the component has no {side[:-1]} named {shown(name)}",
                did_you_mean(name, ports) or fix,
                key=True,
                # Microsoft's own samples give a pipeline component inputs that it does not have.
                is_doubtful=side == "inputs" and component.TYPE == "pipeline",
            )


@rule("unbound-input", ERROR, refused=True)
def unbound_input(step: Step, facts: Facts) -> Iterator[Problem | Skipped]:
    """A component's required input has no value in its step."""
    component = _component(step, facts)
    if isinstance(component, Skipped):
        yield component
    if not isinstance(component, ComponentWithPorts):
        return
    if "inputs" in step.node and not isinstance(step.node.fields["inputs"], dict):
        return
    if _is_a_loops_body(step):
        return
    given = {*step.given("inputs"), *step.node.at("search_space").mapping}
    if component.TYPE != "pipeline":  # A near miss has an error of its own.
        for unknown in _undeclared(step, component, "inputs"):
            given.add(closest(unknown, component.inputs))
    who = f"step {shown(step.name)}" if step.parent else "the job"
    for name, port in component.inputs.items():
        if port.is_required and not given & {name, name.partition(".")[0]}:
            message = f"{who} gives no value for the required input {shown(name)}"
            # The SDK works out that such an input is optional, but only in the job's own component.
            may_run = step.parent is None and _only_feeds_optional_ports(step, name)
            fix = "bind it under its `inputs`"
            yield Problem(step.node.spot, message, fix, key=True, is_doubtful=may_run)


def _only_feeds_optional_ports(pipeline: Step, name: str) -> bool:
    """Whether no step of a pipeline component needs a value for this input of the component."""
    for step in pipeline.steps.values():
        for route, text in texts_in(step.node.fields):
            targets = [found.target for found in expressions.references(text)]
            if ("parent", f"inputs.{name}") not in targets:
                continue
            is_an_input = len(route) > 1 and route[0] == "inputs"
            port = step.declared_inputs.get(str(route[1])) if is_an_input else None
            if port is None or not port.optional:
                return False
    return bool(pipeline.steps)


def _is_a_loops_body(step: Step) -> bool:
    """Whether a `parallel_for` runs this step, and so gives it inputs from its `items`."""
    if step.parent is None:
        return False
    loops = [each for each in step.parent.steps.values() if each.type == "parallel_for"]
    return any(bound_to(loop.node.fields.get("body")) == ["jobs", step.name] for loop in loops)
