"""Reads one of conda's requirements, such as `conda-forge::numpy=1.26=py311_0`."""

import re
from functools import lru_cache
from typing import NamedTuple

from amlio.diagnostics import shown
from amlio.environments.requirements import (
    TEMPLATE,
    Installs,
    Misread,
    Place,
    Requirement,
    normalised,
)

_LONGEST = 500
_SPEC = re.compile(r"(?:\S+::)?([A-Za-z0-9_][\w.+-]*) *(.*)", re.S)
_BOUND = r"[<>=!~]*[\w*][\w.*+!-]*"
_VERSIONS = re.compile(rf"({_BOUND}(?:[,|]{_BOUND})*)(?:[= ]([\w.*+]+))?")
_TO_PIP = "move it under `- pip:`"


class _Spec(NamedTuple):
    name: str = ""
    """Empty where it was not understood."""
    versions: str = ""
    build: str = ""
    fix: str = ""
    """Given where conda cannot take it."""
    is_doubtful: bool = False


def add_conda_spec(installs: Installs, text: str, at: Place) -> None:
    text = text.strip()
    spec = _read(text)
    if spec.fix:
        message = f"conda cannot read the requirement {shown(text)}"
        installs.misread.append(Misread(at, message, spec.fix, spec.is_doubtful))
    if not spec.name:
        installs.is_complete = False
        return
    if TEMPLATE.search(text):
        text, installs.is_complete = spec.name, False
    installs.conda.append(
        Requirement(spec.name, text, at, "conda", spec.versions, build=spec.build, run=installs.run)
    )


@lru_cache(maxsize=4096)
def _read(text: str) -> _Spec:
    text = text.partition("#")[0].strip()
    if len(text) > _LONGEST or text.endswith((".conda", ".tar.bz2")):
        return _Spec()
    if text.startswith(("-", ".", "git+")) or text.endswith(".whl"):
        return _Spec(fix=_TO_PIP)
    found = _SPEC.fullmatch(text)
    if found is None:
        return _Spec()
    name, rest = normalised(found[1]), found[2]
    if joined := re.fullmatch(r"python-?([23]\.\d+)", text):
        return _Spec(fix=f"write 'python={joined[1]}'")
    if not rest:
        return _Spec(name)
    if TEMPLATE.search(text):
        return _Spec(name) if rest[0] in "<>=~" else _Spec()
    versions = _VERSIONS.fullmatch(re.sub(r"(?<=[<>=,|]) +| +(?=[,|])", "", rest))
    if versions and re.match(r"[<>=!~]*v?[\d*]", versions[1]):
        return _Spec(name, versions[1], versions[2] or "")
    if re.match(r"\[[\w, -]+\]", rest):
        return _Spec(fix=f"conda has no extras: {_TO_PIP}", is_doubtful=True)
    # What is neither may be one of conda's rarer forms, such as `numpy[version='>=1']`.
    return _Spec(fix=_fix(found[1], rest))


def _fix(name: str, rest: str) -> str:
    """The fix for another tool's spelling in conda's list, or "" if it is none that is known."""
    if name == "pip" and rest.startswith(("install ", ":", "- ")):
        return "write `- pip:` with its colon, and list its packages below it, indented"
    if rest.startswith("@"):
        return _TO_PIP
    if ";" in rest and "[" not in rest:
        return f"remove what follows the `;`, or {_TO_PIP}"
    if re.fullmatch(r"[<>]=?|[=!~]=|=+ *latest", rest):
        return "give a version, or write the name alone"
    if re.match(r"- +\w", rest):  # YAML has joined a line that is indented too far to this one.
        return "line up the entries of the list"
    if re.fullmatch(r",? *[A-Za-z]{2}[\w ,-]*", rest):
        return "give each package a line of its own"
    if bounds := re.fullmatch(r"([<>]=? *[\d.]+) *([<>]=? *[\d.]+)", rest):
        return f"write {shown(f'{name}{bounds[1]},{bounds[2]}')}"
    if version := re.fullmatch(r"(?::|=*\^|==?['\"])(\d[\d.]*)['\"]?|==?(\d[\d.]*),", rest):
        return f"write {shown(f'{name}={version[1] or version[2]}')}"
    return ""
