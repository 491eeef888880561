"""Walks a query's tables and subqueries, so that the type behind each name is known."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from sqlglot import exp

from amlio.datasets.query import files
from amlio.datasets.query.chance import WindowChance
from amlio.datasets.query.clauses import translate_clauses
from amlio.datasets.query.expressions import Expressions
from amlio.datasets.query.known import Known, united
from amlio.datasets.query.nans import with_null_for_nan
from amlio.datasets.query.pivots import pivoted
from amlio.datasets.query.positions import counts_from
from amlio.datasets.query.projections import translate_projections
from amlio.datasets.query.scopes import Field, Scopes, Source, Table
from amlio.datasets.query.stars import Ask, Patterns, starred
from amlio.datasets.query.trees import is_join_in_parentheses
from amlio.datasets.values.columns import SQL_VALUE


class Translation:
    """Rewrites a query's tree in place, into SQL that DuckDB can run."""

    def __init__(
        self, dataset: Callable[[str], Table], returns: Mapping[str, str], seed: int, ask: Ask
    ) -> None:
        self._dataset, self._ask = dataset, ask
        self._named: list[dict[str, Table]] = []
        self._scopes = Scopes()
        self._chance = WindowChance(seed, self._scopes)
        self._expressions = Expressions(self._scopes, self._compared_query, returns)

    def query(self, node: exp.Expr, *, is_compared: bool = False) -> Table:
        """Translates a query, and returns its columns.

        `is_compared` says that SQL will compare its rows, so that they must hold no NaN.
        """
        self._named.append({})
        with self._scopes.opened() as sources:
            for each in getattr(node, "ctes", ()):
                self._name(each, Table(is_whole=False))  # It may refer to itself.
                self._name(each, self.query(each.this))
            if isinstance(node, exp.Select):
                outputs = self._select(node, is_compared)
            else:
                outputs = self._other_query(node, is_compared or bool(node.args.get("order")))
                sources.append(Source("", outputs, is_in_star=False))
            if isinstance(node, exp.Query):
                translate_clauses(node, outputs, self._scopes, self._expressions)
            self._chance.settle(node)
        self._named.pop()
        return outputs

    def _compared_query(self, node: exp.Expr) -> Table:
        return self.query(node, is_compared=True)

    def _name(self, cte: exp.Expr, table: Table) -> None:
        self._named[-1][cte.alias.lower()] = table.renamed(cte.alias_column_names)

    def _select(self, node: exp.Select, is_compared: bool) -> Table:
        if node.args.get("from_"):
            self._add_sources(node.args["from_"].this)
        self._add_joined(node)
        Patterns(self._scopes.innermost, self._ask).write_out(node)
        return translate_projections(node, self._scopes, self._expressions, is_compared)

    def _other_query(self, node: exp.Expr, is_compared: bool) -> Table:
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, is_compared)
        if isinstance(node, exp.Subquery):
            return self.query(node.this, is_compared=is_compared)
        if isinstance(node, exp.Pivot):
            return self._pivoted(self._source(node.this), node).table
        self._expressions.inside(node)
        if isinstance(node, exp.Values):
            width = len(node.expressions[0].expressions)
            return Table([Field(f"col{number}", Known()) for number in range(width)])
        return Table(is_whole=False)

    def _set_operation(self, node: exp.SetOperation, is_compared: bool) -> Table:
        cte = node.parent if isinstance(node.parent, exp.CTE) else None
        is_recursive = bool(cte and cte.parent and cte.parent.args.get("recursive"))
        is_appended = isinstance(node, exp.Union) and not node.args.get("distinct")
        is_compared = is_compared or is_recursive or not is_appended
        left = self.query(node.this, is_compared=is_compared)
        if cte and is_recursive:
            self._name(cte, left)
        right = self.query(node.expression, is_compared=is_compared)
        if not is_appended:
            files.check_keys([*left.fields, *right.fields])

        by_name = bool(node.args.get("by_name"))
        if by_name or len(left.fields) != len(right.fields):
            others = [right.get(each.name) for each in left.fields]
            added = [each for each in right.fields if by_name and not left.get(each.name)]
        else:
            others, added = list(right.fields), []
        # BY NAME fills a missing column with NULL. Otherwise nothing is known of it.
        missing = Known(is_null=by_name and right.is_whole)
        fields = [
            Field(one.name, united(one.known, other.known if other else missing))
            for one, other in zip(left.fields, others, strict=True)
        ]
        return Table(fields + added, left.is_whole and right.is_whole)

    def _add_sources(self, node: exp.Expr) -> None:
        if is_join_in_parentheses(node) and not node.alias:
            self._add_sources(node.this)
        else:
            source = self._source(node)
            for pivot in node.args.get("pivots") or ():
                source = self._pivoted(source, pivot)
            self._scopes.innermost.append(source)
        self._add_joined(node)

    def _add_joined(self, node: exp.Expr) -> None:
        sources = self._scopes.innermost
        for join in node.args.get("joins") or ():
            left, first_new = starred(exp.Star(), sources), len(sources)
            self._add_sources(join.this)
            if join.args.get("on"):
                join.set("on", self._expressions.sql(join.args["on"]))
            self._match_by_name(join, left, sources[first_new:])
            for source in sources[first_new:]:
                source.is_in_star = join.kind not in ("SEMI", "ANTI")

    def _match_by_name(self, join: exp.Join, left: Table, right: list[Source]) -> None:
        """Merges the columns on which a USING or NATURAL join matches."""
        names = [each.name.lower() for each in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = [each.name.lower() for each in left.fields]
        keys = [field for source in right for name in names if (field := source.table.get(name))]
        files.check_keys(keys)
        for key in keys:
            if found := self._scopes.find(exp.column(key.name)):
                source, other = found
                is_typed = other.known.column != SQL_VALUE
                pair = (other.known, key.known) if is_typed else (key.known, other.known)
                source.table.update(key.name, united(*pair))
        for each in right:
            each.joined_on += [name for name in names if each.table.get(name)]
        floats = [key.name for key in keys if key.known.may_be_nan]
        if floats and len(right) == 1:
            join.set("this", with_null_for_nan(join.this, floats))

    def _source(self, node: exp.Expr) -> Source:
        name, renamed = node.alias_or_name.lower(), node.alias_column_names
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            for named in reversed(self._named):
                if node.name.lower() in named:
                    return Source(name, named[node.name.lower()].renamed(renamed))
            return Source(name, self._dataset(node.name).renamed(renamed), is_dataset=not renamed)
        if is_join_in_parentheses(node):
            with self._scopes.opened() as sources:
                self._add_sources(node.this)
                return Source(name, starred(exp.Star(), sources).renamed(renamed))
        if isinstance(node, exp.Values):
            return Source(name, self.query(node).renamed(renamed))
        inner = node.this if isinstance(node, exp.Subquery | exp.Lateral | exp.Table) else node
        if isinstance(inner, exp.Query | exp.Pivot | exp.Values):
            return Source(name, self.query(inner).renamed(renamed))
        return Source(name, self._made_rows(inner).renamed(renamed))

    def _made_rows(self, node: exp.Expr) -> Table:
        """The table of RANGE, GENERATE_SERIES or UNNEST."""
        self._expressions.inside(node)
        if isinstance(node, exp.GenerateSeries):
            name = "range" if node.args.get("is_end_exclusive") else "generate_series"
            return Table([Field(name, Known())])
        if not isinstance(node, exp.Unnest) or len(node.expressions) != 1:
            return Table(is_whole=False)
        fields = [Field("unnest", Known(counts_from=counts_from(node.expressions[0])))]
        if ordinality := node.args.get("offset"):
            name = ordinality.name if isinstance(ordinality, exp.Expr) else "ordinality"
            fields.append(Field(name, Known(counts_from=1)))
        return Table(fields)

    def _pivoted(self, source: Source, pivot: exp.Expr) -> Source:
        with self._scopes.opened(replace(source, is_dataset=False)) as sources:
            table = pivoted(pivot, source.table, self._expressions, Patterns(sources, self._ask))
        return Source(pivot.alias.lower(), table)
