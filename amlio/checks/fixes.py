"""Applies the fixes that rules are certain of, and changes no other byte of the file."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from amlio.diagnostics import Edit, Finding, InvalidJob, Route
from amlio.spec import Overrides
from amlio.syntax.document import Document, load_document, load_values, parse_document
from amlio.syntax.nodes import parse_yaml
from amlio.syntax.text import NEWLINE, Text, encoded_like
from amlio.syntax.trees import updated, value_at
from amlio.system.writing import rewrite
from amlio.vocabulary.expressions import splice

_MOST_ROUNDS = 10  # One fix can uncover another: a key spelt right, and then its value.
# Each try reads the whole file, so a large one with many unsafe fixes gets fewer of its safe ones.
_FEWEST_TRIES = 8
_MOST_CHARACTERS_READ = 1_000_000

FindingsIn = Callable[[Document], list[Finding]]


def fix_file(path: Path, findings_in: FindingsIn) -> int:
    """Applies the safe fixes to a file, and returns how many it made."""
    raw = path.read_bytes()
    content, made = raw.decode(json.detect_encoding(raw)), 0
    for _ in range(_MOST_ROUNDS):
        document = parse_document(Text(str(path), content), path.parent.absolute())
        edits = safe_edits(document, findings_in(document))
        if not edits:
            break
        content, made = _applied(content, edits), made + len(edits)
    if made:
        rewrite(path, raw, encoded_like(raw, content))
    return made


def fix_variant(path: Path, overrides: Overrides, findings_in: FindingsIn) -> int:
    """Fixes a job and its values files, each mistake in the file that has it."""

    values_files = overrides.values_files()

    def findings_in_job(job: Document) -> list[Finding]:
        # The job also runs without the overrides, so a fix must be right both ways.
        right_with_them = {each.edit for each in findings_in(overrides.applied_to(job))}
        return [each for each in findings_in(job) if each.edit in right_with_them]

    def findings_in_values(index: int, edited: Document) -> list[Finding]:
        files = [*values_files[:index], edited, *values_files[index + 1 :]]
        return findings_in(overrides._replace(values=files).applied_to(load_document(path)))

    made = fix_file(path, findings_in_job)
    for index, given in enumerate(overrides.values):
        if isinstance(given, Path) and values_files[index].data:
            made += fix_file(given, partial(findings_in_values, index))
            values_files[index] = load_values(given)
    return made


def safe_edits(document: Document, findings: Sequence[Finding]) -> list[Edit]:
    """The findings' edits that change only the key or value that each is meant for.

    Text can mean more than it seems to: an alias repeats it, and braces end a one-line mapping.
    """
    groups: dict[tuple[Route, bool], list[Edit]] = {}
    done = (0, 0)
    own = (each for each in findings if each.position.file == document.start.file)
    for edit in (finding.edit for finding in own if finding.edit):
        at = edit.position
        if (at.line, at.column) >= done:  # An overlapping one waits for the next round.
            groups.setdefault((edit.route, edit.is_key), []).append(edit)
            done = (at.line, at.column + at.width)
    size = len(document.text.content) if document.text else 1
    tries = iter(range(max(_FEWEST_TRIES, _MOST_CHARACTERS_READ // size)))

    def is_safe(edits: list[Edit]) -> bool:
        return next(tries, None) is not None and _does_as_meant(document, edits)

    return _safe_among(list(groups.values()), is_safe)


def _safe_among(groups: list[list[Edit]], is_safe: Callable[[list[Edit]], bool]) -> list[Edit]:
    """The edits that are safe together. Each group is for one key or value.

    Nearly always all are safe, so all are tried at once, and then each half by itself.
    """
    edits = [edit for group in groups for edit in group]
    if not edits or is_safe(edits):
        return edits
    if len(groups) == 1:
        return []
    half = len(groups) // 2
    first, second = _safe_among(groups[:half], is_safe), _safe_among(groups[half:], is_safe)
    if first and second and not is_safe(first + second):
        return first
    return first + second


def _does_as_meant(document: Document, edits: list[Edit]) -> bool:
    assert document.text is not None
    try:
        root, duplicates = parse_yaml(Text("", _applied(document.text.content, edits)))
    except InvalidJob:
        return False
    # As text, since 1 equals True.
    is_as_meant = root is not None and repr(root.value) == repr(_meant(document.data, edits))
    return is_as_meant and len(duplicates) == len(document.duplicates)


def _meant(data: Any, edits: list[Edit]) -> Any:
    """The data as it should read after the edits."""
    values: dict[Route, Any] = {}
    parts: dict[Route, list[tuple[tuple[int, int], str]]] = {}
    for edit in edits:
        if edit.within:
            parts.setdefault(edit.route, []).append((edit.within, edit.text))
        elif not edit.is_key:
            values[edit.route] = _read(edit.text)
    values |= {route: splice(value_at(data, route), each) for route, each in parts.items()}
    names = {edit.route: _read(edit.text) for edit in edits if edit.is_key}
    return _renamed(updated(data, values), names, ())


def _read(text: str) -> Any:
    root, _ = parse_yaml(Text("", text))
    return root and root.value


def _renamed(data: Any, names: dict[Route, Any], route: Route) -> Any:
    if isinstance(data, list):
        return [_renamed(item, names, (*route, index)) for index, item in enumerate(data)]
    if not isinstance(data, dict):
        return data
    return {
        names.get((*route, key), key): _renamed(value, names, (*route, key))
        for key, value in data.items()
    }


def _applied(content: str, edits: Sequence[Edit]) -> str:
    line_starts = [0, *(m.end() for m in re.finditer(NEWLINE, content))]
    replacements = []
    for edit in edits:
        start = line_starts[edit.position.line - 1] + edit.position.column - 1
        replacements.append(((start, start + edit.position.width), edit.text))
    return splice(content, sorted(replacements))
