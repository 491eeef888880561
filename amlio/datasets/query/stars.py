"""Works out which columns `*` and `COLUMNS(...)` stand for, since each keeps its own type."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from amlio.datasets.query.files import refuse_files
from amlio.datasets.query.known import with_known
from amlio.datasets.query.scopes import Field, Source, Table
from amlio.datasets.query.trees import function_name, named, own_nodes

Ask = Callable[[str], list[tuple[str, int]] | None]
"""Runs SQL that gives one row of numbers, and gives each with its name; None on an error."""


def star_of(node: exp.Expr) -> exp.Star | None:
    """The star of `*` or `table.*`."""
    star = node.this if isinstance(node, exp.Column) else node
    return star if isinstance(star, exp.Star) else None


def starred(node: exp.Expr, sources: list[Source]) -> Table:
    """The columns of `*` or `table.*`, after EXCLUDE, REPLACE and RENAME."""
    star, qualifier = star_of(node), node.text("table").lower()
    assert star
    chosen = [s for s in sources if s.is_in_star and qualifier in ("", s.name)]
    merged = set() if qualifier else {name for source in chosen for name in source.joined_on}
    excluded = star.args.get("except_") or []
    replaced = {each.alias.lower(): each.this for each in star.args.get("replace") or []}
    renamed = star.args.get("rename") or []
    fields = []
    for source in chosen:
        for name, known, _ in source.table.fields:
            if not qualifier and name.lower() in source.joined_on:
                continue
            if any(_refers_to(each, source, name) for each in excluded):
                continue
            table = None if name.lower() in merged else source.name or None
            origin = with_known(exp.column(name, table, quoted=True), known)
            new_name = next((e.alias for e in renamed if _refers_to(e.this, source, name)), name)
            fields.append(Field(new_name, known, replaced.get(name.lower(), origin)))
    # With no table of that name, it is the `*` of a struct.
    return Table(fields, bool(chosen) and all(source.table.is_whole for source in chosen))


def _refers_to(column: exp.Expr, source: Source, name: str) -> bool:
    return column.name.lower() == name.lower() and column.text("table").lower() in ("", source.name)


@dataclass
class Patterns:
    """Writes out each `COLUMNS(...)` and `* LIKE ...` of one SELECT."""

    sources: list[Source]
    ask: Ask

    def write_out(self, select: exp.Select) -> None:
        select.set("expressions", [e for old in select.expressions for e in self._columns(old)])
        if (where := select.args.get("where")) and _patterns(where):
            where.set("this", exp.and_(*(each for _, each in self._copies(where.this))))
        if (order := select.args.get("order")) and _patterns(order):
            keys = [key for old in order.expressions for _, key in self._copies(old)]
            order.set("expressions", keys)
        for pattern in _patterns(select):  # Left to DuckDB, which must not get a pointer.
            every_field = [field for source in self.sources for field in source.table.fields]
            refuse_files(self.matches(pattern) or every_field)

    def matches(self, pattern: exp.Expr, alias: str = "") -> list[Field] | None:
        """The columns that the pattern stands for, or None if they cannot be told."""
        inner = pattern.this if isinstance(pattern, exp.Columns) else pattern
        stars = [node for node in inner.walk() if star_of(node)]
        table = starred(stars[0] if stars else exp.Star(), self.sources)
        if not table.is_whole:
            return None
        if star_of(inner):
            return [each._replace(name=alias or each.name) for each in table.fields]
        # DuckDB does the matching, on a row that holds the number of each name.
        asked = pattern.copy()
        asked.set("unpack", None)
        if stars:
            next(node for node in asked.walk() if star_of(node)).replace(exp.Star())
        names = list(dict.fromkeys(each.name for each in table.fields))
        row = exp.select(*(named(exp.Literal.number(n), name) for n, name in enumerate(names)))
        question = exp.select(named(asked, alias) if alias else asked).from_(row.subquery())
        if (answer := self.ask(question.sql("duckdb"))) is None:
            return None
        return [
            field._replace(name=new_name)
            for new_name, number in answer
            for field in table.fields
            if field.name == names[number]
        ]

    def _columns(self, projection: exp.Expr) -> list[exp.Expr]:
        expression = projection.unalias()
        if _is_star_pattern(expression) and (fields := self.matches(expression, projection.alias)):
            return [named(_origin(each), each.name) for each in fields]
        if not _patterns(projection):
            return [projection]
        copies = self._copies(expression, projection.alias)
        return [named(each, name) if name else each for name, each in copies]

    def _copies(self, root: exp.Expr, alias: str = "") -> list[tuple[str, exp.Expr]]:
        """The expression once for each column that it matches, with the name of the result."""
        self._unpack(root)
        patterns = _patterns(root)
        is_unpacked_later = any(_is_unpack(n) or n.args.get("unpack") for n in root.walk())
        fields = self.matches(patterns[0], alias) if patterns and not is_unpacked_later else None
        if not fields:
            return [(alias, root)]
        copies = []
        for field in fields:
            holder = exp.Paren(this=root.copy())
            for pattern in _patterns(holder):
                pattern.replace(_origin(field))
            copies.append((field.name, holder.this))
        return copies

    def _unpack(self, root: exp.Expr) -> None:
        """`f(*COLUMNS(...))` and `f(UNPACK(COLUMNS(...)))` become `f(a, b)`."""
        for pattern in _patterns(root):
            place = pattern.parent if _is_unpack(pattern.parent) else pattern
            is_unpacked = place is not pattern or pattern.args.get("unpack")
            if place and is_unpacked and (fields := self.matches(pattern)):
                _put_arguments(place, list(map(_origin, fields)))


def _is_unpack(node: exp.Expr | None) -> bool:
    return node is not None and function_name(node) == "unpack"


def _put_arguments(place: exp.Expr, arguments: list[exp.Expr]) -> None:
    """Replaces one argument with several. sqlglot keeps some first arguments apart."""
    function = place.parent
    if function and place.arg_key == "expressions":
        function.set("expressions", arguments, place.index)
    elif function and place.arg_key == "this" and "expressions" in function.arg_types:
        function.set("this", arguments[0])
        function.set("expressions", [*arguments[1:], *function.expressions])


def _patterns(root: exp.Expr) -> list[exp.Expr]:
    return [
        node for node in own_nodes(root) if isinstance(node, exp.Columns) and not _is_in_pivot(node)
    ]


def _is_in_pivot(node: exp.Expr) -> bool:
    return isinstance(node.find_ancestor(exp.Pivot, exp.Select), exp.Pivot)


def _is_star_pattern(node: exp.Expr) -> bool:
    """Whether it is `* LIKE 'a%'`, or a similar pattern."""
    node = node.this if isinstance(node, exp.Not) else node
    return isinstance(node, exp.Binary) and star_of(node.this) is not None


def _origin(field: Field) -> exp.Expr:
    assert field.origin
    return field.origin.copy()
