"""Reads a file that may be larger than anyone wants."""

import os

_USUAL_SIZE = 64 * 1024


def read_at_most(path: str | os.PathLike[str], limit: int) -> bytes | None:
    """The file's bytes, or None if it has more than `limit` of them."""
    with open(path, "rb") as file:
        # Asking for the limit at once would set that much memory aside for each small file.
        raw = file.read(_USUAL_SIZE)
        if len(raw) == _USUAL_SIZE and limit >= _USUAL_SIZE:
            raw += file.read(limit + 1 - len(raw))
    return raw if len(raw) <= limit else None
