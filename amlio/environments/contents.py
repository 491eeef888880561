"""What an environment holds, as far as its files tell. Nothing is solved or built here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from amlio.diagnostics import InvalidJob
from amlio.environments.conda_files import CondaFile, add_conda_file, parse_conda_file
from amlio.environments.files import as_written, folder_of
from amlio.environments.images import Image, image_named
from amlio.environments.modules import package_for
from amlio.environments.requirements import (
    Installs,
    Misread,
    PipOption,
    Place,
    Requirement,
    normalised,
)
from amlio.environments.versions import Range, pip_range
from amlio.spec.assets import Environment
from amlio.spec.graph import read_included
from amlio.spec.local_paths import definition_path
from amlio.spec.records import read_as
from amlio.syntax.text import Text


@dataclass(frozen=True)
class Contents:
    """With no arguments, that of an environment of which nothing is known."""

    python: tuple[int, int] | None = None
    """Only where the minor version is certain."""
    python_at: Place | None = None
    conda: list[Requirement] = field(default_factory=list)
    pip: list[Requirement] = field(default_factory=list)
    """Without lines that cannot be read, which are in `misread`."""
    constraints: list[Requirement] = field(default_factory=list)
    """From the files that a Dockerfile gives to `pip install -c`."""
    channels: list[str] = field(default_factory=list)
    pip_options: list[PipOption] = field(default_factory=list)
    """A `--requirement` or `--constraint` is here only if its file could not be read."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """What the Dockerfile sets with ENV. A variable of the base image stays as `$NAME`."""
    file_to_edit: str | None = None
    """Where a missing package is best added."""
    is_fresh: bool = False
    """The base image supplies no other packages, and each step that installs was understood."""
    copies_code: bool = False
    """The image may hold modules of the user's own."""
    solved: Mapping[str, str] | None = None
    """The version of every package, by its normalised name, once a solver has been asked."""
    image: Image = field(default_factory=Image)
    conda_files: list[CondaFile] = field(default_factory=list)
    misread: list[Misread] = field(default_factory=list)
    unreadable: list[InvalidJob] = field(default_factory=list)

    def requirement(self, name: str) -> Requirement | None:
        """The one that has the last word on a package: pip runs after conda."""
        name = normalised(name)
        named = [each for each in (*self.conda, *self.pip) if each.name == name]
        return max(named, key=lambda each: each.run, default=None)

    def lacks(self, module: str) -> bool:
        """Whether it is nearly sure that nothing installs a dotted third-party import."""
        if not self.is_fresh or self.copies_code:
            return False
        if self.solved is not None:
            return package_for(module) not in self.solved
        names = {each.name for each in (*self.conda, *self.pip)}
        return package_for(module) not in names and names <= {"python", "pip", "numpy"}

    def with_solved(self, packages: Mapping[str, str]) -> "Contents":
        """Given the version of every package that conda and pip would install."""
        solved = {normalised(name): version for name, version in packages.items()}
        python = pip_range(f"=={solved.get('python')}").minor
        return replace(self, solved=solved, python=python or self.python)


# Several rules ask about one environment. Each check reads its job, and so its files, anew.
_known: WeakKeyDictionary[Environment, Contents] = WeakKeyDictionary()


def contents_of(environment: Environment) -> Contents:
    if environment not in _known:
        _known[environment] = _read(environment)
    return _known[environment]


def _read(environment: Environment) -> Contents:
    if environment.reference is not None:
        definition = _from_its_own_file(environment)
        return Contents() if definition is None else _read(definition)
    if "build" in environment:
        return Contents()
    image = image_named(environment.image or "")
    if environment.fields.get("conda_file") is not None:
        return _of_conda_file(environment, image)
    return Contents(
        python=image.python,
        python_at=as_written(environment.at("image")) if image.python else None,
        is_fresh=image.is_bare,
        copies_code=bool(environment.image) and not image.is_public,
        image=image,
    )


def _from_its_own_file(environment: Environment) -> Environment | None:
    spot = as_written(environment.spot)
    local = definition_path(spot.route, spot.value)
    if local is None or not local.prefix:
        return None
    try:
        document = read_included(spot, local)
    except InvalidJob:
        return None
    if document is None:
        return None
    return read_as(Environment, document, environment.project, environment.target)


def _of_conda_file(environment: Environment, image: Image) -> Contents:
    file = _conda_file_of(environment)
    if not isinstance(file, CondaFile):
        return Contents(image=image, unreadable=[file] if file else [])
    installs = Installs()
    add_conda_file(installs, file)
    pythons = [each for each in installs.conda if each.name == "python"]
    allowed = Range()
    for each in pythons:
        allowed &= each.range
    # Without a Python of its own, the job runs with the image's.
    has_python = bool(pythons or installs.pip) or any(each.name == "pip" for each in installs.conda)
    source = file.source
    return replace(
        _of_installs(installs, image),
        python=allowed.minor,
        python_at=pythons[0].at if pythons else None,
        file_to_edit=source.name if isinstance(source, Text) else source.position().file,
        is_fresh=image.is_bare and has_python and _is_complete(installs),
        conda_files=[file],
    )


def _conda_file_of(environment: Environment) -> CondaFile | InvalidJob | None:
    spot = as_written(environment.at("conda_file"))
    if isinstance(spot.value, dict):
        return CondaFile(spot.written, spot)
    local = definition_path(spot.route, spot.value)
    text = folder_of(spot).joined(local.path).read() if local else None
    return parse_conda_file(text) if isinstance(text, Text) else text


def _of_installs(installs: Installs, image: Image) -> Contents:
    return Contents(
        conda=installs.conda,
        pip=installs.pip,
        constraints=installs.constraints,
        channels=installs.channels,
        pip_options=installs.pip_options,
        copies_code=not image.is_public or _may_be_private(installs),
        image=image,
        misread=installs.misread,
    )


def _is_complete(installs: Installs) -> bool:
    return installs.is_complete and all(o.name != "--requirement" for o in installs.pip_options)


_SOURCES = ("--index-url", "--extra-index-url", "--pypi-url", "--find-links", "--requirement")
_PUBLIC_INDEXES = (
    *("pypi.org", "pypi.python.org", "download.pytorch.org", "data.pyg.org", "data.dgl.ai"),
    *("pypi.nvidia.com", "pypi.ngc.nvidia.com", "download.openmmlab.com"),
)


def _may_be_private(installs: Installs) -> bool:
    """Whether a package may come from somewhere that holds the user's own."""
    sources = [each.value for each in installs.pip_options if each.name in _SOURCES]
    hosts = [source.partition("://")[2].partition("/")[0] for source in sources]
    return (
        any(each.location for each in installs.pip)
        or any(host not in _PUBLIC_INDEXES for host in hosts)
        or any("/" in each and "anaconda." not in each for each in installs.channels)
    )
