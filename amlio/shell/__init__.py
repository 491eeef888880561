"""All that amlio knows about shell syntax: reading a command, and quoting text into one."""

from amlio.shell.lexer import FILLER, HOLE, Place, Quoting, Script, Word, program_words, scan
from amlio.shell.options import errexit_after
from amlio.shell.quoting import expansion, is_plain, literal

__all__ = [
    "FILLER",
    "HOLE",
    "Place",
    "Quoting",
    "Script",
    "Word",
    "errexit_after",
    "expansion",
    "is_plain",
    "literal",
    "program_words",
    "scan",
]
