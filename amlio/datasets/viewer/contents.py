"""The whole of one value as text, a stretch at a time. This may fetch and decode its file."""

import json
import re
from typing import Any

import numpy as np

from amlio.datasets.values.columns import COMPUTED
from amlio.datasets.viewer.rows import ShownRow
from amlio.datasets.viewer.texts import cut, index_text, pieces

_MOST_BYTES_A_CHARACTER = 4
_BYTES_IN_HEX = 64
_CONTROLS = re.compile(r"[\x00-\x07\x0e-\x1a\x1c-\x1f]")


def contents(row: ShownRow, name: str, start: int, count: int) -> dict[str, Any]:
    """The `text`, whether there is `more`, and perhaps a `note` on how to read it."""
    column, note = row.columns[name], ""
    if column.type == "file":
        decoded, note = _file_text(row, name, start + count + 1)
        text, more = cut([decoded], start, count)
    elif column.type in ("array", "mask") or column == COMPUTED:
        array = row.sample[name]
        if array is not None and (column.linked or column == COMPUTED):
            note = f"{array.dtype}, shape {np.shape(array)}"
        text, more = cut(pieces(array), start, count)
    else:
        text, more = cut(index_text(row, name), start, count)
    return {"text": text, "more": more, "note": note}


def _file_text(row: ShownRow, name: str, characters: int) -> tuple[str, str]:
    """At least so many characters of a file if it has them, and a note if it is not plain text."""
    cell, enough = row.cells[name], (characters + 1) * _MOST_BYTES_A_CHARACTER
    is_whole = row.columns[name].linked or cell["length"] <= enough
    if is_whole:
        data = row.sample.raw(name) or b""
    else:
        data = bytes(row.repository.read_chunk(cell["chunk"], cell["offset"], enough))
    text = data.decode(json.detect_encoding(data), "replace")
    if _CONTROLS.search(text):
        return data[:_BYTES_IN_HEX].hex(" "), "This file is not text. Its first bytes:"
    if "\ufffd" in text[:characters]:  # Further on, the read itself may have cut a character.
        return text, "This is not UTF-8 or UTF-16. What cannot be read is shown as \ufffd:"
    return text, ""
