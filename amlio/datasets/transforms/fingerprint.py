"""A digest of functions and all that they can reach, equal in every process that has the same.

A pickle will not do: it differs between processes, and names importable code without holding it.
"""

import copyreg
import hashlib
import os
import sys
import threading
import types
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from amlio.datasets.transforms.sources import file_digest, is_installed

_PLAIN = (type(None), bool, int, float, complex, str)
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}
_WAYS_TO_ANY_GLOBAL = {"globals", "eval", "exec", "modules", "__globals__"}
_WAYS_TO_VARIABLES = {"environ", "getenv"}


class Opaque(Exception):
    """The functions use something whose changes cannot be seen. Its text names that."""


def fingerprint(value: Any) -> str:
    """The digest of a value and all that it reaches. Raises Opaque if a part is unreadable."""
    try:
        walk = _Walk()
        reached = walk.digest(value)
        return walk.digest([reached, walk.outside_settings()]).hex()
    except RecursionError:
        raise Opaque("a deeply nested value") from None


class _Walk:
    """Digests values, and notes the environment variables that they name on the way."""

    def __init__(self) -> None:
        # Each value is kept, or a later one could take its id.
        self._seen: dict[int, tuple[Any, bytes]] = {}
        self._variables = dict(os.environ)
        self._notable = {*self._variables, *_WAYS_TO_VARIABLES, "argv"}
        self._met: set[str] = set()

    def outside_settings(self) -> list[Any]:
        """The variables and arguments that the code names, even if a helper looks them up."""
        settings: list[Any] = []
        if self._met & _WAYS_TO_VARIABLES:
            settings += [(name, self._variables.get(name)) for name in sorted(self._met)]
        if "argv" in self._met:
            settings.append(list(sys.argv))
        return settings

    def digest(self, value: Any) -> bytes:
        if type(value) is str and value in self._notable:
            self._met.add(value)
        if type(value) in _PLAIN:
            return hashlib.sha256(repr(value).encode()).digest()
        if type(value) is bytes:
            return hashlib.sha256(b"bytes" + value).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"cycle {len(self._seen)}".encode()
            digest = hashlib.sha256(type(value).__name__.encode())
            if type(value) in (set, frozenset):
                digest.update(b"".join(sorted(map(self.digest, value))))
            else:
                for part in _parts(value):
                    digest.update(self.digest(part))
            self._seen[id(value)] = value, digest.digest()
        return self._seen[id(value)][1]


def _parts(value: Any) -> Iterable[Any]:
    """The values that together make this one what it is."""
    kind = type(value)
    if kind in (list, tuple):
        return list(value)
    if kind in (dict, types.MappingProxyType):
        return [part for item in value.items() for part in item]
    if kind is types.FunctionType:
        return _function_parts(value)
    if kind is types.CodeType:
        return _code_parts(value)
    if kind in (types.MethodType, staticmethod, classmethod):
        return [value.__func__, getattr(value, "__self__", None)]
    if kind is property:
        return [value.fget, value.fset, value.fdel]
    if kind in _LOCKS:
        return []
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    return _object_parts(value)


def _function_parts(function: types.FunctionType) -> list[Any]:
    code = function.__code__
    closure = [cell.cell_contents for cell in function.__closure__ or () if _is_set(cell)]
    # A library's decorator holds the user's function in these.
    held = [closure, function.__defaults__, function.__kwdefaults__, vars(function)]
    if not _is_users_function(function):
        return [function.__module__, function.__qualname__, *held]
    names = [name for each in _with_inner(code) for name in each.co_names]
    used = _named_in(function.__globals__, names)
    imported_inside = [sys.modules.get(name) for name in names]
    attributes = _attributes_of_modules([*used.values(), *closure, *imported_inside], names)
    parts: list[Any] = [code, *held, used, attributes]
    if _WAYS_TO_ANY_GLOBAL.intersection(names):
        parts.append(_whole_source(function))
    return parts


def _code_parts(code: types.CodeType) -> list[Any]:
    """The parts of a code object, without its file and line numbers.

    So a comment or a moved function changes nothing.
    """
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_names, code.co_varnames, code.co_freevars
    return [code.co_code, code.co_consts, arguments, names, getattr(code, "co_exceptiontable", b"")]


def _class_parts(kind: type) -> list[Any]:
    module = sys.modules.get(kind.__module__)
    if module and not _is_users_module(module):
        patches = [member for member in vars(kind).values() if _is_users_function(member)]
        return [kind.__module__, kind.__qualname__, patches]
    members = {name: each for name, each in vars(kind).items() if name not in _BOOKKEEPING}
    return [kind.__qualname__, type(kind), kind.__bases__, members]


def _object_parts(value: Any) -> list[Any]:
    """An object's class, and what a pickle of it would be made from."""
    try:
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):  # Its pickle holds a memory address.
            contents = value.detach().cpu().flatten().contiguous().view(torch.uint8).numpy()
            return [str(value.dtype), list(value.shape), contents.tobytes()]
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        raise Opaque(f"a {type(value).__name__}") from None
    if isinstance(reduced, str):  # It goes by its name, as a function behind `lru_cache` does.
        return [type(value), reduced, getattr(value, "__module__", None), _attributes(value)]
    return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in reduced)]


def _attributes(value: Any) -> dict[str, Any]:
    return dict(getattr(value, "__dict__", {}))


def _attributes_of_modules(values: list[Any], names: list[str]) -> list[dict[str, Any]]:
    """The attributes of the user's modules that the code may use, such as `helpers.scale`."""
    found, waiting, done = [], list(values), set()
    while waiting:
        module = waiting.pop()
        if isinstance(module, types.ModuleType) and _is_users_module(module) and module not in done:
            done.add(module)
            everything = [name for name in vars(module) if not name.startswith("__")]
            is_dynamic = "getattr" in names or "vars" in names
            found.append(_named_in(vars(module), everything if is_dynamic else names))
            waiting += found[-1].values()
    return found


def _whole_source(function: types.FunctionType) -> str:
    digest = file_digest(Path(function.__code__.co_filename))
    if digest is None:
        raise Opaque(f"what {function.__name__} finds with eval, exec or globals")
    return digest


def _named_in(namespace: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


def _with_inner(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner(constant)


def _is_users_function(value: Any) -> bool:
    return type(value) is types.FunctionType and not is_installed(value.__code__.co_filename)


def _is_users_module(module: types.ModuleType) -> bool:
    attributes = vars(module)
    if file := attributes.get("__file__"):
        return not is_installed(file)
    # With no file: a notebook, a folder with no __init__.py, or a part of a compiled library.
    folders = attributes.get("__path__", ())
    return module.__name__ == "__main__" or not all(map(is_installed, folders))


def _is_set(cell: types.CellType) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True
