"""Imports WebDataset shards."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange.folders import kind_of, plain_file
from amlio.datasets.exchange.naming import free_name
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.shard_export import DESCRIPTION, MEDIA, file_fields
from amlio.datasets.exchange.shard_files import Shard, find_shards, repeated_keys
from amlio.datasets.exchange.source_classes import declared_or
from amlio.datasets.exchange.sources import Source
from amlio.datasets.exchange.splits import splits_and_configs
from amlio.datasets.values.columns import IN_CHUNKS, Column, Columns, columns_from_json
from amlio.diagnostics import count, shown
from amlio.diagnostics.reporter import Reporter


class _UsualColumn(NamedTuple):
    name: str
    type: str


_BY_EXTENSION = {
    **dict.fromkeys(("cls", "cls2", "class"), _UsualColumn("label", "label")),
    **dict.fromkeys(("txt", "text"), _UsualColumn("text", "text")),
    **dict.fromkeys(("npy", "npz"), _UsualColumn("npy", "array")),
    "json": _UsualColumn("json", "json"),
}
# Of the fields that want one name, the lowest gets it. Others rank 0, and go by the alphabet.
_RANKS = {"jpg": -2, "jpeg": -1, "class": 1, "text": 1}


def read(source: str, declared: Columns) -> Source:
    notes = Notes()
    shards = [Shard(path, notes) for path in find_shards(source, notes)]
    is_own = shards[0].path.with_name(DESCRIPTION).is_file()
    found = _read_own(shards, declared) if is_own else _read_any(shards, declared, notes)
    notes.report()
    if repeated := repeated_keys(shards):
        Reporter().note(f"kept {count(repeated, 'sample')} apart from earlier ones of the same key")
    return found


def _read_any(shards: list[Shard], declared: Columns, notes: Notes) -> Source:
    layouts = list(dict.fromkeys(layout for shard in shards for layout in shard.layouts))
    names = _column_names(layouts, notes)
    kinds = {"key": "text"}
    for layout in layouts:
        kinds |= {names[field]: _column_of(field).type for field in layout}
    root = os.path.commonpath([shard.path.absolute().parent for shard in shards])
    splits = splits_and_configs(
        [shard.path.absolute().relative_to(root) for shard in shards], notes
    )
    by_shard = {free_name(name, kinds): values for name, values in splits.items()}
    kinds |= dict.fromkeys(by_shard, "text")
    columns = {name: declared.get(name) or Column(kind) for name, kind in kinds.items()}

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for number, shard in enumerate(shards):
            constants = {name: values[number] for name, values in by_shard.items()}
            for place, key, fields in shard.samples():
                row: dict[str, Any] = {"key": key} | constants
                for field, data in fields.items():
                    row[names[field]] = _value(place, columns[names[field]].type, data)
                yield place, row

    return Source(columns, rows())


def _column_names(layouts: list[tuple[str, ...]], notes: Notes) -> dict[str, str]:
    """The column for each field. Fields of one kind share it, if no sample has two of them."""
    beside: dict[str, set[str]] = {}
    for layout in layouts:
        for field in layout:
            beside.setdefault(field, set()).update(layout)
    fields = sorted(beside, key=lambda field: (_RANKS.get(field.rpartition(".")[2], 0), field))
    names: dict[str, str] = {}
    for field in fields:
        name = _column_of(field).name
        sharers = [other for other in names if names[other] == name]
        if name == free_name(name, ["key"]) and all(
            _column_of(other) == _column_of(field) and other not in beside[field]
            for other in sharers
        ):
            names[field] = name
    for field in fields:
        if field not in names:
            names[field] = free_name(field, ["key", *names.values()])
            notes.add("the usual name is taken, so a field became the column", names[field])
    return names


def _column_of(field: str) -> _UsualColumn:
    """The column that a field such as `jpg` or `seg.png` gets, unless its name is taken."""
    stem, _, extension = field.rpartition(".")
    kind = kind_of(f"_.{extension}")
    usual = _BY_EXTENSION.get(extension) or _UsualColumn(kind if kind in MEDIA else extension, kind)
    return _UsualColumn(stem or usual.name, usual.type)


def _read_own(shards: list[Shard], declared: Columns) -> Source:
    """Reads shards that amlio exported, whose `columns.json` gives the types."""
    description, *others = dict.fromkeys(shard.path.with_name(DESCRIPTION) for shard in shards)
    described = _described_columns(description)
    for other in others:
        if not other.is_file() or file_fields(_described_columns(other)) != file_fields(described):
            message = f"the shards in {shown(other.parent)} have other columns than the first"
            raise DatasetError(message, "import each folder by itself")
    names = {field: name for name, field in file_fields(described).items()}
    columns = {name: declared_or(declared.get(name), column) for name, column in described.items()}

    def named_file(field: str, data: bytes) -> tuple[str | None, Any]:
        name = names.get(field[: field.find(".") + 1])
        is_plain = name is not None and columns[name].type == "file"
        return name, plain_file(data, f"_.{field}") if is_plain else data

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, _, fields in (sample for shard in shards for sample in shard.samples()):
            plain = _value(place, "json", fields.pop("json", b"{}"))
            fields.pop("cls", None)  # The label's name is among the plain values.
            files = dict(named_file(field, data) for field, data in fields.items())
            is_whole = isinstance(plain, dict) and len(files) == len(fields)
            if not is_whole or not (plain | files).keys() <= described.keys():
                hint = f"move {DESCRIPTION} away from the shards"
                raise DatasetError(f"{place} has what {shown(description)} does not list", hint)
            yield place, plain | files

    return Source(columns, rows())


def _described_columns(description: Path) -> Columns:
    try:
        return columns_from_json(json.loads(description.read_bytes()))
    except (ValueError, TypeError, KeyError, AttributeError):
        message = f"{shown(description)} does not describe columns"
        raise DatasetError(message, "move it away from the shards") from None


def _value(place: str, kind: str, data: bytes) -> Any:
    if kind in IN_CHUNKS:
        return data
    try:
        text = data.decode("utf-8-sig")
        if kind == "json":
            return json.loads(text)
    except ValueError as error:
        raise DatasetError(f"{place}: {reason(error)}", "correct that member") from None
    return text if kind == "text" else text.strip()
