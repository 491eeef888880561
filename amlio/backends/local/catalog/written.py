"""Writes out definitions that have no file of the user's, with the files that they name."""

import hashlib
import os
import re
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from amlio.environments.building.locks import Busy, locked
from amlio.storage.files import fetch_files, remove_tree
from amlio.storage.trees import File
from amlio.syntax.dump import dump_yaml
from amlio.system.home import amlio_home
from amlio.vocabulary.references import Name

_PARTIAL = ".partial-"
_ABANDONED_AFTER_SECONDS = 24 * 3600
_HAS_LOCKS = os.name == "posix"
"""Elsewhere no local job can run, but a dry run still writes definitions."""


class DefinitionWriter:
    """Writes definitions, and keeps `clean` from removing them for as long as it exists.

    A run needs them from its first check on, which is well before it has a job.
    """

    def __init__(self) -> None:
        self._lock: ExitStack | None = None

    def write_once(
        self, name: Name, fields: Mapping[str, Any], files: Mapping[str, File] | None = None
    ) -> Path:
        """The path of a YAML file with these fields. `files` lie beside it.

        Its folder is named after its content, so it is never stale. It appears whole or not at all.
        """
        if self._lock is None and _HAS_LOCKS:
            lock = self._lock = ExitStack()
            lock.enter_context(locked(_root(), shared=True, wait=lambda: time.sleep(0.05)))
            weakref.finalize(self, lock.close)
        return _write_once(name, fields, files or {})


@contextmanager
def holding_if_unused() -> Iterator[bool]:
    """Yields whether no run is using the definitions. If so, none can begin to in the block."""
    with ExitStack() as stack:
        is_unused = True
        try:
            if _HAS_LOCKS:
                stack.enter_context(locked(_root()))
        except Busy:
            is_unused = False
        yield is_unused


def _write_once(name: Name, fields: Mapping[str, Any], files: Mapping[str, File]) -> Path:
    text = dump_yaml(dict(fields))
    stored = sorted((key, tree.label, entry.version) for key, (tree, entry) in files.items())
    digest = hashlib.sha256(ascii((text, stored)).encode()).hexdigest()[:16]
    label = re.sub(r"[^\w-]", "_", name.name, flags=re.ASCII)[:64]
    folder = _root() / name.kind / f"{label}-{digest}"
    file = folder / f"{name.noun}.yml"
    if file.exists():
        return file

    _clear_abandoned(folder.parent)
    partial = _partial_beside(folder)
    try:
        fetch_files(files, partial, lambda size: None)
        (partial / file.name).write_text(text, encoding="utf-8")
        partial.rename(folder)
    except OSError:
        if not file.exists():  # Otherwise, another run was quicker.
            raise
    finally:
        remove_tree(partial)
    return file


def written_definitions(older_than: float) -> list[Path]:
    """The folders that `write_once` made at least that many seconds ago."""
    found = []
    for folder in _root().glob("*/*"):
        with suppress(FileNotFoundError):  # A run may be renaming it.
            if time.time() - folder.stat().st_mtime >= older_than:
                found.append(folder)
    return found


def retire(folder: Path) -> Path:
    """Takes a definition out of use, and returns the folder that is left to remove.

    If it were removed in place, an interruption could leave its YAML file without its code.
    """
    retired = _partial_beside(folder)
    with suppress(FileNotFoundError):
        folder.rename(retired)
    return retired


def _root() -> Path:
    return amlio_home() / "definitions"


def _partial_beside(folder: Path) -> Path:
    return folder.with_name(_PARTIAL + os.urandom(8).hex())


def _clear_abandoned(parent: Path) -> None:
    for partial in parent.glob(f"{_PARTIAL}*"):
        with suppress(FileNotFoundError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                remove_tree(partial)
