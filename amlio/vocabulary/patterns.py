"""The glob patterns of an MLTable."""

import re

_WILDCARD = re.compile(r"[*?\[]")
_PART = re.compile(r"\*\*/|\*\*$|\*|\?|\[!?[^\]]+\]|.", re.S)
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def split_pattern(path: str) -> tuple[str, str]:
    """The folder before the first wildcard, with its slash, and the pattern within it."""
    wildcard = _WILDCARD.search(path)
    cut = path.rfind("/", 0, wildcard.start() if wildcard else len(path)) + 1
    return path[:cut], path[cut:]


def matcher(pattern: str) -> re.Pattern[str]:
    """`*` stays within a folder and matches hidden files too; `**/` crosses folders."""

    def translated(part: str) -> str:
        if len(part) > 2 and part[0] == "[":
            members = re.escape(part[1:-1].removeprefix("!")).replace(r"\-", "-")
            return f"[{'^/' * (part[1] == '!')}{members}]"
        return _MEANINGS.get(part) or re.escape(part)

    try:
        return re.compile("".join(map(translated, _PART.findall(pattern))), re.S)
    except re.error:  # A range such as [z-a] matches nothing.
        return re.compile("(?!)")
