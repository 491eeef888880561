"""Where SQL may use a file. DuckDB has only a pointer to it, which must not pass for a value."""

from collections.abc import Sequence

from sqlglot import exp

from amlio.datasets.errors import NAMING, DatasetError
from amlio.datasets.query.known import Known
from amlio.datasets.query.scopes import Field
from amlio.datasets.values.columns import COMPUTED
from amlio.diagnostics import shown

_TO_FIND_COPIES = "to find likely copies, use its fields .crc32 and .length"


class NotAValue(DatasetError):
    """A file stands where SQL needs a value, perhaps as the argument of `function`."""

    def __init__(self, known: Known, name: str = "", function: str = "") -> None:
        super().__init__(
            f"{_described(known, name)}, which SQL cannot convert, compute with, or put in a list",
            "select it as a column of its own, reduce it as with MEAN(...), or use its fields: "
            ".format, .length, .crc32",
        )
        self.function = function


def accepts_pointer(parent: exp.Expr, argument: exp.Expr) -> bool:
    """Whether `parent` asks only if there is a file, where it is, or for one of its fields."""
    if isinstance(parent, exp.Is):
        return isinstance(parent.expression, exp.Null)
    if isinstance(parent, exp.Dot):
        return isinstance(parent.expression, exp.Identifier | exp.Star)
    if isinstance(parent, exp.Window):
        return argument.arg_key == "partition_by"
    return isinstance(parent, exp.Count | exp.Ordered | exp.StructExtract | exp.Typeof)


def refuse_files(fields: Sequence[Field]) -> None:
    for each in fields:
        if each.known.is_pointer:
            raise NotAValue(each.known, each.name)


def check_keys(keys: Sequence[Field]) -> None:
    """Refuses to group or match rows by a file, unless the keys also name the sample.

    Equal files have different pointers, so DuckDB would keep them apart.
    """
    # `id AS n` names the sample just as well.
    names = [key.origin.name if isinstance(key.origin, exp.Column) else key.name for key in keys]
    if any(name.lower() in NAMING for name in [*names, *(key.name for key in keys)]):
        return
    for key in keys:
        if key.known.is_pointer:
            raise DatasetError(
                f"{_described(key.known, key.name)}, by which SQL cannot group or match rows",
                f"add id to the keys, or use DISTINCT ON (id) or UNION ALL; {_TO_FIND_COPIES}",
            )


def _described(known: Known, name: str) -> str:
    what = "an array" if known.column == COMPUTED else f"a file ({known.column})"
    return f"{shown(name) if name else 'the expression'} is {what}"
