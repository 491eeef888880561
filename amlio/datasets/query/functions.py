"""What a query can do with arrays. Saved views store these names."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

SAME, WIDENED = "same", "widened"
"""The kind of the operands; and that, but a whole number for booleans."""


class Operation(NamedTuple):
    run: Callable[..., Any]
    gives: str
    """`bool`, `int` or `float`, SAME or WIDENED."""
    in_sql: str = ""
    """What it is for values that are no arrays, if it has another name there."""


def _spread(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a reduction give None for an empty array, where NumPy would give NaN or raise."""
    return lambda array, axis=None: function(array, axis=axis) if np.size(array) else None


def _overlap(some: Any, others: Any) -> float:
    """The greatest intersection over union of any two boxes, as [x, y, width, height]."""
    if any(np.size(each) and np.shape(each)[-1:] != (4,) for each in (some, others)):
        raise ValueError("a box is [x, y, width, height]")
    a, b = np.reshape(some, (-1, 1, 4)).astype(float), np.reshape(others, (1, -1, 4)).astype(float)
    ends = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = np.maximum(ends - np.maximum(a[..., :2], b[..., :2]), 0).prod(-1)
    union = a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared
    return float(np.where(union > 0, shared / union, 0).max(initial=0))


def _flat(one: Any, other: Any) -> tuple[Any, Any]:
    if np.size(one) != np.size(other):
        raise ValueError(f"the vectors have {np.size(one)} and {np.size(other)} numbers")
    return np.ravel(one).astype(float), np.ravel(other).astype(float)


def _cosine(one: Any, other: Any) -> Any:
    a, b = _flat(one, other)
    return a @ b / (np.linalg.norm(a) * np.linalg.norm(b))


REDUCTIONS = {
    "sum": Operation(np.sum, WIDENED),
    "prod": Operation(np.prod, WIDENED, "product"),
    "min": Operation(_spread(np.min), SAME),
    "max": Operation(_spread(np.max), SAME),
    "mean": Operation(_spread(np.mean), "float", "avg"),
    "avg": Operation(_spread(np.mean), "float"),
    "median": Operation(_spread(np.median), "float"),
    "std": Operation(_spread(np.std), "float", "stddev_pop"),
    "var": Operation(_spread(np.var), "float", "var_pop"),
    "argmin": Operation(_spread(np.argmin), "int"),
    "argmax": Operation(_spread(np.argmax), "int"),
    "any": Operation(np.any, "bool", "bool_or"),
    "all": Operation(np.all, "bool", "bool_and"),
    "count_nonzero": Operation(np.count_nonzero, "int"),
    "norm": Operation(lambda array, axis=None: np.linalg.norm(array, axis=axis), "float"),
}
MEASURES = {
    "shape": Operation(lambda array: list(np.shape(array)), "shape"),
    "ndim": Operation(np.ndim, "int"),
    "size": Operation(np.size, "int"),
    "len": Operation(len, "int"),
}
COMPARISONS = {
    "iou": Operation(_overlap, "float"),
    "cosine_similarity": Operation(_cosine, "float", "list_cosine_similarity"),
    "cosine_distance": Operation(lambda a, b: 1 - _cosine(a, b), "float", "list_cosine_distance"),
    "l2_distance": Operation(
        lambda a, b: np.linalg.norm(np.subtract(*_flat(a, b))), "float", "list_distance"
    ),
}
ELEMENTWISE = {
    "abs": Operation(np.abs, SAME),
    "sqrt": Operation(np.sqrt, "float"),
    "exp": Operation(np.exp, "float"),
    "ln": Operation(np.log, "float"),
}
OPERATORS = {
    "+": Operation(operator.add, SAME),
    "-": Operation(operator.sub, SAME),
    "*": Operation(operator.mul, SAME),
    "/": Operation(operator.truediv, "float"),
    "//": Operation(operator.floordiv, WIDENED),
    "%": Operation(operator.mod, WIDENED),
    "**": Operation(operator.pow, WIDENED),
    "negative": Operation(operator.neg, SAME),
    "=": Operation(operator.eq, "bool"),
    "!=": Operation(operator.ne, "bool"),
    "<": Operation(operator.lt, "bool"),
    "<=": Operation(operator.le, "bool"),
    ">": Operation(operator.gt, "bool"),
    ">=": Operation(operator.ge, "bool"),
    "and": Operation(np.logical_and, "bool"),
    "or": Operation(np.logical_or, "bool"),
    "not": Operation(np.logical_not, "bool"),
    "float": Operation(lambda array: np.asarray(array, np.float64), "float"),
    "int": Operation(lambda array: np.asarray(array).astype(np.int64), "int"),
    "bool": Operation(lambda array: np.asarray(array, bool), "bool"),
}
AS_TOKENS = "tokens_of_"
_DTYPES = {
    f"{AS_TOKENS}{dtype}": Operation(partial(np.asarray, dtype=dtype), SAME)
    for dtype in map(np.dtype, np.typecodes["AllInteger"] + "fd")
}
FUNCTIONS = REDUCTIONS | MEASURES | COMPARISONS | ELEMENTWISE
OPERATIONS = FUNCTIONS | OPERATORS | _DTYPES
