"""Copies a local job's outputs and logs into the folders that a download from Azure has."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from amlio.backends import JobResult
from amlio.backends.local.job_artifacts import LOG_FOLDERS, JobArtifacts, Part, files_in
from amlio.backends.local.jobs import JobFolder
from amlio.diagnostics import AmlioError, did_you_mean, shown
from amlio.diagnostics.errors import with_its_fix
from amlio.diagnostics.reporter import Reporter
from amlio.diagnostics.wording import some_of
from amlio.storage.files import fetch_files
from amlio.storage.trees import File


def download(job: JobResult, target: Path, output: str | None, reporter: Reporter) -> None:
    """Copies one named output, or else all of them and the artifacts."""
    if output is not None:
        _require_output(job, output)
    # All are listed first, since the target may lie inside one of them.
    found: dict[str, dict[str, File]] = {}
    for name, path in job.outputs.items():
        if output not in (None, name):
            continue
        folder = f"named-outputs/{name}"
        if not Path(path).exists():
            reporter.note(f"skipped {folder}: there is nothing at {path}")
            continue
        found[folder] = files_in([Part(PurePosixPath(), Path(path))], folder, reporter)
        if not found[folder]:
            reporter.note(f"output {name} has no files")
    if output is None and (artifacts := _artifacts(job, reporter)):
        found["artifacts"] = artifacts
    for folder, files in found.items():
        with reporter.transfer(folder, sum(file.entry.size for file in files.values())) as advance:
            fetch_files(files, target / folder, advance)


def _require_output(job: JobResult, output: str) -> None:
    if output in job.outputs:
        if not Path(job.outputs[output]).exists():
            message = f"job {shown(job.name)} has nothing in its output {shown(output)}"
            raise AmlioError(message, f"it was never written to {job.outputs[output]}, or is gone")
        return
    message = f"job {shown(job.name)} has no output named {shown(output)}"
    if owners := [child.name for child in job.children if output in child.outputs]:
        command = f"amlio download {owners[-1]} --output {output}"
        raise AmlioError(message, f"name the step or trial that has it, as in `{command}`")
    if not job.outputs:
        raise AmlioError(message, "it has none; leave --output out to get its logs")
    hint = did_you_mean(output, job.outputs) or f"it has {some_of(list(job.outputs))}"
    raise AmlioError(message, hint)


def _artifacts(job: JobResult, reporter: Reporter) -> dict[str, File]:
    """The job's artifacts, and its children's logs. A sweep's are its best trial's, as on Azure."""
    best = next((child for child in job.children if child.name == job.best_trial), None)
    folder = JobFolder(best.name if best else job.name)
    artifacts = JobArtifacts(folder)
    if artifacts.unread and (best or not job.children):
        reporter.note(with_its_fix(artifacts.unread))
    if job.reused_from:
        note = f"it was reused, so its logs and ./outputs are those of {job.reused_from}"
        reporter.note(f"{note}, which is gone or damaged" if folder.origin() is folder else note)
    if job.children:
        children = _word_for_children(job)
        reporter.note(
            f"artifacts/{children} has only logs; for their other files, download the {children} "
            f"by name, as in `amlio download {job.children[-1].name}`"
        )
    return files_in([*artifacts.at(""), *_logs_of_children(job)], "artifacts", reporter)


def _logs_of_children(job: JobResult) -> Iterator[Part]:
    for child in job.children:
        folder = JobFolder(child.name)
        ran = folder.origin() if child.reused_from else folder
        place = PurePosixPath(_word_for_children(job), child.name.removeprefix(f"{job.name}_"))
        for name in LOG_FOLDERS:
            if (ran.path / name).exists():
                yield Part(place / name, ran.path / name)


def _word_for_children(job: JobResult) -> str:
    return "trials" if job.type == "sweep" else "steps"
