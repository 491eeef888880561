"""The functions through which DuckDB calls NumPy and the user's code."""

import inspect
import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from amlio.datasets.errors import BadValue, DatasetError
from amlio.datasets.format.repository import Repository
from amlio.datasets.query.cancelling import Cancellation
from amlio.datasets.query.links import LinkGuard
from amlio.datasets.query.recipes import Functions, evaluate
from amlio.datasets.values.columns import COMPUTED
from amlio.diagnostics import shown

_RESULTS = {
    "bool": ("BOOLEAN", pa.bool_()),
    "int": ("BIGINT", pa.int64()),
    "float": ("DOUBLE", pa.float64()),
    "str": ("VARCHAR", pa.string()),
    "shape": ("BIGINT[]", pa.list_(pa.int64())),
    "npy": ("BLOB", pa.binary()),
}


def result_kind(name: str, function: Callable[..., Any]) -> str:
    """The kind of result that a user's function is annotated with, or by default "float"."""
    if not re.fullmatch(r"[A-Za-z]\w*", name) or not callable(function):
        raise DatasetError(f"{shown(name)} cannot be a function", "map plain names to functions")
    try:
        annotation = str(inspect.signature(function).return_annotation)
    except ValueError:
        return "float"
    if "ndarray" in annotation.lower():
        return "npy"
    found = re.search(r"\b(bool|int|str)\b", annotation)
    return found[1] if found else "float"


class Callbacks:
    def __init__(
        self,
        repository: Repository,
        functions: Functions,
        guard: LinkGuard,
        cancellation: Cancellation,
    ) -> None:
        self._repository, self._functions, self._guard = repository, functions, guard
        self._cancellation = cancellation
        self.failure: BaseException | None = None
        """As it was raised. DuckDB passes on only its text."""

    def register(self, connection: Any, sql: str) -> bool:
        """Registers the Python functions that the SQL calls. Returns whether any uses NumPy."""
        kinds = [kind for kind in _RESULTS if f"__array_{kind}(" in sql]
        add = partial(connection.create_function, null_handling="special")
        for kind in kinds:
            add(f"__array_{kind}", self._callback(kind), None, _RESULTS[kind][0], type="arrow")
        if "__positions(" in sql:
            add("__positions", _positions, ["BIGINT"] * 4, "BIGINT[]")
        return bool(kinds)

    def _callback(self, kind: str) -> Callable[..., Any]:
        def finish(result: Any) -> Any:
            self._cancellation.check()
            return _converted(kind, result)

        def callback(*arguments):  # type: ignore[no-untyped-def]  # DuckDB reads annotations.
            try:
                self._guard.check(COMPUTED, arguments[0])
                cells = arguments[0].to_pylist()
                results = evaluate(self._repository, cells, self._functions, finish)
                return pa.array(results, _RESULTS[kind][1])
            except BaseException as error:
                self.failure = error
                raise

        return callback


def _converted(kind: str, result: Any) -> Any:
    """The result as DuckDB takes that `kind`. Raises BadValue if that would change its value."""
    if result is None or kind == "shape":
        return result
    if kind == "npy":
        file = io.BytesIO()
        np.save(file, result, allow_pickle=False)
        return file.getvalue()
    if np.ndim(result):
        message = f"the expression gives an array of shape {np.shape(result)}, not one value"
        raise BadValue(message, "reduce it, as with MEAN(...), ANY(...) or ALL(...)")
    value = np.asarray(result).item()
    if value != value:  # The query makes a float's NaN a NULL, unless ISNAN asks about it.
        return value if kind == "float" else None
    convert = {"bool": bool, "int": int, "float": float, "str": str}[kind]
    mixes_text_and_numbers = (kind == "str") != isinstance(value, str)
    if mixes_text_and_numbers or (kind != "float" and convert(value) != value):
        hint = "annotate a function of yours with -> bool, int, float, str or numpy.ndarray"
        raise BadValue(f"the result {shown(value)} is no {kind}", hint)
    if kind == "int" and not -(2**63) <= value < 2**63:
        raise BadValue(
            f"the result {shown(value)} does not fit 64 bits", "cast the array to DOUBLE"
        )
    return convert(value)


def _positions(length, start, stop, step):  # type: ignore[no-untyped-def]
    return None if length is None else list(range(1, length + 1)[start:stop:step])
