"""Turns a transform's checkpoints into changes to a draft."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from amlio.datasets.errors import BadValue, DatasetError, sample_name
from amlio.datasets.format.documents import read_document
from amlio.datasets.format.segments import MOST_ROWS, Row
from amlio.datasets.threads import in_order
from amlio.datasets.transforms.tasks import Job, checkpoint_file
from amlio.datasets.values.columns import Column, Columns
from amlio.datasets.values.encoding import encode
from amlio.datasets.versions.draft import Draft
from amlio.datasets.versions.equality import is_same
from amlio.diagnostics import shown


def _checkpoints(job: Job, tasks: int) -> Iterator[dict[str, Any]]:
    def read(number: int) -> dict[str, Any]:
        name = checkpoint_file(job.token, number)
        return read_document(job.target.store, name, "files", "inferred", "labels", "rows")

    return in_order(read, range(1, tasks + 1), 4)


def apply_results(job: Job, tasks: int, draft: Draft) -> None:
    assert draft.writer
    rows, inferred = draft.samples, dict[str, dict[str, str]]()
    labels = defaultdict[str, set[str]](set)
    for checkpoint in _checkpoints(job, tasks):
        draft.writer.adopt(job.token, checkpoint["files"])
        for name, seen in checkpoint["inferred"].items():
            inferred[name] = seen | inferred.get(name, {})
        for name, used in checkpoint["labels"].items():
            labels[name].update(used)
    columns: dict[str, Column | str] = {**job.target_columns, **_relabelled(job, labels)}
    columns |= {name: _agreed(name, seen) for name, seen in inferred.items()}
    for name, column in columns.items():
        if name not in rows.columns:
            rows.add_column(name, column)
    unsealed = 0
    for checkpoint in _checkpoints(job, tasks):
        for source_id, made in json.loads(checkpoint["rows"]):
            outputs = [_checked(rows.types, source_id, each) for each in made]
            source = _replace(draft, source_id, outputs) if draft.base else {}
            for cells in outputs[bool(draft.base) :]:
                rows.put(source | cells | {"id": draft.writer.new_ids(1)[0]})
            unsealed += 1
        if draft.base and unsealed >= 4 * MOST_ROWS:  # Edited rows are held in memory.
            rows.edits.seal(rows.columns)
            unsealed = 0


def _relabelled(job: Job, labels: Mapping[str, set[str]]) -> Columns:
    """Columns whose inherited classes no sample has kept. Those would only take up numbers."""
    return {
        name: replace(column, classes=())
        for name, column in job.target_columns.items()
        if column == job.source_columns.get(name)
        and labels.get(name)
        and labels[name].isdisjoint(column.classes)
    }


def _replace(draft: Draft, source_id: int, outputs: list[Row]) -> Row:
    """The first output takes the source's place and id."""
    rows = draft.samples
    source, columns = rows.row(source_id), rows.types
    if not outputs:
        rows.change(source_id, None)
        return source
    changed = {
        name: cell
        for name, cell in outputs[0].items()
        if not is_same(draft.repository, columns[name], source[name], cell)
    }
    if changed:
        rows.change(source_id, changed)
    return source


def _checked(columns: Mapping[str, Column], source_id: int | None, cells: Row) -> Row:
    """What no single task can know: an embedding's size, and whether whole numbers are floats."""
    for name in (name for name in cells if columns[name].type in ("embedding", "float")):
        try:
            cells[name] = encode(columns[name], cells[name])
        except BadValue as error:
            raise error.of(sample_name({"id": source_id}), name) from None
    return cells


def _agreed(name: str, seen: dict[str, str]) -> str:
    if seen.keys() == {"int", "float"}:
        return "float"
    if len(seen) > 1:
        found = " and ".join(f"{kind} for {sample}" for kind, sample in seen.items())
        raise DatasetError(f"the new column {shown(name)} is {found}", "give it one type")
    return next(iter(seen), "text")
