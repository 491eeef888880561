"""What a transform starts from, a view's samples or any items, cut into tasks.

The cuts depend on neither the engine nor the workers, so a rerun finds the same tasks.
"""

import hashlib
import io
import os
import pickle
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import cloudpickle
import pyarrow as pa

from amlio.datasets.errors import DatasetError, reason, sample_name
from amlio.datasets.format.segments import Row
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import Sample
from amlio.datasets.threads import in_batches
from amlio.datasets.transforms.chain import FOR_SAMPLES
from amlio.datasets.values.columns import Column, is_in_chunks
from amlio.diagnostics import shown

_FEWEST_TASKS, _TASK_ROWS, _TASK_BYTES = 64, 4096, 32 * 2**20
_ITEM_BYTES = 8 * 2**20  # Of one task. Two tasks for each worker wait in memory.
_GROWTH = 16  # Where the number of items is unknown, a task is this share of those before it.
_ROWS_AT_ONCE = 512
_MOST_PATHS, _LONGEST_PATH = 32, 4096


class Item(NamedTuple):
    """One of the items given to a transform.

    It is pickled as it is read, so a generator may change and yield one object again.
    """

    position: int
    pickled: bytes
    files: bytes
    """The state of the files that it names."""


class Task(NamedTuple):
    number: int
    key: str
    """Names its checkpoint. Within one run's token, equal keys mean equal inputs."""
    inputs: Sequence[Row | Item]


def input_name(given: Row | Item) -> str:
    """Names a sample or an item for an error message."""
    if not isinstance(given, Item):
        return sample_name(given)
    try:
        value = pickle.loads(given.pickled)
        text = os.fspath(value) if isinstance(value, str | os.PathLike) else reprlib.repr(value)
    except Exception:
        return f"item {given.position}"
    return f"item {given.position} ({shown(text)})"


def tasks_of_samples(index: Index) -> Iterator[Task]:
    stored = [name for name, column in index.columns.items() if is_in_chunks(column)]
    tokens = [name for name, column in index.columns.items() if column.type == "tokens"]

    def weigh(row: Row) -> int:
        in_chunks = sum(row[name]["length"] for name in stored if row[name])
        return int(in_chunks + sum(row[name].nbytes for name in tokens if row[name] is not None))

    batches = in_batches(_rows(index), weigh, _TASK_BYTES, _share_of(len(index), _FEWEST_TASKS))
    for number, rows in enumerate(batches, 1):
        yield Task(number, str(number), rows)


def tasks_of_items(items: Iterable[Any], total: int | None) -> Iterator[Task]:
    """Cuts the items into tasks.

    A task's key holds a digest of its items, since only that tells whether an earlier run had the
    same.
    """
    batch: list[Item] = []
    number, weight = 1, 0
    for item in _pickled_items(items):
        batch.append(item)
        weight += len(item.pickled)
        most = _share_of(total, _FEWEST_TASKS) if total else _share_of(item.position, _GROWTH)
        if len(batch) >= most or weight >= _ITEM_BYTES:
            yield _task_of(number, batch)
            batch, number, weight = [], number + 1, 0
    if batch:
        yield _task_of(number, batch)


def _share_of(total: int, shares: int) -> int:
    return min(total // shares + 1, _TASK_ROWS)


def _rows(index: Index) -> Iterator[Row]:
    for table in index.tables(index.columns):
        for batch in table.to_batches(_ROWS_AT_ONCE):
            cells = [_cells(batch[name], column) for name, column in index.columns.items()]
            for values in zip(*cells, strict=True):
                yield dict(zip(index.columns, values, strict=True))


def _cells(array: pa.Array, column: Column) -> list[Any]:
    """A column's cells as Python values.

    Tokens stay arrays. As Python's numbers they would take ten times the memory.
    """
    if column.type == "tokens":
        return list(array.to_numpy(zero_copy_only=False))
    return list(array.to_pylist())


def _task_of(number: int, items: list[Item]) -> Task:
    digest = hashlib.sha256()
    for item in items:
        digest.update(b"%d %d %d " % (item.position, len(item.pickled), len(item.files)))
        digest.update(item.pickled)
        digest.update(item.files)
    return Task(number, f"{number}-{digest.hexdigest()[:32]}", items)


def _pickled_items(items: Iterable[Any]) -> Iterator[Item]:
    position = 0
    try:
        for value in items:
            yield Item(position, _pickle(position, value), _state_of_files(value))
            position += 1
    except DatasetError:
        raise
    except Exception as error:
        message = f"cannot get item {position}: {type(error).__name__}: {reason(error)}"
        raise DatasetError(
            message, "correct what gives the items; nothing was committed"
        ) from error


class _ItemPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Refuses a sample wherever it is in the item, even in a tuple from `zip`.

        It would pickle as its decoded values.
        """
        if isinstance(value, Sample):
            message = "a dataset's samples would lose their types and files as items"
            raise DatasetError(message, FOR_SAMPLES)
        return super().reducer_override(value)


def _pickle(position: int, value: Any) -> bytes:
    try:
        pickled = io.BytesIO()
        _ItemPickler(pickled).dump(value)
        return pickled.getvalue()
    except DatasetError:
        raise
    except Exception as error:
        hint = "give a path or a key, and make the object inside the function"
        raise DatasetError(f"cannot pickle item {position}: {reason(error)}", hint) from None


def _state_of_files(value: Any) -> bytes:
    """The size and time of each file that the item names, so that an edited file is redone."""
    parts: Iterable[Any] = [value]
    if isinstance(value, dict):
        parts = value.values()
    elif isinstance(value, list | tuple):
        parts = value
    paths = (part for part in islice(parts, _MOST_PATHS) if _may_be_a_path(part))
    return b" ".join(map(_state_of_file, paths))


def _may_be_a_path(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < _LONGEST_PATH and "\n" not in value
    return isinstance(value, os.PathLike)


def _state_of_file(path: str | os.PathLike[str]) -> bytes:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return b"-"
    return b"%d:%d" % (status.st_size, status.st_mtime_ns)
