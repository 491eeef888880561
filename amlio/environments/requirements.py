"""What an environment asks of pip and conda, and where it does so."""

import re
from typing import Any, Literal, NamedTuple

from amlio.diagnostics import InvalidJob, Route
from amlio.environments.versions import Range, conda_range, pip_range
from amlio.spec.spots import Spot
from amlio.syntax.nodes import Duplicate, Node
from amlio.syntax.text import Mark, Text

Place = Spot | Mark
Installer = Literal["pip", "conda"]

TEMPLATE = re.compile(r"\{\{|\$|#\{|\{%|%\w+%|<[A-Za-z][^<>=,]*>|__[A-Z]")
"""Where another tool or a variable puts in a value, so that the real text is not known."""
INDEX_OPTIONS = ("--index-url", "--extra-index-url", "--pypi-url", "--find-links")
_MOST_LINES = 3000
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
    """The number of the run of pip or conda that installs it. A later run may replace it."""

    @property
    def identity(self) -> str:
        """The name by which its installer tells it apart.

        To pip, `a.b` and `a_b` are one package. To conda, they are two.
        """
        if self.installer == "pip":
            return self.name
        return re.split(r"[^\w.-]", self.text.rpartition("::")[2].strip())[0].lower()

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


class CondaFile(NamedTuple):
    """A conda file, or the mapping that stands in place of one."""

    data: Any
    """As YAML reads it, whatever its shape. Files with the same content share it."""
    source: Text | Spot
    root: Node | None = None
    duplicates: tuple[Duplicate, ...] = ()
    has_pip_lines_astray: bool = False
    """Its `pip` is empty, and what follows holds lines that only pip could read."""

    def place(self, *route: Any, key: bool = False) -> Place:
        """The place of the value at a route, or of its key.

        For a key in a job file, the `Problem` must be given `key=True` too.
        """
        if isinstance(self.source, Spot):
            return self.source.at(*route)
        node = self._node(route, key)
        return Mark(self.source, node.start, node.end) if node else Mark(self.source, 0)

    def _node(self, route: Route, key: bool) -> Node | None:
        node = self.root
        for depth, step in enumerate(route, start=1):
            if node is None:
                return None
            table = node.keys if key and depth == len(route) else node.children
            node = table.get(step) if table else None
        return node


class Installs:
    """Collects what a conda file or a Dockerfile installs, in order."""

    def __init__(self) -> None:
        self.conda: list[Requirement] = []
        self.pip: list[Requirement] = []
        self.constraints: list[Requirement] = []
        self.pip_options: list[PipOption] = []
        self.channels: list[str] = []
        self.misread: list[Misread] = []
        self.conda_files: list[CondaFile] = []
        self.unreadable: list[InvalidJob] = []
        self.is_complete = True
        """False once something may be installed that these lists do not show."""
        self.run = 0
        self.unsure_runs: set[int] = set()
        """The runs that may fail without failing the build, or that may have been misread."""

    def is_full(self) -> bool:
        """Whether there are more lines than any real environment has. The rest is passed over."""
        lines = len(self.pip) + len(self.constraints) + len(self.pip_options) + len(self.misread)
        is_full = lines >= _MOST_LINES
        self.is_complete &= not is_full
        return is_full


def normalised(name: str) -> str:
    return _SEPARATORS.sub("-", name).lower()
