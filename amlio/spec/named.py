"""Reads the files that define an asset under a name, and picks the one that a reference means."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from amlio.diagnostics import AmlioError, shown
from amlio.spec.discovery import asset_kinds
from amlio.spec.local_paths import data_paths, environment_paths, local_paths, resolve_local
from amlio.syntax.document import Document, parse_document
from amlio.syntax.text import read_text
from amlio.syntax.trees import updated
from amlio.vocabulary import locations
from amlio.vocabulary.references import COMPONENTS, ENVIRONMENTS, Name

_ONLY_FOR_PEOPLE = ("$schema", "description", "display_name", "tags", "version")
_READABLE_HERE = (locations.Blob, locations.Datastore, locations.JobOutput, locations.Web)
_MOST_LISTED = 8


class Definition(NamedTuple):
    document: Document

    @property
    def file(self) -> str:
        """Its name in messages, which leads to it from the current folder."""
        return self.document.start.file

    @property
    def path(self) -> Path:
        return self.document.base / Path(self.file).name

    @property
    def version(self) -> str | None:
        """The version as the SDK registers it. None if the file leaves it to the workspace."""
        version = self.document.data.get("version")
        return None if version is None else str(version)

    def defines(self, name: Name) -> bool:
        """Whether the file defines an asset of this name and kind, in any version."""
        has_name = str(self.document.data.get("name")) == name.name
        return has_name and name.kind in asset_kinds(self.document)

    def data_location(self) -> Path | locations.Location:
        """Where the files of a data asset or a model are."""
        text = self.document.data.get("path")
        location = locations.parse(text) if isinstance(text, str) and text else None
        if isinstance(location, locations.Local):
            path = resolve_local(self.document.base, location.path)
            if os.path.exists(path):
                return path
            problem = f"the path {shown(text)}, which does not exist"
        elif isinstance(location, _READABLE_HERE):
            return location
        else:
            problem = "no `path` that a local run can read"
        hint = f"correct it, or pass --asset {self.document.data.get('name')}=PATH"
        raise AmlioError(f"{self.file} has {problem}", hint)

    def content(self, kind: str) -> Any:
        """What a job gets from the file, with paths made absolute so that files can be compared."""
        data = {k: v for k, v in self.document.data.items() if k not in _ONLY_FOR_PEOPLE}
        if kind == COMPONENTS:
            paths = local_paths(data)
        elif kind == ENVIRONMENTS:
            paths = environment_paths((), data)
        else:
            paths = data_paths((), {"path": data.get("path")})
        return updated(data, {each.route: str(each.resolve(self.document.base)) for each in paths})


def read_definition(path: Path) -> Definition:
    """Reads an asset's file. Raises InvalidJob if it is not a YAML mapping."""
    path = path.resolve()
    return Definition(parse_document(read_text(path, os.path.relpath(path)), path.parent))


def meant_by(name: Name, definitions: Sequence[Definition]) -> Definition | None:
    """The definition that a name means, if any. Raises AmlioError if it could be several."""
    if name.version:
        candidates = [each for each in definitions if each.version == name.version]
    elif name.label in (None, "latest", "default"):
        candidates = _maybe_latest(definitions)
    else:
        return None  # Only a workspace knows which version has that label.
    return the_only(name, candidates)


def the_only(name: Name, candidates: Sequence[Definition]) -> Definition | None:
    """The one candidate, if any. Raises AmlioError if there are several with different content."""
    if not candidates:
        return None
    first = candidates[0]
    if all(each.content(name.kind) == first.content(name.kind) for each in candidates):
        return first
    message = f"{shown(name.written())} could be any of {listed(candidates)}"
    hint = f"pass --asset {name.name}=FILE, or give each file a `version` number of its own"
    raise AmlioError(message, hint)


def listed(definitions: Sequence[Definition]) -> str:
    """Lists the files for a message. Names are kept whole, since they often differ at the end."""
    files = [
        f"{each.file} ({f'version {each.version}' if each.version else 'no version'})"
        for each in definitions[:_MOST_LISTED]
    ]
    more = len(definitions) - _MOST_LISTED
    return ", ".join(files) + (f" and {more:,} more" if more > 0 else "")


def _maybe_latest(definitions: Sequence[Definition]) -> list[Definition]:
    """The definitions with the highest version, and those whose version cannot be ordered."""
    numbers = [_numbers(each.version) for each in definitions]
    highest = max(filter(None, numbers), default=None)
    return [each for each, own in zip(definitions, numbers, strict=True) if own in (None, highest)]


def _numbers(version: str | None) -> tuple[int, ...] | None:
    """The numbers in a version such as 10, 1.2.0, v3 or 2026-01-31. None for any other."""
    if version is None or not re.fullmatch(r"v?[0-9]{1,40}([._-][0-9]{1,40})*", version):
        return None
    return tuple(map(int, re.findall(r"[0-9]+", version)))
