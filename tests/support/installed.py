"""Offers the Python and packages that run the tests through the registries on loopback.

A package is served with its real version and requirements, but its wheel links to the installed
files. So an environment gets only what it asks for, and is built without copying 300 MB.
"""

import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.registries import Registries

SITE = f"lib/python{sysconfig.get_python_version()}/site-packages"


def serve_python(registries: Registries, version: str, channel: str, links: Path) -> None:
    """Adds conda's `python`, which is a venv of this interpreter, and its `pip`."""
    real = Path(sys.executable).resolve()
    python = {
        "bin/.python-post-link.sh": (
            f'for name in python python3; do ln -s {real} "$PREFIX/bin/$name"; done'
        ),
        "pyvenv.cfg": f"home = {real.parent}\ninclude-system-site-packages = false\n",
    }
    registries.conda("python", version, channel=channel, files=python)
    pip = metadata.distribution("pip")
    files = {f"{SITE}/pip.pth": str(_linked(pip, links))}
    registries.conda("pip", pip.version, "python", channel=channel, files=files)


def serve_packages(registries: Registries, names: list[str], links: Path) -> None:
    """Adds a wheel for each package, and for all that they need."""
    for package in _with_requirements(names):
        stem = canonicalize_name(package.name).replace("-", "_")
        files = {f"{stem}.pth": str(_linked(package, links))}
        if entry_points := package.read_text("entry_points.txt"):
            files[f"{stem}-{package.version}.dist-info/entry_points.txt"] = entry_points
        registries.wheel(stem, package.version, *package.requires or (), files=files)


def _with_requirements(names: list[str]) -> list[metadata.Distribution]:
    found = {}
    waiting = [Requirement(name) for name in names]
    while waiting:
        wanted = waiting.pop()
        package = found[canonicalize_name(wanted.name)] = metadata.distribution(wanted.name)
        for needed in map(Requirement, package.requires or ()):
            if canonicalize_name(needed.name) not in found and _applies(needed, wanted.extras):
                waiting.append(needed)
    return list(found.values())


def _applies(requirement: Requirement, extras: set[str]) -> bool:
    if requirement.marker is None:
        return True
    return any(requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras))


def _linked(package: metadata.Distribution, links: Path) -> Path:
    """A folder from which this package can be imported, and no other."""
    folder = links / package.name / "site-packages"  # By this name, `diagnose` knows a library.
    folder.mkdir(parents=True)
    for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
        if not name.endswith(".dist-info"):
            (folder / name).symlink_to(package.locate_file(name))
    return folder
