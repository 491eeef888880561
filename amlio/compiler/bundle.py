"""Joins the parts of the on-node runtime that a job needs into one line of shell."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from amlio import shell

_RUNTIME = Path(__file__).parent.parent / "runtime"
# The files behind each function that a prologue may use.
_NEEDS = {
    "amlio_pick": ("fail", "rank-{distribution}", "pick"),
    "amlio_probe": ("probe",),
    "amlio_prefetch": ("rank-{distribution}", "prefetch"),
    "amlio_link": ("fail", "link"),
    "amlio_readable": ("fail", "probe", "preflight"),
    "amlio_writable": ("fail", "preflight"),
    "amlio_space": ("fail", "preflight"),
}
_RANKED = ("mpi", "pytorch", "tensorflow")
_CONTINUES = re.compile(r"(\{|;;|&|\|\||\b(then|do|else|in))$")


def bundle(statements: Iterable[str], distribution: str | None) -> str:
    """The functions that the statements use, then the statements, each ended by a semicolon."""
    statements = list(statements)
    used: set[str] = set()
    for statement in statements:
        # A function is the first word, or the probe that is `amlio_pick`'s third argument.
        used.update(statement.split(" ")[:4])
    names: list[str] = []
    ranks = distribution if distribution in _RANKED else "none"
    for function, needed in _NEEDS.items():
        if function in used:
            names += [name.format(distribution=ranks) for name in needed]
    lines = [one_line(runtime_file(f"{name}.sh")) for name in dict.fromkeys(names)]
    if "amlio_prefetch" in used:
        lines.append(f"amlio_read_ahead={shell.literal(one_line(runtime_file('read-ahead.sh')))};")
    return " ".join([*lines, *(f"{statement};" for statement in statements)])


@cache
def runtime_file(name: str) -> str:
    # Text mode turns the CRLF of a Windows checkout into LF.
    return (_RUNTIME / name).read_text(encoding="utf-8")


def one_line(source: str) -> str:
    """Joins the lines of a shell script into one, without its comments."""
    lines = (line.strip() for line in source.splitlines())
    code = (line for line in lines if line and not line.startswith("#"))
    return " ".join(line if _CONTINUES.search(line) else f"{line};" for line in code)
