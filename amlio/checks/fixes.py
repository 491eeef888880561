"""Applies the fixes that rules are certain of, and changes no other byte of the file."""

import re
from collections.abc import Sequence
from pathlib import Path

from amlio.checks.runner import check
from amlio.diagnostics import Edit, InvalidJob
from amlio.encoding import encoding_of
from amlio.spec import Job, Project, parse_document
from amlio.spec.text import NEWLINE, Text
from amlio.writing import rewrite

_MOST_ROUNDS = 10  # One fix can uncover another: a key spelt right, and then its value.


def fix_file(path: Path, project: Project) -> int:
    """Returns the number of fixes made."""
    raw = path.read_bytes()
    encoding, made = encoding_of(raw), 0
    content = raw.decode(encoding)

    def edits_in(text: str) -> list[Edit]:
        job = Job(parse_document(Text(str(path), text), path.parent.absolute()), project)
        return [finding.edit for finding in check(job) if finding.edit]

    edits = edits_in(content)
    for _ in range(_MOST_ROUNDS if edits else 0):
        edited, applied = _applied(content, edits)
        try:
            edits = edits_in(edited)
        except InvalidJob:  # Such as braces put into a one-line mapping, where they need quotes.
            break
        content, made = edited, made + applied
        if not edits:
            break
    if made:
        rewrite(path, raw, content.encode(encoding))
    return made


def _applied(content: str, edits: Sequence[Edit]) -> tuple[str, int]:
    line_starts = [
        int(content.startswith("\ufeff")),
        *(m.end() for m in re.finditer(NEWLINE, content)),
    ]
    pieces, done = [], 0
    for position, text in edits:
        start = line_starts[position.line - 1] + position.column - 1
        if start >= done:  # An overlapping one waits for the next round.
            pieces += [content[done:start], text]
            done = start + position.width
    return "".join(pieces) + content[done:], len(pieces) // 2
