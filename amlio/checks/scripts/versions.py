"""Rules that compare a script with the version of Python in its environment."""

import re
from collections.abc import Iterator

from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, Problem, rule
from amlio.diagnostics import shown
from amlio.environments.contents import Contents
from amlio.scripts import grammar
from amlio.scripts.imports import Import
from amlio.scripts.modules import Module
from amlio.scripts.outline import Reach
from amlio.scripts.programs import Program, programs_of
from amlio.scripts.standard_library import (
    ADDED,
    BRING_BACKPORTS,
    BRING_SETUPTOOLS,
    REMOVED,
    Version,
    python_name,
)
from amlio.spec import CommandJob
from amlio.syntax.text import Mark


def python_of(program: Program, contents: Contents) -> Version | None:
    """The version of Python that runs the program, or None if it is unknown."""
    if program.launch.python_version:
        return program.launch.python_version
    return None if program.launch.session.has_other_environment else contents.python


def _has(version: Version) -> str:
    return f"the job has {python_name(version)}"


def _with_versions(job: CommandJob, facts: Facts) -> Iterator[tuple[Program, Contents, Version]]:
    for program in programs_of(job):
        contents = facts.contents(job.environment)
        version = python_of(program, contents)
        if version and version[0] == 3:
            yield program, contents, version


def _upgrade(contents: Contents, wanted: str = "a newer Python") -> str:
    """The fix that says where to ask for another version of Python."""
    where = contents.python_at.position().file if contents.python_at else ""
    if contents.is_registered:
        where = str(contents.file_to_edit)
    if not where or where.endswith(".py"):  # An object in Python has no file of its own.
        where = "the environment"
    return f"ask for {wanted} in {where}"


@rule("python-version", ERROR, only_on_azure=True)
def python_version(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A script uses syntax or a standard module that the environment's Python does not yet have."""
    for program, contents, version in _with_versions(job, facts):
        for module, reach in program.modules.items():
            if reach > Reach.GUARDED:
                problem = _in_syntax(module, version, contents)
                if problem:
                    is_doubtful = problem.is_doubtful or not program.is_certain(reach)
                    yield problem._replace(is_doubtful=is_doubtful)
        for each, name in _standard_imports(program):
            if name in ADDED and version < ADDED[name]:
                message = f"{shown(name)} came with {python_name(ADDED[name])}; {_has(version)}"
                fix = _upgrade(contents, f"{python_name(ADDED[name])} or later")
                yield Problem(
                    each.mark, message, fix, is_doubtful=not program.is_certain(each.reach)
                )


def _in_syntax(module: Module, version: Version, contents: Contents) -> Problem | None:
    """The first syntax in the file that is too new. One change of version fixes all of them."""
    source, has = module.source, _has(version)
    if source.error and (feature := grammar.newer_feature(source, source.error)):
        if version >= feature.since:
            return None
        message = f"{feature.what} needs {python_name(feature.since)}; {has}"
        fix = _upgrade(contents, f"{python_name(feature.since)} or later")
        return Problem(_line(module, feature.line), message, fix)
    if refusal := grammar.refused_by(source, version):
        return Problem(_line(module, refusal.line), f"{refusal.reason}; {has}", _upgrade(contents))
    if source.tree is None:
        return None
    for node, feature, reach in grammar.new_annotations(source.tree, version):
        if reach > Reach.GUARDED:
            message = f"{feature.what} needs {python_name(feature.since)}; {has}"
            fix = (
                f"start the file with `from __future__ import annotations`, or {_upgrade(contents)}"
            )
            return Problem(module.mark(node), message, fix, is_doubtful=reach < Reach.CERTAIN)
    return None


def _line(module: Module, number: int) -> Mark:
    line = module.text.line(number)
    start = module.text.offset(number)
    return Mark(module.text, start + len(line) - len(line.lstrip()), start + len(line))


def _standard_imports(program: Program) -> Iterator[tuple[Import, str]]:
    """Each import of something that Python has added or removed, with its name in the tables."""
    for each in program.imports:
        if each.reach < Reach.LIKELY or each.level or each.found.is_local:
            continue
        members = (f"{each.name}.{member}" for member in each.members)
        for name in dict.fromkeys((each.top_name, each.name, *members)):
            if (name in ADDED or name in REMOVED) and not program.mentions(_patch_for(name)):
                yield each, name


@rule("removed-module", ERROR, only_on_azure=True)
def removed_module(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A script imports part of the standard library that the environment's Python has removed."""
    for program, contents, version in _with_versions(job, facts):
        for each, name in _standard_imports(program):
            removal = REMOVED.get(name)
            if removal is None or version < removal.version:
                continue
            if removal.backport and _has_backport(removal.backport, contents):
                continue
            is_gone = not removal.backport or _is_all_known(program, contents)
            is_gone = is_gone and removal.backport != "setuptools"  # Too much may bring it.
            is_certain = is_gone and program.is_certain(each.reach)
            message = (
                f"{shown(name)} was removed in {python_name(removal.version)}; {_has(version)}"
            )
            yield Problem(each.mark, message, removal.fix, is_doubtful=not is_certain)


def _patch_for(name: str) -> re.Pattern[str]:
    """A pattern for code that puts a removed name back, as `collections.Mapping = ...` does."""
    module = name.partition(".")[0]
    patterns = [rf"setattr\({module}", rf"modules\W+(setdefault\W+)?{module}\b"]
    if "." in name:
        patterns.append(rf"{re.escape(name)} *=[^=]")
    return re.compile("|".join(patterns))


def _has_backport(package: str, contents: Contents) -> bool:
    if contents.requirement(package) or package in (contents.solved or ()):
        return True
    if package != "setuptools" or contents.solved is not None:
        return False
    comes_with_pip = bool(contents.conda) and contents.python == (3, 12)
    is_required = any(map(contents.requirement, BRING_SETUPTOOLS))
    return comes_with_pip or is_required or not contents.is_fresh


def _is_all_known(program: Program, contents: Contents) -> bool:
    """Whether it is certain that no package of the environment brings a backport with it."""
    if program.launch.session.adds_packages or contents.copies_code or not contents.is_fresh:
        return False
    if contents.solved is not None:
        return True
    names = {each.name for each in (*contents.conda, *contents.pip)}
    return names.isdisjoint(BRING_BACKPORTS) and not contents.has_unknown_packages
