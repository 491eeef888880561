"""Subscripts of JSON. DuckDB's own take the key '2024' for a position, and keep a text's quotes."""

from sqlglot import exp

from amlio.datasets.query.choices import branches
from amlio.datasets.query.known import Known, known_of, with_known
from amlio.datasets.query.trees import call, filled, without_parentheses

# A text becomes a JSON pointer, in which any key can be spelt.
_MEMBER = """json_extract(_json, CASE WHEN typeof(_key) = 'VARCHAR'
    THEN '/' || replace(replace(_key::TEXT, '~', '~0'), '/', '~1') ELSE '$[' || _key || ']' END)"""
_IF_JSON = "CASE WHEN typeof(_whole) = 'JSON' THEN cast_to_type(_member, _item) ELSE _item END"
_TAKING_NUMBERS = (exp.Predicate, exp.Add, exp.Sub, exp.Mul, exp.Div)
_MOST_IN_A_DOUBLE = 2**53


def is_json(node: exp.Expr) -> bool:
    """Whether it is a JSON column, a part of one, or a choice such as `COALESCE(meta, '{}')`."""
    known = known_of(node)
    is_chosen = any(map(is_json, branches(without_parentheses(node))))
    return known.column.type == "json" or known.is_from_json or is_chosen


def part(whole: exp.Expr, keys: list[exp.Expr]) -> exp.Expr:
    """SQL for the part of the JSON at these keys, as text like that of `->>`."""
    if known_of(whole).is_from_json and isinstance(whole, exp.Anonymous):
        whole = whole.expressions[0]  # In `meta['a']['b']`, the first part stays JSON.
    for key in keys:
        whole = filled(_MEMBER, json=whole, key=key)
    text = call("json_extract_string", whole, exp.Literal.string("$"))
    return with_known(text, Known(is_from_json=True))


def member_or_item(whole: exp.Expr, key: exp.Expr) -> exp.Expr:
    """Subscripts a value of which only DuckDB knows whether it is JSON, a map or a struct."""
    member = filled(_MEMBER, json=call("to_json", whole.copy()), key=key)
    item = exp.Bracket(this=exp.Paren(this=whole), expressions=[key])
    return filled(_IF_JSON, whole=whole, member=member, item=item)


def read_numbers(tree: exp.Expr) -> None:
    """Makes a part that stands beside a number a number. Changes a translated query in place."""
    for consumer in reversed(list(tree.find_all(*_TAKING_NUMBERS))):
        operands = list(consumer.iter_expressions())
        if any(map(_fits_a_double, operands)):
            for each in operands:
                if known_of(each).is_from_json:
                    each.replace(filled("CAST(_text AS DOUBLE)", text=each))


def _fits_a_double(node: exp.Expr) -> bool:
    if node.is_int:
        return abs(int(node.to_py())) <= _MOST_IN_A_DOUBLE
    return bool(node.is_number) or known_of(node).column.type == "float"
