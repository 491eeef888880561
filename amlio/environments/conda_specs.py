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
_VERSIONS = re.compile(r"([<>=!~]*[\w.*+!-]+(?:[,|][<>=!~]*[\w.*+!-]+)*)(?:[= ]([\w.*+]+))?")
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
    if text.startswith(("-", "git+")) or text.endswith(".whl"):
        return _Spec(fix=_TO_PIP)
    found = _SPEC.fullmatch(text)
    if found is None:
        return _Spec()
    name, rest = normalised(found[1]), found[2]
    if not rest:
        return _Spec(name)
    if TEMPLATE.search(text):
        return _Spec(name) if rest[0] in "<>=~" else _Spec()
    if mistake := _mistake(found[1], rest):
        return mistake
    versions = _VERSIONS.fullmatch(re.sub(r"(?<=[<>=,|]) +| +(?=[,|])", "", rest))
    if versions is None:  # conda has rarer forms, such as `numpy[version='>=1']`.
        return _Spec(name) if rest[0] in "[(<>=!~" else _Spec()
    return _Spec(name, versions[1], versions[2] or "")


def _mistake(name: str, rest: str) -> _Spec | None:
    """The ways in which people bring pip's and other tools' spellings into conda's list."""
    if name == "pip" and rest.startswith(("install ", ":")):
        return _Spec(fix="write `- pip:`, and list its packages below it, indented")
    if rest.startswith("@"):
        return _Spec(fix=_TO_PIP)
    if ";" in rest:
        return _Spec(fix=f"remove what follows the `;`, or {_TO_PIP}", is_doubtful=True)
    if turned := re.match(r"=([<>])(?!=) *(\d.*)", rest):
        return _Spec(fix=f"write {shown(f'{name}{turned[1]}={turned[2]}')}", is_doubtful=True)
    if re.fullmatch(r"[<>=!~]+", rest):
        return _Spec(fix="add the version, or write the name alone")
    if re.match(r"- +\w", rest):  # YAML has joined a line that is indented too far to this one.
        ending = ", and write `- pip:` with its colon" if name == "pip" else ""
        return _Spec(fix=f"line up the entries of the list{ending}")
    return None
