"""Exports WebDataset shards."""

import json
import re
from pathlib import Path
from typing import Any

from amlio.datasets.exchange.materializing import exported_columns, exported_values
from amlio.datasets.exchange.unpacking import filling
from amlio.datasets.format import chunks
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import samples
from amlio.datasets.values.columns import (
    IN_CHUNKS,
    Columns,
    columns_to_json,
)
from amlio.datasets.values.decoding import decode_cell
from amlio.datasets.values.encoded import Encoded
from amlio.diagnostics.reporter import Advance

DESCRIPTION = "columns.json"
MEDIA = ("image", "audio", "video")
_SHARD_BYTES = 64 * 2**20


def write(index: Index, folder: Path, advance: Advance) -> None:
    """Writes the shards.

    `KEY.json` holds all that is no file, and `KEY.cls` the number of the first label.
    """
    columns = exported_columns(index)
    fields = file_fields(columns)
    label = next((name for name, column in columns.items() if column.type == "label"), "")
    numbers = {name: n for n, name in enumerate(columns[label].classes if label else ())}
    with filling(folder):
        tar, shard = bytearray(), 0
        for number, sample in enumerate(samples(index)):
            if len(tar) >= _SHARD_BYTES:
                _write_shard(folder, shard, tar)
                tar, shard = bytearray(), shard + 1
            row = exported_values(sample, index.columns, columns)
            files = _members(row, columns, fields)
            if row.get(label) in numbers:
                files["cls"] = b"%d" % numbers[row[label]]
            for field, data in files.items():
                tar += chunks.header(f"{number:09}.{field}", len(data))
                tar += data
                tar += chunks.padding(len(data))
            advance(1)
        _write_shard(folder, shard, tar)  # Even with no samples, so that there is one to import.
        (folder / DESCRIPTION).write_text(json.dumps(columns_to_json(columns)))


def _members(row: dict[str, Any], columns: Columns, fields: dict[str, str]) -> dict[str, Any]:
    """The bytes of a sample's files and of its JSON, by what follows `KEY.` in their names."""
    members: dict[str, Any] = {
        f"{fields[name]}{value.format}": value.data
        for name, value in row.items()
        if isinstance(value, Encoded)
    }
    members["json"] = _json({name: row[name] for name in row if name not in fields}, columns)
    return members


def _write_shard(folder: Path, number: int, tar: bytearray) -> None:
    (folder / f"shard-{number:06}.tar").write_bytes(tar + chunks.END)


def _json(cells: dict[str, Any], columns: Columns) -> bytes:
    """The cells as JSON, with NaN and Infinity as Python and `webdataset` spell them."""
    values = {name: decode_cell(columns[name], cell) for name, cell in cells.items()}
    return json.dumps(values, default=lambda array: array.tolist()).encode()


def file_fields(columns: Columns) -> dict[str, str]:
    """For each column of files, what stands between `KEY.` and the extension.

    That is nothing for the main file, so that it is `KEY.jpg`.
    """
    stored = [name for name, column in columns.items() if column.type in IN_CHUNKS]
    main = next((name for name in stored if columns[name].type in MEDIA), None)
    fields = {}
    for number, name in enumerate(stored):
        if name == main:
            fields[name] = ""
        elif re.fullmatch("[a-z][a-z0-9_]{0,40}", name):
            fields[name] = f"{name}."
        else:
            fields[name] = f"{number}."
    return fields
