"""Writes text, or a variable, so that it arrives whole through the quotes around it."""

import re
import shlex

from amlio.shell.lexer import Place, Quoting

_ESCAPED = {
    Quoting.DOUBLE: r'[\\"$`]',
    Quoting.DOLLAR_SINGLE: r"[\\']",
    Quoting.HEREDOC: r"[\\$`]",
    Quoting.BACKTICKS: r"[\\`]",
}
_EXPANSIONS = {
    Quoting.BARE: '"{}"',
    Quoting.DOUBLE: "{}",
    Quoting.SINGLE: "'\"{}\"'",
    Quoting.DOLLAR_SINGLE: "'\"{}\"$'",
    Quoting.HEREDOC: "{}",
    Quoting.COMMENT: "{}",
}


def is_plain(text: str) -> bool:
    """Whether the text means itself in any quoting."""
    return shlex.quote(text) == text


def literal(text: str, place: Place = (Quoting.BARE,)) -> str:
    """Quotes or escapes text so that it arrives unchanged from this place in a command."""
    for quoting in reversed(place):
        if quoting in (Quoting.BARE, Quoting.GLUED):
            text = shlex.quote(text)
        elif quoting is Quoting.SINGLE:
            text = text.replace("'", "'\\''")
        elif quoting in _ESCAPED:
            text = re.sub(_ESCAPED[quoting], r"\\\g<0>", text)
    return text


def expansion(variable: str, place: Place) -> str | None:
    """Text that expands to an exported variable, or None where nothing can expand.

    The innermost shell that can expand it does, so its value is never read as shell code.
    """
    for depth in reversed(range(len(place))):
        if place[depth] in _EXPANSIONS:
            return literal(_EXPANSIONS[place[depth]].format(f"${{{variable}}}"), place[:depth])
    return None
