"""Turns a job of a workspace back into a job file that submits again.

Azure's description of a job, called its record here, is the request that made the job plus much
that the service added. `fetching` reads the record. `additions` and `outputs` take out what belongs
to the earlier run. `jobs` translates the rest to the keys of a job file. `losses` has the SDK make
a request of that file, to name whatever did not survive.
"""

from dataclasses import dataclass
from typing import Any

from amlio.backends.azure.pulling import additions, fetching, jobs, losses, outputs
from amlio.backends.azure.survey import reader_for
from amlio.diagnostics import printable, redact
from amlio.syntax.dump import dump_yaml
from amlio.syntax.secret_values import remember_values
from amlio.syntax.trees import mapping_at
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


def pull(workspace: Workspace, name: str) -> PulledJob:
    """Reads the job of this name. Nothing is written to the workspace."""
    reader = reader_for(workspace)
    record = fetching.read_record(reader, name)
    remember_values(record)

    request, notes = additions.without_additions(record, name)
    request, output_notes = outputs.with_fresh_outputs(request, name)
    notes += output_notes
    notes += outputs.fixed_in_components(request, reader)

    data = jobs.as_job_file(request, name, workspace)
    remember_values(data)
    notes += losses.find_losses(request, data, workspace)
    return PulledJob(data, _origin(record, name, workspace), notes)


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
