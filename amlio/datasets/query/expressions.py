"""Translates one expression: what touches an array goes to NumPy, and the rest stays SQL."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlglot import exp

from amlio.datasets.errors import DatasetError
from amlio.datasets.query import syntax
from amlio.datasets.query.arrays import ArrayValue, Form, Value, call, combine, filled, kind_of
from amlio.datasets.query.functions import COMPARISONS, FUNCTIONS, MEASURES, OPERATIONS, REDUCTIONS
from amlio.datasets.values.columns import is_in_chunks, parse_column

WEIGHTED = "weighted"
_MARKS = ("slice", "ellipsis", "newaxis")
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
# SQL's own lists and text count from 1, and their slices include the end.
_ITEM = "(_whole)[CASE WHEN _at < 0 THEN _at ELSE _at + 1 END]"
_SLICE = """(_whole)[CASE WHEN _start < 0 THEN _start ELSE COALESCE(_start, 0) + 1 END
    : CASE WHEN _stop < 0 THEN _stop - 1 ELSE COALESCE(_stop, -1) END]"""
_STEPPED = "list_select(_whole, __positions(len(_whole), _start, _stop, _step))"
_RACE = "CASE WHEN _weight > 0 THEN -ln(1 - random()) / _weight END"
_SHAPES = {"embedding": "[len(_cell)]", "boxes": "[len(_cell), 4]"}
_FROM_SHAPE = {
    "shape": "_shape",
    "ndim": "len(_shape)",
    "len": "(_shape)[1]",
    "size": "CASE WHEN _shape IS NOT NULL THEN list_product(list_append(_shape, 1))::BIGINT END",
}


class Expressions:
    def __init__(
        self,
        column: Callable[[exp.Column], Value],
        subquery: Callable[[exp.Query], object],
        returns: Mapping[str, str],
    ) -> None:
        """`returns` gives the kind of result of each of the user's functions."""
        self._column, self._subquery, self._returns = column, subquery, returns

    def sql(self, node: exp.Expr) -> exp.Expr:
        return as_sql(self.value(node))

    def inside(self, node: exp.Expr) -> exp.Expr:
        for child in list(node.iter_expressions()):
            if (new := self.sql(child)) is not child:
                child.replace(new)
        return node

    def value(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Query):
            self._subquery(node)
            return node
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Bracket) and _is_call(node.expressions[0], syntax.INDEX):
            return self._subscript(self.value(node.this.copy()), node.expressions[0].expressions)
        if isinstance(node, exp.Anonymous) and node.name.startswith(syntax.PREFIX):
            name = node.name.removeprefix(syntax.PREFIX).lower()
            return self._function(name, [self.value(each.copy()) for each in node.expressions])
        if type(node) in _OPERATORS or isinstance(node, exp.Paren | exp.Cast):
            return self._operator(node)
        return self.inside(node)

    def _operator(self, node: exp.Expr) -> Value:
        keys = [key for key in ("this", "expression") if node.args.get(key)]
        operands = [self.value(node.args[key]) for key in keys]
        name = _cast_name(node.to) if isinstance(node, exp.Cast) else _OPERATORS.get(type(node))
        if isinstance(node, exp.Paren) and isinstance(operands[0], ArrayValue):
            return operands[0]
        if name and _has_array(operands):
            return _elementwise(name, operands)
        for key, operand in zip(keys, operands, strict=True):
            node.set(key, as_sql(operand))
        return node

    def _function(self, name: str, operands: list[Value]) -> Value:
        if name in self._returns:
            result = combine(["user", name], operands, lambda _: Form(None, "float"))
            return result if self._returns[name] == "npy" else result.reduced(self._returns[name])
        if name == WEIGHTED and len(operands) == 1:
            return filled(_RACE, weight=as_sql(operands[0]))
        if name not in FUNCTIONS:
            return call(name, *map(as_sql, operands))
        if name in COMPARISONS:
            return _comparison(name, operands)
        if not _has_array(operands):
            return call(FUNCTIONS[name].in_sql or name, *map(as_sql, operands))
        if len(operands) > 1 + (name in REDUCTIONS):
            takes = "an array, and perhaps an axis" if name in REDUCTIONS else "one array"
            raise DatasetError(f"{name.upper()} has too many arguments", f"give it {takes}")
        if name in MEASURES:
            return _measure(name, operands[0])
        return _reduction(name, operands) if name in REDUCTIONS else _elementwise(name, operands)

    def _subscript(self, whole: Value, items: list[exp.Expr]) -> Value:
        if not isinstance(whole, ArrayValue):
            for item in items:
                whole = self._sql_item(whole, item)
            return whole
        parts = [self._item(item) for item in items]
        added = sum(isinstance(item, exp.Null) for item in items)
        taken = [isinstance(part, exp.Expr) and not isinstance(part, exp.Array) for part in parts]
        is_masked = any(isinstance(p, ArrayValue) and p.recipe[0] not in _MARKS for p in parts)

        def form(forms: list[Form]) -> Form:
            ndim, kind = forms[0]
            return Form(None if ndim is None or is_masked else ndim + added - sum(taken), kind)

        return _scalar_if_possible(combine(["index"], [whole, *parts], form), sum(taken) > 0)

    def _item(self, item: exp.Expr) -> Value:
        if isinstance(item, exp.Null) or _is_call(item, syntax.ELLIPSIS):
            return combine(["newaxis" if isinstance(item, exp.Null) else "ellipsis"], [], _no_form)
        if _is_call(item, syntax.SLICE):
            bounds = [self.sql(each.copy()) for each in item.expressions]
            return combine(["slice"], [filled("CAST(_n AS BIGINT)", n=n) for n in bounds], _no_form)
        return self.value(item.copy())

    def _sql_item(self, whole: exp.Expr, item: exp.Expr) -> exp.Expr:
        if item.is_string:
            return exp.Bracket(this=whole, expressions=[item.copy()])
        if not _is_call(item, syntax.SLICE):
            return filled(_ITEM, whole=whole, at=self.sql(item.copy()))
        start, stop, step = [*(self.sql(each.copy()) for each in item.expressions), exp.Null()][:3]
        template = _SLICE if isinstance(step, exp.Null) else _STEPPED
        return filled(template, whole=whole, start=start, stop=stop, step=step)


def as_sql(value: Value) -> exp.Expr:
    """Where SQL needs one value, an array of several is an error when the query runs."""
    if not isinstance(value, ArrayValue):
        return value
    return value.inputs[0] if value.is_plain else value.reduced(value.form().kind)


def _has_array(values: list[Value]) -> bool:
    return any(isinstance(each, ArrayValue) for each in values)


def _elementwise(name: str, operands: list[Value]) -> ArrayValue:
    def form(forms: list[Form]) -> Form:
        ndims = [each.ndim for each in forms if each.ndim is not None]
        ndim = max(ndims) if len(ndims) == len(forms) else None
        return Form(ndim, kind_of(OPERATIONS[name].gives, forms))

    return combine([name], operands, form)


def _reduction(name: str, operands: list[Value]) -> Value:
    gives = REDUCTIONS[name].gives
    if len(operands) == 1 and gives in ("bool", "int", "float"):
        return combine([name], operands, _no_form).reduced(gives)

    def form(forms: list[Form]) -> Form:
        ndim = forms[0].ndim and forms[0].ndim - 1 if len(forms) > 1 else 0
        return Form(ndim, kind_of(gives, forms[:1]))

    return _scalar_if_possible(combine([name], operands, form), True)


def _scalar_if_possible(value: ArrayValue, may_be: bool) -> Value:
    if may_be and (form := value.form()).ndim is not None and form.ndim <= 0:
        return value.reduced(form.kind)
    return value


def _measure(name: str, array: Value) -> exp.Expr:
    """From the index alone, wherever it has the shape."""
    assert isinstance(array, ArrayValue)
    column = parse_column(array.recipe[1] if array.is_plain else "computed")
    shape = combine(["shape"], [array], _no_form).reduced("shape")
    if column.type in _SHAPES:
        template = f"CASE WHEN _cell IS NOT NULL THEN {_SHAPES[column.type]} END"
        shape = filled(template, cell=array.inputs[0])
    elif is_in_chunks(column):
        known = call("struct_extract", array.inputs[0], exp.Literal.string("shape"))
        shape = call("COALESCE", known, shape) if column.type == "audio" else known
    return filled(_FROM_SHAPE[name], shape=shape)


def _comparison(name: str, operands: list[Value]) -> exp.Expr:
    if len(operands) != 2:
        raise DatasetError(f"{name.upper()} compares two values", "give it two")
    are_lists = all(
        not isinstance(each, ArrayValue) or each.recipe == ["input", "embedding"]
        for each in operands
    )
    if are_lists and COMPARISONS[name].in_sql:
        lists = (filled("CAST(_list AS FLOAT[])", list=as_sql(each)) for each in operands)
        return call(COMPARISONS[name].in_sql, *lists)
    return combine([name], operands, _no_form).reduced("float")


def _cast_name(target: exp.DataType) -> str | None:
    if target.is_type(*exp.DataType.REAL_TYPES):
        return "float"
    if target.is_type(*exp.DataType.INTEGER_TYPES):
        return "int"
    return "bool" if target.is_type("boolean") else None


def _no_form(_: Any) -> Form:
    return Form(0, "int")


def _is_call(node: exp.Expr, name: str) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == name
