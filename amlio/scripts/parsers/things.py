"""Stand-ins for the objects of a script, which is traced and never run.

A value is a constant such as `"--rate"` or None, or else a `Thing`. The plain `Thing` is an object
about which nothing is known. Its subclasses know a little of what the real object would do. A value
"escapes" when code that is not traced gets hold of it.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from amlio.scripts.parsers.model import Line, Parser

T = TypeVar("T")
_ONLY_READING = ("index", "count", "get", "items", "copy")


class Unreadable(Exception):
    """What the script accepts cannot be known for certain. The message says why."""


class Parsed(Exception):
    """Ends the trace: the script has handed its command line to a parser."""

    def __init__(self, parser: Parser, at: Line) -> None:
        self.parser, self.at = parser, at


class Progress:
    """What the stand-ins share with the tracer."""

    def __init__(self, changing: set[str]) -> None:
        self.changing = changing
        """The names of lists and dictionaries that other code may change."""
        self.is_certain = True
        """Whether every run of the script passes through the code that is being traced."""
        self.changes: list[Line] = []
        """The calls that have built on a parser so far."""
        self.relied_on: set[str] = set()
        """The names of the lists and dictionaries from which choices were read."""


class Call(NamedTuple):
    """The evaluated arguments of a call in the script."""

    arguments: list[object]
    keywords: dict[str, object]
    is_complete: bool
    """False if `*` or `**` adds arguments that are not known."""
    line: Line
    progress: Progress

    def get(self, position: int, keyword: str, default: object = None) -> object:
        """The argument at this position, or else the one with this keyword."""
        if position < len(self.arguments):
            return self.arguments[position]
        return self.keywords.get(keyword, default)

    def setting(self, keyword: str, kind: type[T], default: T) -> T:
        """The value of a keyword. Raises `Unreadable` unless it is a constant of this type."""
        value = self.keywords.get(keyword)
        if value is None and (keyword not in self.keywords or kind is not bool):
            return default
        if not isinstance(value, kind):
            raise Unreadable(f"`{keyword}` is not a constant")
        return value

    def choices(self, value: object) -> tuple[object, ...] | range | None:
        """The members of a `choices` argument, or None if they are unknown or may change."""
        if isinstance(value, Collection):
            if value.names & self.progress.changing:
                return None
            self.progress.relied_on |= value.names
        # Choices that are empty here are filled in somewhere else.
        return constants_of(value) or None

    def touches_a_parser(self) -> None:
        """Notes that this call builds or uses a parser. Raises `Unreadable` if it is in doubt."""
        if not self.progress.is_certain:
            raise Unreadable("a parser is built or used under a condition, or in a loop")
        if not self.is_complete:
            raise Unreadable("a parser is given `*` or `**` arguments")
        self.progress.changes.append(self.line)


class Thing:
    def attribute(self, name: str) -> object:
        return Method(self, name)

    def set_attribute(self, name: str, value: object) -> None:
        escape(value)

    def call(self, call: Call) -> object:
        escape(*call.arguments, *call.keywords.values())
        return UNKNOWN

    def call_method(self, name: str, call: Call) -> object:
        self.escape()
        return UNKNOWN.call(call)

    def escape(self) -> None:
        """Notes that untraced code gets hold of the object, and may do anything with it."""


class _Unknown(Thing):
    def attribute(self, name: str) -> object:
        return self


UNKNOWN: Thing = _Unknown()


class Method(Thing):
    """An attribute that has not been called yet, such as `parser.add_argument`."""

    def __init__(self, owner: Thing, name: str) -> None:
        self.owner, self.name = owner, name

    def attribute(self, name: str) -> object:
        self.escape()
        return UNKNOWN

    def call(self, call: Call) -> object:
        return self.owner.call_method(self.name, call)

    def escape(self) -> None:
        self.owner.escape()


class PartOfParser(Thing):
    """A parser or a piece of one. If it escapes, flags may be added unseen, so the trace ends."""

    def set_attribute(self, name: str, value: object) -> None:
        if name not in ("description", "epilog", "usage", "prog", "formatter_class", "help"):
            raise Unreadable(f"`{name}` is set on a parser")

    def escape(self) -> None:
        raise Unreadable("a parser is handed to code that is not read")


class Collection(Thing):
    """A list, tuple or set."""

    def __init__(self, items: Iterable[object], *sources: object) -> None:
        self.items: list[object] | None = list(items)
        """None once it may have been changed."""
        self.names: set[str] = set()
        """The variables that have held it, or the collections that it was made from."""
        for source in sources:
            if isinstance(source, Collection):
                self.names |= source.names

    def call_method(self, name: str, call: Call) -> object:
        if name not in _ONLY_READING:
            return super().call_method(name, call)
        self.lose_contents()
        return UNKNOWN.call(call)

    def lose_contents(self) -> None:
        """Lets the members escape, though the collection itself stays as it is."""
        escape(*self.items or ())

    def escape(self) -> None:
        items, self.items = self.items, None
        escape(*items or ())


class Dictionary(Collection):
    """A dictionary. Its `items` are its keys, as when Python iterates over it."""

    def __init__(self, entries: dict[object, object]) -> None:
        super().__init__(entries)
        self.entries = entries

    def call_method(self, name: str, call: Call) -> object:
        if self.items is not None and name in ("keys", "values"):
            return Collection(self.items if name == "keys" else self.entries.values(), self)
        return super().call_method(name, call)

    def lose_contents(self) -> None:
        escape(*self.entries.values())

    def escape(self) -> None:
        if self.items is not None:
            self.items = None
            escape(*self.entries.values())


def escape(*values: object) -> None:
    for value in values:
        if isinstance(value, Thing):
            value.escape()


def is_constant(value: object) -> bool:
    return not isinstance(value, Thing)


def items_of(value: object) -> list[object] | None:
    return value.items if isinstance(value, Collection) else None


def entries_of(value: object) -> dict[str, object] | None:
    """The entries of a dictionary that could be passed with `**`, or None."""
    if not isinstance(value, Dictionary) or value.items is None:
        return None
    return {str(key): each for key, each in value.entries.items()}


def constants_of(value: object) -> tuple[object, ...] | range | None:
    """The members of a collection, if all of them are known."""
    if isinstance(value, range):
        return value
    items = items_of(value)
    return tuple(items) if items is not None and all(map(is_constant, items)) else None


def texts_of(values: Iterable[object] | None, what: str) -> list[str]:
    """The values as strings. Raises `Unreadable`, naming `what`, unless all are constant text."""
    given = [UNKNOWN] if values is None else list(values)
    texts = [value for value in given if isinstance(value, str) and value]
    if len(texts) < len(given):
        raise Unreadable(f"{what} is not a constant")
    return texts


def truth_of(value: object) -> bool | None:
    """What `if` makes of it, or None if that is not known."""
    if is_constant(value):
        return bool(value)
    if isinstance(value, PartOfParser):
        return True
    items = items_of(value)
    return None if items is None else bool(items)


class External(Thing):
    """Something from outside the user's code, known only by its name, such as `json.loads`."""

    def __init__(self, name: str) -> None:
        self.name = name


def name_of(value: object) -> str | None:
    return value.name if isinstance(value, External) else None


class CommandLine(Thing):
    """`sys.argv`, or a copy of it from some index on."""

    def __init__(self, start: int, *, is_copy: bool) -> None:
        self.start, self.is_copy, self.is_intact = start, is_copy, True

    def call_method(self, name: str, call: Call) -> object:
        return UNKNOWN if name in _ONLY_READING else super().call_method(name, call)

    def escape(self) -> None:
        if not self.is_copy:
            raise Unreadable("`sys.argv` may be changed")
        self.is_intact = False


def expect_the_command_line(value: object) -> None:
    """Raises `Unreadable` unless the value to be parsed is None or `sys.argv[1:]`."""
    is_all_of_it = isinstance(value, CommandLine) and value.start == 1 and value.is_intact
    if value is not None and not is_all_of_it:
        raise Unreadable("the parser is given other arguments than the command's")


def escape_contents(value: object) -> None:
    """Lets a collection's members escape, but not the collection. Any other value escapes."""
    if isinstance(value, Collection):
        value.lose_contents()
    elif not isinstance(value, CommandLine):
        escape(value)


class LazyImport(Thing):
    """A name that is imported from a module which has not been traced yet."""

    def __init__(self, module: Thing, name: str) -> None:
        self.module, self.name = module, name


def resolved(value: object) -> object:
    return value.module.attribute(value.name) if isinstance(value, LazyImport) else value
