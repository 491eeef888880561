"""Compiles each step of a pipeline or sweep as a command, and puts the result back in its place.

No file of the user's is edited. A step that needs a change in its component gets a generated copy,
and one that needs a change in its own file is written out in its pipeline.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from amlio.compiler import passes
from amlio.compiler.command import compile_command
from amlio.compiler.draft import Change, Draft
from amlio.compiler.generated import (
    COMPONENT_FILE,
    FILES_FOLDER,
    ComponentCopy,
    GeneratedFolder,
    folder_name,
)
from amlio.compiler.passes import VARIABLES
from amlio.compiler.paths import seen_from
from amlio.compiler.plan import CommandPlan, Origin, Plan
from amlio.diagnostics import Route
from amlio.spec import CompositeJob
from amlio.spec.bindings import bound_to, paths_as_text
from amlio.spec.composite import is_typed_literal
from amlio.spec.graph import Step
from amlio.spec.local_paths import LocalPath, local_paths
from amlio.spec.ports import COMPILED_INPUT_KEYS, COPY_KEYS, PATH_KEYS
from amlio.spec.records import Record
from amlio.spec.spots import Spot
from amlio.spec.steps import InlineCommandStep
from amlio.syntax.trees import REMOVE, mapping_at, updated, value_at
from amlio.vocabulary import locations
from amlio.vocabulary.modes import DEFAULT_TYPE
from amlio.vocabulary.patterns import split_pattern


def compile_composite(job: CompositeJob) -> Plan:
    steps = {step: compile_command(command) for step, command in job.steps.items()}
    writer = _StepWriter(steps)
    data = writer.compiled_node(job.graph)
    draft = Draft(data, tuple(writer.origins), writer.generated)
    draft = _write_literals_plainly(job, draft)
    draft = passes.drop_anchor_holders(job, draft)
    return Plan(
        source=job, data=draft.data, origins=draft.origins, generated=draft.generated, steps=steps
    )


def _write_literals_plainly(job: CompositeJob, draft: Draft) -> Draft:
    """Turns `{type: number, default: 0.1}` into `0.1`, as the SDK needs in a pipeline job."""
    changes, why = [], "as a plain value, the only form that the SDK takes in a job"
    for port in job.inputs.values():
        if is_typed_literal(port.fields):
            default = job.at(*port.route, "default")
            changes.append(Change(port.route, default.written, why, default))
    return draft.with_changes(changes)


class _Edits(NamedTuple):
    """What must change for one step: where it is used, and in its component or trial."""

    node: dict[Route, Any]
    definition: dict[Route, Any]


class _StepWriter:
    """Writes steps in their compiled form, and collects their origins and generated folders."""

    def __init__(self, plans: Mapping[Step, CommandPlan]) -> None:
        self._plans = plans
        self.origins: list[Origin] = []
        self.generated: dict[str, GeneratedFolder] = {}

    def compiled_node(self, step: Step) -> Any:
        """The step as the compiled job has it. Its paths still start at its own file's folder."""
        edits = self._command_edits(step) if step in self._plans else self._pipeline_edits(step)
        node = _without_amlio_keys(step.node.spot.written)
        node = updated(node, self._local_texts_as_data(step))
        key = step.definition_key
        if key is None:  # The node is its own definition.
            return updated(node, edits.node | edits.definition)
        node = updated(node, edits.node)
        if step.definition is None:  # It is registered.
            return node

        written = step.definition.spot.written
        definition = updated(_without_amlio_keys(written), edits.definition)
        if step.definition.spot.file is step.node.file:
            return node | {key: definition}
        if definition == written:
            return node
        return node | {key: self._copy_component(step, key, definition, step.definition)}

    def _local_texts_as_data(self, step: Step) -> dict[Route, Any]:
        """Edits that give each local path its `type`, so that it is listed, staged and moved."""
        changes: dict[Route, Any] = {}
        for name, kind in paths_as_text(step).items():
            spot = step.node.at("inputs", name)
            if isinstance(locations.parse(spot.value), locations.Local):
                changes["inputs", name] = {"type": kind, "path": spot.value}
                why = f"as a {kind}, which is what the SDK makes of the text"
                self._add_origin(step, Origin(("inputs", name), spot.value, why, spot))
        return changes

    def _pipeline_edits(self, pipeline: Step) -> _Edits:
        edits = _Edits({}, {})
        if pipeline.definition is None or not pipeline.steps:
            return edits
        holder = pipeline.definition.spot
        for name, written in mapping_at(holder.written, "jobs").items():
            step = pipeline.steps[str(name)]
            if isinstance(written, dict):
                edits.definition["jobs", name] = self.compiled_node(step)
            elif step.node.file is not holder.file:
                reference = holder.at("jobs", name)
                edits.definition["jobs", name] = self._compiled_step_file(step, reference)
        return edits

    def _compiled_step_file(self, step: Step, reference: Spot) -> Any:
        """The step's `file:` reference or, where that would not do, the step written out."""
        written, node = step.node.spot.written, self.compiled_node(step)
        for removal in passes.anchor_holder_removals(step.node):
            node = updated(node, {removal.route: REMOVE})
            self._add_origin(step, removal.origin)
        moved = self._paths_seen_from(reference, node, step.node.document.base)
        if node != written:
            why = "written out here, with this step's changes"
        elif step.definition_key:
            why = f"written out here, since the SDK takes no `{step.definition_key}` in that file"
        elif moved:
            why = "written out here, since the SDK would look for its code and data from here"
        else:
            return reference.written
        self._add_origin(step, Origin((), reference.written, why, reference))
        return updated(node, moved)

    def _paths_seen_from(self, place: Spot, node: Any, base: Path) -> dict[Route, str]:
        """The changes to its relative paths that a node from `base` needs in its new place."""
        folder, paths = _real(place.file.document.base), {}
        if folder == _real(base):
            return {}
        for local in self._users_paths(node, place.route):
            if not os.path.isabs(local.path):
                route = local.route[len(place.route) :]
                paths[route] = local.prefix + seen_from(folder, local, base)
        return paths

    def _command_edits(self, step: Step) -> _Edits:
        """Shares out what the passes changed between the step's node and its definition."""
        plan, edits = self._plans[step], _Edits({}, {})
        before, after = plan.source.document.data, plan.data
        if step.definition and after.get("command") != before.get("command"):
            edits.definition["command",] = after["command"]
        if after.get(VARIABLES) != before.get(VARIABLES):
            # A component cannot hold variables; a sweep job's trial must.
            holder = edits.node if step.parent else edits.definition
            holder[VARIABLES,] = after[VARIABLES]

        if isinstance(step.node, InlineCommandStep):
            for route in step.node.unloadable_bindings:
                edits.node[route] = value = plan.source.at(*route).value
                why = "in place of its binding, which the SDK takes only with a component"
                self._add_origin(step, Origin(route, str(value), why, step.node.at(*route)))

        self._edit_inputs(step, edits)
        for origin in plan.origins:
            self._add_origin(step, origin)
        return edits

    def _edit_inputs(self, step: Step, edits: _Edits) -> None:
        """Adds the edits for the inputs that the passes removed, added or generated."""
        plan = self._plans[step]
        old = mapping_at(plan.source.document.data, "inputs")
        new = mapping_at(plan.data, "inputs")
        for name in old.keys() - new.keys():
            edits.node["inputs", name] = REMOVE
            if step.component:
                edits.definition["inputs", name] = REMOVE
        for name, fields in new.items():
            if name in plan.generated:
                folder = self._add_folder(step, name, plan.generated[name])
                edits.node["inputs", name] = fields | {"path": folder}
            elif name not in old:
                edits.node["inputs", name] = _added_input(step, plan, fields)
            if step.component and name not in old:
                edits.definition["inputs", name] = {"type": fields.get("type", DEFAULT_TYPE)}

    def _copy_component(self, step: Step, key: str, definition: Any, original: Record) -> str:
        """Generates a component file with this step's changes, and returns its path."""
        base = original.spot.file.document.base
        absolute = {
            local.route: local.prefix + local.resolve(base).as_posix()
            for local in self._users_paths(definition)
        }
        folder = self._add_folder(step, "component", ComponentCopy(updated(definition, absolute)))
        why = "a copy of the component, with this step's changes"
        self._add_origin(step, Origin((key,), folder, why, step.node.at(key)))
        return f"{folder}/{COMPONENT_FILE}"

    def _users_paths(self, data: Any, route: Route = ()) -> list[LocalPath]:
        """The local paths that lead into no generated folder."""
        paths = local_paths(data, route)
        return [local for local in paths if folder_name(local.path) not in self.generated]

    def _add_folder(self, step: Step, purpose: str, folder: GeneratedFolder) -> str:
        """Gives the folder a name that no other has, and returns its path."""
        label = re.sub(r"[^\w.-]", "_", step.label).strip(".")
        name = f"{label}.{purpose}" if label else purpose
        while name in self.generated:
            name += "_"
        self.generated[name] = folder
        return f"{FILES_FOLDER}/{name}"

    def _add_origin(self, step: Step, origin: Origin) -> None:
        route = origin.route
        for each in step.lineage():
            if each.parent:
                route = ("jobs", each.name, *route)
        self.origins.append(origin._replace(route=route))


def _added_input(step: Step, plan: CommandPlan, fields: dict[str, Any]) -> dict[str, Any]:
    """An input that a pass added, with any local path rewritten for the step's own folder."""
    local = next(local_paths({"inputs": {"added": fields}}), None)
    if local is None or step.node.document.base == plan.base:
        return fields
    return fields | {"path": seen_from(_real(step.node.document.base), local, plan.base)}


def _real(folder: Path) -> Path:
    return Path(os.path.realpath(folder))


def _without_amlio_keys(holder: Any) -> Any:
    """A job, step or component without amlio's keys, on itself and on its inputs."""
    changes: dict[Route, Any] = {("amlio",): REMOVE} if "amlio" in holder else {}
    for name, fields in mapping_at(holder, "inputs").items():
        is_data = isinstance(fields, dict) and fields.keys() & {"type", "mode", *PATH_KEYS}
        if not is_data:
            continue
        for key in COMPILED_INPUT_KEYS:
            if key in fields:
                changes["inputs", name, key] = REMOVE
        path = _stand_in_path(fields)
        if path is not None and not bound_to(fields):
            changes["inputs", name, "path"] = path
    return updated(holder, changes)


def _stand_in_path(fields: dict[str, Any]) -> str | None:
    """The first path of an input that lists several. The SDK needs a `path`, though unused."""
    for key in COPY_KEYS:
        if key in fields:
            first: str | None = value_at(fields, (key, 0))
            return first
    entry = value_at(fields, ("paths", 0))
    if isinstance(entry, dict):
        entry = next(iter(entry.values()), "")
    return None if entry is None else split_pattern(entry)[0]
