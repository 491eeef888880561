"""The glob patterns of an MLTable, as the data runtime reads them.

`*` stays within a folder and matches hidden files too, `**` crosses folders, and only files match.
`?` and `[ab]` are wildcards on a disk, but not in blob storage.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_FIRST_SPECIAL = re.compile(r"[*?\[]")
_TOKEN = re.compile(
    r"""
      \*\*/ | \*\* | \* | \?
    | \[ (?P<negated>!?) (?P<members>[^/][^\]/]*) \]  # The first member may be a `]`.
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_NOTHING = re.compile("(?!)")


def is_literal(pattern: str) -> bool:
    """Whether it just names a file or a folder. Brackets alone do not make a pattern."""
    return "*" not in pattern and "?" not in pattern


def split_pattern(path: str) -> tuple[str, str]:
    """The folder before the first wildcard, with its slash, and the pattern within it."""
    special = _FIRST_SPECIAL.search(path)
    end = special.start() if special else len(path)
    cut = path.rfind("/", 0, end) + 1
    return path[:cut], path[cut:]


def matcher(pattern: str) -> re.Pattern[str]:
    """A regular expression for the whole relative names of the files that a pattern selects."""
    if not pattern:
        return matcher("**")
    if is_literal(pattern):
        return re.compile(re.escape(pattern.rstrip("/")) + "(?:/.*)?", re.DOTALL)
    if pattern.endswith("/"):
        pattern += "**"
    return _compiled(pattern)


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(_TOKEN.sub(_translated, pattern), re.DOTALL)
    except re.error:  # A range such as [z-a].
        return _NOTHING


def _translated(token: re.Match[str]) -> str:
    if token[0] in _WILDCARDS:
        return _WILDCARDS[token[0]]
    if token["members"] is None:
        return re.escape(token[0])
    members = re.escape(token["members"]).replace(r"\-", "-")
    if token["negated"]:
        return f"(?!/)[^{members}]"
    return f"[{members}]"


def matching_files(base: Path, path: str) -> Iterator[Path]:
    """The local files that a pattern selects, lazily. It enters only folders that may hold one."""
    start, pattern = split_pattern(path)
    matches = matcher(pattern).fullmatch
    waiting: list[tuple[str, tuple[str, ...]]] = [("", ())]
    while waiting:
        prefix, above = waiting.pop()
        folder = base / start / prefix
        try:
            real = os.path.realpath(folder)
            if real in above:  # A link that leads back up.
                continue
            with os.scandir(folder) as entries:
                for entry in entries:
                    name = prefix + entry.name
                    if not os.path.isdir(entry):
                        if matches(name):
                            yield folder / entry.name
                    elif _may_hold_a_match(name, pattern):
                        waiting.append((f"{name}/", (*above, real)))
        except (OSError, ValueError):  # It is absent or unreadable, or its name has a NUL.
            continue


def _may_hold_a_match(folder: str, pattern: str) -> bool:
    if not pattern:
        return True
    names, parts = folder.split("/"), pattern.split("/")
    if is_literal(pattern):
        return all(name == part for name, part in zip(names, parts, strict=False) if part)
    for name, part in zip(names, parts, strict=False):
        if "**" in part or not part:  # After a closing slash, everything matches.
            return True
        if not _compiled(part).fullmatch(name):
            return False
    return len(names) < len(parts)
