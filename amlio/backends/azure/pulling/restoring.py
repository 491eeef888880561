"""Gives back amlio's keys in place of what they were compiled to.

A change to a compiled job can be hidden by what the compiler added. Azure ML keeps only the
compiled job, so the keys are guessed, and a guess is kept only if it compiles to the same job.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from amlio.backends.azure.pulling import prologues
from amlio.backends.azure.pulling.sections import Section
from amlio.backends.azure.pulling.values import literal
from amlio.compiler import compile_job
from amlio.compiler.passes import VARIABLES
from amlio.diagnostics import Position, Route
from amlio.spec import Job, Project, read_job
from amlio.syntax.document import Document
from amlio.syntax.trees import REMOVE, mapping_at, updated, value_at
from amlio.vocabulary.modes import DEFAULT_INPUT_MODE, MOUNT_MODES
from amlio.vocabulary.settings import BY_VARIABLE, Profile

CanCompile = Callable[[Job], bool]
"""Whether the compiler can take a job. The caller gives this, since back ends run no checks."""


def with_amlio_keys(
    job: Section, project: Project, can_compile: CanCompile, *, was_compiled: bool
) -> Section:
    """The job with each of amlio's keys that can be proved.

    Users also write exports and the runtime's variables by hand. So the job stays as it is, unless
    its submission says that it `was_compiled`, or its command shows that.
    """
    holder: Route = ("trial",) if job["type"] == "sweep" else ()
    command = value_at(job, (*holder, "command")) or ""
    if not was_compiled and not prologues.is_surely_amlios(command):
        return job
    proof = _Proof(job, project, can_compile)
    if command:
        job = next(filter(proof.holds_for, prologues.guesses(job, holder)), job)
    # The largest first, since `sequential` has all that `small-files` has, and more.
    for profile in sorted(project.profiles.values(), key=lambda each: -len(each.variables)):
        job = _with_profile(job, profile, proof)
    return _with_settings(job, proof)


def variable_holders(job: Section) -> list[Route]:
    """Where the job, its trial and its steps would have their `environment_variables`."""
    holders: list[Route] = [(), ("trial",), *(("jobs", step) for step in mapping_at(job, "jobs"))]
    return [(*each, VARIABLES) for each in holders]


class _Proof:
    """Tells whether a guess compiles to the job that was pulled."""

    def __init__(self, pulled: Section, project: Project, can_compile: CanCompile) -> None:
        self._pulled, self._project, self._can_compile = pulled, project, can_compile

    def holds_for(self, guess: Section) -> bool:
        job = read_job(Document(guess, Path.cwd(), Position("job.yml")), self._project)
        if not self._can_compile(job):
            return False
        plan = compile_job(job)
        compiled = plan.data
        for local in plan.local_paths:  # The helpers' folder, which the first run uploaded.
            compiled = updated(compiled, {local.route: value_at(self._pulled, local.route)})
        return _without_empty_variables(compiled) == self._pulled


def _with_profile(job: Section, profile: Profile, proof: _Proof) -> Section:
    """The job with this profile in place of its variables, if it has them all."""
    removals: dict[Route, Any] = {}
    for holder in variable_holders(job):
        if profile.variables.items() <= mapping_at(job, *holder).items():
            removals |= {(*holder, name): REMOVE for name in profile.variables}
    if not removals:
        return job
    bare = _without_empty_variables(updated(job, removals))

    on_inputs: list[Section] = []
    for name, port in mapping_at(job, "inputs").items():
        if _could_have(port, profile):
            on_inputs.append(updated(bare, {("inputs", name, "profile"): profile.name}))
    proved = list(filter(proof.holds_for, on_inputs))
    # On an input, both `--profile` and `--set inputs.NAME.profile` replace it.
    if len(proved) == 1:
        return proved[0]
    # As the job's profile, one for downloads would be lost with a `--profile` for the mounts.
    if proved and not profile.needs_mount:
        return proved[0]
    # If several inputs fit, choosing one would be a guess, so the job's profile comes first.
    on_job = updated(bare, {("amlio", "profile"): profile.name})
    return next(filter(proof.holds_for, [on_job, *proved]), job)


def _could_have(port: Any, profile: Profile) -> bool:
    """Whether an input is data without a profile, in the kind of mode that the profile tunes."""
    if not isinstance(port, dict) or "profile" in port:
        return False
    mode = port.get("mode", DEFAULT_INPUT_MODE)
    return mode != "direct" and (mode in MOUNT_MODES) == profile.needs_mount


def _with_settings(job: Section, proof: _Proof) -> Section:
    """The job with `amlio.settings` in place of the runtime's variables.

    A variable wins over a setting, so it would hide a later `--set cache_size=...`.
    """
    changes: dict[Route, Any] = {}
    for holder in variable_holders(job):
        for name, value in mapping_at(job, *holder).items():
            if name in BY_VARIABLE:
                changes[(*holder, name)] = REMOVE
                changes["amlio", "settings", BY_VARIABLE[name].name] = literal(value)
    guess = _without_empty_variables(updated(job, changes))
    return guess if changes and proof.holds_for(guess) else job


def _without_empty_variables(job: Section) -> Section:
    empty = [holder for holder in variable_holders(job) if value_at(job, holder) == {}]
    tidy: Section = updated(job, dict.fromkeys(empty, REMOVE))
    return tidy
