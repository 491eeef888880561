"""The columns that PIVOT and UNPIVOT pass on. The ones they make cannot be files."""

from sqlglot import exp

from amlio.datasets.query.arrays import as_sql, known_value
from amlio.datasets.query.expressions import Expressions
from amlio.datasets.query.files import check_keys, refuse_files
from amlio.datasets.query.known import Known
from amlio.datasets.query.scopes import Field, Table
from amlio.datasets.query.stars import Patterns, star_of


def pivoted(pivot: exp.Expr, table: Table, expressions: Expressions, patterns: Patterns) -> Table:
    # `PIVOT t ON ...` has its table in `this`, and `t PIVOT (... FOR ...)` has `fields`.
    is_statement = bool(pivot.this)
    turned = pivot.expressions if is_statement else pivot.args["fields"]
    used = [field for each in turned for field in _mentioned(each, table, patterns)]
    refuse_files(used)
    if pivot.args.get("unpivot"):
        into = pivot.args.get("into") if is_statement else pivot
        names = [each.name for each in into.expressions] if into else ["value"]
        known = Known(may_be_nan=len(names) == 1 and any(each.known.may_be_nan for each in used))
        return Table(
            [*_others(table, used), *(Field(name, known) for name in names)], is_whole=False
        )

    aggregates = pivot.args.get("using") if is_statement else pivot.expressions
    for aggregate in list(aggregates or ()):
        used += _mentioned(aggregate, table, patterns)
        value = expressions.value(aggregate.unalias().copy())
        refuse_files([Field("", known_value(value))])
        aggregate.unalias().replace(as_sql(value))
    group = pivot.args.get("group")
    keys = _mentioned(group, table, patterns) if group else _others(table, used)
    check_keys(keys)
    return Table(keys, is_whole=False)


def _mentioned(root: exp.Expr, table: Table, patterns: Patterns) -> list[Field]:
    def is_pattern(node: exp.Expr) -> bool:
        is_star = star_of(node) is not None and not isinstance(node.parent, exp.Count)
        return is_star or isinstance(node, exp.Columns)

    fields = []
    for node in root.walk(prune=is_pattern):
        if is_pattern(node):
            fields += patterns.matches(node) or table.fields
        elif isinstance(node, exp.Column) and (field := table.get(node.name)):
            fields.append(field)
    return fields


def _others(table: Table, used: list[Field]) -> list[Field]:
    names = {each.name for each in used}
    return [each for each in table.fields if each.name not in names]
