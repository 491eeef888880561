"""Rules that need the answer of a solver. Without `--resolve` they have none, and say nothing."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, Problem, Skipped, rule
from amlio.diagnostics import Finding, Severity, one_of, shown
from amlio.environments.contents import Contents, contents_of
from amlio.environments.requirements import Requirement
from amlio.spec.assets import Environment

if TYPE_CHECKING:
    from amlio.environments.solving.solutions import Unmet

_RULE = "unsolvable-requirement"
_FOUND_OFFLINE_BY = (
    *("conflicting-pins", "unknown-python", "not-a-package", "not-for-linux"),
    *("invalid-requirement", "invalid-conda-file", "local-requirement"),
)
_MOST_NAMED = 3


def is_to_be_solved(environment: Environment) -> bool:
    """Whether it is a Linux environment that is defined here, and not just referred to."""
    return environment.reference is None and environment.os_type != "windows"


@rule(_RULE, ERROR, only_on_azure=True)
def unsolvable_requirement(environment: Environment, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--resolve`: conda or pip cannot install a requirement, for Linux and this Python."""
    if facts.solutions is None or not is_to_be_solved(environment):
        return
    contents = contents_of(environment)
    for unmet in facts.solutions.unmet_in(contents):
        culprit, refusal = unmet.culprit, unmet.refusal
        if any(_contradict(culprit, other) for other in unmet.others):
            continue  # `conflicting-pins` says so.
        message = f"{culprit.installer} cannot install {shown(culprit.text)}: {refusal.reason}"
        if refusal.doubt:
            message += f" (not certain: {refusal.doubt})"
        yield Problem(culprit.at, message, _fix(unmet), is_doubtful=bool(refusal.doubt))
    for gap in (*facts.solutions.of(contents).gaps, *_unread_files(contents)):
        yield Skipped(f"in {contents.file_to_edit}, {gap}")


def without_repeats(findings: list[Finding]) -> list[Finding]:
    """Keeps one finding where the solver and an offline rule report the same line.

    That is the offline rule's, unless it is a warning and the solver's is an error.
    """
    offline = [each for each in findings if each.rule in _FOUND_OFFLINE_BY]
    # Of several findings on one line, an error counts.
    faulted = {_line_of(each): each for each in offline}
    faulted |= {_line_of(each): each for each in offline if each.severity is Severity.ERROR}
    repeats = []
    for solved in (each for each in findings if each.rule == _RULE):
        if earlier := faulted.get(_line_of(solved)):
            is_surer = solved.severity is Severity.ERROR and earlier.severity is Severity.WARNING
            repeats.append(earlier if is_surer else solved)
    return [each for each in findings if each not in repeats]


def _line_of(finding: Finding) -> tuple[str, int]:
    return finding.position.file, finding.position.line


def _unread_files(contents: Contents) -> Iterator[str]:
    """A note for each requirements file that a Dockerfile installs, but that was not solved."""
    if not contents.docker:
        return  # pip's `-r` in a conda file has an offline rule of its own.
    for option in contents.pip_options:
        if option.name == "--requirement":
            yield f"{shown(option.value)} was not solved, as what it holds by then is not known"


def _contradict(one: Requirement, other: Requirement) -> bool:
    return one.identity == other.identity and (one.range & other.range).is_empty


def _fix(unmet: "Unmet") -> str:
    culprit, refusal = unmet.culprit, unmet.refusal
    is_conda = culprit.installer == "conda"
    ways = []
    if "+" in culprit.versions and refusal.is_missing and not is_conda:
        ways.append("add the index that has this build, with `--extra-index-url`")
    if refusal.fitting_version:
        ways.append(
            f"write {shown(_pinned(culprit, refusal.fitting_version))}, which fits the rest"
        )
    elif refusal.is_missing:
        ways.append("check its name and version" if culprit.versions else "check its spelling")
        ways.append(f"add the {'channel' if is_conda else 'index'} that has it")
        if is_conda:
            ways.append("move it under `- pip:`")
    else:
        ways.append("loosen it" if culprit.versions else "remove it")
    changeable = [shown(each.text) for each in unmet.others if each.versions]
    if changeable:
        ways.append(f"change {one_of(changeable[:_MOST_NAMED])}")
    elif refusal.is_about_python:
        ways.append("choose another Python")
    *first, last = ways
    return f"{', '.join(first)}, or {last}" if first else last


def _pinned(requirement: Requirement, version: str) -> str:
    if requirement.installer == "pip":
        extras = f"[{','.join(requirement.extras)}]" if requirement.extras else ""
        return f"{requirement.name}{extras}=={version}"
    # conda tells `_` from `-`, so the name is taken as it was written.
    channel, separator, rest = requirement.text.rpartition("::")
    return f"{channel}{separator}{rest[: len(requirement.name)]}={version}"
