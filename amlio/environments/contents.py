"""What an environment holds, as far as its files tell. Nothing is solved or built here."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from amlio.diagnostics import InvalidJob, shown
from amlio.environments.conda_files import add_conda_file, parse_conda_file
from amlio.environments.files import as_written, context_of, folder_of
from amlio.environments.images import Image, image_named
from amlio.environments.markers import holds
from amlio.environments.modules import is_missing_among, is_missing_from
from amlio.environments.packages import Closure, closure_of, package_named
from amlio.environments.requirements import (
    INDEX_OPTIONS,
    CondaFile,
    Installs,
    PipOption,
    Place,
    Requirement,
    normalised,
)
from amlio.environments.versions import PYTHONS, Range, pip_range
from amlio.spec.assets import Environment
from amlio.spec.graph import read_included
from amlio.spec.local_paths import definition_path
from amlio.spec.records import read_as
from amlio.spec.spots import Spot
from amlio.syntax.text import Text

if TYPE_CHECKING:
    from amlio.environments.docker_installs import DockerInstalls


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """What an environment holds. `Contents()` is an environment of which nothing is known."""

    python: tuple[int, int] | None = None
    """None unless the minor version is certain."""
    python_at: Place | None = None
    conda: list[Requirement] = field(default_factory=list)
    pip: list[Requirement] = field(default_factory=list)
    """This and `conda` hold the readable requirements for the job's own Python."""
    constraints: list[Requirement] = field(default_factory=list)
    """From the files that a Dockerfile gives to `pip install -c`."""
    channels: list[str] = field(default_factory=list)
    pip_options: list[PipOption] = field(default_factory=list)
    """A `--requirement` or `--constraint` is here only if its file could not be read."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """What the Dockerfile sets with ENV. A variable of the base image stays as `$NAME`."""
    file_to_edit: str | None = None
    """Where a missing package is best added."""
    is_registered: bool = False
    """The workspace keeps its files, and a change to them makes a new version."""
    is_fresh: bool = False
    """The base image supplies no other packages, and each step that installs was understood."""
    copies_code: bool = False
    """The image may hold modules of the user's own."""
    solved: Mapping[str, str] | None = None
    """The version of every package, by its normalised name, once a solver has been asked."""
    image: Image = field(default_factory=Image)
    uses_image_tools: bool = False
    """The job's Python is the one that the image's conda or system runs on, with their packages."""
    installs: Installs = field(default_factory=Installs)
    """All that the build installs, into any Python."""
    docker: "DockerInstalls | None" = None

    def requirement(self, name: str) -> Requirement | None:
        """The requirement that decides a package's version: that of the last run to name it."""
        named = self._by_name.get(normalised(name), [])
        applying = [each for each in named if holds(each.marker, self.python) is not False]
        return max(applying, key=lambda each: each.run, default=None)

    def named(self, names: Collection[str]) -> list[Requirement]:
        """The requirements for these packages that surely apply, in installation order."""
        named = [each for name in names for each in self._by_name.get(name, ())]
        applying = [each for each in named if holds(each.marker, self.python)]
        return sorted(applying, key=lambda each: each.run) if len(applying) > 1 else applying

    def lacks(self, module: str) -> bool:
        """Whether it is nearly sure that nothing installs a dotted third-party import."""
        if not self.is_fresh or self.copies_code:
            return False
        if self.solved is None:
            return is_missing_from(self._closure, module)
        tools = closure_of((), self._tools).known
        has_unknown_pip = any(package_named(each.name) is None for each in self.pip)
        has_unknown_conda = any(each.name in self._closure.unknown for each in self.conda)
        has_unknown = has_unknown_pip or has_unknown_conda
        return is_missing_among({*self.solved, *tools}, module, has_unknown_packages=has_unknown)

    @property
    def has_unknown_packages(self) -> bool:
        """Whether amlio's table lacks some package, which may then bring anything."""
        return bool(self._closure.unknown)

    def with_solved(self, packages: Mapping[str, str]) -> "Contents":
        """A copy that knows the version of every package that conda and pip would install."""
        solved = {normalised(name): version for name, version in packages.items()}
        python = pip_range(f"=={solved.get('python')}").minor
        return replace(self, solved=solved, python=python or self.python)

    @cached_property
    def _by_name(self) -> dict[str, list[Requirement]]:
        by_name: dict[str, list[Requirement]] = {}
        for each in (*self.conda, *self.pip):
            by_name.setdefault(each.name, []).append(each)
        return by_name

    @property
    def _tools(self) -> list[str]:
        return ["image-tools"] if self.uses_image_tools else []

    @cached_property
    def _closure(self) -> Closure:
        return closure_of((*self.conda, *self.pip), self._tools)


# Several rules ask about one environment. Each check reads its job, and so its files, anew.
_known: WeakKeyDictionary[Environment, Contents] = WeakKeyDictionary()
NOTHING_KNOWN = Contents()


def contents_of(environment: Environment) -> Contents:
    """Reads the conda file, Dockerfile or image name of an environment."""
    contents = _known.get(environment)
    if contents is None:
        contents = _known[environment] = _read(environment)
    return contents


def _read(environment: Environment) -> Contents:
    if environment.reference is not None:
        definition = from_its_own_file(environment)
        return _from_its_name(environment) if definition is None else _read(definition)
    if "build" in environment:
        return _of_dockerfile(environment)
    if "conda_file" in environment:
        return _of_conda_file(environment, image_named(environment.image or ""))
    return _of_image(environment.image or "", environment.at("image"))


def contents_of_registered(user: Environment, image: str, conda_file: str | None) -> Contents:
    """The contents of a registered environment, from the workspace's image and conda file.

    There is no local file to point into, so every place is where `user` names the environment.
    """
    spot = as_written(user.spot)
    if conda_file is None:
        contents = _of_image(image, spot)
    else:
        file = parse_conda_file(Text(str(user.reference), conda_file))
        there = CondaFile(file.data, spot) if isinstance(file, CondaFile) else None
        contents = _of_new_environment(there, image_named(image))
    new_version = f"the conda file of {shown(user.reference)}, in a new version"
    return replace(contents, file_to_edit=new_version, is_registered=True)


def _of_image(name: str, spot: Spot) -> Contents:
    image = image_named(name)
    return Contents(
        python=image.python,
        python_at=as_written(spot) if image.python else None,
        is_fresh=image.is_bare,
        copies_code=bool(name) and not image.is_public,
        image=image,
        uses_image_tools=image.has_tools,
    )


def _from_its_name(environment: Environment) -> Contents:
    """What a reference alone tells: the name of a curated environment may hold its Python."""
    curated = r"azureml:(?:AzureML-|//registries/azureml/environments/)[\w.-]*-py3(\d\d?)(?![\d.])"
    if found := re.match(curated, environment.reference or ""):
        return Contents(python=(3, int(found[1])), python_at=as_written(environment.spot))
    return NOTHING_KNOWN


def from_its_own_file(environment: Environment) -> Environment | None:
    """The definition that `file:PATH` names, or None if it names none that can be read."""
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
    spot = as_written(environment.at("conda_file"))
    if isinstance(spot.value, dict):
        return _of_new_environment(CondaFile(spot.written, spot), image)
    local = definition_path(spot.route, spot.value)
    text = folder_of(spot).joined(local.path).read(refuse_utf16=True) if local else None
    if not isinstance(text, Text):
        return _of_new_environment(text, image)
    return _of_conda_text(text.name, text.content, image)


@lru_cache(maxsize=16)
def _of_conda_text(name: str, content: str, image: Image) -> Contents:
    """Reads once for each content, since many jobs share one conda file."""
    return _of_new_environment(parse_conda_file(Text(name, content)), image)


def _of_new_environment(file: CondaFile | InvalidJob | None, image: Image) -> Contents:
    """The contents of the new conda environment that Azure ML makes from a conda file."""
    installs = Installs()
    if not isinstance(file, CondaFile):
        if file is not None:
            installs.unreadable.append(file)
        return Contents(image=image, installs=installs)
    add_conda_file(installs, file)
    python, python_at = _python_of(installs.conda)
    # Without a Python of its own, the job runs with the image's.
    has_python = bool(installs.pip) or any(e.name in ("python", "pip") for e in installs.conda)
    source = file.source
    return Contents(
        python=python,
        python_at=python_at,
        conda=installs.conda,
        pip=installs.pip,
        channels=installs.channels,
        pip_options=installs.pip_options,
        file_to_edit=source.name if isinstance(source, Text) else source.file.document.start.file,
        is_fresh=image.is_bare and _is_complete(installs),
        copies_code=not image.is_public or _may_be_private(installs),
        image=image,
        uses_image_tools=not has_python,
        installs=installs,
    )


def _of_dockerfile(environment: Environment) -> Contents:
    # Most jobs have no Dockerfile, and are spared these imports.
    from amlio.environments.docker_installs import read_build

    folder = context_of(environment)
    docker = folder and read_build(folder, environment.build.dockerfile)
    if not docker:
        return NOTHING_KNOWN
    installs, image, dockerfile = docker.installs, docker.image, docker.dockerfile
    conda = [each for each in installs.conda if docker.is_for_the_job(each.run)]
    pip = [each for each in installs.pip if docker.is_for_the_job(each.run)]
    python, python_at = _python_of(conda)
    if python_at is None and image.python and docker.keeps_the_images_python:
        python, python_at = image.python, dockerfile.base.at
    if docker.may_switch_python:
        python = python_at = None
    edited = [name for run, name in docker.edited_files.items() if docker.is_for_the_job(run)]
    has_one_python = len(conda) + len(pip) == len(installs.conda) + len(installs.pip)
    return Contents(
        python=python,
        python_at=python_at,
        conda=conda,
        pip=pip,
        constraints=[each for each in installs.constraints if docker.is_for_the_job(each.run)],
        channels=installs.channels,
        pip_options=[each for each in installs.pip_options if docker.is_for_the_job(each.run)],
        variables=dockerfile.variables,
        file_to_edit=edited[-1] if edited else dockerfile.base.at.text.name,
        is_fresh=image.is_bare and has_one_python and _is_complete(installs),
        copies_code=not image.is_public or docker.files.may_hold_code or _may_be_private(installs),
        image=image,
        uses_image_tools=image.has_tools and not docker.has_a_new_environment,
        installs=installs,
        docker=docker,
    )


def _python_of(conda: list[Requirement]) -> tuple[tuple[int, int] | None, Place | None]:
    """The Python that conda is last asked for, if it is certain, and where it is asked for."""
    pythons = [each for each in conda if each.name == "python"]
    if not pythons:
        return None, None
    allowed = Range()
    for each in pythons:
        if each.run == pythons[-1].run:
            allowed &= each.range
    python = allowed.minor
    return (python if python in PYTHONS else None), pythons[-1].at


def _is_complete(installs: Installs) -> bool:
    return installs.is_complete and all(o.name != "--requirement" for o in installs.pip_options)


def _may_be_private(installs: Installs) -> bool:
    """Whether a package may be the user's own: a file, or an unknown one from another index."""
    options = {each.name for each in installs.pip_options}
    if "--requirement" in options or any(each.location for each in installs.pip):
        return True
    if options.isdisjoint(INDEX_OPTIONS) and not any("://" in each for each in installs.channels):
        return False
    return bool(closure_of((*installs.conda, *installs.pip)).unknown)
