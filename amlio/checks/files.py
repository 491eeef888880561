"""Checks files and folders, collecting one report however many of them are broken."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from amlio.checks.checked_files import (
    CheckedFile,
    as_they_are_used,
    with_the_jobs_named,
    without_those_for_other_jobs,
)
from amlio.checks.excluding import Exclusions
from amlio.checks.facts import Facts
from amlio.checks.file_search import VALUES_FILE, FoundFile, Selection, files_under, load_file
from amlio.checks.runner import SkippedRule, check
from amlio.checks.solved import is_to_be_solved, without_repeats
from amlio.checks.subjects import Subjects
from amlio.checks.workspace.subjects import questions_about
from amlio.diagnostics import Finding, InvalidJob, Severity, UsageError
from amlio.environments.contents import contents_of
from amlio.spec import Job, Overrides, Project, find_project
from amlio.spec.assets import Environment
from amlio.spec.kinds import read_as_used, read_spec
from amlio.spec.records import Spec
from amlio.syntax.document import Document, load_document
from amlio.system.caching import files_stay
from amlio.system.cores import on_all_cores
from amlio.workspace.survey import Asking

__all__ = ["Report", "Selection", "check_paths"]


class Report(NamedTuple):
    findings: list[Finding]
    kinds: Counter[str]
    """How many files of each kind were checked."""
    fixed: int
    skipped: list[SkippedRule]
    outages: Sequence[str] = ()
    """Why the workspace left questions open, if a fault of its own was the cause."""
    partial_jobs: Sequence[Path] = ()
    """Files that were come across, and left alone because they look like values files."""
    excluded: Sequence[str] = ()
    """The files and folders that `--exclude` or `[tool.amlio]` kept from being checked."""
    checked_file: Mapping[Finding, Path] = {}
    """For each finding, the file whose check gave it. The finding may point somewhere else."""
    found_nothing: bool = False
    """A folder was searched, and there was no file to check."""

    @property
    def files(self) -> int:
        return self.kinds.total()


def check_paths(
    paths: Iterable[Path],
    *,
    fix: bool = False,
    selection: Selection = Selection.NAMED,
    resolve: bool = False,
    ask: Asking | None = None,
    overrides: Overrides | None = None,
    exclude: Sequence[str] = (),
) -> Report:
    """Checks the files, and those in the folders, and returns one report.

    With `resolve`, the environments are solved first. With `ask`, the workspace is asked.
    `overrides` change each job, and no file of another kind. `exclude` is as `--exclude`.
    """
    paths = list(paths)
    try:
        overrides = _for_many_jobs(overrides or Overrides())
    except InvalidJob as error:
        return Report(list(error.findings), Counter(), 0, [])
    values_paths = [each for each in overrides.values if isinstance(each, Path)]
    exclusions = Exclusions(exclude)
    is_named = dict(files_under(paths, values_paths, selection, exclusions))
    run = _Run(is_named, selection, overrides)
    if not overrides.is_empty and not run.has_a_job():
        message = "--values, --set and --profile change a job, and there is none among these files"
        raise UsageError(message, "name a job file, or leave these options out")
    if fix:
        run.fix()
    with files_stay():
        if ask:
            run.survey(ask)
        if resolve:
            run.solve()
        # Those two leave threads of their own behind, which a fork would not survive.
        may_fork = not (ask or resolve)
        if may_fork:
            results = on_all_cores(run.check, run.paths)
        else:
            results = [run.check(path) for path in run.paths]
    checked = as_they_are_used(list(filter(None, results)))
    partial_jobs = [file.path for file in checked if file.kind == VALUES_FILE]
    checked = [file for file in checked if file.kind != VALUES_FILE]
    checked = with_the_jobs_named(checked, values_paths)
    # Files that share a component, or a broken pyproject.toml, report its mistakes once.
    distinct = {_identity(each): each for file in checked for each in file.findings}
    found = without_those_for_other_jobs(list(distinct.values()), checked, values_paths)
    if resolve:
        found = without_repeats(found)
    skipped = dict.fromkeys(each for file in checked for each in file.skipped)
    kinds = Counter(file.kind for file in checked)
    outages = run.facts.survey.outages if run.facts.survey else ()
    checked_after_all = {*is_named, *filter(os.path.isdir, paths)}
    return Report(
        found,
        kinds,
        run.fixed,
        list(skipped),
        outages,
        partial_jobs,
        excluded=[name for name in exclusions.left_out if Path(name) not in checked_after_all],
        checked_file={each: file.path for file in checked for each in file.findings},
        found_nothing=not checked and any(map(os.path.isdir, paths)),
    )


def _for_many_jobs(overrides: Overrides) -> Overrides:
    """The overrides, in a form that can be applied to several jobs.

    A pipe can be read only once, so its content is kept. Raises InvalidJob for a broken file.
    """
    values = [
        given if isinstance(given, Path) and given.is_file() else read
        for given, read in zip(overrides.values, overrides.values_files(), strict=True)
    ]
    return overrides._replace(values=values)


class _Run:
    """One run of `validate` over some files, each of which is read once."""

    def __init__(
        self, is_named: dict[Path, bool], selection: Selection, overrides: Overrides
    ) -> None:
        self.paths = list(is_named)
        self.fixed = 0
        self._is_named, self._selection = is_named, selection
        self._overrides = overrides
        self._files: dict[Path, FoundFile | None] = {}
        self.facts = Facts()
        if len(self.paths) > 1:
            from amlio.checks.defined_components import DefinedComponents

            self.facts = Facts(defined=DefinedComponents(self.paths, self._document))
        self._project_of: Callable[[Path], Project] = cache(find_project)

    def _file(self, path: Path) -> FoundFile | None:
        if path not in self._files:
            self._files[path] = load_file(path, self._is_named[path], self._selection)
        return self._files[path]

    def _document(self, path: Path) -> Document | None:
        file = self._file(path)
        return file.content if file and isinstance(file.content, Document) else None

    def _files_to_check(self) -> Iterator[FoundFile]:
        files = filter(None, map(self._file, self.paths))
        return (file for file in files if file.kind != VALUES_FILE)

    def has_a_job(self) -> bool:
        return any(file.kind == "job" for file in self._files_to_check())

    def fix(self) -> None:
        for file in list(self._files_to_check()):
            self._files[file.path] = self._fixed(file)

    def _fixed(self, file: FoundFile) -> FoundFile:
        from amlio.checks.fixes import fix_file, fix_variant

        if not isinstance(file.content, Document):
            return file
        findings_in = partial(self._findings_in, file.kind)
        try:
            if file.kind == "job" and not self._overrides.is_empty:
                made = fix_variant(file.path, self._overrides, findings_in)
            else:
                made = fix_file(file.path, findings_in)
            if made:
                self.fixed += made
                return file._replace(content=load_document(file.path))
        except InvalidJob as error:
            return file._replace(content=error)
        return file

    def _findings_in(self, kind: str, document: Document) -> list[Finding]:
        return check(read_spec(kind, document, self._project_of(document.base))).findings

    def survey(self, ask: Asking) -> None:
        questions = partial(questions_about, list(self._subjects()))
        self.facts = self.facts._replace(survey=ask(questions))

    def solve(self) -> None:
        from amlio.environments.solving.solutions import solve_all

        contents = [
            contents_of(subject)
            for subject in chain.from_iterable(self._subjects())
            if isinstance(subject, Environment) and is_to_be_solved(subject)
        ]
        self.facts = self.facts._replace(solutions=solve_all(contents))

    def _subjects(self) -> Iterator[Subjects]:
        for file in self._files_to_check():
            with suppress(InvalidJob):  # `check` reports it.
                yield Subjects(self._read(file))

    def _read(self, file: FoundFile) -> Spec:
        if isinstance(file.content, InvalidJob):
            raise file.content
        document = file.content
        if file.kind == "job" and not self._overrides.is_empty:
            document = self._overrides.applied_to(document)
        return read_spec(file.kind, document, self._project_of(document.base))

    def check(self, path: Path) -> CheckedFile | None:
        """Checks one file. Returns None if it is not one of Azure ML's."""
        file = self._file(path)
        if file is None:
            return None
        if file.kind == VALUES_FILE:
            return CheckedFile(path, _rank(file), file.kind, [], [], {})
        try:
            spec = self._read(file)
        except InvalidJob as error:
            return CheckedFile(path, _rank(file), file.kind, list(error.findings), [], {})
        outcome = check(spec, self.facts)
        findings = outcome.findings
        if not file.is_wanted:
            findings = _if_only_used(spec, findings, self.facts)
        assert isinstance(file.content, Document)
        findings = _with_safe_edits_only([file.content, *spec.document.values_files], findings)
        included = {
            os.path.abspath(each.document.start.file): each.KIND
            for each in outcome.included
            if not isinstance(each, Job)  # A schedule's job may be submitted by itself, too.
        }
        return CheckedFile(path, _rank(file), spec.KIND, findings, outcome.skipped, included)


def _if_only_used(spec: Spec, findings: list[Finding], facts: Facts) -> list[Finding]:
    """Turns into warnings the errors that matter only if the file is registered as an asset.

    The user did not name this file, and it may be there only for a job to include.
    """
    used = read_as_used(spec) if findings else None
    if used is None:
        return findings
    certain = set(map(_identity, check(used, facts).findings))
    return [
        each if _identity(each) in certain else each._replace(severity=Severity.WARNING)
        for each in findings
    ]


def _with_safe_edits_only(files: list[Document], findings: list[Finding]) -> list[Finding]:
    """The findings, without the edits that would change more than they are meant to."""
    if not any(finding.edit for finding in findings):
        return findings
    from amlio.checks.fixes import safe_edits

    safe = {edit for file in files for edit in safe_edits(file, findings)}
    return [each if each.edit in safe else each._replace(edit=None) for each in findings]


def _identity(finding: Finding) -> tuple[object, ...]:
    at = finding.position
    return os.path.abspath(at.file), at.line, at.column, finding.rule, finding.message, finding.hint


def _rank(file: FoundFile) -> int:
    """A sort key that puts each file before those that it may include.

    A pipeline includes components, and any job or component may include environments.
    """
    fields = file.content.data if isinstance(file.content, Document) else {}
    if "jobs" in fields or "component" in fields:
        return 1 if file.kind == "job" else 2
    return 3 if file.kind in ("job", "component", "schedule", "data") else 4
