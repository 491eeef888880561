"""A worker's share: it transforms some samples, writes their files, and leaves a checkpoint."""

import base64
import json
import pickle
import traceback
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from amlio.datasets.errors import BadValue, reason
from amlio.datasets.exchange.materializing import stored_values
from amlio.datasets.format.documents import dump_document
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import Row
from amlio.datasets.format.writer import Writer
from amlio.datasets.reading.samples import Page, Sample
from amlio.datasets.transforms.chain import Changes, Function, outputs, outputs_of_item
from amlio.datasets.transforms.inputs import Item, Task, input_name
from amlio.datasets.transforms.sources import imported_sources
from amlio.datasets.transforms.watching import Digests, executed_files
from amlio.datasets.values.columns import Columns
from amlio.datasets.values.encoded import Encoded
from amlio.datasets.values.encoding import encode, infer
from amlio.diagnostics import AmlioError


@dataclass(frozen=True)
class Job:
    """All that a worker needs to know of a transform."""

    functions: tuple[Function, ...]
    source: Repository
    source_columns: Columns
    target: Repository
    target_columns: Columns
    carried: dict[str, str]
    """Source columns that are copied, with their new names. In place, none need be."""
    dropped: frozenset[str]
    is_of_items: bool = False
    """Items come from no dataset. Their `source` is the target, with no columns."""
    token: str = ""
    unseen: str | None = None
    """What the functions use that may change unnoticed, so that no later run can resume."""


class Failure(NamedTuple):
    message: str
    hint: str
    traceback: str


def checkpoint_file(token: str, key: str) -> str:
    return f"writers/{token}-{key}.json"


def run_pickled(job: bytes, task: Task) -> Failure | None:
    return run_task(_unpickled(job), task)


def run_task(job: Job, task: Task) -> Failure | None:
    """Transforms a task's inputs and saves its checkpoint.

    A failure is returned and not raised, since not every exception can travel between processes.
    """
    work = _Work(job)
    rows = [{} if isinstance(given, Item) else given for given in task.inputs]
    samples = Page(job.source, job.source_columns, rows)
    with executed_files(job.token) as executed:
        for given, sample in zip(task.inputs, samples, strict=True):
            try:
                work.transform(given, sample)
            except Exception as error:
                return _failure(error, given)
    try:
        work.save(task.key, imported_sources() | executed)
    except AmlioError as error:
        return Failure(error.message, error.hint, traceback.format_exc())
    return None


class _Work:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._writer = Writer(Repository(job.target.store), base=None, token=job.token)
        self._results: list[tuple[int | None, list[Row]]] = []
        """The id of each sample or the position of each item, with the rows made of it."""
        self._inferred: dict[str, dict[str, str]] = {}
        """For each new column, the types that it has had, each with a sample that had it."""
        self._labels: dict[str, set[str]] = defaultdict(set)
        self._members = 0

    def transform(self, given: Row | Item, sample: Sample) -> None:
        """Runs the functions on one input and keeps the rows. For an item, `sample` is blank."""
        if isinstance(given, Item):
            made = outputs_of_item(self._job.functions, pickle.loads(given.pickled), sample)
        else:
            made = outputs(self._job.functions, sample, {})
        rows = [self._row(given, sample, changes) for changes in made]
        self._results.append((_number_of(given), rows))

    def save(self, key: str, sources: Digests) -> None:
        self._writer.flush()
        rows = json.dumps(self._results, default=lambda array: array.tolist())
        fields = {
            "files": self._writer.manifest,
            "inferred": self._inferred,
            "labels": {name: sorted(labels) for name, labels in self._labels.items()},
            "rows": rows,
            "sources": sources,
        }
        name = checkpoint_file(self._job.token, key)
        self._job.target.store.create(name, dump_document(fields))

    def _row(self, given: Row | Item, sample: Sample, changes: Changes) -> Row:
        job = self._job
        changes = {name: value for name, value in changes.items() if name not in job.dropped}
        kept = {
            old_name: job.source_columns[old_name]
            for old_name, new_name in job.carried.items()
            if new_name not in changes
        }
        carried = stored_values(sample, kept, keep_links=True)
        values = {job.carried[name]: value for name, value in carried.items()} | changes
        self._members += 1
        number = _number_of(given)
        key = f"{'' if number is None else number}-{self._members}"
        row = {}
        for name, value in values.items():
            cell = self._encode(name, value, given)
            row[name] = self._writer.add(key, name, cell) if isinstance(cell, Encoded) else cell
        return row

    def _encode(self, name: str, value: Any, given: Row | Item) -> Any:
        column = self._job.target_columns.get(name)
        if column is None:
            column, seen = infer(value), self._inferred.setdefault(name, {})
            if value is not None and column.type not in seen:
                seen[column.type] = input_name(given)
        try:
            cell = encode(column, value)
        except BadValue as error:
            raise error.of(input_name(given), name) from None
        if column.classes and cell is not None:
            self._labels[name].update([cell] if isinstance(cell, str) else cell)
        if column.type == "tokens" and cell is not None:
            # As a list of numbers in JSON, they would be many times larger and slower.
            return base64.b64encode(cell.tobytes()).decode()
        return cell


def _number_of(given: Row | Item) -> int | None:
    return given.position if isinstance(given, Item) else given.get("id")


@lru_cache(maxsize=1)
def _unpickled(job: bytes) -> Job:
    """Loads the job once in each worker, so that a function keeps what it has loaded."""
    loaded: Job = pickle.loads(job)
    return loaded


def _failure(error: Exception, given: Row | Item) -> Failure:
    trace = traceback.format_exc()
    if isinstance(error, BadValue):
        return Failure(f"the transform failed on {error.message}", error.hint, trace)
    said = error.message if isinstance(error, AmlioError) else reason(error)
    message = f"the transform failed on {input_name(given)}: {type(error).__name__}: {said}"
    noun = "item" if isinstance(given, Item) else "sample"
    return Failure(message, f"correct the function or the {noun}", trace)
