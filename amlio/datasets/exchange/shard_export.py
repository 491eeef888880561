"""Exports WebDataset shards."""

import json
import re
from pathlib import Path

from amlio.datasets.exchange.materializing import exported_columns, exported_values
from amlio.datasets.exchange.unpacking import filling
from amlio.datasets.format import chunks
from amlio.datasets.reading.describing import json_value
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import samples
from amlio.datasets.values.columns import (
    IN_CHUNKS,
    Columns,
    columns_to_json,
)
from amlio.datasets.values.encoded import Encoded
from amlio.diagnostics.reporter import Advance

DESCRIPTION = "columns.json"
MEDIA = ("image", "audio", "video")


def write(index: Index, folder: Path, advance: Advance) -> None:
    """`KEY.json` holds all that is no file, and `KEY.cls` the number of the first label."""
    columns = exported_columns(index)
    fields = file_fields(columns)
    label = next((name for name, column in columns.items() if column.type == "label"), "")
    numbers = {name: n for n, name in enumerate(columns[label].classes if label else ())}
    with filling(folder):
        tar, shard = bytearray(), 0
        for number, sample in enumerate(samples(index), 1):
            row = exported_values(sample, index.columns, columns)
            files = {
                f"{fields[n]}{v.format}": v.data for n, v in row.items() if isinstance(v, Encoded)
            }
            plain = {n: json_value(sample[n]) for n in row if n not in fields}
            files["json"] = json.dumps(plain).encode()
            if row.get(label) in numbers:
                files["cls"] = b"%d" % numbers[row[label]]
            for field, data in files.items():
                chunks.add_member(tar, "", f"{number - 1:09}.{field}", Encoded(data, ""))
            if len(tar) >= chunks.CHUNK_BYTES or number == len(index):
                (folder / f"shard-{shard:06}.tar").write_bytes(tar + chunks.END)
                tar, shard = bytearray(), shard + 1
            advance(1)
        (folder / DESCRIPTION).write_text(json.dumps(columns_to_json(columns)))


def file_fields(columns: Columns) -> dict[str, str]:
    """What stands before the extension: nothing for the main file, so that it is `KEY.jpg`."""
    stored = [name for name, column in columns.items() if column.type in IN_CHUNKS]
    main = next((name for name in stored if columns[name].type in MEDIA), None)
    plain = (re.fullmatch("[a-z][a-z0-9_]{0,40}", name) for name in stored)
    names = [found[0] if found else f"{number}" for number, found in enumerate(plain)]
    return {n: "" if n == main else f"{field}." for n, field in zip(stored, names, strict=True)}
