"""What amlio knows of a value and DuckDB does not, such as that a struct points to an image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlglot import exp

from amlio.datasets.errors import DatasetError
from amlio.datasets.values.columns import COMPUTED, IN_CHUNKS, SQL_VALUE, Column
from amlio.datasets.values.token_dtypes import common_dtype

KINDS = ("bool", "int", "float")


class Form(NamedTuple):
    """The number of dimensions of an array, and its kind of number: one of KINDS."""

    ndim: int | None
    """The most that any sample has. None if only running it would tell."""
    kind: str


@dataclass(frozen=True)
class Known:
    column: Column = SQL_VALUE
    form: Callable[[], Form] | None = None
    """Set for arrays. It may have to read the index, so it is asked only when it matters."""
    may_be_nan: bool = False
    """Set for floats as they are stored."""
    counts_from: int | None = None
    """Set for a position in a list or a text, and for a list of positions."""
    is_from_json: bool = False
    """Set for the text that a subscript takes from a JSON column."""
    is_null: bool = False
    """A plain NULL, which goes with any type."""

    @property
    def is_file(self) -> bool:
        """Whether it is a stored file, a linked file or a computed array."""
        return self.column.type in IN_CHUNKS or self.column == COMPUTED

    @property
    def is_pointer(self) -> bool:
        """Whether DuckDB has a struct in the file's place. For a link, it has the path."""
        return self.is_file and not self.column.linked

    @property
    def is_list_of_floats(self) -> bool:
        if self.column.type == "tokens":
            return str(self.column.dtype).startswith("float")
        return self.column.type in ("embedding", "boxes")

    def __deepcopy__(self, _: Any) -> "Known":
        """Returns itself, since it never changes. sqlglot copies all that is on a tree."""
        return self


def known_of(node: exp.Expr) -> Known:
    while isinstance(node, exp.Paren) and "known" not in node.meta:
        node = node.this
    known: Known = node.meta.get("known") or Known(is_null=isinstance(node, exp.Null))
    return known


def with_known(node: exp.Expr, known: Known) -> exp.Expr:
    node.meta["known"] = known
    return node


def agreed(alternatives: Sequence[Known]) -> Known:
    """What is known of a value that is any one of these, as in a CASE."""
    present = [each for each in alternatives if not each.is_null]
    if not present:
        return Known(is_null=True)
    known = Known(
        may_be_nan=any(each.may_be_nan for each in present),
        counts_from=next((e.counts_from for e in present if e.counts_from is not None), None),
    )
    types = list(dict.fromkeys(str(each.column) for each in present))
    if len(types) == 1:
        column = _common_column([each.column for each in present])
        return replace(known, column=column, form=common_form(present))
    if any(each.is_file for each in present):
        message = f"one column cannot hold both {types[0]} and {types[1]}"
        hint = "give every branch the same type of file, or NULL; for a link's path, write ::TEXT"
        raise DatasetError(message, hint)
    return known


def united(first: Known, second: Known) -> Known:
    """What is known of a column of UNION or USING. Where the types differ, the first is kept."""
    known = agreed([first, second])
    if known.column == SQL_VALUE:
        return replace(known, column=first.column, form=first.form)
    return known


def most_dimensions(forms: Sequence[Form]) -> int | None:
    """The greatest `ndim` among the forms, or None if any is unknown."""
    ndims = [each.ndim for each in forms if each.ndim is not None]
    return max(ndims) if len(ndims) == len(forms) else None


def common_form(arrays: Sequence[Known]) -> Callable[[], Form] | None:
    askers = [each.form for each in arrays if each.form]

    def form() -> Form:
        forms = [ask() for ask in askers]
        kind = max((each.kind for each in forms), key=KINDS.index)
        return Form(most_dimensions(forms), kind)

    return form if askers else None


def _common_column(columns: list[Column]) -> Column:
    """One column that holds the values of all these. The first's classes keep their numbers."""
    first, dtypes = columns[0], {each.dtype for each in columns}
    dtype = first.dtype if len(dtypes) == 1 else None
    if first.type == "tokens":
        dtype = common_dtype([each for each in dtypes if each])
        if dtype is None:
            message = f"one column cannot hold tokens of {' and '.join(sorted(map(str, dtypes)))}"
            raise DatasetError(message, "cast them to one type of list, as in ids::BIGINT[]")
    return replace(
        first,
        shape=first.shape if all(each.shape == first.shape for each in columns) else None,
        dtype=dtype,
        classes=tuple(dict.fromkeys(name for each in columns for name in each.classes)),
    )
