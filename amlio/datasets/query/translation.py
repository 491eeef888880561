"""Walks a query's scopes, so that each name is known for an array or not."""

from collections.abc import Callable, Mapping
from itertools import count
from typing import NamedTuple

from sqlglot import exp

from amlio.datasets.errors import NAMING
from amlio.datasets.query import syntax
from amlio.datasets.query.arrays import ArrayValue, Known, Value, filled
from amlio.datasets.query.expressions import Expressions, as_sql
from amlio.datasets.values.columns import COMPUTED, SQL_VALUE

Table = dict[str, Known]
"""By lower-case name."""
_HASHED = "(md5_number_lower(_salt || _sample) >> 11) / 9007199254740992"
_KEEPING_THE_TYPE = (exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin)


class _Source(NamedTuple):
    name: str
    table: Table
    is_dataset: bool = False


class Translation:
    """Changes the tree in place."""

    def __init__(
        self, dataset: Callable[[str], Table], returns: Mapping[str, str], seed: int
    ) -> None:
        self._dataset, self._seed, self._draws = dataset, seed, count()
        self._named: list[dict[str, Table]] = []
        self._scopes: list[list[_Source]] = []
        self._expressions = Expressions(self._column, self.query, returns)

    def query(self, node: exp.Expr) -> Table:
        self._named.append(named := dict[str, Table]())
        self._scopes.append([])
        for each in getattr(node, "ctes", ()):
            named[each.alias.lower()] = {}  # It may refer to itself.
            named[each.alias.lower()] = _renamed(self.query(each.this), each)
        done = {"with_", "this", "expression"}
        if isinstance(node, exp.Select):
            outputs, done = self._select(node), {"with_", "from_", "joins", "expressions"}
        elif isinstance(node, exp.SetOperation):
            outputs = self.query(node.this)
            outputs = self.query(node.expression) | outputs
        elif isinstance(node, exp.Subquery):
            outputs = self.query(node.this)
        else:
            outputs, done = {}, set()
        self._scopes[-1].append(_Source("", outputs))
        for clause in [child for child in node.iter_expressions() if child.arg_key not in done]:
            self._expressions.inside(clause)
        self._settle_chance(node)
        self._named.pop()
        self._scopes.pop()
        return outputs

    def _select(self, node: exp.Select) -> Table:
        sources = self._scopes[-1]
        if node.args.get("from_"):
            self._add_sources(node.args["from_"].this)
        self._add_joined(node)
        outputs: Table = {}
        sources.append(_Source("", outputs))  # A later column may use an earlier one's name.
        for projection in list(node.expressions):
            if projection.is_star and (star := projection.find(exp.Star)):
                table = projection.text("table").lower()
                for source in (each for each in sources[:-1] if table in ("", each.name)):
                    outputs |= source.table
                for changed in (
                    *(star.args.get("replace") or ()),
                    *(star.args.get("rename") or ()),
                ):
                    outputs[changed.alias.lower()] = self._project(changed.this)
            elif isinstance(projection, exp.Alias | exp.Column):
                outputs[projection.alias_or_name.lower()] = self._project(projection.unalias())
            elif projection.find(exp.Columns, exp.Explode):
                projection.replace(self._expressions.sql(projection.copy()))
            else:
                name = written(projection)
                aliased = projection.replace(exp.alias_(projection.copy(), name, quoted=True))
                outputs[name.lower()] = self._project(aliased.this)
        return outputs

    def _settle_chance(self, node: exp.Expr) -> None:
        """DuckDB will not order a window by RANDOM(), so there it is a hash of the sample's id."""
        for chance in list(node.find_all(exp.Rand)):
            found = self._find(exp.column("id"))
            if found and chance.find_ancestor(exp.Window, exp.Select) is not chance.parent_select:
                salt = exp.Literal.string(f"{self._seed}:{next(self._draws)}:")
                sample = exp.column("id", found[0].name or None, quoted=True)
                chance.replace(filled(_HASHED, salt=salt, sample=sample))

    def _project(self, node: exp.Expr) -> Known:
        inner = node.this if isinstance(node, _KEEPING_THE_TYPE) else node.unnest()
        found = self._find(inner) if isinstance(inner, exp.Column) else None
        value = self._expressions.value(node.copy())
        if isinstance(value, ArrayValue) and not value.is_plain:
            node.replace(value.computed())
            return Known(COMPUTED, value.form)
        node.replace(as_sql(value))
        return found[1] if found else Known(SQL_VALUE)

    def _add_sources(self, node: exp.Expr) -> None:
        if isinstance(node, exp.Subquery) and isinstance(node.unnest(), exp.Table):
            self._add_sources(node.this)  # A join in parentheses.
        else:
            self._scopes[-1].append(self._source(node))
        self._add_joined(node)

    def _add_joined(self, node: exp.Expr) -> None:
        for join in node.args.get("joins") or ():
            self._add_sources(join.this)
            if join.args.get("on"):
                join.set("on", self._expressions.sql(join.args["on"]))

    def _source(self, node: exp.Expr) -> _Source:
        name = node.alias_or_name.lower()
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            for named in reversed(self._named):
                if node.name.lower() in named:
                    return _Source(name, _renamed(named[node.name.lower()], node))
            table = self._dataset(node.name)
            return _Source(name, _renamed(table, node), not node.alias_column_names)
        if isinstance(node, exp.Subquery | exp.Lateral) and isinstance(node.this, exp.Query):
            return _Source(name, _renamed(self.query(node.this), node))
        self._expressions.inside(node)
        return _Source(name, {})

    def _find(self, column: exp.Column) -> tuple[_Source, Known] | None:
        name, table = column.name.lower(), column.table.lower()
        for source in (source for scope in reversed(self._scopes) for source in scope):
            if name in source.table and table in ("", source.name):
                return source, source.table[name]
        return None

    def _column(self, column: exp.Column) -> Value:
        found = self._find(column)
        if found is None or found[1].form is None:
            return column
        source, known = found
        assert known.form
        naming = [name for name in NAMING if source.is_dataset and name in source.table]
        names: dict[str, exp.Expr] = {n: exp.column(n, source.name, quoted=True) for n in naming}
        return ArrayValue(["input", str(known.column)], [column.copy()], known.form, names)


def written(node: exp.Expr) -> str:
    """An expression much as the user wrote it, to name its column."""

    def restore(part: exp.Expr) -> exp.Expr:
        if not isinstance(part, exp.Anonymous) or not part.name.startswith(syntax.PREFIX):
            return part
        texts, name = [written(each) for each in part.expressions], part.name.lower()
        if name == syntax.SLICE:
            return exp.Var(this=":".join("" if text == "NULL" else text for text in texts))
        if name in (syntax.INDEX, syntax.ELLIPSIS):
            return exp.Var(this=", ".join(texts) or "...")
        return exp.Var(this=f"{part.name.removeprefix(syntax.PREFIX)}({', '.join(texts)})")

    return node.transform(restore).sql("duckdb", comments=False)


def _renamed(table: Table, node: exp.Expr) -> Table:
    """As `AS name(a, b)` does."""
    given = [name.lower() for name in node.alias_column_names]
    return dict(zip([*given, *list(table)[len(given) :]], table.values(), strict=False))
