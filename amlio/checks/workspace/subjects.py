"""What the workspace's rules look at in one file, and so what the workspace must be asked."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from amlio.checks.facts import Facts
from amlio.checks.subjects import Subject, Subjects
from amlio.checks.workspace import mentions
from amlio.checks.workspace.mentions import DataPath, Mention
from amlio.checks.workspace.schedules import as_scheduled
from amlio.spec import CommandJob, Job
from amlio.spec.assembly import StepDocument
from amlio.spec.compute import HasNodes
from amlio.spec.graph import Step
from amlio.spec.placement import Placement, compute_spots, placement_of, placement_of_automl
from amlio.spec.records import Record
from amlio.spec.schedule import Schedule
from amlio.spec.spots import Target
from amlio.spec.steps import Node
from amlio.vocabulary.references import Name
from amlio.workspace.survey import Data, Questions, StoredPath, Survey

WorkspaceSubject = Mention | DataPath | Placement


def workspace_subjects(subjects: Subjects, facts: Facts) -> list[WorkspaceSubject]:
    named: list[Mention] = []
    paths: list[DataPath] = []
    for subject in subjects:
        if isinstance(subject, Step):
            named += mentions.compute_mentions(*compute_spots(subject))
            paths += mentions.text_paths_of(subject)
        # A step's command job only repeats what the files say.
        if isinstance(subject, Record) and not isinstance(subject.spot.file.document, StepDocument):
            named += mentions.mentions_in(subject)
            if isinstance(subject, Node):
                paths += mentions.paths_of(subject)
    named += filter(None, map(mentions.mention_of, paths))
    placements = list(filter(None, (_placement(subject, facts) for subject in subjects)))
    used = {each.spot for each in placements}
    named = [each._replace(is_unused=_is_default(each) and each.spot not in used) for each in named]
    found: list[WorkspaceSubject] = [
        *dict.fromkeys(named),
        *_paths_that_must_exist(paths),
        *placements,
    ]
    for spec in subjects.specs.values():
        if isinstance(spec, Schedule):
            found = list(filter(None, (as_scheduled(each, spec) for each in found)))
    return [each for each in found if each.spot.file.target is not Target.LOCAL]


def _is_default(mention: Mention) -> bool:
    route = mention.spot.route
    is_the_pipelines = mention.spot.file.kind == "pipeline" and route == ("compute",)
    return is_the_pipelines or route[-1:] == ("default_compute",)


def _placement(subject: Subject, facts: Facts) -> Placement | None:
    if isinstance(subject, CommandJob):
        return placement_of(facts.as_run(subject))
    if isinstance(subject, Job):
        return placement_of_automl(subject)
    if isinstance(subject, Step) and isinstance(subject.node, HasNodes):
        return None if subject.runs_a_command else placement_of(subject)
    return None


def _paths_that_must_exist(paths: list[DataPath]) -> Iterator[DataPath]:
    """The paths of inputs, but for those that another step of the pipeline fills."""
    outputs = [each for each in paths if each.is_output]
    for path in paths:
        if not path.is_output and not any(_may_fill(each, path) for each in outputs):
            yield path


def _may_fill(output: DataPath, read: DataPath) -> bool:
    if not (isinstance(output.data, StoredPath) and isinstance(read.data, StoredPath)):
        return False
    is_same_store = output.data.datastore.name.lower() == read.data.datastore.name.lower()
    is_in_a_pipeline = output.spot.file.kind in ("pipeline", "component", "step")
    pairs = zip(
        PurePosixPath(output.data.path).parts, PurePosixPath(read.data.path).parts, strict=False
    )
    overlaps = all(written == wanted or "${{" in written for written, wanted in pairs)
    return is_same_store and is_in_a_pipeline and overlaps


def questions_about(files: Iterable[Subjects], known: Survey | None = None) -> Questions:
    """All that the workspace must be asked about these files.

    Answers that are `known` can raise more questions: a component may download its input.
    """
    names: set[Name] = set()
    read: set[Data] = set()
    downloaded: set[Data] = set()
    has_serverless_size = False
    for subject in (each for file in files for each in workspace_subjects(file, Facts(known))):
        if isinstance(subject, Mention):
            names.add(subject.name)
        elif isinstance(subject, DataPath):
            if not isinstance(subject.data, Path):
                read.add(subject.data)
        else:
            has_serverless_size |= subject.compute is None and subject.instance_type is not None
            inputs = [each for each in mentions.paths_used_at(subject) if not each.is_output]
            read.update(each.data for each in inputs if not isinstance(each.data, Path))
            # An `eval_download` brings what a table selects, and not the table's folder.
            downloaded.update(each.data for each in inputs if each.mode == "download")
    return Questions(names, read | downloaded, downloaded, has_serverless_size)
