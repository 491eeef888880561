"""Whether a requirement's marker, such as `python_version < "3.11"`, holds on a Linux node."""

import re
from functools import lru_cache

_NODE = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}


@lru_cache(maxsize=256)
def holds(marker: str, python: tuple[int, int] | None) -> bool | None:
    """None where it depends on something that is not known."""
    if not marker:
        return True
    from packaging.markers import Marker

    known = _NODE | ({"python_version": "{}.{}".format(*python)} if python else {})
    names = set(re.findall(r"[a-z_.]+", re.sub(r"""'[^']*'|"[^"]*\"""", "", marker)))
    if not names <= {*known, "and", "or", "not", "in"}:
        return None
    try:
        return Marker(marker).evaluate(known)
    except (ValueError, LookupError, RecursionError):
        return None
