"""Translates a call of one of the array functions, or a subscript of an array."""

from typing import Any

from sqlglot import exp

from amlio.datasets.errors import DatasetError
from amlio.datasets.query.arrays import ArrayValue, Value, as_cell, as_sql, kind_of
from amlio.datasets.query.functions import COMPARISONS, FUNCTIONS, MEASURES, OPERATIONS, REDUCTIONS
from amlio.datasets.query.known import Form, known_of, most_dimensions
from amlio.datasets.query.tokens import combine
from amlio.datasets.query.trees import call, filled
from amlio.datasets.values.columns import is_in_chunks, parse_column

_MARKS = ("slice", "ellipsis", "newaxis")
_SHAPES = {"embedding": "[len(_cell)]", "tokens": "[len(_cell)]", "boxes": "[len(_cell), 4]"}
_FROM_SHAPE = {
    "shape": "_shape",
    "ndim": "len(_shape)",
    "len": "(_shape)[1]",
    "size": "CASE WHEN _shape IS NOT NULL THEN list_product(list_append(_shape, 1))::BIGINT END",
}
# In a vector from a parameter, NULL stands for NaN. DuckDB would refuse it.
_VECTOR = "list_transform(CAST(_list AS FLOAT[]), lambda __x: COALESCE(__x, 'nan'))"
# DuckDB gives -1 for a vector of zeros or with a NaN. Each quotient is NaN then, and 1 otherwise.
_COSINE = """_cosine * (list_inner_product(_a, _a) / list_inner_product(_a, _a))
    * (list_inner_product(_b, _b) / list_inner_product(_b, _b))"""
_SAME_CONTENTS = """CASE WHEN _a IS NULL OR _b IS NULL THEN NULL WHEN _a = _b THEN true
    WHEN (_a).crc32 != (_b).crc32 OR (_a).length != (_b).length THEN false ELSE _equal END"""


def array_function(name: str, operands: list[Value]) -> Value:
    """Translates a call of one of `FUNCTIONS`. Without an array, it stays SQL's own function."""
    if name in COMPARISONS:
        return _comparison(name, operands)
    if not has_array(operands):
        return call(FUNCTIONS[name].in_sql or name, *map(as_sql, operands))
    most_arguments = 2 if name in REDUCTIONS else 1
    if len(operands) > most_arguments:
        takes = "an array, and perhaps an axis" if name in REDUCTIONS else "one array"
        raise DatasetError(f"{name.upper()} has too many arguments", f"give it {takes}")
    if name in MEASURES:
        return _measure(name, operands[0])
    return _reduction(name, operands) if name in REDUCTIONS else elementwise(name, operands)


def indexed(whole: ArrayValue, parts: list[Value]) -> Value:
    """Translates a subscript of an array."""
    marks = [part.recipe[0] for part in parts if isinstance(part, ArrayValue)]
    added = marks.count("newaxis")
    taken = sum(isinstance(part, exp.Expr) and not isinstance(part, exp.Array) for part in parts)
    is_masked = any(mark not in _MARKS for mark in marks)

    def form(forms: list[Form]) -> Form:
        ndim, kind = forms[0]
        return Form(None if ndim is None or is_masked else ndim + added - taken, kind)

    value = combine(["index"], [whole, *parts], form)
    return _scalar_if_possible(value) if taken else value


def mark(name: str, *operands: Value) -> ArrayValue:
    """A part of a subscript that is no value: one of `_MARKS`."""
    return combine([name], operands, _no_form)


def shape_of(array: Value) -> exp.Expr:
    return combine(["shape"], [array], _no_form).reduced("shape")


def defined_cosine(cosine: exp.Expr, a: exp.Expr, b: exp.Expr) -> exp.Expr:
    """DuckDB's cosine similarity or distance of `a` and `b`, but NaN where there is no angle."""
    return filled(_COSINE, cosine=cosine, a=a, b=b)


def same_contents(a: Value, b: Value) -> exp.Expr:
    """SQL for whether two stored files have the same contents. It is NULL if either file is."""
    equal = combine(["all"], [elementwise("=", [a, b])], _no_form).reduced("bool")
    return filled(_SAME_CONTENTS, a=as_cell(a), b=as_cell(b), equal=equal)


def has_array(values: list[Value]) -> bool:
    return any(isinstance(each, ArrayValue) for each in values)


def elementwise(name: str, operands: list[Value]) -> ArrayValue:
    def form(forms: list[Form]) -> Form:
        return Form(most_dimensions(forms), kind_of(OPERATIONS[name].gives, forms))

    return combine([name], operands, form)


def _reduction(name: str, operands: list[Value]) -> Value:
    gives = REDUCTIONS[name].gives
    if len(operands) == 1 and gives in ("bool", "int", "float"):
        return combine([name], operands, _no_form).reduced(gives)

    def form(forms: list[Form]) -> Form:
        has_axis = len(forms) > 1
        ndim = forms[0].ndim if has_axis else 0
        if ndim:
            ndim -= 1
        return Form(ndim, kind_of(gives, forms[:1]))

    return _scalar_if_possible(combine([name], operands, form))


def _scalar_if_possible(value: ArrayValue) -> Value:
    """One SQL value if the array is known to have no dimensions left, and otherwise the array."""
    form = value.form()
    if form.ndim is not None and form.ndim <= 0:
        return value.reduced(form.kind)
    return value


def _measure(name: str, array: Value) -> exp.Expr:
    """Translates SHAPE, NDIM, LEN or SIZE, so that no file is read if the index has the shape."""
    assert isinstance(array, ArrayValue)
    column = parse_column(array.recipe[1] if array.is_plain else "computed")
    shape = shape_of(array)
    if column.type in _SHAPES:
        template = f"CASE WHEN _cell IS NOT NULL THEN {_SHAPES[column.type]} END"
        shape = filled(template, cell=array.inputs[0])
    elif is_in_chunks(column):
        known = call("struct_extract", array.inputs[0], exp.Literal.string("shape"))
        shape = call("COALESCE", known, shape) if column.type == "audio" else known
        if column.type == "images" and name == "len":  # Images that differ have no one shape.
            counted = combine(["len"], [array], _no_form).reduced("int")
            return call("COALESCE", filled(_FROM_SHAPE[name], shape=shape), counted)
    return filled(_FROM_SHAPE[name], shape=shape)


def _comparison(name: str, operands: list[Value]) -> exp.Expr:
    if len(operands) != 2:
        raise DatasetError(f"{name.upper()} compares two values", "give it two")
    are_lists = all(
        not isinstance(each, ArrayValue) or each.recipe == ["input", "embedding"]
        for each in operands
    )
    if are_lists and COMPARISONS[name].in_sql:
        a, b = (_vector(as_sql(each)) for each in operands)
        result = call(COMPARISONS[name].in_sql, a, b)
        return defined_cosine(result, a, b) if name.startswith("cosine") else result
    return combine([name], operands, _no_form).reduced("float")


def _vector(node: exp.Expr) -> exp.Expr:
    return node if known_of(node).column.type == "embedding" else filled(_VECTOR, list=node)


def _no_form(_: Any) -> Form:
    return Form(0, "int")
