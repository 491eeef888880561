"""Translates one expression: what touches an array goes to NumPy, and the rest stays SQL."""

from collections.abc import Callable, Mapping

from sqlglot import exp

from amlio.datasets.errors import NAMING, DatasetError
from amlio.datasets.query import (
    array_calls,
    choices,
    files,
    json_values,
    lambdas,
    nans,
    positions,
    syntax,
    tokens,
)
from amlio.datasets.query.arrays import (
    ArrayValue,
    Value,
    as_cell,
    as_sql,
    known_value,
    value_of,
)
from amlio.datasets.query.functions import FUNCTIONS
from amlio.datasets.query.known import Form, Known, known_of, with_known
from amlio.datasets.query.respelling import is_subscript, respelt
from amlio.datasets.query.scopes import Field, Scopes, Table
from amlio.datasets.query.stars import star_of, starred
from amlio.datasets.query.trees import call, filled, function_name
from amlio.datasets.values.columns import COMPUTED, is_in_chunks

WEIGHTED = "weighted"
_OPERATORS: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.IntDiv: "//",
    exp.Mod: "%",
    exp.EQ: "=",
    exp.NEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.Pow: "**",
    exp.Neg: "negative",
    exp.And: "and",
    exp.Or: "or",
    exp.Not: "not",
}
_NULL_SAFE = (exp.NullSafeEQ, exp.NullSafeNEQ)
_RACE = "CASE WHEN _weight > 0 THEN -ln(1 - random()) / _weight END"
_COSINES = {
    *("cosine_distance", "list_cosine_similarity"),
    *("array_cosine_distance", "array_cosine_similarity"),
}


class Expressions:
    def __init__(
        self, scopes: Scopes, subquery: Callable[[exp.Expr], Table], returns: Mapping[str, str]
    ) -> None:
        """`returns` gives the kind of result of each of the user's functions."""
        self._scopes, self._subquery, self._returns = scopes, subquery, returns

    def sql(self, node: exp.Expr) -> exp.Expr:
        """Translates an expression that must give one SQL value."""
        return as_sql(self.value(node))

    def inside(self, node: exp.Expr) -> exp.Expr:
        """Translates the node's arguments, in place."""
        for child in list(node.iter_expressions()):
            if (new := self._argument(node, child)) is not child:
                child.replace(new)
        if isinstance(node, exp.Window):
            keys = node.args.get("partition_by") or []
            files.check_keys([Field(key.output_name, known_of(key)) for key in keys])
        return node

    def value(self, node: exp.Expr) -> Value:
        """Translates an expression, which may give an array."""
        if isinstance(node, exp.Query):
            return self._query(node)
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.PositionalColumn):
            return self._numbered_column(node)
        if is_subscript(node):
            return self._subscript(self.value(node.this.copy()), node.expressions[0].expressions)
        if usual := respelt(node):
            return self.value(usual)
        if isinstance(node, exp.Anonymous) and node.name.startswith(syntax.PREFIX):
            name = node.name.removeprefix(syntax.PREFIX).lower()
            return self._function(name, [self.value(each.copy()) for each in node.expressions])
        if type(node) in _OPERATORS or isinstance(node, (exp.Paren, exp.Cast, *_NULL_SAFE)):
            return self._operator(node)
        if choices.branches(node):
            return self._choice(node.copy())
        if lambdas.takes_lambda(node):
            return lambdas.translate(node, self._scopes, self.sql)
        self.inside(node)
        if isinstance(node, tokens.JOINS):
            return tokens.joined(node)
        if function_name(node) in positions.FUNCTIONS:
            return positions.function(node)
        if function_name(node) in _COSINES and len(vectors := list(node.iter_expressions())) == 2:
            return array_calls.defined_cosine(node, *vectors)
        return node

    def _argument(self, parent: exp.Expr, child: exp.Expr) -> exp.Expr:
        if isinstance(parent, exp.Exists):
            self._subquery(child)
            return child
        if isinstance(parent, exp.Count) and self._whole_row(child):
            return child
        value = self.value(child)
        known = known_value(value)
        if isinstance(parent, exp.Anonymous) and known.is_pointer and known.column != COMPUTED:
            raise files.NotAValue(known, child.output_name, parent.name)
        if not known.is_pointer or not files.accepts_pointer(parent, child):
            return as_sql(value)
        if known.column != COMPUTED:
            return as_cell(value)
        # A recipe is never NULL, though its result may be.
        is_null_test = isinstance(parent, exp.Is | exp.Count)
        return array_calls.shape_of(value) if is_null_test else as_sql(value)

    def _query(self, node: exp.Expr) -> Value:
        fields = self._subquery(node).fields
        if len(fields) != 1:
            files.refuse_files(fields)
            return node
        known = fields[0].known
        if known.is_file:
            return value_of(with_known(node.copy(), known))
        return with_known(node, Known(counts_from=known.counts_from))

    def _column(self, column: exp.Column) -> Value:
        if row := self._whole_row(column):
            files.refuse_files(row.fields)
        found = self._scopes.find(column)
        if found is None:
            return column
        source, known = found.source, found.field.known
        naming = [name for name in NAMING if source.is_dataset and source.table.get(name)]
        names: dict[str, exp.Expr] = {n: exp.column(n, source.name, quoted=True) for n in naming}
        return value_of(with_known(column.copy(), known), names)

    def _whole_row(self, node: exp.Expr) -> Table | None:
        """The table, if the node is `table.*` or the table's name."""
        if not isinstance(node, exp.Column):
            return None
        if star_of(node):
            source = self._scopes.source(node.table)
        elif node.table or self._scopes.find(node):
            return None
        else:
            source = self._scopes.source(node.name)
        return source.table if source else None

    def _numbered_column(self, node: exp.Expr) -> Value:
        """Translates a column that is named by its position, as in `#2`."""
        table, number = starred(exp.Star(), self._scopes.innermost), int(node.name)
        origin = table.fields[number - 1].origin if 0 < number <= len(table.fields) else None
        return self.value(origin) if origin and table.is_whole else node

    def _choice(self, node: exp.Expr) -> Value:
        values = [self.value(each.copy()) for each in choices.branches(node)]
        for branch in choices.branches(node):
            branch.replace(exp.Null())  # So that only the other arguments are left to translate.
        return choices.chosen(self.inside(node), values)

    def _operator(self, node: exp.Expr) -> Value:
        keys = [key for key in ("this", "expression") if node.args.get(key)]
        operands = [self.value(node.args[key]) for key in keys]
        name = _cast_name(node.to) if isinstance(node, exp.Cast) else _OPERATORS.get(type(node))
        is_array = array_calls.has_array(operands)
        if isinstance(node, exp.Paren) and (is_array or known_value(operands[0]).is_file):
            return operands[0]
        is_about_text = any(node.args[key].is_string for key in keys)  # As in `link = 'a.jpg'`.
        if name and is_array and not is_about_text:
            return array_calls.elementwise(name, operands)
        if isinstance(node, (exp.EQ, exp.NEQ, *_NULL_SAFE)) and _are_stored_files(operands):
            return _compared_files(node, *operands)
        for key, operand in zip(keys, operands, strict=True):
            node.set(key, as_sql(operand))
        return node

    def _function(self, name: str, operands: list[Value]) -> Value:
        if name in self._returns:
            result = tokens.combine(["user", name], operands, lambda _: Form(None, "float"))
            return result if self._returns[name] == "npy" else result.reduced(self._returns[name])
        if name == WEIGHTED and len(operands) == 1:
            race = filled(_RACE, weight=as_sql(operands[0]))
            # A NaN takes its draw too, or the rows after it would get other ones. It sorts last.
            nans.let_see_nan(next(race.find_all(exp.GT)))
            return race
        if name not in FUNCTIONS:
            return call(name, *map(as_sql, operands))
        return array_calls.array_function(name, operands)

    def _subscript(self, whole: Value, items: list[exp.Expr]) -> Value:
        known = known_value(whole)
        if known.is_pointer and known.column != COMPUTED and items[0].is_string:
            whole = as_cell(whole)  # One of the file's fields.
        elif isinstance(whole, ArrayValue) and tokens.are_tokens(whole) and len(items) == 1:
            return self._part_of_tokens(whole, items[0])
        elif isinstance(whole, ArrayValue):
            return array_calls.indexed(whole, [self._array_item(item) for item in items])
        elif json_values.is_json(whole):
            return json_values.part(whole, [self._json_key(item) for item in items])
        else:
            whole = as_sql(whole)
        for item in items:
            whole = self._sql_item(whole, item)
        return whole

    def _part_of_tokens(self, whole: ArrayValue, item: exp.Expr) -> Value:
        if function_name(item) == syntax.SLICE:
            return tokens.sliced(whole, self._sql_item(as_cell(whole), item))
        if item.is_int and tokens.fit_a_bigint(whole):
            return tokens.widened(self._sql_item(as_cell(whole), item))
        return array_calls.indexed(whole, [self._array_item(item)])

    def _json_key(self, item: exp.Expr) -> exp.Expr:
        if function_name(item) == syntax.SLICE:
            hint = "cast it to a list first, as in (meta['xs']::INT[])[1:]"
            raise DatasetError("JSON has no slices", hint)
        return positions.for_subscript(self.sql(item.copy()))

    def _array_item(self, item: exp.Expr) -> Value:
        if isinstance(item, exp.Null):
            return array_calls.mark("newaxis")
        if function_name(item) == syntax.ELLIPSIS:
            return array_calls.mark("ellipsis")
        if function_name(item) == syntax.SLICE:
            bounds = [self.sql(each.copy()) for each in item.expressions]
            return array_calls.mark("slice", *(filled("CAST(_n AS BIGINT)", n=n) for n in bounds))
        value = self.value(item.copy())
        return value if isinstance(value, ArrayValue) else positions.for_subscript(value)

    def _sql_item(self, whole: exp.Expr, item: exp.Expr) -> exp.Expr:
        if function_name(item) != syntax.SLICE:
            return positions.item(whole, self.sql(item.copy()))
        start, stop, *step = [self.sql(each.copy()) for each in item.expressions]
        return positions.items(whole, start, stop, step[0] if step else exp.Null())


def _are_stored_files(operands: list[Value]) -> bool:
    """Whether the operands are stored files. One of them may be NULL."""
    knowns = [each for each in map(known_value, operands) if not each.is_null]
    return bool(knowns) and all(is_in_chunks(each.column) for each in knowns)


def _compared_files(comparison: exp.Expr, a: Value, b: Value) -> exp.Expr:
    """Compares two files by their contents, which are read only if the index cannot tell."""
    if known_value(a).is_null or known_value(b).is_null:
        return type(comparison)(this=as_cell(a), expression=as_cell(b))
    same = array_calls.same_contents(a, b)
    if isinstance(comparison, _NULL_SAFE):
        template = "COALESCE(_same, _a IS NULL AND _b IS NULL)"
        same = filled(template, same=same, a=as_cell(a), b=as_cell(b))
    is_negated = isinstance(comparison, exp.NEQ | exp.NullSafeNEQ)
    return filled("NOT _same", same=same) if is_negated else same


def _cast_name(target: exp.DataType) -> str | None:
    if target.is_type(*exp.DataType.REAL_TYPES):
        return "float"
    if target.is_type(*exp.DataType.INTEGER_TYPES):
        return "int"
    return "bool" if target.is_type("boolean") else None
