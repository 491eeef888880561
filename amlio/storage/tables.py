"""The files that an MLTable's `paths` select, and where the data runtime puts them."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from amlio.diagnostics import AmlioError, shown
from amlio.storage.trees import File, LocalTree, Tree
from amlio.vocabulary import locations
from amlio.vocabulary.patterns import is_literal, matcher, split_pattern

Selected = dict[str, File]
"""By address, as the runtime names a file: an absolute path, or an https URL."""
Resolve = Callable[[str], "Path | locations.Blob | File"]
"""Finds what a path in the table names."""

_KINDS = ("file", "folder", "pattern")


def table_entries(table: Any) -> list[tuple[str, str]]:
    paths = table.get("paths") if isinstance(table, dict) else None
    if not isinstance(paths, list) or not all(isinstance(entry, dict) for entry in paths):
        raise AmlioError(
            "the MLTable lists no `paths`", "write entries such as `- folder: ./images`"
        )
    return [(kind, str(entry[kind])) for entry in paths for kind in _KINDS if kind in entry]


def select(entries: Sequence[tuple[str, str]], resolve: Resolve) -> Selected:
    selected: Selected = {}
    for kind, text in entries:
        found = dict(_select(kind, text, resolve))
        if not found and kind == "file":
            raise AmlioError(f"the MLTable's file {shown(text)} does not exist", "check its path")
        selected |= found
    if not selected:
        listed = ", ".join(shown(text) for _, text in entries[:3])
        hint = "check the paths; `*` stays within a folder, and `**/*` crosses folders"
        raise AmlioError(f"the MLTable selects no files: {listed}", hint)
    return selected


def _select(kind: str, text: str, resolve: Resolve) -> Iterator[tuple[str, File]]:
    path, mark, query = text, "", ""
    if "sig=" in text:  # The question mark before a SAS is no wildcard.
        path, mark, query = text.rpartition("?")
    if kind == "pattern" and not is_literal(path):
        folder, pattern = split_pattern(path)
        place = resolve((folder or "./") + mark + query)
    else:
        place, pattern = resolve(text), "**"
    matches = matcher(pattern).fullmatch
    if isinstance(place, File):
        yield text.partition("?")[0], place
        return
    tree, address = _opened(place)
    for entry in tree.entries():
        actual = "folder" if entry.name else "file"  # A single file's entry has no name.
        if kind not in (actual, "pattern"):
            message = f"{shown(text)} is a {actual}, but the MLTable takes it for a {kind}"
            raise AmlioError(message, f"write it as `- {actual}: PATH`")
        if matches(entry.name):
            yield f"{address}/{entry.name}".rstrip("/"), File(tree, entry)


def _opened(place: "Path | locations.Blob") -> tuple[Tree, str]:
    if isinstance(place, Path):
        return LocalTree(place), Path(os.path.abspath(place)).as_posix().rstrip("/")
    from amlio.storage.blobs import BlobTree

    tree = BlobTree(place)
    return tree, tree.label.rstrip("/")


def as_mounted(selected: Selected) -> dict[str, File]:
    """The files by their names under `eval_mount`, which drops the folders that all share."""
    paths = [address.rpartition("://")[2].lstrip("/").split("/") for address in selected]
    levels = zip(*(parts[:-1] for parts in paths), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    names = ("/".join(parts[shared:]) for parts in paths)
    return dict(zip(names, selected.values(), strict=True))


def as_downloaded(selected: Selected) -> dict[str, File]:
    """The files by their names under `eval_download`, which keeps each whole address."""

    def name(address: str) -> str:
        if "://" not in address:
            return address.lstrip("/")
        return f"{urlsplit(address).scheme}%3A/%2F{address.partition('://')[2]}"

    return {name(address): file for address, file in selected.items()}
