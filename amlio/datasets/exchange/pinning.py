"""`classes=`: gives a new dataset's classes the numbers of a list, or of another dataset."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from amlio.datasets.dataset import View
from amlio.datasets.errors import BadValue, DatasetError, some
from amlio.datasets.exchange.folders import unreadable
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.stores import Location, Store, open_store
from amlio.datasets.values.classes import are_their_own_numbers, whole_number
from amlio.datasets.values.columns import Column, Columns, has_classes
from amlio.diagnostics import count, shown
from amlio.diagnostics.reporter import Reporter

GivenClasses = Iterable[str] | View | Location | None
_USUAL_NAMES = ("label", "labels")


class Pins:
    """The classes of the main column of labels and, from a dataset, those of its other columns."""

    def __init__(self, given: GivenClasses) -> None:
        self._by_column: dict[str, Sequence[str]] = {}
        self._main: Sequence[str] = ()
        self._pinned: dict[str, Sequence[str]] = {}
        self._named_numbers: dict[str, set[str]] = {}
        """The classes of each column in which a label such as 3 stands for that class."""
        if given is None:
            return
        found = _read(given)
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

    def value(self, name: str, label: Any) -> Any:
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
        """Once all samples are in."""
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
    """Among "1", "2" and "other", or "10", "20" and "30", the label 1 may well be a name."""
    spelt = enumerate(map(whole_number, classes))
    misplaced = [number for place, number in spelt if number is not None and number != place]
    return 2 * len(misplaced) <= len(classes) and all(each >= len(classes) for each in misplaced)


def _main_column(columns: Mapping[str, Column]) -> str | None:
    for name, column in columns.items():
        if name.lower() in _USUAL_NAMES and (has_classes(column) or column.type == "int"):
            return name
    labelled = [name for name, column in columns.items() if has_classes(column)]
    return labelled[0] if len(labelled) == 1 else None


def _read(given: Any) -> list[str] | Columns:
    """Names, or a dataset's columns."""
    if isinstance(given, View):
        return given.columns
    if isinstance(given, Mapping | set | frozenset) or not isinstance(
        given, str | os.PathLike | Store | Iterable
    ):
        message = f"classes cannot be the {type(given).__name__} given"
        raise DatasetError(message, "give a list of names in the order of their numbers")
    if not isinstance(given, str | os.PathLike | Store):
        return _checked([str(each) for each in given])
    if isinstance(given, Store) or "://" in os.fspath(given) or os.path.isdir(given):
        return Repository(open_store(given)).resolve(MAIN).columns
    if os.path.isfile(given):
        return _checked(_names_in_file(Path(given)))
    if "," not in os.fspath(given):
        hint = "give a dataset, a file with a name on each line, or names such as cat,dog"
        raise DatasetError(f"--classes: there is no dataset or file {shown(given)}", hint)
    return _checked([name.strip() for name in os.fspath(given).split(",")])


def _names_in_file(path: Path) -> list[str]:
    if path.suffix.lower() in (".json", ".yaml", ".yml"):  # Its lines would pass for names.
        message = f"--classes cannot read {shown(path)}, which is JSON or YAML"
        raise DatasetError(message, "give a text file with a name on each line")
    try:
        raw = path.read_bytes()
        text = raw.decode(json.detect_encoding(raw)).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise unreadable(path, error) from None
    except UnicodeError:
        raise DatasetError(f"{shown(path)} is not UTF-8 text", "save it as UTF-8") from None
    # Only a lone line is a list between commas, since ImageNet's names have them too.
    separator = "\n" if "\n" in text.strip() else ","
    return [name.strip() for name in text.strip().split(separator)]


def _checked(names: list[str]) -> list[str]:
    """A gap or a repeat would shift every number after it."""
    if not names or "" in names:
        raise DatasetError("--classes has an empty name, or none", "give each class a name")
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        message = f"--classes names {some(map(shown, repeated))} more than once"
        raise DatasetError(message, "give each class a name of its own")
    return names
