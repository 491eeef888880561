"""Turns a job of a workspace back into a job file that submits again.

Azure's description of a job, called its record here, is the request that made the job plus much
that the service added. `fetching` reads the record. `additions` and `outputs` take out what belongs
to the earlier run. `jobs` translates the rest to the keys of a job file. `losses` has the SDK make
a request of that file, to name whatever did not survive. `restoring` gives back amlio's own keys,
and `leftovers` names what stays compiled.
"""

from dataclasses import dataclass
from typing import Any

from amlio.backends.azure.backend import PLAIN_PREFIX, SUBMISSION_PROPERTY
from amlio.backends.azure.pulling import additions, fetching, jobs, leftovers, losses, outputs
from amlio.backends.azure.pulling.components import UsedComponent, components_of
from amlio.backends.azure.pulling.restoring import CanCompile, with_amlio_keys
from amlio.backends.azure.survey import reader_for
from amlio.diagnostics import printable, redact
from amlio.spec import Project
from amlio.syntax.dump import dump_yaml
from amlio.syntax.secret_values import remember_values
from amlio.syntax.trees import mapping_at, value_at
from amlio.vocabulary.settings import PROFILES
from amlio.workspace.locating import Workspace
from amlio.workspace.replies import Reply


@dataclass(frozen=True)
class PulledJob:
    data: dict[str, Any]
    """The job, in the keys of a job file. Like a compiled job, it keeps its secrets."""
    origin: list[str]
    """Sentences that say where the job and its code come from."""
    notes: list[str]
    """What was left out or changed, and what a second run would write over."""

    def as_yaml(self) -> str:
        comments = [*self.origin, *(f"Note: {note}" for note in self.notes)]
        header = "".join(f"# {printable(redact(comment))}\n" for comment in comments)
        return header + dump_yaml(self.data)


def pull(workspace: Workspace, name: str, project: Project, can_compile: CanCompile) -> PulledJob:
    """Reads the job of this name, for a file in this project. Nothing is written to Azure."""
    reader = reader_for(workspace)
    record = fetching.read_record(reader, name)
    remember_values(record)

    request, notes = additions.without_additions(record, name)
    request, output_notes = outputs.with_fresh_outputs(request, name)
    notes += output_notes

    plain = jobs.as_job_file(request, name, workspace)
    remember_values(plain)
    notes += losses.find_losses(request, plain, workspace)

    mark = mapping_at(record, "properties").get(SUBMISSION_PROPERTY)
    by_amlio = mark is not None
    was_compiled = by_amlio and not str(mark).startswith(PLAIN_PREFIX)
    data = with_amlio_keys(plain, project, can_compile, was_compiled=was_compiled)
    notes += leftovers.in_command(data.get("trial", data))
    notes += leftovers.in_settings(data)
    if by_amlio:
        notes += leftovers.unread_inputs(data)
    for component in components_of(request, reader):
        notes += _notes_on(component, by_amlio=by_amlio)

    origin = _origin(record, name, workspace)
    if data != plain:
        origin.append("This file needs amlio. For `az`, `amlio compile` makes a plain job of it.")
    origin += _profiles_of_the_project(data, project)
    return PulledJob(data, origin, notes)


def _notes_on(component: UsedComponent, *, by_amlio: bool) -> list[str]:
    definition = component.definition
    if definition is None:
        return [f"{component.label} cannot be read; check its environment and output paths"]
    notes = [*outputs.fixed_in(definition), *losses.unpinned_assets(definition)]
    notes += leftovers.in_command(definition)
    if by_amlio:
        notes += leftovers.in_nested_steps(definition)
        notes += leftovers.unread_inputs(definition)
    return [f"in {component.label}, {note}" for note in notes]


def _profiles_of_the_project(job: dict[str, Any], project: Project) -> list[str]:
    """A sentence on each profile whose name would mean something else outside this project."""
    holders = [job.get("amlio"), *mapping_at(job, "inputs").values()]
    used = {value_at(holder, ("profile",)) for holder in holders}
    return [
        f"The profile {name} is defined in pyproject.toml. Keep this file in that project."
        for name, profile in project.profiles.items()
        if name in used and profile != PROFILES.get(name)
    ]


def _origin(record: Reply, name: str, workspace: Workspace) -> list[str]:
    lines = [f"Pulled from job {name} in {workspace}."]
    if record.get("codeId"):
        lines.append("`code` is that job's snapshot. To run other code, set it to a folder.")
    elif mapping_at(record, "trial").get("codeId"):
        lines.append("`trial.code` is that job's snapshot. To run other code, set it to a folder.")
    elif record["jobType"] == "Pipeline":
        lines.append("To change the code of a step, set its `component` to a component file.")

    properties = mapping_at(record, "properties")
    if commit := properties.get("mlflow.source.git.commit"):
        is_dirty = properties.get("azureml.git.dirty") == "True"
        changes = ", with uncommitted changes" if is_dirty else ""
        lines.append(f"The job was submitted from git commit {commit}{changes}.")
    return lines
