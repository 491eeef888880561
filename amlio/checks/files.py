"""Checks files and folders, collecting one report however many of them are broken."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from amlio.checks.facts import Facts
from amlio.checks.runner import Outcome, SkippedRule, check
from amlio.checks.solved import is_to_be_solved, without_repeats
from amlio.checks.subjects import Subjects
from amlio.diagnostics import Finding, InvalidJob, Severity
from amlio.environments.contents import contents_of
from amlio.spec import Job, Project, find_project
from amlio.spec.assets import Environment
from amlio.spec.discovery import BrokenFile, load_if_ours, load_named, yaml_files
from amlio.spec.kinds import read_as_used, read_spec
from amlio.spec.records import Spec
from amlio.syntax.document import Document, load_document


class Selection(Enum):
    """Which files are checked. Those that a checked file includes are checked with it."""

    NAMED = auto()
    """Every named file, and in folders those that are evidently Azure ML's."""
    EVIDENT = auto()
    JOBS = auto()


class Report(NamedTuple):
    findings: list[Finding]
    kinds: Counter[str]
    """How many files of each kind were checked."""
    fixed: int
    skipped: list[SkippedRule]

    @property
    def files(self) -> int:
        return self.kinds.total()


class _File(NamedTuple):
    path: Path
    kind: str
    content: Document | InvalidJob
    is_wanted: bool = False
    """The user asked for this very file, and did not just come across it."""


def check_paths(
    paths: Iterable[Path],
    *,
    fix: bool = False,
    selection: Selection = Selection.NAMED,
    resolve: bool = False,
) -> Report:
    """With `resolve`, the environments are solved first, which asks package registries."""
    files = [file for path, named in _paths(paths) if (file := _load(path, named, selection))]
    run = _Run()
    if fix:
        files = [run.fix(file) for file in files]
    if resolve:
        run.solve(files)
    # A file that another one includes is checked as it is used there, so its users come first.
    outcomes = {file.path: run.check(file) for file in sorted(files, key=_rank)}
    in_order = [outcomes[file.path] for file in files]
    # Files that share a component, or a broken pyproject.toml, report its mistakes once.
    findings = {_identity(each): each for outcome in in_order for each in outcome.findings}
    skipped = dict.fromkeys(each for outcome in in_order for each in outcome.skipped)
    found = list(findings.values())
    return Report(without_repeats(found) if resolve else found, run.kinds, run.fixed, list(skipped))


class _Run:
    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self.fixed = 0
        self._facts = Facts()
        self._project_of: Callable[[Path], Project] = cache(find_project)
        self._included: dict[str, str] = {}
        """The kind of each file that was checked with another, by its absolute path."""

    def fix(self, file: _File) -> _File:
        from amlio.checks.fixes import fix_file

        try:
            findings_in = partial(self._findings_in, file.kind)
            if isinstance(file.content, Document) and (made := fix_file(file.path, findings_in)):
                self.fixed += made
                return file._replace(content=load_document(file.path))
        except InvalidJob as error:
            return file._replace(content=error)
        return file

    def _findings_in(self, kind: str, document: Document) -> list[Finding]:
        return check(read_spec(kind, document, self._project_of(document.base))).findings

    def solve(self, files: list[_File]) -> None:
        from amlio.environments.solving.solutions import solve_all

        environments = (each for file in files for each in self._environments_in(file))
        self._facts = Facts(solutions=solve_all(map(contents_of, environments)))

    def _environments_in(self, file: _File) -> list[Environment]:
        try:
            subjects = Subjects(self._read(file))
        except InvalidJob:
            return []  # `check` reports it.
        return [e for e in subjects if isinstance(e, Environment) and is_to_be_solved(e)]

    def _read(self, file: _File) -> Spec:
        if isinstance(file.content, InvalidJob):
            raise file.content
        return read_spec(file.kind, file.content, self._project_of(file.content.base))

    def check(self, file: _File) -> Outcome:
        if used_as := self._included.get(os.path.abspath(file.path)):
            self.kinds[used_as] += 1
            return Outcome([], [], [])
        try:
            spec = self._read(file)
        except InvalidJob as error:
            self.kinds[file.kind] += 1
            return Outcome(list(error.findings), [], [])
        assert isinstance(file.content, Document)
        self.kinds[spec.KIND] += 1
        outcome = check(spec, self._facts)
        for each in outcome.included:
            if not isinstance(each, Job):  # A schedule's job may be submitted by itself, too.
                self._included[os.path.abspath(each.document.start.file)] = each.KIND
        if not file.is_wanted:
            outcome = outcome._replace(findings=_if_only_used(spec, outcome.findings, self._facts))
        return outcome._replace(findings=_with_safe_edits_only(file.content, outcome.findings))


def _if_only_used(spec: Spec, findings: list[Finding], facts: Facts) -> list[Finding]:
    """What only registering it would need is a warning: a job that was not named may use it."""
    used = read_as_used(spec) if findings else None
    if used is None:
        return findings
    certain = set(map(_identity, check(used, facts).findings))
    return [
        each if _identity(each) in certain else each._replace(severity=Severity.WARNING)
        for each in findings
    ]


def _with_safe_edits_only(document: Document, findings: list[Finding]) -> list[Finding]:
    if not any(finding.edit for finding in findings):
        return findings
    from amlio.checks.fixes import safe_edits

    safe = set(safe_edits(document, findings))
    return [each if each.edit in safe else each._replace(edit=None) for each in findings]


def _identity(finding: Finding) -> tuple[object, ...]:
    file, line, column, *_ = finding.position
    return os.path.abspath(file), line, column, finding.rule, finding.message, finding.hint


def _rank(file: _File) -> int:
    """A pipeline includes components, and any job or component may include environments."""
    fields = file.content.data if isinstance(file.content, Document) else {}
    if "jobs" in fields or "component" in fields:
        return 1 if file.kind == "job" else 2
    return 3 if file.kind in ("job", "component", "schedule", "data") else 4


def _load(path: Path, is_named: bool, selection: Selection) -> _File | None:
    try:
        is_wanted = is_named and selection is Selection.NAMED
        loaded = load_named(path) if is_wanted else load_if_ours(path)
        file = loaded and _File(path, *loaded, is_wanted)
    except InvalidJob as error:
        file = _File(path, "job", error)
    except BrokenFile as broken:
        file = _File(path, broken.kind, broken.error)
    if file is None or (selection is Selection.JOBS and file.kind != "job"):
        return None
    return file


def _paths(paths: Iterable[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file once, and whether the user named it."""
    paths = list(paths)
    named, seen = set(map(os.path.abspath, paths)), set()
    for path in paths:
        for file in yaml_files(path) if os.path.isdir(path) else (path,):
            if (absolute := os.path.abspath(file)) not in seen:
                seen.add(absolute)
                yield file, absolute in named
