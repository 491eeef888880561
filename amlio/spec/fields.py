"""The kinds of key that a record can declare."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from amlio.spec.records import Field, R
from amlio.spec.shapes import INVALID, Form, Shape
from amlio.spec.spots import Spot

T = TypeVar("T")

SCALAR = ("string", "number", "boolean")
ANY = Shape(())
TEXT = Shape(("string",))
NOT_NULL = Shape((*SCALAR, "object", "array"))


def text_or_none(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def text(
    doc: str, example: str = "", *, form: Form | None = None, key: str = ""
) -> Field[str | None]:
    shape = Shape(("string",), doc, example, form=form)
    return Field(shape, lambda spot: text_or_none(spot.value), key)


def text_or_empty(doc: str, example: str) -> Field[str]:
    return Field(Shape(("string",), doc, example), lambda spot: text_or_none(spot.value) or "")


def choice(doc: str, *choices: str) -> Field[str | None]:
    shape = Shape(("string",), doc, choices=choices)
    return Field(shape, lambda spot: spot.value if spot.value in choices else None)


def integer(
    doc: str,
    minimum: int | None = None,
    maximum: int | None = None,
    *,
    example: str = "",
    or_null: bool = False,
) -> Field[int | None]:
    types = ("integer", "null") if or_null else ("integer",)
    shape = Shape(types, doc, example, minimum=minimum, maximum=maximum)
    return Field(shape, lambda spot: spot.value if isinstance(spot.value, int) else None)


def number(doc: str, *, or_null: bool = False) -> Field[float | None]:
    shape = Shape(("number", "null") if or_null else ("number",), doc)
    return Field(shape, lambda spot: spot.value if isinstance(spot.value, int | float) else None)


def flag(doc: str, *, default: bool = False) -> Field[bool]:
    shape = Shape(("boolean",), doc, "true")
    return Field(shape, lambda spot: spot.value if isinstance(spot.value, bool) else default)


def any_of(
    types: Sequence[str], doc: str, *, each: Shape | None = None, key: str = ""
) -> Field[Any]:
    """A key that takes one of several types. With no types, it takes anything."""
    shape = Shape(tuple(types), doc, each=each)
    return Field(shape, lambda spot: None if spot.value is INVALID else spot.value, key)


def set_by_azure(key: str = "") -> Field[Any]:
    return any_of((), "Azure ML sets this key, and ignores a value that you give.", key=key)


def schema_address() -> Field[Any]:
    return any_of(("string",), "The schema that editors check the file against.", key="$schema")


def items(doc: str, example: str, each: Shape = TEXT, *, key: str = "") -> Field[list[Any]]:
    shape = Shape(("array",), doc, example, each=each)
    return Field(shape, lambda spot: spot.value if isinstance(spot.value, list) else [], key)


def mapping(doc: str, each: Shape = ANY, *, key: str = "") -> Field[dict[Any, Any]]:
    """A key that takes a mapping, whose own keys the user chooses."""
    shape = Shape(("object",), doc, "{NAME: VALUE}", each=each)
    return Field(shape, lambda spot: spot.mapping, key)


def labels(doc: str) -> Field[dict[Any, Any]]:
    return mapping(doc, Shape(("string", "null")))


def record(kind: type[R], doc: str, example: str, *, or_text: Shape | None = None) -> Field[R]:
    """A key that takes a record, or else the short form that `or_text` describes."""
    shape = kind.SHAPE._replace(doc=doc, example=example)
    if or_text is not None:
        types = (*or_text.types, "object")
        shape = shape._replace(types=types, choices=or_text.choices, form=or_text.form)
    return holding_records(Field(shape, kind))


def named(doc: str, example: str, each: Shape, read: Callable[[Spot], T]) -> Field[dict[str, T]]:
    """A key that takes typed values, under names that the user chooses."""

    def read_all(spot: Spot) -> dict[str, T]:
        return {str(name): read(spot.at(name)) for name in spot.mapping}

    return Field(Shape(("object",), doc, example, each=each), read_all)


def records(kind: type[R], doc: str, example: str) -> Field[dict[str, R]]:
    return holding_records(named(doc, example, kind.SHAPE, kind))


def holding_records(field: Field[T]) -> Field[T]:
    """Marks a field as one that `Record.walk` goes into."""
    field.holds_records = True
    return field


def belongs_under(parent: str, *keys: str) -> dict[str, str]:
    return dict.fromkeys(keys, f"move it under `{parent}`")
