"""Runs the rules over a job, places what they find, and drops what the user has silenced."""

import re
from collections.abc import Iterator

from amlio.checks.registry import RULES, WARNING, Problem, Rule, rule
from amlio.diagnostics import Edit, Finding, Position, did_you_mean, shown
from amlio.spec import Job
from amlio.spec.trees import value_at

_COMMENT = re.compile(r"#[ \t]*amlio:[ \t]*ignore\[([^\]\n]{0,500})\]")


def check(job: Job, *, compiling: bool = False) -> list[Finding]:
    """All findings in the order of the file. When `compiling`, essential rules are never silent."""
    silenced = job.project.ignore | {name for _, name in _ignore_list(job)}
    by_line = _silenced_lines(job)
    findings: dict[tuple[Position, str, str], Finding] = {}
    for each in RULES.values():
        if each.check is None or not (job.is_command or each.any_type):
            continue
        for problem in each.check(job):
            finding = _place(job, each, problem)
            quiet = each.name in silenced or any(
                each.name in by_line.get(line, ())
                for line in _lines(job, problem, finding, by_line)
            )
            if not quiet or (compiling and each.essential):
                # An alias repeats a value, and with it any mistake; it is written only once.
                findings.setdefault((finding.position, each.name, problem.fix), finding)
    return sorted(findings.values(), key=lambda finding: finding.position[:3])


@rule("unknown-rule", WARNING, any_type=True)
def unknown_rule(job: Job) -> Iterator[Problem]:
    """A rule that is to be silenced does not exist."""
    named = [(job.position(("amlio", "ignore", i)), name) for i, name in _ignore_list(job)]
    for position, name in [*named, *_comments(job)]:
        if name not in RULES:
            fix = did_you_mean(name, RULES) or "use the name shown in brackets after a finding"
            yield Problem(position, f"no rule named {shown(name)}", fix)


def _place(job: Job, found_by: Rule, problem: Problem) -> Finding:
    position, edit = problem.at, None
    if not isinstance(position, Position):
        route = job.as_written(position)
        position = job.document.position(route, key=problem.key, within=problem.within)
        if problem.replacement is not None and _can_edit(job, problem, position):
            edit = Edit(position, problem.replacement)
    return Finding(position, found_by.severity, found_by.name, problem.message, problem.fix, edit)


def _can_edit(job: Job, problem: Problem, position: Position) -> bool:
    """Whether the characters at the position are exactly those that the rule means."""
    node = job.document.node(job.as_written(problem.at), key=problem.key)
    if node is None or job.document.text is None or node.children is not None:
        return False
    marked = position.source_line[position.column - 1 :][: position.width]
    if problem.within:
        return marked == str(node.value)[slice(*problem.within)]
    return node.end > node.start and marked == job.document.text.content[node.start : node.end]


def _ignore_list(job: Job) -> list[tuple[int, str]]:
    names = value_at(job.document.data, ("amlio", "ignore"))
    listed = enumerate(names) if isinstance(names, list) else ()
    return [(index, name) for index, name in listed if isinstance(name, str)]


def _comments(job: Job) -> Iterator[tuple[Position, str]]:
    if text := job.document.text:
        for comment in _COMMENT.finditer(text.content):
            for name in re.finditer(r"[^,\s]+", comment[1]):
                start = comment.start(1) + name.start()
                yield text.position(start, start + len(name[0])), name[0]


def _silenced_lines(job: Job) -> dict[int, set[str]]:
    """A comment covers its own line or, where it stands alone, the next."""
    lines: dict[int, set[str]] = {}
    for position, name in _comments(job):
        alone = position.source_line.lstrip().startswith("#")
        lines.setdefault(position.line + alone, set()).add(name)
    return lines


def _lines(job: Job, problem: Problem, finding: Finding, by_line: dict[int, set[str]]) -> set[int]:
    """The lines on which a comment silences this. A block of text can hold none, so its key's."""
    if not by_line or finding.position.file != job.document.start.file:
        return set()
    if isinstance(problem.at, Position):
        return {finding.position.line}
    return {finding.position.line, job.position(problem.at, key=True).line}
