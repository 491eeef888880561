"""Reads the options of `set`, and of a shell."""

import re
from collections.abc import Sequence


def errexit_after(options: Sequence[str], *, was_on: bool = False) -> bool:
    """Whether `-e` is on after these arguments of `set`, or of a shell."""
    is_on, words = was_on, iter(options)
    for word in words:
        if re.fullmatch(r"--[a-z]+", word):  # Such as --login.
            continue
        if not re.fullmatch(r"[-+][A-Za-z]+", word):
            break
        long_name = next(words, "") if "o" in word.lower() else ""
        if "e" in word or long_name == "errexit":
            is_on = word.startswith("-")
    return is_on
