"""Counting from 0 in SQL's own lists and text, which DuckDB counts from 1.

Subscripts count from 0, and so does `list_position`. All other functions are as DuckDB has them.
A position from 0 is converted on its way into one of those, and a position from 1 is refused as a
subscript.
"""

from sqlglot import exp

from amlio.datasets.errors import DatasetError
from amlio.datasets.query import json_values
from amlio.datasets.query.choices import branches
from amlio.datasets.query.known import Known, known_of, with_known
from amlio.datasets.query.trees import (
    filled,
    first_argument,
    function_name,
    inner_call,
    sql_of,
)
from amlio.diagnostics.reporter import Reporter

_FROM_ZERO = {"list_position", "list_indexof", "array_position", "array_indexof"}
_FROM_ONE = {"str_position", "generate_subscripts", "list_grade_up", "array_grade_up", "grade_up"}
_TAKING_ONE = {"list_extract", "list_element", "array_extract", "list_slice", "array_slice"}
_TAKING_SEVERAL = {"list_select", "array_select"}
FUNCTIONS = {*_FROM_ZERO, *_TAKING_ONE, *_TAKING_SEVERAL}
# These give their first argument, or items of it.
_PASSING_ON = {
    *("array_agg", "array_distinct", "array_filter", "array_max", "array_min", "array_reverse"),
    *("array_sort", "explode", "filter", "list", "list_distinct", "list_filter", "list_first"),
    *("list_last", "list_max", "list_min", "list_reverse", "list_sort", "max", "min"),
    *("nullif", "sort_array", *_TAKING_ONE, *_TAKING_SEVERAL),
}
_ARITHMETIC = (exp.Paren, exp.Cast, exp.Add, exp.Sub, exp.Mod, exp.Least, exp.Greatest)
_TRUTH_TESTS = (exp.Where, exp.Having, exp.Qualify, exp.Join, exp.And, exp.Or, exp.Not, exp.CountIf)
# With `p` for the position.
_IDIOMS_FROM_ONE = {"p > 0", "0 < p", "p >= 1", "1 <= p", "p <> 0", "0 <> p", "p - 1"}

# DuckDB settles `typeof` before it runs the query. JSON counts from 0 already, and maps have keys.
_IS_KEYED = r"regexp_full_match(typeof(_whole), '(?s)JSON|MAP\(.*\)')"
_ITEM_AT_NUMBER = f"(_whole)[CASE WHEN {_IS_KEYED} OR _at < 0 THEN _at ELSE _at + 1 END]"
# A key may be of any type, and both branches must be valid for it.
_ITEM = f"""(_whole)[CASE WHEN {_IS_KEYED} OR COALESCE(TRY_CAST(_at AS BIGINT) < 0, true)
    OR typeof(_at) = 'VARCHAR' THEN _at ELSE cast_to_type(TRY_CAST(_at AS BIGINT) + 1, _at) END]"""
# DuckDB would slice JSON as text, and its slices include the end.
_IF_JSON = """WHEN typeof(_whole) = 'JSON'
    THEN error('JSON has no slices: cast it to a list first, as in (x::JSON[])[1:]')"""
_SLICE = f"""(_whole)[CASE {_IF_JSON} WHEN _start < 0 THEN _start ELSE COALESCE(_start, 0) + 1 END
    : CASE WHEN _stop < 0 THEN -1 + _stop ELSE COALESCE(_stop, -1) END]"""
# DuckDB lets no later column use the alias of what may raise an error.
_SLICE_OF_A_LIST = _SLICE.replace(_IF_JSON, "")
_STEPPED = "list_select(_whole, __positions(len(_whole), _start, _stop, _step))"


def item(whole: exp.Expr, at: exp.Expr) -> exp.Expr:
    """SQL for `whole[at]`, counted from 0."""
    if at.is_string and not at.name.isidentifier():
        return json_values.member_or_item(whole, at)
    if at.is_string or isinstance(at, exp.Null):
        return exp.Bracket(this=exp.Paren(this=whole), expressions=[at])
    template = _ITEM_AT_NUMBER if at.is_int else _ITEM
    return _part_of(whole, filled(template, whole=whole, at=for_subscript(at)))


def items(whole: exp.Expr, start: exp.Expr, stop: exp.Expr, step: exp.Expr) -> exp.Expr:
    """SQL for `whole[start:stop:step]`, as Python slices."""
    template = _SLICE_OF_A_LIST if known_of(whole).column.type == "tokens" else _SLICE
    if not isinstance(step, exp.Null):
        template = _STEPPED
    return _part_of(whole, filled(template, whole=whole, start=start, stop=stop, step=step))


def function(node: exp.Expr) -> exp.Expr:
    """Converts the positions in a call of one of `FUNCTIONS`, whose arguments are translated."""
    name = function_name(node)
    if name in _FROM_ZERO:
        return with_known(filled("_at - 1", at=node), Known(counts_from=0))
    for place in list(node.iter_expressions())[1:3]:
        place.replace(_for_duckdb(place, name in _TAKING_SEVERAL))
    return node


def note_counting_from_one(tree: exp.Expr) -> None:
    """Notes a `list_position` used as if it counted from 1. The user may mean it, so it runs."""
    if any(map(_is_used_as_from_one, tree.walk())):
        Reporter().note(
            "list_position counts from 0, so `> 0`, a test for truth and `- 1` miss the first item;"
            " write IS NOT NULL to ask whether it was found, and subtract nothing for a subscript"
        )


def _is_used_as_from_one(node: exp.Expr) -> bool:
    if "known" not in node.meta or known_of(node).counts_from != 0:
        return False
    while isinstance(node.parent, exp.Paren | exp.Coalesce | exp.Cast):
        node = node.parent
    consumer = node.parent
    if isinstance(consumer, exp.Binary) and not isinstance(consumer, _TRUTH_TESTS):
        idiom = consumer.copy()
        idiom.set(node.arg_key or "this", exp.column("p"))
        return sql_of(idiom) in _IDIOMS_FROM_ONE
    is_a_condition = isinstance(consumer, exp.If) and node.arg_key == "this"
    return is_a_condition or isinstance(consumer, _TRUTH_TESTS)


def counts_from(node: exp.Expr) -> int | None:
    """0 or 1 if the translated expression is a position, or a list of positions."""
    if (known := known_of(node).counts_from) is not None:
        return known
    if function_name(node) in _FROM_ONE:
        return 1
    if isinstance(node, exp.Add | exp.Sub | exp.Mod):
        # Between two positions lies a distance, and arithmetic converts a position from 1.
        left, right = counts_from(node.this), counts_from(node.expression)
        if isinstance(node, exp.Sub) and right is not None:
            return None
        return 0 if 0 in (left, right) else None
    found = (counts_from(each) for each in _operands(node) or _sources(node))
    return next((each for each in found if each is not None), None)


def for_subscript(node: exp.Expr) -> exp.Expr:
    """Refuses a position that counts from 1, which would be off by one without a sign of it."""
    if counts_from(node) == 1:
        raise DatasetError(
            "subscripts count from 0, but this one is a position that counts from 1, as do STRPOS,"
            " ORDINALITY, GENERATE_SUBSCRIPTS, LIST_GRADE_UP and the i of `lambda x, i`",
            "subtract 1, as in labels[i - 1]",
        )
    return node


def _for_duckdb(node: exp.Expr, is_list: bool) -> exp.Expr:
    """Converts the positions in it that count from 0."""
    if isinstance(node, exp.Array) and not node.find(exp.Comprehension, exp.Query):
        return exp.Array(expressions=[_for_duckdb(each, False) for each in node.expressions])
    if operands := _operands(node):
        for operand in operands:
            operand.replace(_for_duckdb(operand, is_list))
        return node
    if counts_from(node) != 0:
        return node
    return filled("list_transform(_at, lambda __at: __at + 1)" if is_list else "_at + 1", at=node)


def _operands(node: exp.Expr) -> list[exp.Expr]:
    """The operands that can be converted one by one, leaving the numbers beside them alone."""
    if isinstance(node, exp.Case | exp.If | exp.Coalesce):
        return branches(node)
    is_marked = "known" in node.meta
    return list(node.iter_expressions()) if isinstance(node, _ARITHMETIC) and not is_marked else []


def _sources(node: exp.Expr) -> list[exp.Expr]:
    """What its value, or the items of its value, are taken from."""
    node = inner_call(node)
    if isinstance(node, exp.Array):
        return list(node.expressions)
    if isinstance(node, exp.Comprehension):
        return [node.this]
    if isinstance(node, exp.Transform):
        return [node.expression.this] if isinstance(node.expression, exp.Lambda) else []
    argument = first_argument(node) if function_name(node) in _PASSING_ON else None
    return [argument] if argument else branches(node)


def _part_of(whole: exp.Expr, part: exp.Expr) -> exp.Expr:
    return with_known(part, Known(counts_from=counts_from(whole)))
