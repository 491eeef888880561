"""Turns a transform's checkpoints into changes to a draft."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from amlio.datasets.errors import BadValue, DatasetError, sample_name
from amlio.datasets.format.documents import read_document
from amlio.datasets.format.segments import MOST_ROWS, Row
from amlio.datasets.threads import in_order
from amlio.datasets.transforms.tasks import Job
from amlio.datasets.values.columns import Column, Columns
from amlio.datasets.values.decoding import decode_cell
from amlio.datasets.values.encoding import encode
from amlio.datasets.versions.draft import Draft
from amlio.datasets.versions.equality import is_same
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter

_MOST_UNSEALED_BYTES = 128 * 2**20


def apply_results(job: Job, checkpoints: list[str], draft: Draft) -> None:
    """Reads the checkpoints twice: first for their files and columns, and then for their rows."""
    assert draft.writer
    inferred: dict[str, dict[str, str]] = {}
    labels: dict[str, set[str]] = defaultdict(set)
    for checkpoint in _read_all(job, checkpoints):
        draft.writer.adopt(job.token, checkpoint["files"])
        for name, seen in checkpoint["inferred"].items():
            inferred[name] = seen | inferred.get(name, {})
        for name, used in checkpoint["labels"].items():
            labels[name].update(used)
    new_types = {name: _common_type(name, seen) for name, seen in inferred.items()}
    columns: dict[str, Column | str] = {
        **job.target_columns,
        **_relabelled(job, labels),
        **new_types,
    }
    for name, column in columns.items():
        if name not in draft.samples.columns:
            draft.samples.add_column(name, column)
    new_json = {name for name, kind in new_types.items() if kind == "json"}
    _add_rows(job, checkpoints, draft, new_json)


def _read_all(job: Job, checkpoints: list[str]) -> Iterator[dict[str, Any]]:
    def read(name: str) -> dict[str, Any]:
        return read_document(job.target.store, name, "files", "inferred", "labels", "rows")

    return in_order(read, checkpoints, 4)


def _add_rows(job: Job, checkpoints: list[str], draft: Draft, new_json: set[str]) -> None:
    """Puts the outputs into the draft. `new_json` names the columns that were inferred as JSON."""
    assert draft.writer
    rows = draft.samples
    unsealed = unsealed_bytes = 0
    for checkpoint in _read_all(job, checkpoints):
        for number, made in json.loads(checkpoint["rows"]):
            name = f"item {number}" if job.is_of_items else sample_name({"id": number})
            outputs = [_checked(rows.types, name, each) for each in made]
            _note_lists_of_numbers(new_json, outputs)
            if draft.base:  # The transform works in place.
                source, appended = _replace(draft, number, outputs), outputs[1:]
            else:
                source, appended = {}, outputs
            for cells in appended:
                rows.put(source | cells | {"id": draft.writer.new_ids(1)[0]})
            unsealed += 1
            unsealed_bytes += sum(getattr(cell, "nbytes", 0) for cell in source.values())
        unsealed_bytes += len(checkpoint["rows"])
        # Edited rows are held in memory.
        if draft.base and (unsealed >= 4 * MOST_ROWS or unsealed_bytes >= _MOST_UNSEALED_BYTES):
            rows.edits.seal(rows.columns)
            unsealed = unsealed_bytes = 0


def _note_lists_of_numbers(names: set[str], outputs: list[Row]) -> None:
    """Tells the user of new JSON columns that could have been tokens.

    A column's first value that is not empty decides, and takes its name out of `names`.
    """
    for cells in outputs:
        for name in sorted(names):
            value = json.loads(cells.get(name) or "null")
            if not value:
                continue
            names.remove(name)
            if isinstance(value, list) and all(type(each) in (int, float) for each in value):
                Reporter().note(
                    f"the lists of numbers in {shown(name)} became json; "
                    "to pad or pack them, give it the type tokens with `columns`"
                )


def _relabelled(job: Job, labels: Mapping[str, set[str]]) -> Columns:
    """The label columns in which no sample kept an old class, with their classes cleared.

    The old classes would only take up numbers.
    """
    return {
        name: replace(column, classes=())
        for name, column in job.target_columns.items()
        if column == job.source_columns.get(name)
        and labels.get(name)
        and labels[name].isdisjoint(column.classes)
    }


def _replace(draft: Draft, source_id: int, outputs: list[Row]) -> Row:
    """Puts the first output in the source sample's place, and returns the source's row.

    Without an output, the sample is deleted.
    """
    rows = draft.samples
    source, columns = rows.row(source_id), rows.types
    tokens = {
        name: decode_cell(column, source[name])
        for name, column in columns.items()
        if column.type == "tokens"
    }
    source = source | tokens  # As arrays, they take a tenth of the memory.
    if not outputs:
        rows.change(source_id, None)
        return source
    changed = {
        name: cell
        for name, cell in outputs[0].items()
        if not is_same(draft.repository, columns[name], source[name], cell)
    }
    if changed:
        rows.change(source_id, tokens | changed)
    return source


def _checked(columns: Mapping[str, Column], source: str, cells: Row) -> Row:
    """A checkpoint's row as the index takes it.

    No single task can know an embedding's size, or whether whole numbers are floats.
    """
    for name, cell in cells.items():
        column = columns[name]
        if column.type == "tokens" and cell is not None:
            cells[name] = np.frombuffer(base64.b64decode(cell), column.dtype)
        elif column.type in ("embedding", "float"):
            try:
                cells[name] = encode(column, cell)
            except BadValue as error:
                raise error.of(source, name) from None
    return cells


def _common_type(name: str, seen: dict[str, str]) -> str:
    """The type of a new column, given each type that its values had and a sample with it."""
    if seen.keys() == {"int", "float"}:
        return "float"
    if len(seen) > 1:
        found = " and ".join(f"{kind} for {sample}" for kind, sample in seen.items())
        raise DatasetError(f"the new column {shown(name)} is {found}", "give it one type")
    return next(iter(seen), "text")
