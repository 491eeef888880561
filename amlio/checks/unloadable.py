"""Rules about forms that look right, but that the SDK fails on."""

import os
from collections.abc import Iterator

from amlio.checks.registry import WARNING, Problem, also, rule
from amlio.diagnostics import Route, shown
from amlio.spec import Target
from amlio.spec.bindings import Literal, bound_to, resolve
from amlio.spec.components import Component
from amlio.spec.composite import PipelineJob, is_typed_literal
from amlio.spec.compute import Identity
from amlio.spec.graph import Step
from amlio.spec.local_paths import Role, resolve_local
from amlio.spec.spots import Spot
from amlio.spec.steps import InlineCommandStep

_USE_A_COMPONENT = "write the value out, or move the command to a component"


@rule("unloadable", WARNING)
def unloadable(pipeline: PipelineJob) -> Iterator[Problem]:
    """The file uses a form that looks valid, but that the SDK and `az ml` cannot load."""
    for name, value in pipeline.at("inputs").mapping.items():
        if is_typed_literal(value) and "default" in value:
            message = "only amlio takes a pipeline's input with a `type` and a `default`"
            yield Problem(pipeline.at("inputs", name), message, "write `NAME: VALUE`", key=True)


@also("unloadable")
def identity_by_resource_id(identity: Identity) -> Iterator[Problem]:
    if identity.msi_resource_id:
        message = "the SDK fails on `msi_resource_id`"
        yield Problem(identity.at("msi_resource_id"), message, "use `client_id`", key=True)


@also("unloadable")
def binding_in_an_inline_step(step: Step) -> Iterator[Problem]:
    if isinstance(step.node, InlineCommandStep):
        for route in step.node.unloadable_bindings:
            if _comes_to_a_literal(step, route):
                message = (
                    "only amlio takes a binding here: the SDK does in a step with a `component`"
                )
                yield Problem(step.node.at(*route), message, _USE_A_COMPONENT)


@also("wrong-type")
def unknown_binding_in_an_inline_step(step: Step) -> Iterator[Problem]:
    if isinstance(step.node, InlineCommandStep):
        for route in step.node.unloadable_bindings:
            if not _comes_to_a_literal(step, route):
                message = "the SDK takes a binding here only in a step with a `component`"
                may_be_given = step.node.target is not Target.AZURE
                yield Problem(
                    step.node.at(*route), message, _USE_A_COMPONENT, is_doubtful=may_be_given
                )


def _comes_to_a_literal(step: Step, route: Route) -> bool:
    parts = bound_to(step.node.at(*route).value)
    return parts is not None and isinstance(resolve(step, parts), Literal)


@also("unloadable")
def step_in_its_own_file(step: Step) -> Iterator[Problem]:
    node = step.node
    if step.parent is None or step.parent.definition is None or node.spot.route:
        return
    fix = "write the step in its pipeline, or submit it with amlio"
    if step.definition_key:
        message = f"only amlio takes a `{step.definition_key}` in a step's own file"
        yield Problem(node.at(step.definition_key), message, fix, key=True)
        return
    pipeline_folder = step.parent.definition.spot.file.document.base
    for local in node.local_paths:
        written = node.document.node(local.route)
        if local.role not in (Role.CODE, Role.DATA) or written is None:
            continue
        is_here = os.path.exists(local.resolve(node.document.base))
        if is_here and not os.path.exists(resolve_local(pipeline_folder, str(written.value))):
            message = "the SDK looks for this from the pipeline's folder, where it is not"
            yield Problem(Spot(node.file, local.route), message, fix)


@also("unloadable")
def internal_component(component: Component) -> Iterator[Problem]:
    kind = str(component.fields.get("type"))
    if kind.endswith("Component"):
        message = f"only a preview of the SDK takes a {shown(kind)}, and amlio does not check it"
        yield Problem(component.at("type"), message, "write it as `type: command`")


@also("wrong-type")
def two_bindings_in_one_input(step: InlineCommandStep) -> Iterator[Problem]:
    for port in step.inputs.values():
        text = port.value if isinstance(port.value, str) else ""
        if text.startswith("${{") and text.endswith("}}") and text.count("${{parent.") > 1:
            message = "the SDK reads a text that starts and ends with a binding as one binding"
            fix = "give each its own input, and join them in the command"
            yield Problem(port.route, message, fix, is_doubtful=step.target is Target.LOCAL)
