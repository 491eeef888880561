"""The ways in which a CSV cell spells a number, or only seems to."""

import re

_BLANKS = " '\u00a0\u202f"
_GROUPED = r"[1-9]\d{0,2}(?:[%s]\d{3})+"
_EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
# In both tables the first that fits counts. "point" and "comma" name the decimal mark.
_FORMS = {
    "int": r"\d+|" + _GROUPED % _BLANKS,
    "maybe_point": r"[1-9]\d{0,2}\.\d{3}",
    "maybe_comma": r"[1-9]\d{0,2},\d{3}",
    "point_int": _GROUPED % ",",
    "comma_int": _GROUPED % ".",
    "point": rf"(?:\d*|{_GROUPED % (',' + _BLANKS)})\.\d+{_EXPONENT}|\d+\.",
    "comma": rf"(?:\d+|{_GROUPED % ('.' + _BLANKS)}),\d+{_EXPONENT}",
    "float": rf"\d+{_EXPONENT}|inf|Inf|Infinity",
}
_TRAITS = {
    "code": r"[-+]?(?:0\d.*|\d{19,})",
    "phone": r"\+[\d ]{7,}",
    "address": r"\d+(?:\.(?:1\d\d|2[0-4]\d|25[0-5])){3}",
    "article": r"\d+E\d+|\d\d+e\d+|\de\d{3}",  # Programmers write 1e5, and programs 1E+5.
    "beyond_float": r"\D?\d{16}.*|[^1-9]*[1-9][\d.,]{18,}|.*[eE][-+]?(?:3[1-9]|[4-9]\d)\d",
    "spaced": _GROUPED % " ",
    "end_zero": r"\d+[.,]\d*[1-9]0+",
    "tenths": r"\d+\.[1-9]",
    "negative": "[-\u2212].*",
}
_ANY_FORM = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _FORMS.items())
NUMBER = re.compile(f"[-+\u2212]?(?:{_ANY_FORM})", re.ASCII)
TRAIT = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _TRAITS.items()))
BEYOND_FLOAT = re.compile(_TRAITS["beyond_float"])
_TO_PYTHON = {
    ".": str.maketrans("\u2212", "-", _BLANKS + ","),
    ",": str.maketrans("\u2212,", "-.", _BLANKS + "."),
}


def as_python_number(text: str, decimal_mark: str) -> str:
    """A number as Python spells it."""
    return text.translate(_TO_PYTHON[decimal_mark])
