"""Evaluates an array expression with NumPy.

In SQL such an expression is a struct: its recipe, as JSON, and the values that go into it. So an
array is computed only when it is reduced or read, and a view of a million crops stays small.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from amlio.datasets.errors import BadValue, reason, sample_name
from amlio.datasets.exchange.arrow import plain_value
from amlio.datasets.format.repository import Repository
from amlio.datasets.query.functions import OPERATIONS
from amlio.datasets.reading.cells import Neighbours
from amlio.datasets.threads import FETCHERS, in_batches, in_order
from amlio.datasets.values.columns import COMPUTED, is_in_chunks, parse_column
from amlio.datasets.values.decoding import decode_audio, decode_file, decode_frames
from amlio.datasets.values.frames import ALL, HAVE_FRAMES, Frames, NoSuchFrame, checked_frames
from amlio.diagnostics import AmlioError
from amlio.system.cores import cores

Recipe = list[Any]
"""["input", TYPE], ["index", ARRAY, ITEM...], ["slice", ...], ["ellipsis"], ["newaxis"],
["user", NAME, OPERAND...] or [OPERATION, OPERAND...]. Inputs are numbered as they are met."""
Functions = Mapping[str, Callable[..., Any]]
Finish = Callable[[Any], Any]
_TOGETHER_ROWS, _TOGETHER_BYTES = 256, 8 * 2**20


def evaluate(
    repository: Repository, cells: Sequence[Any], functions: Functions, finish: Finish
) -> list[Any]:
    """Computes each cell's array. `finish` makes a result small before the next is computed."""
    if any(cell["recipe"] != cells[0]["recipe"] for cell in cells):
        message = "one column holds arrays that are computed in different ways"
        raise BadValue(message, "reduce each array before the rows are combined, as with MEAN(...)")
    types = input_types(cells[0]["recipe"])
    stored = [f"in{n}" for n, name in enumerate(types) if is_in_chunks(parse_column(name))]

    def weigh(cell: Any) -> int:
        return sum(cell[name]["length"] for name in stored if cell[name])

    def run(batch: list[Any]) -> list[Any]:
        inputs = [
            _reader(repository, name, [cell[f"in{n}"] for cell in batch])
            for n, name in enumerate(types)
        ]
        recipe, results = json.loads(batch[0]["recipe"]), []
        for place, cell in enumerate(batch):
            try:
                values = iter([read(place) for read in inputs])
                results.append(finish(_result(recipe, values, functions)))
            except BadValue as error:
                raise BadValue(f"{sample_name(cell)}: {error.message}", error.hint) from error
        return results

    has_links = any(parse_column(name).linked for name in types)
    batches = in_batches(cells, weigh, _TOGETHER_BYTES, 8 if has_links else _TOGETHER_ROWS)
    done: Iterator[list[Any]]
    if uses_functions(cells[0]["recipe"]):  # Users' functions need not be safe on threads.
        done = map(run, batches)
    else:
        done = in_order(run, batches, FETCHERS if has_links else 2 * cores())
    return [result for results in done for result in results]


def evaluate_one(repository: Repository, cell: Any, rates: set[int] | None = None) -> Any:
    """Computes one cell's array, and adds the sample rates of any audio in it to `rates`."""
    if cell is None:
        return None
    types = input_types(cell["recipe"])
    values = [_reader(repository, name, [cell[f"in{n}"]], rates)(0) for n, name in enumerate(types)]
    result = _result(json.loads(cell["recipe"]), iter(values), {})
    return None if result is None else np.array(result)


def uses_functions(recipe: str) -> bool:
    return '["user"' in recipe


@lru_cache(maxsize=256)
def input_types(recipe: str) -> list[str]:
    """The column type of each input of a recipe, in order."""

    def walk(node: Recipe) -> Iterator[str]:
        if node[0] == "input":
            yield node[1]
        for operand in node[1:]:
            if isinstance(operand, list):
                yield from walk(operand)

    return list(walk(json.loads(recipe)))


class _Clip(NamedTuple):
    """A video or a sequence of images, not decoded until it is known which frames are used."""

    kind: str
    data: bytes

    def frames(self, frames: Frames) -> Any:
        return decode_frames(self.kind, self.data, frames)


def _reader(
    repository: Repository, type_name: str, cells: list[Any], rates: set[int] | None = None
) -> Callable[[int], Any]:
    if type_name == "npy":
        return lambda place: cells[place] and decode_file("array", cells[place])
    if type_name == "value":
        return lambda place: plain_value(cells[place])
    column = parse_column(type_name)
    if column == COMPUTED:
        return lambda place: evaluate_one(repository, cells[place], rates)
    neighbours = Neighbours(repository, column, cells)

    def read(place: int) -> Any:
        data = neighbours.file(place)
        if data is None:
            return None
        if column.type in HAVE_FRAMES:
            return _Clip(column.type, data)
        samples, rate = decode_audio(data)
        if rates is not None:
            rates.add(rate)
        return samples

    return read if column.type in (*HAVE_FRAMES, "audio") else neighbours.value


def _result(recipe: Recipe, inputs: Iterator[Any], functions: Functions) -> Any:
    try:
        with np.errstate(all="ignore"):
            return _value(recipe, inputs, functions)
    except AmlioError:
        raise
    except Exception as error:
        hint = "correct the expression, or filter such samples out first"
        raise BadValue(f"{type(error).__name__}: {reason(error)}", hint) from error


def _value(node: Recipe, inputs: Iterator[Any], functions: Functions) -> Any:
    """Computes one node of a recipe. None stands for SQL's NULL."""
    name, *rest = node
    if name == "input":
        value = next(inputs)
        return value.frames(ALL) if isinstance(value, _Clip) else value
    if name in ("ellipsis", "newaxis"):
        return ... if name == "ellipsis" else np.newaxis
    parts = [each for each in rest if isinstance(each, list)]
    # A clip under a subscript is left as it is.
    operands = [next(inputs)] if name == "index" and parts[0][0] == "input" else []
    operands += [_value(each, inputs, functions) for each in parts[len(operands) :]]
    if name == "slice":
        return slice(*operands)
    if name == "user":
        return functions[rest[0]](*operands)
    if any(each is None and part != ["newaxis"] for each, part in zip(operands, rest, strict=True)):
        return None
    if name != "index":
        return OPERATIONS[name].run(*operands)
    try:
        return _subscripted(*operands)
    except IndexError as error:
        # NumPy has one class for an index past the end and for a malformed subscript.
        if isinstance(error, NoSuchFrame) or "out of bounds" in str(error):
            return None  # As for SQL's own lists, since sizes differ by sample.
        raise


def _subscripted(whole: Any, *items: Any) -> Any:
    """`whole[items]`. Of a clip, only the frames that the first item names are decoded."""
    if not isinstance(whole, _Clip):
        return np.asarray(whole)[items]
    first, *others = items
    frames: Frames = ALL
    if isinstance(first, slice):
        frames, first = checked_frames(first), ALL
    elif np.asarray(first).dtype.kind in "iu":
        numbers = np.asarray(first)
        frames, first = numbers.ravel().tolist(), np.arange(numbers.size).reshape(numbers.shape)
    return np.asarray(whole.frames(frames))[(first, *others)]
