"""Values as text. JavaScript has no whole numbers above 2**53, and JSON no NaN or infinity."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from amlio.datasets.values.columns import COMPUTED, is_in_chunks
from amlio.datasets.viewer.rows import ShownRow
from amlio.datasets.viewer.windows import source_of
from amlio.diagnostics import count as counted

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def index_text(row: ShownRow, name: str) -> Iterator[str]:
    """What the index alone says of a value that is not None. A file is only described."""
    column, cell = row.columns[name], row.cells[name]
    if column.linked:
        yield cell
    elif is_in_chunks(column):
        shape = " \N{MULTIPLICATION SIGN} ".join(map(str, cell["shape"] or ()))
        # Every plain file is stored as "bin", which says nothing of what it holds.
        kind = {"array": cell["dtype"], "file": ""}.get(column.type, cell["format"])
        yield ", ".join(filter(None, [kind, shape, f"{cell['length']:,} bytes"]))
    elif column == COMPUTED and source_of(column, cell):
        yield "a computed array"
    elif column.type == "tokens":
        yield f"{counted(len(cell), 'token')}: "
        yield from pieces(row.sample[name])
    elif column.type == "boxes":
        yield from pieces([[_whole_if_it_is(number) for number in box] for box in cell])
    elif isinstance(cell, str) and column.type != "json":
        yield cell
    else:
        yield from pieces(row.sample[name])


def pieces(value: Any, line_start: str = "\n") -> Iterator[str]:
    """Yields JSON-like text for the value bit by bit, so a huge one need not be written whole."""
    if isinstance(value, dict):
        yield "{"
        for number, (key, each) in enumerate(value.items()):
            yield f"{', ' if number else ''}{_scalar(key)}: "
            yield from pieces(each)
        yield "}"
    elif isinstance(value, list | tuple) or np.ndim(value):
        has_rows = isinstance(value, np.ndarray) and value.ndim > 1
        separator = f",{line_start} " if has_rows else ", "
        yield "["
        for number, each in enumerate(value):
            if number:
                yield separator
            yield from pieces(each, f"{line_start} ")
        yield "]"
    else:
        yield _scalar(value[()] if isinstance(value, np.ndarray) else value)


def cut(text: Iterable[str], start: int, count: int) -> tuple[str, bool]:
    """`count` characters from `start`, and whether more follow."""
    taken, length = [], 0
    for piece in text:
        taken.append(piece)
        length += len(piece)
        if length > start + count:
            break
    return "".join(taken)[start : start + count], length > start + count


def _scalar(value: Any) -> str:
    if isinstance(value, np.bool_):
        value = bool(value)
    if value is None or isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float | np.floating):
        return _NOT_FINITE.get(str(value), str(value))
    return value.hex() if isinstance(value, bytes) else str(value)


def _whole_if_it_is(number: float | None) -> float | None:
    return int(number) if number is not None and number.is_integer() else number
