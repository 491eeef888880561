"""What Python's standard library has gained and lost, from "What's New" of each release."""

import sys
from typing import NamedTuple

Version = tuple[int, int]


class Removal(NamedTuple):
    version: Version
    fix: str
    backport: str = ""
    """The package that puts it back."""


def _dead_battery(name: str) -> Removal:
    """A module that PEP 594 removed, and that lives on as the package `standard-NAME`."""
    return Removal((3, 13), f"add 'standard-{name}' to the environment", f"standard-{name}")


_ABSTRACT_CLASSES = (
    *("Callable", "Iterable", "Iterator", "Mapping", "MutableMapping", "MutableSequence"),
    *("MutableSet", "Sequence", "Set", "Sized", "Hashable", "Container", "Generator"),
)
_DEAD_BATTERIES = (
    *("aifc", "cgitb", "chunk", "crypt", "imghdr", "mailcap", "nntplib", "pipes", "sndhdr"),
    *("sunau", "telnetlib", "uu", "xdrlib"),
)

REMOVED = {
    **{name: _dead_battery(name) for name in _DEAD_BATTERIES},
    **{
        f"collections.{name}": Removal((3, 10), "import it from collections.abc")
        for name in _ABSTRACT_CLASSES
    },
    "asynchat": Removal((3, 12), "use asyncio", "pyasynchat"),
    "asyncore": Removal((3, 12), "use asyncio", "pyasyncore"),
    "audioop": Removal((3, 13), "add 'audioop-lts' to the environment", "audioop-lts"),
    "cgi": Removal((3, 13), "add 'legacy-cgi' to the environment", "legacy-cgi"),
    "distutils": Removal((3, 12), "add 'setuptools' to the environment", "setuptools"),
    "fractions.gcd": Removal((3, 9), "import it from math"),
    "imp": Removal((3, 12), "use importlib", "zombie-imp"),
    "inspect.getargspec": Removal((3, 11), "use inspect.getfullargspec"),
    "lib2to3": Removal((3, 13), "add 'fissix' to the environment, and import that"),
    "smtpd": Removal((3, 12), "use the package aiosmtpd", "standard-smtpd"),
    "time.clock": Removal((3, 8), "use time.perf_counter"),
}

BRING_BACKPORTS = {"audioread", "discord-py", "gradio", "librosa", "speechrecognition", "webob"}
"""Packages that still need one of the removed modules, and so depend on its backport."""
BRING_SETUPTOOLS = ("torch", "pytorch", "tensorflow", "tensorboard", "spacy")

_ADDED_IN = {
    (3, 8): "importlib.metadata functools.cached_property math.prod typing.Final typing.Literal"
    " typing.Protocol typing.TypedDict",
    (3, 9): "graphlib zoneinfo functools.cache typing.Annotated",
    (3, 10): "itertools.pairwise typing.Concatenate typing.ParamSpec typing.TypeAlias"
    " typing.TypeGuard",
    (3, 11): "tomllib contextlib.chdir datetime.UTC enum.StrEnum typing.LiteralString typing.Never"
    " typing.NotRequired typing.Required typing.Self typing.Unpack typing.assert_never",
    (3, 12): "itertools.batched typing.override",
    (3, 13): "copy.replace typing.ReadOnly typing.TypeIs warnings.deprecated",
    (3, 14): "annotationlib compression",
}
ADDED = {name: version for version, names in _ADDED_IN.items() for name in names.split()}


def python_name(version: Version) -> str:
    major, minor = version
    return f"Python {major}.{minor}"


def is_standard(name: str) -> bool:
    """Whether a top-level module has come with any Python 3."""
    return name in sys.stdlib_module_names or name in REMOVED or name in ADDED or name == "__main__"
