"""A worker's share: it transforms some samples, writes their files, and leaves a checkpoint."""

import json
import pickle
import traceback
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from amlio.datasets.errors import BadValue, reason, sample_name
from amlio.datasets.exchange.materializing import stored_values
from amlio.datasets.format.documents import dump_document
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import Row
from amlio.datasets.format.writer import Writer
from amlio.datasets.reading.samples import Page, Sample, row_of
from amlio.datasets.transforms.chain import Changes, Function, outputs
from amlio.datasets.transforms.sources import imported_sources
from amlio.datasets.transforms.watching import Digests, executed_files
from amlio.datasets.values.columns import Columns
from amlio.datasets.values.encoded import Encoded
from amlio.datasets.values.encoding import encode, infer
from amlio.diagnostics import AmlioError


@dataclass(frozen=True)
class Job:
    functions: tuple[Function, ...]
    source: Repository
    source_columns: Columns
    target: Repository
    target_columns: Columns
    carried: dict[str, str]
    """Source columns that are copied, with their new names. In place, none need be."""
    dropped: frozenset[str]
    token: str = ""
    unseen: str | None = None
    """What the functions use that may change unnoticed, so that no later run can resume."""


class Failure(NamedTuple):
    message: str
    hint: str
    traceback: str


def checkpoint_file(token: str, number: int) -> str:
    return f"writers/{token}-{number}.json"


def run_pickled(job: bytes, number: int, rows: list[Row]) -> Failure | None:
    return run_task(_unpickled(job), number, rows)


def run_task(job: Job, number: int, rows: list[Row]) -> Failure | None:
    """A failure is returned, since not every exception can travel between processes."""
    task = _Task(job)
    with executed_files(job.token) as executed:
        for sample in Page(job.source, job.source_columns, rows):
            try:
                task.transform(sample)
            except Exception as error:
                return _failure(error, sample_name(row_of(sample)))
    try:
        task.save(number, imported_sources() | executed)
    except AmlioError as error:
        return Failure(error.message, error.hint, traceback.format_exc())
    return None


class _Task:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._writer = Writer(Repository(job.target.store), base=None, token=job.token)
        self._results: list[tuple[int | None, list[Row]]] = []
        self._inferred: dict[str, dict[str, str]] = {}
        """For each new column, the types that it has had, each with a sample that had it."""
        self._labels: dict[str, set[str]] = defaultdict(set)
        self._members = 0

    def transform(self, sample: Sample) -> None:
        made = outputs(self._job.functions, sample, {})
        self._results.append((row_of(sample).get("id"), [self._row(sample, each) for each in made]))

    def save(self, number: int, sources: Digests) -> None:
        self._writer.flush()
        rows = json.dumps(self._results, default=lambda array: array.tolist())
        fields = {
            "files": self._writer.manifest,
            "inferred": self._inferred,
            "labels": {name: sorted(labels) for name, labels in self._labels.items()},
            "rows": rows,
            "sources": sources,
        }
        name = checkpoint_file(self._job.token, number)
        self._job.target.store.create(name, dump_document(fields))

    def _row(self, sample: Sample, changes: Changes) -> Row:
        job, source = self._job, row_of(sample)
        changes = {name: value for name, value in changes.items() if name not in job.dropped}
        kept = {n: job.source_columns[n] for n, new in job.carried.items() if new not in changes}
        carried = stored_values(sample, kept, keep_links=True)
        values = {job.carried[name]: value for name, value in carried.items()} | changes
        self._members += 1
        key, row = f"{source.get('id', '')}-{self._members}", {}
        for name, value in values.items():
            cell = self._encode(name, value, source)
            row[name] = self._writer.add(key, name, cell) if isinstance(cell, Encoded) else cell
        return row

    def _encode(self, name: str, value: Any, source: Row) -> Any:
        column = self._job.target_columns.get(name)
        if column is None:
            column, seen = infer(value), self._inferred.setdefault(name, {})
            if value is not None and column.type not in seen:
                seen[column.type] = sample_name(source)
        try:
            cell = encode(column, value)
        except BadValue as error:
            raise error.of(sample_name(source), name) from None
        if column.classes and cell is not None:
            self._labels[name].update([cell] if isinstance(cell, str) else cell)
        return cell


@lru_cache(maxsize=1)
def _unpickled(job: bytes) -> Job:
    """Once for each worker, so that a function keeps what it has loaded."""
    loaded: Job = pickle.loads(job)
    return loaded


def _failure(error: Exception, sample: str) -> Failure:
    trace = traceback.format_exc()
    if isinstance(error, BadValue):
        return Failure(f"the transform failed on {error.message}", error.hint, trace)
    said = error.message if isinstance(error, AmlioError) else reason(error)
    message = f"the transform failed on {sample}: {type(error).__name__}: {said}"
    return Failure(message, "correct the function or the sample", trace)
