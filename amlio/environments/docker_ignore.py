"""Reads a .dockerignore. Unlike git's, each of its patterns starts at the top of the context."""

import posixpath
from fnmatch import fnmatchcase

_MOST_PATTERNS, _MOST_PARTS = 2000, 50


class DockerIgnore:
    def __init__(self, content: str) -> None:
        lines = [line.strip() for line in content.splitlines() if not line.startswith("#")]
        self._patterns = [
            (line.startswith("!"), posixpath.normpath(line.removeprefix("!").strip()).strip("/"))
            for line in lines
            if line
        ]
        # Where an exception cannot be followed exactly, it may bring back any file.
        if len(lines) > _MOST_PATTERNS or any(
            is_exception and not _is_simple(pattern) for is_exception, pattern in self._patterns
        ):
            self._patterns = []

    def leaves_out(self, name: str) -> bool:
        """Whether a file is ignored. The last pattern that fits it or a folder above it decides."""
        for is_exception, pattern in reversed(self._patterns):
            if _is_simple(pattern) and _fits_a_start(pattern.split("/"), name.split("/")):
                return not is_exception
        return False


def _is_simple(pattern: str) -> bool:
    parts = pattern.split("/")
    has_inner_stars = any("**" in part and part != "**" for part in parts)
    return len(parts) <= _MOST_PARTS and "\\" not in pattern and not has_inner_stars


def _fits_a_start(pattern: list[str], path: list[str]) -> bool:
    matched = {0}  # How many parts of the path the pattern so far may stand for.
    for part in pattern:
        if part == "**":
            matched = set(range(min(matched), len(path) + 1))
        else:
            matched = {n + 1 for n in matched if n < len(path) and fits(path[n], part)}
        if not matched:
            return False
    return True


def fits(name: str, pattern: str) -> bool:
    """Whether one part of a path fits a pattern. Docker writes `[^a]` for Python's `[!a]`."""
    return fnmatchcase(name, pattern.replace("[^", "[!"))
