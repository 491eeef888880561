"""Translates WHERE, GROUP BY, ORDER BY and the like, whose keys may name a selected column."""

from sqlglot import exp

from amlio.datasets.query import files
from amlio.datasets.query.arrays import as_cell, as_sql, value_of
from amlio.datasets.query.expressions import Expressions
from amlio.datasets.query.known import Known, known_of, with_known
from amlio.datasets.query.scopes import Field, Scopes, Table
from amlio.datasets.query.trees import (
    has_aggregate,
    is_all,
    is_distinct,
    outside_aggregates,
    without_parentheses,
)
from amlio.datasets.values.columns import COMPUTED

_DONE_ELSEWHERE = {"with_", "from_", "joins", "expressions", "this", "expression", "pivots"}


def translate_clauses(
    query: exp.Expr, outputs: Table, scopes: Scopes, expressions: Expressions
) -> None:
    for clause in list(query.iter_expressions()):
        if isinstance(clause, exp.Order):
            _order(clause, outputs, expressions)
        elif isinstance(clause, exp.Group):
            _group(clause, outputs, scopes, expressions)
        elif isinstance(clause, exp.Distinct) and clause.args.get("on"):
            on = clause.args["on"]
            keys = on.expressions if isinstance(on, exp.Tuple) else [on]
            files.check_keys([_key(each, _output(each, outputs), expressions) for each in keys])
        elif clause.arg_key not in _DONE_ELSEWHERE:
            if isinstance(clause, exp.Having):
                _leave_aliases(clause, query.args.get("group"), outputs)
            expressions.inside(clause)
    if is_distinct(query):
        files.check_keys(outputs.fields)


def _order(order: exp.Order, outputs: Table, expressions: Expressions) -> None:
    first = order.expressions[0]
    if is_all(first.this) and outputs.is_whole and any(f.known.may_be_nan for f in outputs.fields):
        order.set("expressions", [first.copy() for _ in outputs.fields])
        for number, each in enumerate(order.expressions, start=1):
            each.set("this", exp.Literal.number(number))
    for each in order.expressions:
        output = _output(each.this, outputs)
        if output is None:
            expressions.inside(each)
        elif output.origin and output.known.column == COMPUTED:
            each.set("this", as_sql(value_of(with_known(output.origin.copy(), output.known))))
        else:
            _key(each.this, output, expressions)


def _group(group: exp.Group, outputs: Table, scopes: Scopes, expressions: Expressions) -> None:
    keys = []
    if group.args.get("all"):
        keys = [each for each in outputs.fields if each.origin and not has_aggregate(each.origin)]
    for key in list(group.iter_expressions()):
        # Here a table's column comes before an alias.
        found = scopes.find(key) if isinstance(key, exp.Column) else None
        output = None if found and found.source.is_in_star else _output(key, outputs)
        keys.append(_key(key, output, expressions))
    files.check_keys(keys)


def _leave_aliases(having: exp.Having, group: exp.Group | None, outputs: Table) -> None:
    """Leaves HAVING's aliases to DuckDB, since there an alias hides a column that is no key."""
    keys = {each.name.lower() for each in group.find_all(exp.Column)} if group else set()
    for node in list(outside_aggregates(having)):
        output = _output(node, outputs) if isinstance(node, exp.Column) else None
        if output is None or output.known.form or output.known.is_file or node.name.lower() in keys:
            continue
        if not isinstance(output.origin, exp.Column) or output.origin.name != output.name:
            node.replace(with_known(node.this, Known(may_be_nan=output.known.may_be_nan)))


def _key(key: exp.Expr, output: Field | None, expressions: Expressions) -> Field:
    """Translates a key in place. `output` is the column of the result that it names, if any."""
    if output is None:
        cell = key.replace(as_cell(expressions.value(key.copy())))
        return Field(key.output_name, known_of(cell))
    if output.known.may_be_nan and output.origin:
        key.replace(output.origin.copy())  # The result keeps its NaN, but the key must not.
    return output


def _output(key: exp.Expr, outputs: Table) -> Field | None:
    """The column of the result that the key names or numbers."""
    key = without_parentheses(key)
    if isinstance(key, exp.Column) and not key.table:
        return outputs.get(key.name)
    is_number = isinstance(key, exp.PositionalColumn) or (
        isinstance(key, exp.Literal) and key.is_int
    )
    if is_number and outputs.is_whole and 0 < int(key.name) <= len(outputs.fields):
        return outputs.fields[int(key.name) - 1]
    return None
