"""Makes one commit of a transform's checkpoints."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from amlio.datasets.errors import BadValue, DatasetError, sample_name
from amlio.datasets.exchange.materializing import renamed_id, storable_columns
from amlio.datasets.format.commits import Record
from amlio.datasets.format.documents import read_document
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.format.segments import MOST_ROWS, Row
from amlio.datasets.format.writer import revoke
from amlio.datasets.reading.index import Index
from amlio.datasets.threads import in_order
from amlio.datasets.transforms.chain import Function
from amlio.datasets.transforms.engines import check_engine
from amlio.datasets.transforms.fingerprint import fingerprint
from amlio.datasets.transforms.running import run_tasks, with_token
from amlio.datasets.transforms.tasks import Job, checkpoint_file
from amlio.datasets.values.columns import ID, Columns, Declared, declare, parse_column
from amlio.datasets.values.encoding import encode
from amlio.datasets.versions.committing import commit, working_on
from amlio.datasets.versions.differences import is_same
from amlio.datasets.versions.draft import Draft, Rows
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter


def transform(
    index: Index,
    lineage: dict[str, Any],
    functions: Sequence[Function],
    target: Repository,
    in_place: tuple[str, Record] | None,
    *,
    columns: Declared,
    drop: Sequence[str],
    engine: str,
    workers: int | None,
    message: str | None,
    resume: str | None,
) -> Record:
    """`in_place` is the branch and its commit; without it, `target` becomes a new dataset."""
    if not functions or not all(map(callable, functions)):
        raise DatasetError("a transform needs functions", "pass one or more, each taking a sample")
    check_engine(engine, workers)
    branch, base = in_place or (MAIN, None)
    if base is None:
        target.require_room()
    elif drop:
        raise DatasetError("columns cannot be dropped in place", "write to a new one with into=")
    carried = {} if base else {o: n for o, n in renamed_id(index.columns).items() if o not in drop}
    index.only(drop)
    wanted = _target_columns(index, carried, columns, is_in_place=base is not None)
    job = Job(
        (*functions,), index.repository, index.columns, target, wanted, carried, frozenset(drop)
    )
    job = with_token(job, [json.dumps(lineage), resume or list(map(fingerprint, functions))])
    tasks = run_tasks(job, index, engine, workers, Reporter())
    names = [getattr(each, "__name__", type(each).__name__) for each in functions]
    with working_on(target, base) as draft:
        _apply(job, tasks, draft)
        made_by = lineage | {"steps": [*lineage["steps"], {"transform": names}]}
        if base is None or draft.is_changed:
            base = commit(draft, branch, message or f"Transform: {', '.join(names)}", None, made_by)
    revoke(target.store, job.token)  # A twin of this run must not commit them again.
    for file in list(target.store.files("writers")):
        if job.token in file.name and file.name.endswith(".json"):
            target.store.delete(file.name)
    return base


def _target_columns(
    index: Index, carried: dict[str, str], declared: Declared, is_in_place: bool
) -> Columns:
    storable = storable_columns(index)
    columns = dict(index.columns) if is_in_place else {n: storable[o] for o, n in carried.items()}
    for name, given in declared.items():
        if is_in_place and name in columns:
            if str(parse_column(given)) != str(columns[name]):
                message = f"the column {shown(name)} cannot change its type in place"
                raise DatasetError(message, "give the new column another name, or use into=")
        else:
            columns[name] = declare(
                name, given, ID | {n: c for n, c in columns.items() if n != name}
            )
    # A function may well change an embedding's size.
    resized = (n for n, c in columns.items() if c.type == "embedding" and n not in declared)
    return columns | {n: replace(columns[n], shape=None) for n in resized if not is_in_place}


def _checkpoints(job: Job, tasks: int) -> Iterator[dict[str, Any]]:
    def read(number: int) -> dict[str, Any]:
        name = checkpoint_file(job.token, number)
        return read_document(job.target.store, name, "files", "inferred", "rows")

    return in_order(read, range(1, tasks + 1), 4)


def _apply(job: Job, tasks: int, draft: Draft) -> None:
    assert draft.writer
    rows, inferred = draft.samples, dict[str, dict[str, str]]()
    for checkpoint in _checkpoints(job, tasks):
        draft.writer.adopt(job.token, checkpoint["files"])
        for name, seen in checkpoint["inferred"].items():
            inferred[name] = seen | inferred.get(name, {})
    for name, column in (
        job.target_columns | {n: _agreed(n, s) for n, s in inferred.items()}
    ).items():
        if name not in rows.columns:
            rows.add_column(name, column)
    unsealed = 0
    for checkpoint in _checkpoints(job, tasks):
        for source_id, made in json.loads(checkpoint["rows"]):
            outputs = [_checked(rows.columns, source_id, each) for each in made]
            source = _replace(rows, source_id, outputs) if draft.base else {}
            for cells in outputs[bool(draft.base) :]:
                rows.put(source | cells | {"id": draft.writer.new_id()})
            unsealed += 1
        if draft.base and unsealed >= 4 * MOST_ROWS:  # Edited rows are held in memory.
            rows.edits.seal(rows.columns)
            unsealed = 0


def _replace(rows: Rows, source_id: int, outputs: list[Row]) -> Row:
    """The first output takes the source's place and id."""
    source, columns = rows.row(source_id), rows.columns
    if not outputs:
        rows.change(source_id, None)
    elif cells := {n: c for n, c in outputs[0].items() if not is_same(columns[n], source[n], c)}:
        rows.change(source_id, cells)
    return source


def _checked(columns: Columns, source_id: int | None, cells: Row) -> Row:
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
