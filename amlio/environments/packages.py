"""What well-known packages can be imported as, and which other packages they bring."""

import os
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from amlio.environments.requirements import Requirement
from amlio.environments.versions import Range, pip_range

_TABLES = ("packages.txt", "packages-extra.txt")
# NVIDIA's libraries, and conda's compilers, and type stubs. None brings a common module.
_INERT_STARTS = ("nvidia-c", "nvidia-n", "cuda-", "-", "gcc-", "gxx-", "types-")

PIP_NAMES = {
    "dask-core": "dask",
    "docker-py": "docker",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "opencv": "opencv-python",
    "py-opencv": "opencv-python",
    "py-xgboost": "xgboost",
    "pyqt": "pyqt5",
    "pytables": "tables",
    "python-duckdb": "duckdb",
    "python-graphviz": "graphviz",
    "python-tzdata": "tzdata",
    "python-xxhash": "xxhash",
    "pytorch": "torch",
    "pytorch-cpu": "torch",
    "pytorch-gpu": "torch",
    "ray-core": "ray",
    "redis-py": "redis",
    "seaborn-base": "seaborn",
}
"""pip's name for each package that conda calls something else, by conda's name."""


class Package(NamedTuple):
    modules: frozenset[str]
    requires: dict[str, Range]
    """With the versions that its recent release allows, where those matter to a known clash."""
    optional: frozenset[str]
    """What any of its extras asks for."""


class Closure(NamedTuple):
    """Some packages with all that they may bring."""

    known: frozenset[str]
    unknown: frozenset[str]
    """These may bring anything."""


@cache
def _rows() -> dict[str, list[str]]:
    """The rows of both tables by package, as text. `package_named` parses those it needs."""
    rows: dict[str, list[str]] = {}
    for table in _TABLES:
        with open(os.path.join(os.path.dirname(__file__), table), encoding="utf-8") as file:
            for line in file.read().splitlines():
                if line and line[0] != "#":
                    name, _, rest = line.partition("|")
                    rows.setdefault(name.strip(), []).append(rest)
    return rows


@lru_cache(maxsize=4096)
def package_named(name: str) -> Package | None:
    if name not in _rows():
        return None
    modules, requires, optional = set[str](), dict[str, Range](), set[str]()
    for row in _rows()[name]:
        own, required_entries, of_extras, *_ = f"{row}||".split("|")  # A row may end early.
        modules.update(own.split())
        optional.update(of_extras.split())
        for entry in required_entries.split():
            required, _, versions = entry.partition(":")
            requires.setdefault(required, pip_range(versions))
    return Package(frozenset(modules or [name.replace("-", "_")]), requires, frozenset(optional))


@lru_cache(maxsize=1024)
def providers_of(module: str) -> list[str]:
    """The packages that hold a dotted import."""
    top = module.partition(".")[0]
    likely = (
        name
        for name, rows in _rows().items()
        if name == top.replace("_", "-") or top in rows[0] or top in rows[-1]
    )
    return [name for name in likely if provides(name, module)]


def provides(name: str, module: str) -> bool:
    """Whether a package holds a dotted import."""
    package = package_named(name)
    own = package.modules if package else [name.replace("-", "_")]
    # `azure.ai.ml` holds `azure.ai.ml.entities`, and makes `azure.ai` importable too.
    return any(f"{module}.".startswith(f"{e}.") or e.startswith(f"{module}.") for e in own)


def closure_of(requirements: Iterable[Requirement], also: Iterable[str] = ()) -> Closure:
    """All that some requirements, and the packages in `also`, may bring."""
    starts = {name for each in requirements for name in _asked_for(each)}
    return _closure(frozenset(starts.union(also)))


def _asked_for(requirement: Requirement) -> list[str]:
    """The names of the table's rows that a requirement stands for."""
    name, package = requirement.name, package_named(requirement.name)
    if requirement.installer == "conda" and f"conda:{name}" in _rows():
        return [f"conda:{name}", *([name] if package else [])]
    if package is None:
        return [name]
    if requirement.installer == "conda":
        # conda has no extras, so its builds often bring what is optional for pip.
        return [name, *(each for each in package.optional if each in _rows())]
    names = [name, *package.optional] if requirement.extras else [name]
    row = _older_rows().get(name)
    if row and requirement.range.newest_is_in(pip_range(row.removeprefix(name))):
        names.append(row)
    return names


@cache
def _older_rows() -> dict[str, str]:
    """The name of each package's row for its old releases, such as `torch<1.8`."""
    return {row.partition("<")[0]: row for row in _rows() if "<" in row}


@lru_cache(maxsize=1024)
def _closure(starts: frozenset[str]) -> Closure:
    known, unknown, waiting = set[str](), set[str](), list(starts)
    while waiting:
        name = waiting.pop()
        package = package_named(name.removesuffix("[]"))
        if name.endswith("[]"):
            # One of its extras. Most of them are not meant, so the rare ones are passed over.
            if package:
                waiting += [each for each in package.optional if each in _rows()]
        elif package is None and name in starts and not is_inert(name):
            unknown.add(name)
        elif name not in known:
            # What a known package requires and the table lacks is a small helper of its own.
            known.add(name)
            if package:
                waiting += package.requires
    return Closure(frozenset(known), frozenset(unknown))


def is_inert(name: str) -> bool:
    """Whether a package that the table lacks is known to bring no common module."""
    return name.startswith(_INERT_STARTS)
