"""Finds the wheels that say they are not for so new a Python. pip obeys that, and uv does not.

uv reports no such limit, but keeps each wheel's metadata in its cache, where it is read from.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import msgpack
from packaging.specifiers import SpecifierSet

from amlio.environments.solving.uv import Release


def too_old_for(python: str, packages: Mapping[str, str], cache: Path) -> dict[Release, str]:
    """The releases whose wheels exclude this Python, each with the Pythons that it allows.

    A wheel whose limit cannot be found is taken to have none.
    """
    shelves = [*cache.glob("wheels-v*/pypi"), *cache.glob("wheels-v*/index/*")]
    too_old = {}
    for release in map(Release._make, packages.items()):
        limits = [each for shelf in shelves for each in _limits(shelf, release)]
        if limits and not any(each.contains(python, prereleases=True) for each in limits):
            too_old[release] = str(limits[0])
    return too_old


def _limits(shelf: Path, release: Release) -> Iterator[SpecifierSet]:
    for path in (shelf / release.name).glob(f"{release.version}-*.msgpack"):
        try:
            with path.open("rb") as file:
                _name, version, _requirements, pythons, *_ = msgpack.Unpacker(file).unpack()
            if version == release.version:
                yield SpecifierSet(pythons or "")
        except (OSError, TypeError, ValueError, AttributeError, msgpack.UnpackException):
            continue
