"""All that decides how an environment solves, without the places where it is written.

Environments with equal recipes are solved once.
"""

import re
from typing import NamedTuple

from amlio.environments.contents import Contents
from amlio.environments.requirements import Installer, Requirement

_OWN_SETTINGS = re.compile(
    r"pip\.conf|pip3? +config|condarc|(conda|mamba) +config|CONDA_\w*CHANNEL|UV_\w*INDEX"
    r"|PIP_(NO_DEPS|USE_DEPRECATED|CONFIG_FILE)|(?i:ignore.requires.python)"
)
# These date from before pip 20.3, the first that refuses a conflict.
_WITH_OLD_PIP = re.compile(r"python:3\.(6\.\d+|7\.\d|8\.[0-6]|9\.0)(?!\d)")


class InstallCommand(NamedTuple):
    """One run of conda or pip."""

    installer: Installer
    requirements: tuple[str, ...]
    """Empty text stands for one that comes from a path or URL."""
    options: tuple[tuple[str, str], ...]
    constraints: tuple[str, ...]
    from_urls: tuple[str, ...]
    """The names of those, where they have one."""
    doubt: str
    """Why the real build may succeed even if this is refused."""

    def has(self, option: str) -> bool:
        return any(name == option for name, _ in self.options)


class Recipe(NamedTuple):
    commands: tuple[InstallCommand, ...]
    channels: tuple[str, ...]
    python: tuple[int, int] | None
    """What the files say."""
    patch: int | None
    """The third number of its version, where the base image's tag has one."""
    takes_condas_python: bool
    is_whole: bool
    """The job's Python gets nothing but what these commands install, and in just that way."""


def requirements_by_command(contents: Contents) -> list[list[Requirement]]:
    runs: dict[int, list[Requirement]] = {}
    for each in (*contents.conda, *contents.pip):
        runs.setdefault(each.run, []).append(each)
    return [runs[number] for number in sorted(runs)]


def recipe_of(contents: Contents) -> Recipe:
    commands = tuple(_command(contents, each) for each in requirements_by_command(contents))
    condas = sum(each.installer == "conda" for each in commands)
    docker = contents.docker
    is_all_read = contents.is_fresh if docker else contents.installs.is_complete
    has_new_environment = docker is None or docker.has_a_new_environment
    return Recipe(
        commands,
        tuple(contents.channels),
        contents.python,
        _patch_of(contents),
        takes_condas_python=has_new_environment and not (docker and docker.may_switch_python),
        # What conda does to an environment that exists depends on what is in it.
        is_whole=is_all_read and condas <= (1 if has_new_environment else 0),
    )


def _patch_of(contents: Contents) -> int | None:
    if contents.docker is None or contents.python != contents.image.python:
        return None
    found = re.search(r"python:3\.\d+\.(\d{1,2})\b", contents.docker.dockerfile.base.value)
    return int(found[1]) if found else None


def _command(contents: Contents, requirements: list[Requirement]) -> InstallCommand:
    run, installer = requirements[0].run, requirements[0].installer
    options = [(each.name, each.value) for each in contents.pip_options if each.run == run]
    if installer == "pip" and contents.docker is None:
        options.append(("--upgrade", ""))  # As `conda env create` runs it.
    return InstallCommand(
        installer=installer,
        requirements=tuple("" if each.location else each.text for each in requirements),
        options=tuple(options),
        constraints=tuple(each.text for each in contents.constraints if each.run == run),
        from_urls=tuple(each.name for each in requirements if each.location and each.name),
        doubt=_doubt(contents, run, {name for name, _ in options}),
    )


def _doubt(contents: Contents, run: int, options: set[str]) -> str:
    if not contents.image.is_public:
        return "the base image may have packages or mirrors of its own"
    if run in contents.installs.unsure_runs:
        return "the build may go on without it"
    if options & {"--requirement", "--constraint"}:
        return "a file that amlio cannot read may name another index"
    if contents.docker is None:
        return ""
    if not contents.is_fresh:
        return "the image may get packages in ways that amlio does not follow"
    if _OWN_SETTINGS.search(contents.docker.text):
        return "the Dockerfile changes the settings of conda or pip"
    if _WITH_OLD_PIP.search(contents.docker.dockerfile.base.value):
        return "the image's pip may be one that installs packages even if they conflict"
    return ""
