"""One transform, from its options to its commit."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from operator import length_hint
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.arrow_import import is_table
from amlio.datasets.exchange.materializing import storable_columns
from amlio.datasets.exchange.source_ids import names_in_a_copy
from amlio.datasets.format.commits import Record
from amlio.datasets.format.leases import revoke
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.reading.identity import Identity
from amlio.datasets.reading.index import Index
from amlio.datasets.transforms.chain import Function
from amlio.datasets.transforms.engines import check_engine
from amlio.datasets.transforms.inputs import tasks_of_items, tasks_of_samples
from amlio.datasets.transforms.results import apply_results
from amlio.datasets.transforms.resuming import with_token
from amlio.datasets.transforms.running import run_tasks
from amlio.datasets.transforms.tasks import Job
from amlio.datasets.values.columns import ID, Columns, Declared, declare, parse_column
from amlio.datasets.versions.committing import commit, working_on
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
    """Transforms the samples, and returns the resulting commit.

    `in_place` is the branch and its commit; without it, `target` becomes a new dataset.
    """
    _check(functions, engine, workers)
    branch, base = in_place or (MAIN, None)
    if base is None:
        target.require_room()
    elif drop:
        hint = "call drop_column after the transform, or write a new dataset with into="
        raise DatasetError("columns cannot be dropped in place", hint)
    index.only(drop)  # Raises if one of these columns does not exist.
    carried = {} if base else names_in_a_copy([name for name in index.columns if name not in drop])
    wanted = _target_columns(index, carried, columns, is_in_place=base is not None)
    job = Job(
        functions=tuple(functions),
        source=index.repository,
        source_columns=index.columns,
        target=target,
        target_columns=wanted,
        carried=carried,
        dropped=frozenset(drop),
    )
    identity = Identity(index, lineage["commit"], tuple(lineage["steps"]), is_committed=True)
    reporter = Reporter()
    job = with_token(job, [lineage["dataset"], identity.digest], resume, workers, reporter)
    with target.pinning([base.id]) if base else nullcontext():
        checkpoints = run_tasks(job, tasks_of_samples(index), len(index), engine, workers, reporter)
        return _commit(job, checkpoints, branch, base, message, lineage)


def transform_items(
    items: Iterable[Any],
    functions: Sequence[Function],
    target: Repository,
    *,
    columns: Declared,
    drop: Sequence[str],
    engine: str,
    workers: int | None,
    message: str | None,
    resume: str | None,
) -> None:
    """Makes `target` a new dataset of what the functions give for the items."""
    _check_items(items)
    _check(functions, engine, workers)
    target.require_room()
    wanted: Columns = {}
    for name, given in columns.items():
        wanted[name] = declare(name, given, ID | wanted)
    job = Job(
        functions=tuple(functions),
        source=target,
        source_columns={},
        target=target,
        target_columns=wanted,
        carried={},
        dropped=frozenset(drop),
        is_of_items=True,
    )
    reporter = Reporter()
    job = with_token(job, ["items"], resume, workers, reporter)
    total = length_hint(items) or None
    checkpoints = run_tasks(job, tasks_of_items(items, total), total, engine, workers, reporter)
    _commit(job, checkpoints, MAIN, None, message, {"source": "items", "steps": []})


def _check_items(items: object) -> None:
    kind = type(items).__name__
    if is_table(items) and hasattr(items, "columns"):
        hint = 'give table.to_pylist() or frame.to_dict("records")'
        raise DatasetError(f"the items of a {kind} are its columns, and not its rows", hint)
    is_iterable = isinstance(items, Iterable) or hasattr(items, "__getitem__")
    if not is_iterable or isinstance(items, str | bytes):
        hint = "give a list or a generator, such as sorted(Path(FOLDER).iterdir())"
        raise DatasetError(f"the items cannot be the {kind} given", hint)


def _check(functions: Sequence[Function], engine: str, workers: int | None) -> None:
    if not functions or not all(map(callable, functions)):
        raise DatasetError("a transform needs functions", "pass one or more, each taking a sample")
    check_engine(engine, workers)


def _commit(
    job: Job,
    checkpoints: list[str],
    branch: str,
    base: Record | None,
    message: str | None,
    lineage: dict[str, Any],
) -> Record:
    target = job.target
    names = [getattr(each, "__name__", type(each).__name__) for each in job.functions]
    with working_on(target, base) as draft:
        apply_results(job, checkpoints, draft)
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
    """The result's columns that are known before any function has run."""
    storable = storable_columns(index)
    if is_in_place:
        columns = dict(index.columns)
    else:
        columns = {new_name: storable[old_name] for old_name, new_name in carried.items()}
        for name, column in columns.items():
            if column.type == "embedding":  # A function may well change its size.
                columns[name] = replace(column, shape=None)
    for name, given in declared.items():
        if not is_in_place or name not in columns:
            others = {other: column for other, column in columns.items() if other != name}
            columns[name] = declare(name, given, ID | others)
        elif str(parse_column(given)) != str(columns[name]):
            message = f"the column {shown(name)} cannot change its type in place"
            raise DatasetError(message, "give the new column another name, or use into=")
    return columns
