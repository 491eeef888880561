"""A job file that is at hand, for logs that come without one."""

import os
from pathlib import Path, PurePosixPath

from amlio.advise.diagnose.endings import Ending
from amlio.advise.diagnose.situation import Situation
from amlio.backends.outline import Outline, outline_of
from amlio.diagnostics import AmlioError
from amlio.spec import CommandJob, CompositeJob, Job, find_project, read_job
from amlio.spec.discovery import load_job_file

_NAMES = ("job.yml", "job.yaml")
_FOLDERS_ABOVE = 3
"""As many as lie between NAME/artifacts/user_logs and where it was downloaded."""


class JobFile:
    def __init__(self, job: Job, *, is_guess: bool = False) -> None:
        self._job, self.is_guess = job, is_guess

    @classmethod
    def read(cls, path: Path, *, is_guess: bool = False) -> "JobFile":
        document = load_job_file(path)
        return cls(read_job(document, find_project(document.base)), is_guess=is_guess)

    @classmethod
    def near(cls, logs: Path | None, name: str | None = None) -> "JobFile | None":
        """A job.yml beside the logs, above them or here, unless it has another job's name."""
        above = [logs.absolute(), *logs.absolute().parents][: _FOLDERS_ABOVE + 2] if logs else []
        paths = (folder / each for folder in (*above, Path.cwd()) for each in _NAMES)
        path = next(filter(os.path.isfile, paths), None)
        try:
            found = cls.read(path, is_guess=True) if path else None
        except AmlioError:
            return None  # It was not asked for.
        stated = found._job.document.data.get("name") if found else None
        return None if name and stated not in (None, name) else found

    @classmethod
    def of(cls, outline: Outline | None) -> "JobFile | None":
        """The file from which a local job was run, if it can still be read."""
        try:
            return cls.read(Path(outline.file)) if outline and outline.file else None
        except AmlioError:
            return None

    def outline(self, step: str, endings: list[Ending]) -> Outline | None:
        job = self.command(step, endings)
        return outline_of(job) if job else None

    def command(self, step: str, endings: list[Ending]) -> CommandJob | None:
        """The command job that wrote the logs.

        None if the logs are evidently of another job, or it is not clear of which step.
        """
        errors = (error for ending in endings for error in ending.standing)
        scripts = filter(None, (Situation(error, None).script for error in errors))
        stems = {PurePosixPath(script).stem for script in scripts}
        candidates = self._commands(step)
        if self.is_guess or len(candidates) > 1:
            candidates = [job for job in candidates if _may_run(job, stems)]
        return candidates[0] if len(candidates) == 1 else None

    def _commands(self, step: str) -> list[CommandJob]:
        if isinstance(self._job, CommandJob):
            return [self._job]
        steps = self._job.steps if isinstance(self._job, CompositeJob) else {}
        label = step.replace("/", ".") + "."
        named = [job for each, job in steps.items() if label.startswith(f"{each.label}.")]
        return named or list(steps.values())


def _may_run(job: CommandJob, stems: set[str]) -> bool:
    """Whether the job could have run these scripts.

    A command that names Python files must name the one in the traceback.
    """
    return not stems or ".py" not in job.command or any(stem in job.command for stem in stems)
