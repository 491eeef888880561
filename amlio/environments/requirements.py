"""What an environment asks of pip and conda, and where it does so."""

import re
from typing import Literal, NamedTuple

from amlio.environments.versions import Range, conda_range, pip_range
from amlio.spec.spots import Spot
from amlio.syntax.text import Mark

Place = Spot | Mark
Installer = Literal["pip", "conda"]

TEMPLATE = re.compile(r"\{\{|\$[{(\w]|#\{|\{%|%\w+%|<[A-Za-z][^<>=,]*>|__[A-Z]")
"""Where another tool or a variable puts in a value, so that the real text is not known."""
_SEPARATORS = re.compile(r"[-_.]+")


class Requirement(NamedTuple):
    name: str
    """Normalised. Empty for a path or URL that does not say which package it holds."""
    text: str
    """As the installer is given it."""
    at: Place
    installer: Installer = "pip"
    versions: str = ""
    """Such as `>=1.2,<2`, in the installer's own spelling."""
    extras: tuple[str, ...] = ()
    marker: str = ""
    location: str = ""
    """The path or URL that it is installed from, in place of an index or a channel."""
    build: str = ""
    """conda's build string."""
    run: int = 0
    """Those that one command installs share this number. A later run may replace a package."""

    @property
    def range(self) -> Range:
        return pip_range(self.versions) if self.installer == "pip" else conda_range(self.versions)


class PipOption(NamedTuple):
    name: str
    """In its long form, such as `--index-url`."""
    value: str
    """Empty for a switch. A URL may hold a password."""
    at: Place
    run: int = 0


class Misread(NamedTuple):
    """A line that the installer refuses, or does not read as it was meant."""

    at: Place
    message: str
    fix: str
    is_doubtful: bool = False


class Installs:
    """Collects what a conda file or a Dockerfile installs, in order."""

    def __init__(self) -> None:
        self.conda: list[Requirement] = []
        self.pip: list[Requirement] = []
        self.constraints: list[Requirement] = []
        self.pip_options: list[PipOption] = []
        self.channels: list[str] = []
        self.misread: list[Misread] = []
        self.is_complete = True
        """False once something may be installed that these lists do not show."""
        self.run = 0


def normalised(name: str) -> str:
    return _SEPARATORS.sub("-", name).lower()
