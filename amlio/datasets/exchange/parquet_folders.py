"""Finds a folder's Parquet files, and the columns that their paths spell."""

import json
import re
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.folders import extension_of, list_folder
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.splits import splits_and_configs
from amlio.diagnostics import shown

_EXTENSIONS = ("parquet", "parq", "pq")
_NULL = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def find_files(root: Path, notes: Notes) -> list[PurePath]:
    """The Parquet files in a folder and its subfolders, as paths relative to the folder."""
    paths = []
    for path in sorted(map(PurePath, list_folder(root)["path"].to_pylist())):
        is_parquet = extension_of(path.name) in _EXTENSIONS
        if path.parent.name == "_delta_log":
            _check_delta_log(root / path)
            notes.add("read as plain Parquet, without the Delta log in", path.parent)
        elif is_parquet and _is_hidden(path):
            notes.add("skipped hidden and temporary files", path)
        elif is_parquet:
            paths.append(path)
        elif not _is_hidden(path) and not path.name.startswith("_"):  # Such as _SUCCESS.
            notes.add("skipped files that are not named as Parquet", path)
    if not paths:
        raise DatasetError(f"there are no .parquet files in {shown(root)}", "check the path")
    return paths


def path_columns(paths: list[PurePath], notes: Notes) -> list[tuple[str, list[Any]]]:
    """Hive partitions, then the split and config. Each has a value for each path."""
    partitions = list(map(_partitions, paths))
    keys = dict.fromkeys(key for each in partitions for key in each)
    columns = [(key, _typed([each.get(key) for each in partitions])) for key in keys]
    unpartitioned = [
        PurePath(*(part for part in path.parent.parts if "=" not in part), path.name)
        for path in paths
    ]
    return [*columns, *splits_and_configs(unpartitioned, notes).items()]


def _is_hidden(path: PurePath) -> bool:
    """Whether the path is hidden, or in a work folder of Spark or Hive such as `_temporary`."""
    if any(part.startswith(".") for part in path.parts):
        return True
    return any(part.startswith("_") and "=" not in part for part in path.parent.parts)


def _partitions(path: PurePath) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for folder in path.parent.parts:
        key, equals, value = folder.partition("=")
        if not equals:
            continue
        if unquote(key) in found:
            message = f"{shown(path)} is in two partitions of {shown(key)}"
            raise DatasetError(message, "rename one of the folders")
        found[unquote(key)] = None if value == _NULL else unquote(value)
    return found


def _typed(texts: list[str | None]) -> list[Any]:
    """The texts as numbers if all would be written the same again, so that 007 stays text."""
    if all(text is None or _PLAIN_INTEGER.fullmatch(text) for text in texts):
        return [None if text is None else int(text) for text in texts]
    return texts


def _check_delta_log(log: Path) -> None:
    """Refuses a Delta table whose files still hold rows that were deleted or replaced."""
    if log.suffix != ".json":
        return
    table = log.parent.parent
    try:
        actions = [json.loads(line) for line in log.read_bytes().splitlines() if line.strip()]
        removed = [unquote(action["remove"]["path"]) for action in actions if "remove" in action]
    except (ValueError, TypeError, KeyError):
        return
    if any((table / path).exists() for path in removed):
        message = f"{shown(table)} is a Delta table whose files hold deleted or replaced rows"
        raise DatasetError(message, "write its current rows as plain Parquet, or VACUUM it")
