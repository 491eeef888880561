"""What a set of files needs to know of a workspace, and the answers. Both are plain data."""

from collections.abc import Callable, Mapping, Set
from pathlib import Path
from typing import NamedTuple

from amlio.vocabulary import locations
from amlio.vocabulary.references import DATASTORES, Name, parse_name
from amlio.workspace.resources import (
    Answer,
    AssetVersion,
    Details,
    Listing,
    Quota,
    Unanswered,
    VmSize,
)

_NOT_ASKED = Unanswered("the files changed while they were being checked")


class StoredPath(NamedTuple):
    """A file or folder on a datastore."""

    datastore: Name
    path: str


Data = Name | StoredPath | Path
"""An asset, a path on a datastore, or a local path that will be uploaded."""


def stored_path(uri: str) -> StoredPath | None:
    location, datastore = locations.parse(uri), parse_name(uri, DATASTORES)
    if isinstance(location, locations.Datastore) and datastore:
        return StoredPath(datastore, location.path)
    return None


class Questions(NamedTuple):
    names: Set[Name] = frozenset()
    read: Set[Data] = frozenset()
    """The assets and paths that are read: are there files, and in which region?"""
    downloaded: Set[Data] = frozenset()
    """Those of them whose size matters too."""
    has_serverless_size: bool = False


class Survey(NamedTuple):
    title: str
    """How messages name the workspace."""
    details: Details | Unanswered
    found: Mapping[Name, Answer] = {}
    sizes: Mapping[str | None, Mapping[str, VmSize] | Unanswered] = {}
    """By region, and then by name in lower case."""
    quotas: list[Quota] | Unanswered = _NOT_ASKED
    listings: Mapping[Data, Listing | Unanswered] = {}
    """It has no entry for what is missing, or is on no datastore."""
    regions: Mapping[Name, str | Unanswered] = {}
    """Of datastores."""

    @property
    def region(self) -> str | None:
        return self.details.region if isinstance(self.details, Details) else None

    def answer(self, name: Name) -> Answer:
        return self.found.get(name, _NOT_ASKED)

    def sizes_in(self, region: str | None) -> Mapping[str, VmSize] | Unanswered:
        return self.sizes.get(region, _NOT_ASKED)

    def place_of(self, data: Data) -> StoredPath | None:
        return place_of(data, self.answer)

    @property
    def outages(self) -> list[str]:
        """Why the workspace's own service left some questions open."""
        answers = [self.details, self.quotas, *self.found.values(), *self.sizes.values()]
        failed = (each for each in answers if isinstance(each, Unanswered) and each.is_outage)
        return list(dict.fromkeys(each.reason for each in failed))


def place_of(data: Data, find: Callable[[Name], Answer]) -> StoredPath | None:
    """Where on a datastore the data is, if it is on one. A registry has storage of its own."""
    if isinstance(data, Name):
        found = None if data.registry else find(data)
        return stored_path(found.uri) if isinstance(found, AssetVersion) and found.uri else None
    return data if isinstance(data, StoredPath) else None


Asking = Callable[[Callable[[Survey | None], Questions]], Survey]
"""Surveys a workspace. Its argument makes the questions from the answers so far."""
