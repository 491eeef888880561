"""Tells whether a rerun has the same functions, and so may use what the last run made."""

import hashlib
import pickle
import types
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import partial
from typing import Any


def fingerprint(value: Any, module: str | None = None) -> str:
    """Follows a function's code, defaults, closure and globals, as far as its own module goes."""
    digest = hashlib.sha256()
    for piece in _pieces(value, module, set()):
        digest.update(piece if isinstance(piece, bytes) else repr(piece).encode())
    return digest.hexdigest()


def _pieces(value: Any, module: str | None, above: set[int]) -> Iterator[Any]:
    """Pickles will not do: they differ between processes, and leave out importable code."""
    if value is None or isinstance(value, str | bytes | int | float):
        yield value
    elif id(value) not in above:
        yield type(value).__name__
        if isinstance(value, types.FunctionType | type) and module is None:
            module = value.__module__
        for part in _parts(value, module):
            yield from _pieces(part, module, above | {id(value)})


def _parts(value: Any, module: str | None) -> list[Any]:
    if isinstance(value, types.FunctionType | type) and value.__module__ != module:
        return [value.__module__, value.__qualname__, getattr(value, "__code__", None)]
    if isinstance(value, types.FunctionType):
        used = {n: value.__globals__[n] for n in _names(value.__code__) if n in value.__globals__}
        closure = [cell.cell_contents for cell in value.__closure__ or () if _is_set(cell)]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, type):
        return [each for name, each in vars(value).items() if callable(each) or name[0] != "_"]
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, Set):
        return sorted(fingerprint(each, module) for each in value)
    if isinstance(value, list | tuple):
        return list(value)
    if callable(value) and hasattr(value, "__dict__"):
        return [type(value), vars(value)]
    with suppress(Exception):
        return [pickle.dumps(value)]
    return [getattr(value, "__dict__", None)]


def _names(code: types.CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _is_set(cell: types.CellType) -> bool:
    return cell != types.CellType()
