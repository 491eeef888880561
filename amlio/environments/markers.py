"""Whether a requirement's marker, such as `python_version < "3.11"`, holds on a Linux node."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache

from amlio.environments.versions import dotted

_NODE = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
# The two usual forms are read here, since `packaging` is slow to import.
_ABOUT_PYTHON = r"""python_version *([<>]=?|[=!]=) *(['"])(\d)\.(\d\d?)\2"""
_ABOUT_THE_SYSTEM = r"""(sys_platform|platform_system|os_name) *([=!]=) *(['"])([A-Za-z]\w*)\3"""
_COMPARISONS: dict[str, Callable[[tuple[int, int], tuple[int, int]], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def is_simple(marker: str) -> bool:
    """Whether the marker has one of the two forms that are read without `packaging`."""
    return bool(re.fullmatch(_ABOUT_PYTHON, marker) or re.fullmatch(_ABOUT_THE_SYSTEM, marker))


@lru_cache(maxsize=256)
def holds(marker: str, python: tuple[int, int] | None) -> bool | None:
    """Whether a marker holds on a node, or None if that depends on something unknown."""
    if not marker:
        return True
    if simple := re.fullmatch(_ABOUT_PYTHON, marker):
        comparison, _quote, major, minor = simple.groups()
        return _COMPARISONS[comparison](python, (int(major), int(minor))) if python else None
    if simple := re.fullmatch(_ABOUT_THE_SYSTEM, marker):
        name, comparison, _quote, value = simple.groups()
        return _NODE[name] == value if comparison == "==" else _NODE[name] != value
    from packaging.markers import Marker

    known = _NODE | ({"python_version": dotted(python)} if python else {})
    names = set(re.findall(r"[a-z_.]+", re.sub(r"""'[^']*'|"[^"]*\"""", "", marker)))
    if not names <= {*known, "and", "or", "not", "in"}:
        return None
    try:
        return Marker(marker).evaluate(known)
    except (ValueError, LookupError, RecursionError):
        return None
