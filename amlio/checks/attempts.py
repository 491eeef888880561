"""Finds text that was meant as a `${{...}}` reference, and tells how sure that is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from amlio import expressions, shell
from amlio.diagnostics import Route, Span
from amlio.spec import Job

_ATTEMPT = re.compile(
    r"(?P<open>\$? ?(?:\{ ?){1,3}|\$\(\(?|\$) *(?P<scope>inputs|outputs)\.(?P<name>[\w-]+)"
    r"(?P<close>(?: *\})+| *\)\)?|)"
)


class Attempt(NamedTuple):
    route: Route
    span: Span
    target: tuple[str, str]
    text: str
    has_one_reading: bool
    may_be_a_template: bool = False
    """Quoted and without a dollar sign, as Jinja and its like are written."""

    @property
    def is_old_form(self) -> bool:
        return re.fullmatch(r"\{[^{}]*\}", self.text) is not None


def attempts(job: Job) -> Iterator[Attempt]:
    for route, text in job.expanded_texts():
        if "puts." in text:
            yield from _in_text(job, route, expressions.mask(text, "_", "_"))


def _in_text(job: Job, route: Route, text: str) -> Iterator[Attempt]:
    found = [match for match in _ATTEMPT.finditer(text) if _is_meant(job, match)]
    spans = _spans(text, found)
    holes = [(span, shell.HOLE.ljust(span[1] - span[0], shell.FILLER)) for span in spans]
    rest = expressions.splice(text.replace(shell.HOLE, shell.FILLER), holes)
    # If the other braces do not pair off, some of those taken for an attempt's may be theirs.
    is_balanced = rest.count("{") == rest.count("}")
    places = shell.scan(rest).places if found else []
    for match, (start, end), place in zip(found, spans, places, strict=False):
        written = text[start:end]
        is_bare = route == ("command",) and place == (shell.Quoting.BARE,)
        is_template = not written.startswith("${") and written.count("{") > 1 and not is_bare
        has_one_reading = (
            is_balanced
            and _is_declared(job, match)
            and "{" in written
            and written.endswith("}")
            and not is_template
            and text[start - 1 : start] not in ("\\", "$")
        )
        target = match["scope"], match["name"]
        yield Attempt(route, (start, end), target, written, has_one_reading, is_template)


def _spans(text: str, found: list[re.Match[str]]) -> list[Span]:
    """Inside other braces, as in JSON, an attempt closes no more braces than it opens."""
    spans, depth, done = [], 0, 0
    for match in found:
        start, end = match.start() + match[0].startswith(" "), match.end()
        depth += text.count("{", done, start) - text.count("}", done, start)
        closing = [brace.end() for brace in re.finditer(r"\}", match["close"])]
        opening = match["open"].count("{")
        if depth > 0 and len(closing) > opening:
            end = match.start("close") + (closing[opening - 1] if opening else 0)
        spans.append((start, end))
        done = end
    return spans


def _is_declared(job: Job, match: re.Match[str]) -> bool:
    return match["name"] in (job.inputs if match["scope"] == "inputs" else job.outputs)


def _is_meant(job: Job, match: re.Match[str]) -> bool:
    return _is_declared(job, match) or match["open"].startswith("${")
