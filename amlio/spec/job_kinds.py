"""Chooses the class that a job is read as."""

from typing import Any

from amlio.spec.command import CommandJob
from amlio.spec.composite import PipelineJob, SweepJob
from amlio.spec.job import Job, OtherJob, SparkJob
from amlio.spec.project import Project
from amlio.spec.records import read_as
from amlio.spec.spots import FindComponent, Target
from amlio.spec.steps import type_by_keys, type_meant
from amlio.syntax.document import Document
from amlio.vocabulary.modes import JOB_TYPES
from amlio.vocabulary.references import is_this_machine

JOB_CLASSES: dict[str, type[Job]] = {
    kind.KIND: kind for kind in (CommandJob, SweepJob, PipelineJob, SparkJob)
}
_MARKS = {"jobs": "pipeline", "trial": "sweep", "entry": "spark", "command": "command"}


def job_class(fields: dict[Any, Any]) -> type[Job]:
    """The kind of job that was meant, so that one mistake in its `type` gives one finding."""
    kind = type_meant(fields, JOB_TYPES)
    if kind not in JOB_TYPES:
        kind = type_by_keys(fields, _MARKS, default="command" if kind is None else "other")
    return JOB_CLASSES.get(kind, OtherJob)


def read_job(
    document: Document,
    project: Project | None = None,
    target: Target = Target.AZURE,
    find_component: FindComponent | None = None,
) -> Job:
    """Reads a document as the type of job that it describes.

    `find_component` is used only for a local run, since Azure looks up names by itself.
    """
    if target is Target.AZURE and is_this_machine(str(document.data.get("compute"))):
        target = Target.LOCAL
    finder = find_component if target is Target.LOCAL else None
    return read_as(job_class(document.data), document, project or Project(), target, finder)
