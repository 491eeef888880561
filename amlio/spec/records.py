"""Typed mappings. A class declares each key once, for readers, rules, schemas and the reference.

    class Limits(Record):
        timeout = integer("How long the job may run, in seconds.", minimum=1)

`limits.timeout` is then an int, or None if it is absent, invalid or bound to a pipeline's input.
`limits.at("timeout")` is where it stands.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar, overload

from amlio.diagnostics import Position, Route, Span
from amlio.spec.local_paths import LocalPath, local_paths
from amlio.spec.project import Project
from amlio.spec.shapes import Shape
from amlio.spec.spots import FindComponent, SpecFile, Spot, Target
from amlio.syntax.document import Document

T_co = TypeVar("T_co", covariant=True)


class Field(Generic[T_co]):
    """One key of a record. `fields.py` has the usual kinds."""

    def __init__(self, shape: Shape, read: Callable[[Spot], T_co], key: str = "") -> None:
        self.shape, self.read, self.key = shape, read, key
        self.holds_records = False

    def __set_name__(self, _: type, name: str) -> None:
        self.name, self.key = name, self.key or name

    @overload
    def __get__(self, record: None, _: type) -> "Field[T_co]": ...

    @overload
    def __get__(self, record: "Record", _: type) -> T_co: ...

    def __get__(self, record: "Record | None", _: type) -> "Field[T_co] | T_co":
        if record is None:
            return self
        # The record's own attribute hides this one from now on, so a key is read only once.
        value = vars(record)[self.name] = self.read(record.at(self.key))
        return value


class Record:
    """A typed mapping in a file.

    A record that the file does not have is false, and all its keys read as absent.
    """

    REQUIRED: ClassVar[list[str]] = []
    REQUIRED_BY_TYPE: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    KEYS_BY_TYPE: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Keys that go only with some values of `type`."""
    MISPLACED: ClassVar[Mapping[str, str]] = {}
    IS_LENIENT: ClassVar[bool] = False
    IS_OPEN: ClassVar[bool] = False
    TAKES_BINDINGS: ClassVar[bool] = False
    """`Shape` explains these last four."""

    FIELDS: ClassVar[dict[str, Field[Any]]] = {}
    SHAPE: ClassVar[Shape]

    def __init_subclass__(cls) -> None:
        cls.FIELDS = {}
        for each in cls.__mro__:  # A class's own field wins over one that it inherits.
            for field in vars(each).values():
                if isinstance(field, Field):
                    cls.FIELDS.setdefault(field.key, field)
        cls.SHAPE = Shape(
            ("object",),
            doc=(cls.__doc__ or "").partition("\n")[0],
            keys={key: field.shape for key, field in cls.FIELDS.items()},
            required=tuple(cls.REQUIRED),
            required_by_type=cls.REQUIRED_BY_TYPE,
            misplaced=cls.MISPLACED,
            is_lenient=cls.IS_LENIENT,
            is_open=cls.IS_OPEN,
            takes_bindings=cls.TAKES_BINDINGS,
        )

    def __init__(self, spot: Spot) -> None:
        self.spot = spot
        self.fields = spot.mapping

    def __bool__(self) -> bool:
        return self.spot.value is not None

    def __contains__(self, key: str) -> bool:
        return key in self.fields

    def at(self, *route: Any) -> Spot:
        return self.spot.at(*route)

    def walk(self) -> Iterator["Record"]:
        """This record, and those that the file has within it."""
        yield self
        for field in self.FIELDS.values():
            if field.holds_records and field.key in self.fields:
                held = getattr(self, field.name)
                for inner in held.values() if isinstance(held, dict) else [held]:
                    if isinstance(inner, Record):
                        yield from inner.walk()


class Spec(Record):
    """What may have a file of its own: a job, a component, an environment and so on."""

    KIND: ClassVar[str] = ""

    @property
    def file(self) -> SpecFile:
        return self.spot.file

    @property
    def document(self) -> Document:
        return self.file.document

    @property
    def project(self) -> Project:
        return self.file.project

    @property
    def target(self) -> Target:
        return self.file.target

    @cached_property
    def local_paths(self) -> list[LocalPath]:
        return list(local_paths(self.spot.written, self.spot.route))

    def position(self, route: Route, *, key: bool = False, within: Span | None = None) -> Position:
        return self.at(*route).position(key=key, within=within)


R = TypeVar("R", bound=Record)
S = TypeVar("S", bound=Spec)


def read_as(
    kind: type[S],
    document: Document,
    project: Project,
    target: Target,
    find_component: FindComponent | None = None,
) -> S:
    return kind(Spot(SpecFile(kind.KIND, document, kind.SHAPE, project, target, find_component)))
