"""Imports WebDataset shards."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange.folders import kind_of
from amlio.datasets.exchange.shard_export import DESCRIPTION, MEDIA, file_fields
from amlio.datasets.exchange.shard_files import find_shards, read_samples
from amlio.datasets.exchange.sources import Source
from amlio.datasets.values.columns import (
    IN_CHUNKS,
    Column,
    Columns,
    columns_from_json,
)
from amlio.diagnostics import shown

_BY_EXTENSION = {
    **dict.fromkeys(("cls", "cls2", "class"), ("label", "label")),
    **dict.fromkeys(("txt", "text"), ("text", "text")),
    **dict.fromkeys(("npy", "npz"), ("npy", "array")),
    "json": ("json", "json"),
}


def read(source: str, declared: Columns) -> Source:
    paths = find_shards(source)
    description = paths[0].with_name(DESCRIPTION)
    if description.is_file():
        return _read_own(paths, description, declared)
    columns: Columns = {"key": Column("text")}

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, key, fields in read_samples(paths):
            row: dict[str, Any] = {"key": key}
            for field, data in fields.items():
                name, kind = _column_of(field)
                name = field if name in row else name
                column = columns.setdefault(name, declared.get(name) or Column(kind))
                row[name] = data if column.type in IN_CHUNKS else _text(place, column, data)
            yield place, row

    return Source(columns, rows())


def _read_own(paths: list[Path], description: Path, declared: Columns) -> Source:
    try:
        columns = columns_from_json(json.loads(description.read_bytes())) | declared
    except (ValueError, TypeError, KeyError, AttributeError):
        message = f"{shown(description)} does not describe columns"
        raise DatasetError(message, "move it away from the shards") from None
    names = {field: name for name, field in file_fields(columns).items()}

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, _, fields in read_samples(paths):
            row = _text(place, Column("json"), fields.pop("json", b"{}"))
            files = {f[: f.find(".") + 1]: data for f, data in fields.items() if f != "cls"}
            row |= {names.get(field): data for field, data in files.items()}
            if not row.keys() <= columns.keys():
                hint = f"move {DESCRIPTION} away from the shards"
                raise DatasetError(f"{place} has what {shown(description)} does not list", hint)
            yield place, row

    return Source(columns, rows())


def _column_of(field: str) -> tuple[str, str]:
    stem, _, extension = field.rpartition(".")
    kind = kind_of(f"_.{extension}")
    name, kind = _BY_EXTENSION.get(extension, (kind if kind in MEDIA else extension, kind))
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
