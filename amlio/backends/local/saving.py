"""Saves what a job wrote, once its command has ended and while its inputs are still there."""

from pathlib import Path

from amlio.backends.local import artifacts, outputs
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.node import Values
from amlio.backends.local.output_links import OutputLinks
from amlio.backends.local.outputs import Placed
from amlio.backends.local.processes import Ending
from amlio.backends.local.publishing import Publication
from amlio.diagnostics import AmlioError
from amlio.diagnostics.errors import message_of
from amlio.diagnostics.reporter import Reporter
from amlio.storage.files import is_disk_full


class Saver:
    def __init__(
        self, job: JobFolder, working_folders: list[Path], placed: list[Placed], reporter: Reporter
    ) -> None:
        self._job, self._working_folders = job, working_folders
        self._outputs, self._reporter = placed, reporter
        self._links: dict[str, OutputLinks] = {}

    def prepare(self) -> None:
        """Protects what is already at the outputs' paths. Call it once, before the job starts."""
        for placed in self._outputs:
            outputs.clear_the_way(placed, self._reporter)
            if not placed.is_uploaded:
                name = placed.port.name
                self._links[name] = OutputLinks(
                    placed.destination, f"output {name}", self._reporter
                )

    def save(self, ending: Ending, values: Values, publication: Publication) -> Ending:
        """Returns the job's ending, which becomes a failure if something could not be saved."""
        # Programs often miss that a write failed, and still exit 0.
        if ending.status == "Completed" and (full := self._folder_on_a_full_disk()):
            ending = ending.with_fault(f"the disk of {full} is full, so files may be cut short")
        try:
            if not ending.is_abrupt:
                artifacts.save_artifacts(self._working_folders, self._job.path, self._reporter)
            for placed in self._outputs:
                seen_at = values["outputs", placed.port.name]
                if placed.is_uploaded and ending.status == "Completed":
                    publication.stage(placed)
                elif not placed.is_uploaded and isinstance(seen_at, Path):
                    self._links[placed.port.name].settle(seen_at, copy=not ending.is_abrupt)
        except (AmlioError, OSError) as error:
            return ending.with_fault(f"what it wrote could not be saved: {message_of(error)}")
        return ending

    def _folder_on_a_full_disk(self) -> Path | None:
        folders = (self._job.scratch, *(placed.written_at for placed in self._outputs))
        return next(filter(is_disk_full, folders), None)
