"""A sample as JSON for the page. It comes from the index alone, so it is quick."""

from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.reading.describing import describe_value
from amlio.datasets.values.columns import COMPUTED
from amlio.datasets.viewer.classes import Palette
from amlio.datasets.viewer.figures import figures
from amlio.datasets.viewer.rows import ShownRow
from amlio.datasets.viewer.selections import Selection
from amlio.datasets.viewer.texts import cut, index_text
from amlio.datasets.viewer.windows import source_of

_LONGEST_TEXT, _LONGEST_LIST = 2000, 8
_LONGEST_PREVIEW, _LONGEST_TOKEN_PREVIEW = 300, 60


def describe_sample(selection: Selection, position: int) -> dict[str, Any]:
    row = selection.row(position)
    described = {"position": position, **_describe(row, selection.palette)}
    key = selection.sample_id(row)
    if selection.comparison is None or key is None:
        return described
    described["status"] = selection.comparison.status(key)
    if described["status"] == "changed":
        described["old"] = old = _describe(selection.old_row(row), selection.palette)
        changed = selection.comparison.changed_columns(key)
        described["before"] = {name: old["values"][name] for name in changed}
        described["compared"] = selection.comparison.comparable_columns(key, row)
    return described


def _describe(row: ShownRow, palette: Palette) -> dict[str, Any]:
    previews = {name: _preview(row, name) for name in row.columns}
    lists = [row.cells[name] for name, column in row.columns.items() if column.type == "labels"]
    names = {name for each in lists for name in each or () if name is not None}
    return {
        "values": {name: _value(row, name) for name in row.columns},
        "texts": {name: text for name, (text, _) in previews.items()},
        "cut": [name for name, (_, is_cut) in previews.items() if is_cut],
        "figures": figures(row),
        "colours": {name: palette.colour(name) for name in names},
    }


def _preview(row: ShownRow, name: str) -> tuple[str | None, bool]:
    """The start of the value's text, and whether there is more."""
    try:
        if _is_none(row, name):
            return None, False
        text, is_cut = cut(index_text(row, name), 0, _LONGEST_PREVIEW)
        if row.columns[name].type == "tokens" and len(text) > _LONGEST_TOKEN_PREVIEW:
            return text[: text.rindex(" ", 0, _LONGEST_TOKEN_PREVIEW) + 1], True  # No half number.
        return text, is_cut
    except DatasetError as error:  # A computed value can fail for one sample alone.
        return error.message, False


def _is_none(row: ShownRow, name: str) -> bool:
    """Whether the value is None. An array is computed to find out only if it reads no file."""
    column, cell = row.columns[name], row.cells[name]
    if column == COMPUTED and not source_of(column, cell):
        return row.sample[name] is None
    return cell is None


def _value(row: ShownRow, name: str) -> Any:
    """The value as JSON, cut short if it is long. The text on show comes from `_preview`."""
    column = row.columns[name]
    if column == COMPUTED:
        return {}
    value = describe_value(row.sample, name, column, with_arrays=False)
    if isinstance(value, str):
        return value if len(value) <= _LONGEST_TEXT else value[:_LONGEST_TEXT] + "…"
    if column.type in ("embedding", "tokens") and value and len(value) > _LONGEST_LIST:
        return [*value[:_LONGEST_LIST], "…"]
    if isinstance(value, int) and abs(value) > 2**53:  # JavaScript would round it.
        return str(value)
    return value
