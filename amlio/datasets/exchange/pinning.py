"""`classes=`: gives a new dataset's classes the numbers of a list, or of another dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from amlio.datasets.errors import BadValue, DatasetError, some
from amlio.datasets.values.classes import are_their_own_numbers, whole_number
from amlio.datasets.values.columns import Column, Columns, has_classes
from amlio.diagnostics import count, shown
from amlio.diagnostics.reporter import Reporter

_USUAL_NAMES = ("label", "labels")


class Pins:
    """The classes of the main column of labels and, from a dataset, those of its other columns."""

    def __init__(self, found: list[str] | Columns | None) -> None:
        self._by_column: dict[str, Sequence[str]] = {}
        self._main: Sequence[str] = ()
        self._pinned: dict[str, Sequence[str]] = {}
        self._named_numbers: dict[str, set[str]] = {}
        """The classes of each column in which a label such as 3 stands for that class."""
        if found is None:
            return
        if isinstance(found, list):
            self._main = found
            return
        self._by_column = {name: each.classes for name, each in found.items() if has_classes(each)}
        self._main = self._by_column.get(_main_column(found) or "", ())
        if not any(self._by_column.values()):
            raise DatasetError("the dataset in --classes has no classes", "name one that has")

    def column(self, name: str, among: Columns) -> Column:
        """The named one of the new dataset's columns, with its classes."""
        column = among[name]
        classes = self._by_column.get(name) or (self._main if name == _main_column(among) else ())
        if not classes or not (has_classes(column) or column.type == "int"):
            return column
        self._pinned[name] = classes
        if _numbers_can_stand_for(classes):
            self._named_numbers[name] = set(classes)
        return replace(column if has_classes(column) else Column("label"), classes=tuple(classes))

    def is_pinned(self, name: str) -> bool:
        return name in self._pinned

    def value(self, name: str, label: Any) -> Any:
        """The label to store. A number such as 3 becomes the name of class 3 where that is safe."""
        if name not in self._named_numbers or label is None:
            return label
        if isinstance(label, list):
            return [self.value(name, each) for each in label]
        classes, number = self._pinned[name], whole_number(str(label))
        if number is None or str(label) in self._named_numbers[name]:
            return label
        if number >= len(classes) and are_their_own_numbers(classes):
            return label
        if number >= len(classes):
            message = f"the label {shown(label)} is past the {len(classes):,} classes given"
            raise BadValue(message, "list a name for each number, starting with that of 0")
        return classes[number]

    def check(self, columns: Columns) -> None:
        """Refuses classes that fit no column, and notes the labels that they lacked."""
        if (self._main or self._by_column) and not self._pinned:
            hint = "pack a folder for each class, or choose a column with --column NAME=label"
            raise DatasetError("there is no one column of labels for --classes to number", hint)
        for name, classes in self._pinned.items():
            if added := columns[name].classes[len(classes) :]:
                Reporter().note(
                    f"--classes lacks {count(len(added), 'label')} of the column {shown(name)}, "
                    f"now numbered from {len(classes)}: {some(map(shown, added))}"
                )


def _numbers_can_stand_for(classes: Sequence[str]) -> bool:
    """Whether a label such as 1 can be taken as the number of a class.

    Among "1", "2" and "other", or "10", "20" and "30", the label 1 may well be a name.
    """
    spelt = enumerate(map(whole_number, classes))
    misplaced = [number for place, number in spelt if number is not None and number != place]
    return 2 * len(misplaced) <= len(classes) and all(each >= len(classes) for each in misplaced)


def _main_column(columns: Mapping[str, Column]) -> str | None:
    for name, column in columns.items():
        if name.lower() in _USUAL_NAMES and (has_classes(column) or column.type == "int"):
            return name
    labelled = [name for name, column in columns.items() if has_classes(column)]
    return labelled[0] if len(labelled) == 1 else None
