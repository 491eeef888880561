"""When a source's own order of classes gives them their numbers."""

from collections.abc import Iterable
from dataclasses import replace

from amlio.datasets.values.columns import Column, has_classes


def listed_classes(names: Iterable[str]) -> tuple[str, ...]:
    """The classes to pin. There are none if all are whole numbers, which number themselves."""
    classes = tuple(dict.fromkeys(names))
    return () if all(name.isdecimal() for name in classes) else classes


def declared_or(declared: Column | None, found: Column) -> Column:
    """The user's type comes first, but one that names no classes keeps those of the source."""
    if declared is None:
        return found
    if has_classes(declared) and not declared.classes:
        return replace(declared, classes=found.classes)
    return declared
