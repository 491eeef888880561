"""Compiles each step of a pipeline or sweep as a command, and puts the result back in its place.

A component file is never edited. A step that needs a change in one gets a generated copy.
"""

from collections.abc import Callable
from typing import Any

from amlio.compiler.generated import COMPONENT_FILE, FILES_FOLDER, ComponentCopy, GeneratedFolder
from amlio.compiler.plan import Draft, Origin, Plan
from amlio.diagnostics import Route
from amlio.spec import CompositeJob, Job
from amlio.spec.bindings import bound_to
from amlio.spec.graph import Step
from amlio.spec.local_paths import local_paths
from amlio.spec.ports import AMLIO_INPUT_KEYS, PATH_KEYS
from amlio.spec.records import Record
from amlio.syntax.trees import REMOVE, mapping_at, updated, value_at
from amlio.vocabulary.patterns import split_pattern

_VARIABLES = "environment_variables"


def compile_steps(job: CompositeJob, compile_command: Callable[[Job], Plan]) -> Draft:
    composite = _Composite({step: compile_command(command) for step, command in job.steps.items()})
    data = composite.compiled_node(job.graph)
    return Draft(data, tuple(composite.origins), composite.generated)


class _Composite:
    def __init__(self, plans: dict[Step, Plan]) -> None:
        self._plans = plans
        self.origins: list[Origin] = []
        self.generated: dict[str, GeneratedFolder] = {}

    def compiled_node(self, step: Step) -> Any:
        node, key = _stock(step.node.spot.written), step.definition_key
        definition = _stock(step.definition.spot.written) if step.definition and key else node
        if step in self._plans:
            node, definition = self._with_plan(step, node, definition)
        elif step.steps:
            jobs: dict[Route, Any] = {
                c.node.spot.route[-2:]: self.compiled_node(c)
                for c in step.steps.values()
                if c.node.spot.route
            }
            definition = updated(definition, jobs)
        if not step.definition or not key:
            return definition if step.definition else node
        if step.definition.spot.file is step.node.file:
            return node | {key: definition}
        if definition == step.definition.spot.written:
            return node
        name = self._name(step, "component")
        self.generated[name] = ComponentCopy(self._absolute(definition, step.definition))
        why = "a copy of the component, with this step's changes"
        self._note(
            step,
            Origin(
                (key,),
                f"{FILES_FOLDER}/{name}",
                why,
                step.node.position((key,)),
            ),
        )
        return node | {key: f"{FILES_FOLDER}/{name}/{COMPONENT_FILE}"}

    def _with_plan(self, step: Step, node: Any, definition: Any) -> tuple[Any, Any]:
        plan = self._plans[step]
        before, after = plan.source.document.data, plan.data
        at_node: dict[Route, Any] = {}
        inside: dict[Route, Any] = {}
        if step.definition and after.get("command") != before.get("command"):
            inside["command",] = after["command"]
        if after.get(_VARIABLES) != before.get(_VARIABLES):
            # A component cannot hold variables; a sweep job's trial must.
            (at_node if step.parent else inside)[_VARIABLES,] = after[_VARIABLES]
        old, new = mapping_at(before, "inputs"), mapping_at(after, "inputs")
        for name in old.keys() - new.keys():
            at_node["inputs", name] = REMOVE
            inside |= {("inputs", name): REMOVE} if step.component else {}
        for name, fields in new.items():
            if name not in old or name in plan.generated:
                at_node["inputs", name] = self._own_input(step, plan, name, fields)
                if step.component and name not in old:
                    inside["inputs", name] = {"type": fields.get("type", "uri_folder")}
        for origin in plan.origins:
            self._note(step, origin._replace(source=plan.position_of(origin)))
        if not step.definition_key:
            node = updated(node, at_node | inside)
            return node, node
        return updated(node, at_node), updated(definition, inside)

    def _own_input(self, step: Step, plan: Plan, name: str, fields: dict[str, Any]) -> Any:
        if name in plan.generated:
            self.generated[key := self._name(step, name)] = plan.generated[name]
            return fields | {"path": f"{FILES_FOLDER}/{key}"}
        if step.node.document.base != plan.base:  # It goes into a generated pipeline component.
            for local in local_paths({"inputs": {name: fields}}):
                return fields | {"path": local.resolve(plan.base).as_posix()}
        return fields

    def _absolute(self, data: Any, definition: Record) -> Any:
        own = (p for p in local_paths(data) if not p.path.startswith(f"{FILES_FOLDER}/"))
        return updated(
            data,
            {
                p.route: p.prefix + p.resolve(definition.spot.file.document.base).as_posix()
                for p in own
            },
        )

    def _name(self, step: Step, what: str) -> str:
        label = "".join(c if c.isalnum() or c in "._-" else "_" for c in step.label).strip(".")
        name = f"{label}.{what}" if label else what
        while name in self.generated:
            name += "_"
        return name

    def _note(self, step: Step, origin: Origin) -> None:
        path = [
            part
            for each in reversed(list(step.lineage()))
            if each.name
            for part in ("jobs", each.name)
        ]
        self.origins.append(origin._replace(route=(*path, *origin.route)))


def _stock(holder: Any) -> Any:
    """Without amlio's keys. An input of copies keeps the first, which its steps no longer read."""
    changes: dict[Route, Any] = {("amlio",): REMOVE} if "amlio" in holder else {}
    for name, fields in mapping_at(holder, "inputs").items():
        if not isinstance(fields, dict) or not fields.keys() & {"type", "mode", *PATH_KEYS}:
            continue
        ours = (key for key in (*AMLIO_INPUT_KEYS, "path_on_compute") if key in fields)
        changes |= {("inputs", name, key): REMOVE for key in ours}
        first = next((value_at(fields, (key, 0)) for key in PATH_KEYS[1:] if key in fields), None)
        if first is not None and not bound_to(fields):
            text = next(iter(first.values()), "") if isinstance(first, dict) else first
            changes["inputs", name, "path"] = split_pattern(text)[0] if "paths" in fields else text
    return updated(holder, changes)
