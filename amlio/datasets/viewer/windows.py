"""Which pixels of a stored image a picture shows, so that overlays follow crops and flips."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from amlio.datasets.errors import DatasetError
from amlio.datasets.query.functions import ELEMENTWISE, OPERATORS, REDUCTIONS
from amlio.datasets.query.recipes import Recipe, input_types
from amlio.datasets.reading.links import read_link
from amlio.datasets.values.columns import COMPUTED, IN_CHUNKS, Column, parse_column
from amlio.datasets.values.encoding import describe_file
from amlio.datasets.viewer.pictures import MOST_CHANNELS


class Window(NamedTuple):
    height: int
    width: int
    """Of the stored image."""
    rows: range
    columns: range
    has_channels: bool

    def has_same_pixels(self, other: "Window") -> bool:
        """Whether the two differ in nothing but their channels."""
        return self == other._replace(has_channels=self.has_channels)

    def as_json(self) -> dict[str, Any]:
        """Each axis is the first pixel, the step and the count."""
        return {
            "height": self.height,
            "width": self.width,
            "rows": [self.rows.start, self.rows.step, len(self.rows)],
            "columns": [self.columns.start, self.columns.step, len(self.columns)],
        }


def window_of(column: Column, cell: Any) -> Window:
    """The pixels that a picture shows. Raises DatasetError if they cannot be traced to an image."""
    found = _input(column, cell)
    if not isinstance(found, Window):
        raise _untraceable()
    return found


def source_of(column: Column, cell: Any) -> Any:
    """The pointer or link of the first file that a value is, or is computed from; or None."""
    if cell is None or column.type in IN_CHUNKS:
        return cell
    if column != COMPUTED:
        return None
    sources = (source_of(*each) for each in _inputs(cell))
    return next(filter(None, sources), None)


@lru_cache(maxsize=1024)
def linked_shape(kind: str, link: str) -> tuple[int, ...] | None:
    return describe_file(kind, read_link(link)).shape


def _inputs(cell: Any) -> Iterator[tuple[Column, Any]]:
    for number, name in enumerate(input_types(cell["recipe"])):
        yield parse_column(name), cell[f"in{number}"]


def _input(column: Column, cell: Any) -> Any:
    """A Window for an image, and a number or the like as it is."""
    if cell is None or column.type == "value":
        return cell
    if column == COMPUTED:
        return _follow(json.loads(cell["recipe"]), _inputs(cell))
    if column.type not in ("image", "mask", "array"):
        raise _untraceable()
    shape = linked_shape(column.type, cell) if column.linked else cell["shape"]
    if not shape or len(shape) not in (2, 3):
        raise _untraceable()
    height, width, *channels = shape
    if channels and channels[0] > MOST_CHANNELS:
        raise _untraceable()
    return Window(height, width, range(height), range(width), has_channels=bool(channels))


def _follow(recipe: Recipe, inputs: Iterator[tuple[Column, Any]]) -> Any:
    name, *rest = recipe
    if name == "input":
        return _input(*next(inputs))
    if name == "ellipsis":
        return ...
    operands = [_follow(each, inputs) for each in rest if isinstance(each, list)]
    if name == "slice":
        return slice(*operands)
    windows = [each for each in operands if isinstance(each, Window)]
    if not windows or not all(map(windows[0].has_same_pixels, windows)):
        raise _untraceable()
    first = windows[0]
    if name == "index" and len(windows) == 1:
        return _subscripted(first, operands[1:])
    if name in REDUCTIONS and first.has_channels and operands[1:] in ([2], [-1]):
        return first._replace(has_channels=False)
    if name in OPERATORS or name in ELEMENTWISE:
        return first
    raise _untraceable()


def _subscripted(window: Window, items: list[Any]) -> Window:
    axes = 3 if window.has_channels else 2
    if ... not in items:
        items = [*items, ...]
    at = items.index(...)
    whole = [slice(None)] * (axes - len(items) + 1)
    rows, columns, *channels = items[:at] + whole + items[at + 1 :]
    if not isinstance(rows, slice) or not isinstance(columns, slice):
        raise _untraceable()
    return window._replace(
        rows=window.rows[rows],
        columns=window.columns[columns],
        has_channels=bool(channels) and not isinstance(channels[0], int),
    )


def _untraceable() -> DatasetError:
    message = "the viewer cannot tell where this picture lies in the image"
    return DatasetError(message, "select the image itself, or slices of it")
