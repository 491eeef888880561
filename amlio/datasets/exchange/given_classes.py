"""Reads what `classes=` names: a list, a file of names, or another dataset."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from amlio.datasets.dataset import View
from amlio.datasets.errors import DatasetError, some
from amlio.datasets.exchange.folders import unreadable
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.stores import Location, Store, open_store
from amlio.datasets.values.columns import Columns
from amlio.diagnostics import shown

GivenClasses = Iterable[str] | View | Location | None


def read_classes(given: Any) -> list[str] | Columns | None:
    """Names, or a dataset's columns, or None if nothing is given."""
    if given is None:
        return None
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
    """Refuses an empty or repeated name, which would shift every number after it."""
    if not names or "" in names:
        raise DatasetError("--classes has an empty name, or none", "give each class a name")
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        message = f"--classes names {some(map(shown, repeated))} more than once"
        raise DatasetError(message, "give each class a name of its own")
    return names
