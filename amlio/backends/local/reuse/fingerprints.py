"""One digest of all that decides what a step makes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from amlio.backends.local import inputs
from amlio.backends.local.evaluation import parse_table
from amlio.backends.local.invocation import Invocation
from amlio.backends.local.node import job_macros
from amlio.backends.local.reuse.digests import Digests, TooMuchToRead, digest_of
from amlio.backends.local.reuse.tables import reads_outside_its_folder
from amlio.backends.local.steps.children import Children
from amlio.backends.local.steps.filling import filled_text
from amlio.backends.tracking.addresses import ADDRESS_VARIABLE
from amlio.backends.uploads import uploads
from amlio.compiler import CommandPlan
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import QuietReporter
from amlio.spec import CommandJob, Input
from amlio.spec.graph import Step
from amlio.spec.local_paths import Role
from amlio.spec.mltable import MLTable
from amlio.spec.records import read_as
from amlio.spec.search import Search
from amlio.storage.files import files_of, remove_tree
from amlio.storage.snapshots import for_upload
from amlio.vocabulary import expressions, modes

_SHELL_VARIABLE = re.compile(r"\$\{?(\w+)")
_SEARCH_KEYS = ("search_space", "sampling_algorithm", "objective", "early_termination", "limits")


class CannotFingerprint(Exception):
    """Raised when amlio cannot see all that a step reads. The text says why."""


class Fingerprints:
    def __init__(self, children: Children, digests: Digests, *, may_fetch: bool) -> None:
        """Without `may_fetch`, an input that is not on this machine is too much to read."""
        self._children, self._digests, self._may_fetch = children, digests, may_fetch

    def of(self, step: Step) -> str:
        """A step's fingerprint. The steps whose outputs it reads must have completed."""
        children = self._children
        invocation = children.invocation(step, {})
        job = invocation.plan.job
        macros = job_macros(children.name_of(step.label))
        return digest_of(
            {
                "command": expressions.substitute(
                    invocation.command, lambda r: macros.get(r.scope)
                ),
                "variables": sorted(invocation.variables.items()),
                "inherited": _inherited(invocation.command),
                "inputs": {
                    name: self._input(invocation, invocation.inputs[name])
                    for name in sorted(invocation.inputs)
                },
                "outputs": sorted(
                    (name, port.type, port.mode, port.destination and port.destination.text)
                    for name, port in invocation.outputs.items()
                ),
                "processes": [job.nodes, job.distribution.spot.value, invocation.timeout],
                "search": _search(step),
                "code": self._digests.of_files(children.code[step].files),
                "imported": self._on_the_python_path(invocation.variables),
                "environment": self._environment(invocation.plan),
                "python": children.workspace.pythons.for_job(invocation.plan.source).fingerprint(),
            }
        )

    def _input(self, invocation: Invocation, port: Input) -> object:
        if not port.is_data:
            return str(port.value)
        workspace = self._children.workspace
        find = inputs.locate(invocation.plan, port, None, workspace)
        if find is None:
            raise CannotFingerprint(f"it gets only the address of its input {shown(port.name)}")
        if not self._may_fetch and (
            inputs.is_remote(port, workspace) or port.mode in modes.EVAL_MODES
        ):
            raise TooMuchToRead
        scratch = self._children.parent.scratch
        try:
            found = find(scratch, QuietReporter())
            if port.type == "mltable" and port.mode not in modes.EVAL_MODES:
                _require_self_contained_table(invocation.plan.source, port, found)
            return port.type, port.mode, found.is_file, self._digests.of_files(found.files)
        finally:
            remove_tree(scratch)

    def _on_the_python_path(self, variables: Mapping[str, str]) -> list[str]:
        """The folders of this machine that the job's own PYTHONPATH adds to its code."""
        folders = map(Path, variables.get("PYTHONPATH", "").split(os.pathsep))
        outside = (each for each in folders if each.is_absolute() and each.is_dir())
        listed = (for_upload(folder, is_component=True) for folder in outside)
        return [self._digests.of_files(files_of(snapshot)) for snapshot in listed]

    def _environment(self, plan: CommandPlan) -> object:
        """The environment as the job states it, and the digests of the files that define it."""
        paths: list[Path] = [
            local.resolve(plan.base)
            for local in plan.local_paths
            if local.route == ("environment",)
        ]
        named_within = uploads(plan, Role.DEFINITION, Role.BUILD)
        paths += [snapshot.root for route, snapshot in named_within if route[0] == "environment"]
        return plan.data.get("environment"), [self._digests.of_path(path) for path in paths]


def _require_self_contained_table(job: CommandJob, port: Input, found: inputs.InputFiles) -> None:
    file = found.files.get("MLTable")
    if file is None:
        return
    table = read_as(MLTable, parse_table(file), job.project, job.target)
    if reads_outside_its_folder(table):
        raise CannotFingerprint(f"the table of its input {shown(port.name)} names files elsewhere")


def _inherited(command: str) -> list[tuple[str, str | None]]:
    """The shell's variables that the command names, and the tracking address."""
    names = {*_SHELL_VARIABLE.findall(command), ADDRESS_VARIABLE}
    return [(name, os.environ.get(name)) for name in sorted(names)]


def _search(step: Step) -> str | None:
    if not isinstance(step.node, Search):
        return None
    return filled_text(repr([step.node.at(key).value for key in _SEARCH_KEYS]), step)
