"""WebDataset shards, in and out."""

import glob
import json
import re
import tarfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange.folders import kind_of
from amlio.datasets.exchange.materializing import exported_columns, exported_values
from amlio.datasets.exchange.sources import Source
from amlio.datasets.exchange.unpacking import filling
from amlio.datasets.format import chunks
from amlio.datasets.reading.describing import json_value
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import samples
from amlio.datasets.values.columns import (
    IN_CHUNKS,
    Column,
    Columns,
    columns_from_json,
    columns_to_json,
)
from amlio.datasets.values.encoded import Encoded
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Advance

_DESCRIPTION = "columns.json"
_MEDIA = ("image", "audio", "video")
_BY_EXTENSION = {
    **dict.fromkeys(("cls", "cls2", "class"), ("label", "label")),
    **dict.fromkeys(("txt", "text"), ("text", "text")),
    **dict.fromkeys(("npy", "npz"), ("npy", "array")),
    "json": ("json", "json"),
}
_KEY = re.compile(r"((?:.*/)?[^./][^./]*)\.([^/]+)")


def read(source: str, declared: Columns) -> Source:
    paths = _shards(source)
    description = paths[0].with_name(_DESCRIPTION)
    if description.is_file():
        return _read_own(paths, description, declared)
    columns: Columns = {"key": Column("text")}

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, key, fields in _samples(paths):
            row: dict[str, Any] = {"key": key}
            for field, data in fields.items():
                name, kind = _column_of(field)
                name = field if name in row else name
                column = columns.setdefault(name, declared.get(name) or Column(kind))
                row[name] = data if column.type in IN_CHUNKS else _text(place, column, data)
            yield place, row

    return Source(columns, rows())


def write(index: Index, folder: Path, advance: Advance) -> None:
    """`KEY.json` holds all that is no file, and `KEY.cls` the number of the first label."""
    columns = exported_columns(index)
    fields = _fields(columns)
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
        (folder / _DESCRIPTION).write_text(json.dumps(columns_to_json(columns)))


def _fields(columns: Columns) -> dict[str, str]:
    """What stands before the extension: nothing for the main file, so that it is `KEY.jpg`."""
    stored = [name for name, column in columns.items() if column.type in IN_CHUNKS]
    main = next((name for name in stored if columns[name].type in _MEDIA), None)
    plain = (re.fullmatch("[a-z][a-z0-9_]{0,40}", name) for name in stored)
    names = [found[0] if found else f"{number}" for number, found in enumerate(plain)]
    return {n: "" if n == main else f"{field}." for n, field in zip(stored, names, strict=True)}


def _read_own(paths: list[Path], description: Path, declared: Columns) -> Source:
    try:
        columns = columns_from_json(json.loads(description.read_bytes())) | declared
    except (ValueError, TypeError, KeyError, AttributeError):
        message = f"{shown(description)} does not describe columns"
        raise DatasetError(message, "move it away from the shards") from None
    names = {field: name for name, field in _fields(columns).items()}

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, _, fields in _samples(paths):
            row = _text(place, Column("json"), fields.pop("json", b"{}"))
            files = {f[: f.find(".") + 1]: data for f, data in fields.items() if f != "cls"}
            row |= {names.get(field): data for field, data in files.items()}
            if not row.keys() <= columns.keys():
                hint = f"move {_DESCRIPTION} away from the shards"
                raise DatasetError(f"{place} has what {shown(description)} does not list", hint)
            yield place, row

    return Source(columns, rows())


def _shards(source: str) -> list[Path]:
    """A file, a folder, a pattern, or a range such as train-{000..146}.tar."""
    if Path(source).is_file():
        return [Path(source)]
    if found := re.fullmatch(r"(.*)\{(\d+)\.\.(\d+)\}(.*)", source):
        numbers = range(int(found[2]), int(found[3]) + 1)
        paths = [Path(f"{found[1]}{n:0{len(found[2])}}{found[4]}") for n in numbers]
    elif Path(source).is_dir():
        paths = [
            p for p in sorted(Path(source).iterdir()) if re.search(r"\.(tar(\.gz)?|tgz)$", p.name)
        ]
    else:
        paths = sorted(map(Path, glob.glob(source)))
    if not paths:
        raise DatasetError(f"there are no shards at {shown(source)}", "check the path")
    return paths


def _samples(paths: list[Path]) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    for path in paths:
        for key, members in groupby(_members(path), lambda member: member[0]):
            yield f"{path}, key {shown(key)}", key, {field: data for _, field, data in members}


def _members(path: Path) -> Iterator[tuple[str, str, bytes]]:
    """Nothing is extracted to disk, so a member's name can do no harm."""
    try:
        with tarfile.open(path, "r:*") as tar:
            for member in tar:
                found = _KEY.fullmatch(member.name.removeprefix("./"))
                if found and member.isfile() and (file := tar.extractfile(member)):
                    yield found[1], found[2].lower(), file.read()
            assert tar.fileobj
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(chunks.BLOCK) != bytes(chunks.BLOCK):  # tarfile would just stop.
                raise tarfile.ReadError("it is cut short or damaged")
    except (tarfile.TarError, EOFError) as error:
        message = f"{shown(path)} is not a readable tar file: {reason(error)}"
        raise DatasetError(message, "check that the file is whole") from None


def _column_of(field: str) -> tuple[str, str]:
    stem, _, extension = field.rpartition(".")
    kind = kind_of(f"_.{extension}")
    name, kind = _BY_EXTENSION.get(extension, (kind if kind in _MEDIA else extension, kind))
    return stem or name, kind


def _text(place: str, column: Column, data: bytes) -> Any:
    try:
        text = data.decode("utf-8-sig")
        return (
            json.loads(text)
            if column.type == "json"
            else text.strip()
            if column.type != "text"
            else text
        )
    except ValueError as error:
        raise DatasetError(f"{place}: {reason(error)}", "correct that member") from None
