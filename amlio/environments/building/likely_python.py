"""The Python that a Dockerfile most likely gives a job, where that cannot be proved."""

import re
from typing import NamedTuple

from amlio.environments.building.blueprints import USUAL_PYTHON
from amlio.environments.docker_commands import Command
from amlio.environments.docker_installs import DockerInstalls
from amlio.environments.files import inside
from amlio.environments.versions import dotted

_SYSTEM_PYTHONS = {
    "18.04|bionic": "3.6",
    "20.04|focal": "3.8",
    "22.04|jammy": "3.10",
    "24.04|noble": "3.12",
    "bullseye": "3.9",
    "bookworm": "3.11",
    "trixie": "3.13",
}
_REQUEST = re.compile(r"(?:c?python[@-]?|==)?(3\.\d+)(?:\.\S*)?")
"""A version as uv and pyenv take it, such as 3.12, 3.12.4 or cpython@3.12."""
_NAMED = re.compile(r"\b(?:python|Python-)(3\.\d+)\b")
"""As in a system package, a program, the tag of an image, or Python's own source archive."""
_MAKE_AN_ENVIRONMENT = (("uv", "venv"), ("uv", "sync"))
_SELECT = (("uv", "python", "pin"), ("pyenv", "global"), ("pyenv", "local"))
_INSTALL = (("uv", "python", "install"), ("pyenv", "install"))


class LikelyPython(NamedTuple):
    version: str
    is_asked_for: bool
    """The Dockerfile asks uv or pyenv for it. Otherwise it is a guess."""


def likely_python(docker: DockerInstalls) -> LikelyPython:
    if version := _asked_for(docker):
        return LikelyPython(version, is_asked_for=True)
    return LikelyPython(_guess(docker), is_asked_for=False)


def only_provides(command: Command, version: str) -> bool:
    """Whether all that a command does is to install or select that Python."""
    return _starts_with(command, (*_SELECT, *_INSTALL)) and _versions_in(command) == [version]


def _asked_for(docker: DockerInstalls) -> str | None:
    """The version that uv or pyenv is asked for. The ways are tried in their order of strength."""
    commands, variables = docker.dockerfile.commands[::-1], docker.dockerfile.variables
    makers = [command for command in commands if _starts_with(command, _MAKE_AN_ENVIRONMENT)]
    requests = []
    for command in makers:
        requests += [*_versions_in(command), command.variables.get("UV_PYTHON", "")]
    requests.append(variables.get("PYENV_VERSION", ""))
    requests += _first_versions(commands, _SELECT)
    for command in makers:
        if pinned := docker.files.read(inside(command.folder, ".python-version")):
            requests += pinned.content.split()[:1]
    requests += _first_versions(commands, _INSTALL)
    return next((found[1] for found in map(_REQUEST.fullmatch, requests) if found), None)


def _first_versions(commands: list[Command], starts: tuple[tuple[str, ...], ...]) -> list[str]:
    """The first version that each such command names, which is the one that it prefers."""
    fitting = (command for command in commands if _starts_with(command, starts))
    return [versions[0] for versions in map(_versions_in, fitting) if versions]


def _starts_with(command: Command, starts: tuple[tuple[str, ...], ...]) -> bool:
    words = (command.program, *(word.value for word in command.words[1:]))
    return any(words[: len(start)] == start for start in starts)


def _versions_in(command: Command) -> list[str]:
    words = (word.value.removeprefix("--python=") for word in command.words)
    return [found[1] for found in map(_REQUEST.fullmatch, words) if found]


def _guess(docker: DockerInstalls) -> str:
    dockerfile, image = docker.dockerfile, docker.image
    words = [word.value for command in dockerfile.commands for word in command.words]
    if named := _NAMED.findall(" ".join([dockerfile.base.value, *words])):
        return str(named[-1])
    if image.python:
        return dotted(image.python)
    for releases, python in _SYSTEM_PYTHONS.items():
        is_that_release = any(each in dockerfile.base.value for each in releases.split("|"))
        if is_that_release and not image.has_conda:
            return python
    return USUAL_PYTHON
