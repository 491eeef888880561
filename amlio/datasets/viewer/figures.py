"""Which of a sample's values are shown as pictures or players."""

from typing import Any

from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import COMPUTED, is_in_chunks
from amlio.datasets.viewer.pictures import is_picture
from amlio.datasets.viewer.rows import ShownRow
from amlio.datasets.viewer.windows import source_of, window_of

_SMALLEST_PICTURED_ARRAY = 8
_SHOWN_LATE = {"mask": 1, "array": 2}


def picture_columns(index: Index) -> list[str]:
    """The columns that boxes and masks may be drawn over: images or, failing any, arrays."""
    columns = index.columns
    images = [name for name, column in columns.items() if column.type == "image"]
    computed = [name for name, column in columns.items() if column == COMPUTED]
    if computed and len(index):
        first = index.row(0)
        computed = [name for name in computed if source_of(COMPUTED, first[name])]
    arrays = [name for name, column in columns.items() if column.type == "array"]
    return images + computed or arrays


def figures(row: ShownRow) -> list[dict[str, Any]]:
    """Describes the sample's figures. Masks and arrays come last: a tile shows only the first."""
    found = [_figure(row, name) for name in row.columns if _is_figure(row, name)]
    return sorted(found, key=lambda each: _SHOWN_LATE.get(each["type"], 0))


def _is_figure(row: ShownRow, name: str) -> bool:
    column, cell = row.columns[name], row.cells[name]
    if column.type == "file" or not source_of(column, cell):
        return False
    if column.type == "array" and not column.linked:
        # A small table, such as a camera's matrix, reads better as numbers.
        shape = cell["shape"]
        return is_picture(shape) and sorted(shape)[-2] >= _SMALLEST_PICTURED_ARRAY
    return True


def _figure(row: ShownRow, name: str) -> dict[str, Any]:
    column, cell = row.columns[name], row.cells[name]
    source = _source_column(row, name)
    figure: dict[str, Any] = {"column": name, "type": column.type, "source": source}
    if column.type == "image" and is_in_chunks(column) and cell["shape"]:
        figure["window"] = window_of(column, cell).as_json()  # For others, the page asks.
    return figure


def _source_column(row: ShownRow, name: str) -> str:
    """The column whose overlays this one shares. For a crop, that is the image it is cut from."""
    if row.columns[name] != COMPUTED:
        return name
    source = source_of(COMPUTED, row.cells[name])
    sharing = [n for n, column in row.columns.items() if source_of(column, row.cells[n]) == source]
    return min(sharing, key=lambda each: row.columns[each] == COMPUTED)
