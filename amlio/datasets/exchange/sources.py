"""What every importer gives, and what several of them share."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from amlio.datasets.errors import BadValue
from amlio.datasets.exchange.arrow_rows import Batch
from amlio.datasets.values.classes import LARGEST_NUMBER
from amlio.datasets.values.columns import IN_CHUNKS, Column, Columns
from amlio.diagnostics import shown

LABELS_AS_NUMBERS = "read labels as numbers, not classes (--column NAME=label makes classes), in"
LABELS_AS_NAMES = "read labels such as 1.1 and 1.10 as names (--column NAME=float joins them), in"
_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
_PARSERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "int": (int, "a whole number"),
    "float": (float, "a number"),
}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"}

PlacedSample = tuple[str, Mapping[str, Any]]
"""A sample's place in the source, as an error names it, and its values."""


class Source(NamedTuple):
    columns: Columns
    """Those known at the start. Reading may add more."""
    samples: Iterator[PlacedSample]
    json_is_text: bool = False
    amend: Callable[[dict[str, Any]], None] | None = None
    """Gets each sample's cells once its files have been found, and may change them."""
    batches: Iterator[Batch] | None = None
    """The same samples by column, which are read instead, if they name no files."""


def default_text_column(name: str) -> Column:
    return Column("label" if name.lower() == "label" else "text")


def means_missing(text: str) -> bool:
    """Whether people write this for a number that they do not have."""
    return text.lower() in _MISSING


def column_for_labels(numbers: Iterable[float]) -> Column:
    """The type in which a column called `label` reaches the model as these numbers."""
    kind = "label"
    for number in numbers:
        if not float(number).is_integer() or abs(number) >= 2**63:
            return Column("float")
        if not 0 <= number <= LARGEST_NUMBER:
            kind = "int"
    return Column(kind)


def are_versions(spellings: Collection[str]) -> bool:
    """Whether two labels would become one fraction, as the sections 1.1 and 1.10 would."""
    return any(f"{each}0" in spellings for each in spellings if "." in each)


def adapt(column: Column, value: Any, folder: Path) -> Any:
    """Converts a value from a table or a command line to what the column takes."""
    if value is None:
        return None
    if column.type in ("label", "text"):
        return str(value) if isinstance(value, int | float) else value
    if column.type == "bool" and isinstance(value, str | int):
        return _BOOLEANS.get(str(value).lower(), value)
    if not isinstance(value, str):
        return value
    if column.type in IN_CHUNKS:
        return value if "://" in value else folder / value
    parse, expected = _PARSERS.get(column.type, (json.loads, "JSON"))
    try:
        return parse(value)
    except (ValueError, RecursionError):
        message = f"{shown(value)} is not {expected}"
        raise BadValue(message, "correct it, or choose another type") from None
