"""Runs the rules over a job, places what they find, and drops what the user has silenced."""

import re
from collections.abc import Iterator

from amlio.checks.registry import RULES, WARNING, Problem, Rule, rule
from amlio.diagnostics import Edit, Finding, Position, did_you_mean, shown
from amlio.spec import Job
from amlio.syntax.trees import value_at

_COMMENT = re.compile(r"#[ \t]*amlio:[ \t]*ignore\[([^\]\n]{0,500})\]")
_SAID_BY_MISSPELT_OVERRIDE = ("unused-input", "unused-output", "unknown-key")
_FILE_RULES = ("duplicate-key", "missing-file", "secret", "unknown-rule")


def check(job: Job, *, compiling: bool = False) -> list[Finding]:
    """All findings in the order of the file. When `compiling`, essential rules are never silent."""
    steps = list(job.graph.walk()) if job.graph else []
    others = {
        s.definition.document.start.file: s.definition.document for s in steps if s.definition
    }
    others.pop(job.document.start.file, None)
    components = [Job(document, job.project, job.target) for document in others.values()]
    by_line = _silenced_lines([job, *components])
    everywhere = job.project.ignore | {name for _, name in _ignore_list(job)}
    findings: dict[tuple[Position, str, str], Finding] = {}
    for part, rules in _parts(job, components):
        silenced = everywhere | {name for _, name in _ignore_list(part)}
        for each in rules:
            for problem in each.check(part) if each.check else ():
                finding = _place(part, each, problem, editable=part is job)
                lines = _lines(part, problem, finding) if by_line else ()
                quiet = each.name in silenced or any(each.name in by_line.get(x, ()) for x in lines)
                if not quiet or (compiling and each.essential):
                    # An alias or a shared component repeats a mistake that is written only once.
                    findings.setdefault((finding.position, each.name, problem.fix), finding)
    # One mistake gives one finding: these would only repeat it.
    misspelt = {position for position, name, _ in findings if name == "misspelt-override"}
    findings = {
        key: each
        for key, each in findings.items()
        if not (each.position in misspelt and each.rule in _SAID_BY_MISSPELT_OVERRIDE)
    }
    unreadable = {f for step in steps if step.unreadable for f in step.unreadable.findings}
    own = job.document.start.file
    found = [*findings.values(), *unreadable]
    found.sort(key=lambda each: (each.position.file != own, each.position[:3]))
    return [each.redacted() for each in found]


def _parts(job: Job, components: list[Job]) -> Iterator[tuple[Job, list[Rule]]]:
    """Rules about a file see each file, and rules about a command see each step."""
    yield job, [each for each in RULES.values() if job.is_command or each.any_type]
    for component in components:
        yield component, [RULES[name] for name in _FILE_RULES]
    for step in job.steps.values():
        yield step, [each for each in RULES.values() if not each.any_type]


@rule("unknown-rule", WARNING, any_type=True)
def unknown_rule(job: Job) -> Iterator[Problem]:
    """A rule that is to be silenced does not exist."""
    named = [(job.position(("amlio", "ignore", i)), name) for i, name in _ignore_list(job)]
    for position, name in [*named, *_comments(job)]:
        if name not in RULES:
            fix = did_you_mean(name, RULES) or "use the name shown in brackets after a finding"
            yield Problem(position, f"no rule named {shown(name)}", fix)


def _place(job: Job, found_by: Rule, problem: Problem, *, editable: bool) -> Finding:
    position, edit = problem.at, None
    if not isinstance(position, Position):
        route = job.as_written(position)
        position = job.document.position(route, key=problem.key, within=problem.within)
        if editable and problem.replacement is not None and _can_edit(job, problem, position):
            text = (
                _quoted_alike(problem.replacement, position) if problem.key else problem.replacement
            )
            edit = Edit(position, text, route, problem.key, problem.within)
    severity = WARNING if problem.is_doubtful else found_by.severity
    return Finding(position, severity, found_by.name, problem.message, problem.fix, edit)


def _quoted_alike(key: str, position: Position) -> str:
    """A job that is written as JSON stays JSON."""
    first = position.source_line[position.column - 1]
    return f"{first}{key}{first}" if first in "\"'" else key


def _can_edit(job: Job, problem: Problem, position: Position) -> bool:
    """Whether the characters at the position are exactly those that the rule means."""
    node = job.document.node(job.as_written(problem.at), key=problem.key)
    if node is None or job.document.text is None or node.children is not None:
        return False
    marked = position.source_line[position.column - 1 : position.column - 1 + position.width]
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


def _silenced_lines(jobs: list[Job]) -> dict[tuple[str, int], set[str]]:
    """A comment covers its own line or, where it stands alone, the next."""
    lines: dict[tuple[str, int], set[str]] = {}
    for position, name in (comment for job in jobs for comment in _comments(job)):
        alone = position.source_line.lstrip().startswith("#")
        lines.setdefault((position.file, position.line + alone), set()).add(name)
    return lines


def _lines(job: Job, problem: Problem, finding: Finding) -> set[tuple[str, int]]:
    """The lines on which a comment silences this. A block of text can hold none, so its key's."""
    key = problem.at if isinstance(problem.at, Position) else job.position(problem.at, key=True)
    return {(position.file, position.line) for position in (finding.position, key)}
