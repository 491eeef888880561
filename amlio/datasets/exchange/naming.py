"""Names for the columns that cannot keep the source's own."""

from collections.abc import Iterable


def free_name(wanted: str, taken: Iterable[str]) -> str:
    """`wanted` if a column can have that name beside those taken, and otherwise one like it."""
    if wanted.startswith("__") or not wanted.strip():
        wanted = wanted.strip("_ \t\r\n") or "column"
    lowered = {name.lower() for name in taken}
    name, number = wanted, 1
    while name.lower() in lowered:
        number += 1
        name = f"{wanted}_{number}"
    return name
