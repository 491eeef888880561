"""Finds text that was meant as a `${{...}}` reference, and tells how sure that is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from amlio import shell
from amlio.diagnostics import Route, Span
from amlio.spec import CommandJob
from amlio.vocabulary import expressions

_ATTEMPT = re.compile(
    r"(?P<open>\$? ?(?:\{ ?){1,3}|\$\(\(?|\$) *(?P<scope>inputs|outputs)\.(?P<name>[\w-]+)"
    r"(?P<close>(?: *\})+| *\)\)?|)"
)
_BARE, _DOUBLE = (shell.Quoting.BARE,), (shell.Quoting.DOUBLE,)


class Attempt(NamedTuple):
    """Text that was probably meant as a reference, such as `${inputs.data}`."""

    route: Route
    span: Span
    target: tuple[str, str]
    text: str
    has_one_reading: bool
    is_doubtful: bool
    """It may be a template's, as the job has the same reference written well elsewhere."""

    @property
    def is_old_form(self) -> bool:
        return re.fullmatch(r"\{[^{}]*\}", self.text) is not None


def attempts(job: CommandJob) -> Iterator[Attempt]:
    used = {reference.target for _, reference in job.references}
    for route, text in job.expanded_texts():
        if "puts." in text:
            yield from _in_text(job, route, expressions.mask(text, "_", "_"), used)


def _in_text(
    job: CommandJob, route: Route, text: str, used: set[tuple[str, str]]
) -> Iterator[Attempt]:
    found = [match for match in _ATTEMPT.finditer(text) if _is_meant(job, match)]
    spans = _spans(text, found)
    holes = [(span, shell.HOLE.ljust(span[1] - span[0], shell.FILLER)) for span in spans]
    rest = expressions.splice(text.replace(shell.HOLE, shell.FILLER), holes)
    # If the other braces do not pair off, some of those taken for an attempt's may be theirs.
    is_balanced = rest.count("{") == rest.count("}")
    places = shell.scan(rest).places if found else []
    for match, (start, end), place in zip(found, spans, places, strict=False):
        written = text[start:end]
        target = match["scope"], match["name"]
        has_dollar, is_escaped = written.startswith("${"), text[start - 1 : start] in ("\\", "$")
        in_command = route == ("command",)
        # What the shell would choke on, or pass on in pieces, is not meant for Jinja or Hydra.
        for_the_shell = (_BARE, _DOUBLE) if has_dollar else (_BARE,)
        may_be_a_template = "{" in written and (
            is_escaped or not (in_command and place in for_the_shell)
        )
        is_doubtful = may_be_a_template and target in used
        has_one_reading = (
            is_balanced
            and _is_declared(job, match)
            and "{" in written
            and written.endswith("}")
            and not (is_doubtful or is_escaped)
            and (has_dollar or not may_be_a_template)
        )
        yield Attempt(route, (start, end), target, written, has_one_reading, is_doubtful)


def _spans(text: str, found: list[re.Match[str]]) -> list[Span]:
    """Where each attempt stands. Inside other braces, as in JSON, it closes only what it opens."""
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


def _is_declared(job: CommandJob, match: re.Match[str]) -> bool:
    return match["name"] in (job.inputs if match["scope"] == "inputs" else job.outputs)


def _is_meant(job: CommandJob, match: re.Match[str]) -> bool:
    return _is_declared(job, match) or match["open"].startswith("${")
