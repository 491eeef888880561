"""Stand-ins for the few built-in and library functions that bear on a parser."""

from amlio.scripts.parsers.argparse_things import ArgumentParser
from amlio.scripts.parsers.definitions import Function
from amlio.scripts.parsers.things import (
    UNKNOWN,
    Call,
    Collection,
    CommandLine,
    Dictionary,
    External,
    Thing,
    Unreadable,
    constants_of,
    escape,
    items_of,
)

_SYS_ARGV = CommandLine(0, is_copy=False)
_VALUES: dict[str, object] = {
    "sys.argv": _SYS_ARGV,
    "argparse.OPTIONAL": "?",
    "argparse.ZERO_OR_MORE": "*",
    "argparse.ONE_OR_MORE": "+",
    "argparse.REMAINDER": "...",
    "typing.TYPE_CHECKING": False,
}
_COPYING = ("list", "tuple", "set", "frozenset", "sorted")
_READ_ONLY_FUNCTIONS = ("print", "len", "str", "repr", "isinstance", "enumerate", "json.dumps")
_EXITS = ("sys.exit", "exit", "quit", "os._exit", "SystemExit")
_LOSING_TRACK = ("exec", "globals")
_LOSING_TRACK_WITHIN = ("os.exec", "runpy.", "gooey.", "unittest.mock.", "mock.")
_TRANSPARENT_DECORATORS = (
    "torch.distributed.elastic.multiprocessing.errors.record",
    *("torch.no_grad", "torch.inference_mode", "functools.cache", "functools.lru_cache"),
)
_METHOD_DECORATORS = {"staticmethod": "nothing", "classmethod": "class"}


def from_library(name: str) -> object:
    """What a dotted name stands for that the user's code does not define."""
    return _VALUES[name] if name in _VALUES else _Library(name)


class _Library(External):
    def attribute(self, name: str) -> object:
        return from_library(f"{self.name}.{name}")

    def set_attribute(self, name: str, value: object) -> None:
        if f"{self.name}.{name}".startswith(("sys.argv", "sys.exit", "argparse.", "click.")):
            raise Unreadable(f"`{self.name}.{name}` is replaced")
        escape(value)

    def call(self, call: Call) -> object:
        name, first = self.name, call.get(0, "")
        if name == "argparse.ArgumentParser":
            return ArgumentParser(call)
        if name.startswith("click."):
            from amlio.scripts.parsers.click_things import call_click  # Few scripts need it.

            return call_click(name.rpartition(".")[2], call)
        if name in _READ_ONLY_FUNCTIONS:
            return UNKNOWN
        if name in _COPYING and len(call.arguments) == 1:
            return _copy(first, keeps_order=name in ("list", "tuple"))
        if name == "range":
            return _range(call)
        if name == "dict" and call.is_complete and not call.arguments:
            return Dictionary(dict(call.keywords.items()))
        if name in _EXITS and not _is_failure(first):
            raise Unreadable("the script may end well before it reads its arguments")
        if name == "setattr" and isinstance(first, _Library):
            first.set_attribute(str(call.get(1, "")), call.get(2, ""))
        if name in _LOSING_TRACK or name.startswith(_LOSING_TRACK_WITHIN):
            raise Unreadable(f"`{name}` is called")
        if name in _TRANSPARENT_DECORATORS:
            return first if isinstance(first, Function) else self
        if name in _METHOD_DECORATORS and isinstance(first, Function):
            first.receives = _METHOD_DECORATORS[name]
            return first
        if name == "functools.wraps" and isinstance(first, Function):
            return _Wraps(first)
        return UNKNOWN.call(call)


class _Wraps(Thing):
    """`functools.wraps(function)`, which hands its name and its click options to a wrapper."""

    def __init__(self, wrapped: Function) -> None:
        self._wrapped = wrapped

    def call(self, call: Call) -> object:
        wrapper = call.get(0, "wrapper")
        if not isinstance(wrapper, Function):
            return UNKNOWN.call(call)
        wrapper.name = self._wrapped.name
        if self._wrapped.click_parameters:
            wrapper.click_parameters = self._wrapped.click_parameters
        return wrapper


def _copy(original: object, *, keeps_order: bool) -> object:
    if isinstance(original, CommandLine):
        is_same = keeps_order and original.is_intact
        return CommandLine(original.start, is_copy=True) if is_same else UNKNOWN
    if isinstance(original, range):
        return original
    items = items_of(original)
    if items is None or (not keeps_order and constants_of(original) is None):
        escape(original)
        return UNKNOWN
    return Collection(items, original)


def _range(call: Call) -> object:
    numbers = [each for each in call.arguments if isinstance(each, int)]
    if not call.is_complete or len(numbers) != len(call.arguments):
        return UNKNOWN
    try:
        return range(*numbers)
    except (TypeError, ValueError):  # The wrong number of arguments, or a step of 0.
        return UNKNOWN


def _is_failure(status: object) -> bool:
    return isinstance(status, int | str) and status != 0
