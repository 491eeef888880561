"""Runs the rules over a file, places what they find, and drops what the user has silenced."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from amlio.checks.facts import Facts
from amlio.checks.registry import CHECKS, ERROR, RULES, WARNING, Check, Problem, Rule, Skipped
from amlio.checks.silencing import Silence
from amlio.checks.subjects import Subject, Subjects
from amlio.checks.workspace.subjects import WorkspaceSubject, workspace_subjects
from amlio.diagnostics import Edit, Finding, Position, Severity, printable
from amlio.spec.assembly import StepDocument
from amlio.spec.graph import Step
from amlio.spec.job import Job
from amlio.spec.partial_jobs import is_partial_job
from amlio.spec.placement import Placement
from amlio.spec.records import Spec
from amlio.spec.spots import SpecFile, Spot, Target
from amlio.syntax.text import Mark
from amlio.system.caching import files_stay

# For a rule about overrides, the rules that would say less about the same mistake.
_ECHOES = {
    "misspelt-override": (
        *("unused-input", "unused-output", "unknown-key", "missing-key"),
        "ineffective-override",
    ),
    "ineffective-override": ("unused-input", "misplaced-key"),
}


class SkippedRule(NamedTuple):
    rule: str
    reason: str


def skipped_lines(skipped: Iterable[SkippedRule]) -> list[str]:
    """The lines that name the skipped rules, one line for each reason."""
    reasons: dict[str, list[str]] = {}
    for rule, reason in skipped:
        reasons.setdefault(reason, []).append(rule)
    return [f"skipped {', '.join(rules)}: {printable(why)}" for why, rules in reasons.items()]


class Outcome(NamedTuple):
    findings: list[Finding]
    """In the order of the file, and then of the files that it includes."""
    skipped: list[SkippedRule]
    included: list[Spec]
    """The other files that were checked with it."""


@files_stay()
def check(
    spec: Spec, facts: Facts | None = None, *, compiling: bool = False, building: bool = False
) -> Outcome:
    """Runs every rule over a file and the files that it includes.

    When `compiling`, essential rules cannot be silenced. `building` is set for `--env job`.
    """
    if facts is None:
        facts = Facts()
    subjects = Subjects(spec)
    silence = Silence(spec, subjects.specs)
    findings: dict[Hashable, Finding] = {}
    skipped: dict[SkippedRule, None] = {}
    for subject in _looked_at(subjects, facts):
        for rule, result in _results_for(subject, facts):
            if isinstance(result, Skipped):
                skipped[SkippedRule(rule.name, result.reason)] = None
                continue
            if building and rule.stops_docker:
                rule = rule._replace(only_on_azure=False)
            spot = _spot_of(result, subject)
            finding = _finding(rule, result, spot, spec.file)
            if isinstance(result.at, Mark):
                is_silenced = silence.covers_mark(rule.name, result.at, _top_of(subject))
            else:
                is_silenced = silence.covers(rule.name, finding.position, spot)
            # The compiler reads no MLTable, and the paths that lead to one can silence it too.
            table_users = subjects.table_uses.users_of(finding.position.file)
            if table_users and (is_silenced or silence.covers_all(rule.name, table_users)):
                continue
            if not is_silenced or (compiling and rule.essential):
                findings.setdefault(_mistake_behind(finding, spec), finding)

    of_the_merge = [
        each for each in spec.document.findings if not silence.covers(each.rule, each.position)
    ]
    found = _without_echoes(
        [*of_the_merge, *findings.values(), *dict.fromkeys(subjects.unreadable)]
    )
    own = spec.document.start.file
    found.sort(key=lambda each: _place_in_report(each.position, own))
    found = _with_a_word_on_values(found, spec)
    included = list(subjects.specs.values())[1:]
    return Outcome([each.redacted() for each in found], list(skipped), included)


def _mistake_behind(finding: Finding, spec: Spec) -> Hashable:
    """Equal for findings that repeat one mistake, as an alias or a shared component does."""
    # A job from Python has one position for all its values, so only the message tells them apart.
    message = finding.message if spec.document.text is None else None
    return finding.position, finding.rule, finding.hint, message


def _place_in_report(at: Position, own_file: str) -> tuple[bool, str, int, int]:
    return at.file != own_file, at.file, at.line, at.column


def _looked_at(subjects: Subjects, facts: Facts) -> Iterator[Subject | WorkspaceSubject]:
    yield from subjects
    if facts.survey is not None:
        yield from workspace_subjects(subjects, facts)


def _results_for(
    subject: Subject | WorkspaceSubject, facts: Facts
) -> Iterator[tuple[Rule, Problem | Skipped]]:
    kind: type = type(subject)
    for rule, each in _checks_of(kind):
        results = each.function(subject, facts) if each.takes_facts else each.function(subject)
        for result in results:
            yield rule, result


@cache
def _checks_of(kind: type) -> list[tuple[Rule, Check]]:
    return [(RULES[each.rule], each) for each in CHECKS if issubclass(kind, each.subject)]


def _without_echoes(findings: list[Finding]) -> list[Finding]:
    """Drops the findings that only follow from a mistaken override, which has its own."""
    echoes: set[tuple[Position, str, Severity]] = set()
    for each in findings:
        echoes.update((each.position, rule, WARNING) for rule in _ECHOES.get(each.rule, ()))
        if each.severity is ERROR:  # A warning must not take the place of an error.
            echoes.update((each.position, rule, ERROR) for rule in _ECHOES.get(each.rule, ()))
    return [each for each in findings if (each.position, each.rule, each.severity) not in echoes]


def _with_a_word_on_values(findings: list[Finding], spec: Spec) -> list[Finding]:
    """Points to `--values` if what was given as a job lacks keys, and looks like a values file."""
    first = next((each for each in findings if each.rule == "missing-key"), None)
    document = spec.document
    if first is None or not isinstance(spec, Job) or document.text is None or document.values_files:
        return findings
    if not is_partial_job(document):
        return findings
    option = f"--values {printable(document.start.file)}"
    hint = f"if this is a values file, name its job and add `{option}`; otherwise {first.hint}"
    return [each._replace(hint=hint) if each is first else each for each in findings]


def _spot_of(problem: Problem, subject: Subject | WorkspaceSubject) -> Spot | None:
    if isinstance(problem.at, Position | Mark):
        return None
    if isinstance(problem.at, Spot):
        return problem.at
    return Spot(_top_of(subject).file, problem.at)


def _top_of(subject: Subject | WorkspaceSubject) -> Spot:
    if isinstance(subject, Placement):
        subject = subject.work
    if isinstance(subject, SpecFile):
        return Spot(subject)
    return (subject.node if isinstance(subject, Step) else subject).spot


def _finding(rule: Rule, problem: Problem, spot: Spot | None, top: SpecFile) -> Finding:
    # What `command()` makes may yet be run on this machine.
    is_undecided = top.target is Target.TEMPLATE and top.document.text is None
    runs_anyway = rule.only_on_azure and (top.target is Target.LOCAL or is_undecided)
    severity = WARNING if problem.is_doubtful or runs_anyway else rule.severity
    if spot is None:
        place = problem.at.position() if isinstance(problem.at, Mark) else problem.at
        assert isinstance(place, Position)
        return Finding(place, severity, rule.name, problem.message, problem.fix)
    if isinstance(spot.file.document, StepDocument):
        spot = spot.file.document.spot(spot.route)
    position = spot.position(key=problem.key, within=problem.within)
    edit = _edit(problem, spot, position) if spot.file is top else None
    return Finding(position, severity, rule.name, problem.message, problem.fix, edit)


def _edit(problem: Problem, spot: Spot, position: Position) -> Edit | None:
    if problem.replacement is None or not _marks_exactly(problem, spot, position):
        return None
    text = _quoted_alike(problem.replacement, position) if problem.key else problem.replacement
    return Edit(position, text, spot.file.as_written(spot.route), problem.key, problem.within)


def _quoted_alike(key: str, position: Position) -> str:
    """The key in the quotes that the old one had, so that a job written as JSON stays JSON."""
    first = position.source_line[position.column - 1]
    return f"{first}{key}{first}" if first in "\"'" else key


def _marks_exactly(problem: Problem, spot: Spot, position: Position) -> bool:
    """Whether the characters at the position are exactly those that the rule means."""
    document, route = spot.file.document, spot.file.as_written(spot.route)
    node, source = document.node(route, key=problem.key), document.source(route)
    if node is None or source.text is None or node.children is not None:
        return False
    if source is not document and not problem.key and node.value != spot.written:
        return False  # A path, which the rule saw as it was rewritten for the job's folder.
    marked = position.source_line[position.column - 1 : position.column - 1 + position.width]
    if problem.within:
        return marked == str(node.value)[slice(*problem.within)]
    return node.end > node.start and marked == source.text.content[node.start : node.end]
