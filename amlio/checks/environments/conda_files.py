"""Rules about the shape of a conda file, and the image that it is installed on."""

import re
from collections.abc import Iterator
from typing import Any

from amlio.checks.environments.defined import defined_by
from amlio.checks.registry import ERROR, Problem, rule
from amlio.diagnostics import InvalidJob, Route, closest, shown
from amlio.environments.conda_files import KEYS
from amlio.environments.requirements import CondaFile, Place
from amlio.spec.assets import IMAGE_WITH_CONDA, Environment
from amlio.syntax.text import Mark, Text

_PIP_FORM = "write `- pip:` under `dependencies`, and below it, indented, `- NAME` for each package"
_DEPENDENCIES_FORM = (
    "write `dependencies:`, and below it `- python=3.11` and a line for each package"
)
_MOST_LOOKED_AT = 1000
_NOT_READ_BY_CONDA = ("$schema", "description", "version", "category", "platforms")


@rule("invalid-conda-file", ERROR, only_on_azure=True)
def invalid_conda_file(environment: Environment) -> Iterator[Problem]:
    """A conda file is not valid YAML, or does not have the structure that conda expects."""
    contents = defined_by(environment)
    for error in contents.installs.unreadable:
        yield from _unreadable(error)
    for file in contents.installs.conda_files:
        if _is_meant_for_conda(file.data):
            yield from _repeated_keys(file)
            yield from _in_keys(file)
            yield from _in_channels(file)
            yield from _in_dependencies(file)
        else:
            at = file.place() if contents.docker else environment.at("conda_file")
            yield _of_another_kind(file, at)


def _is_meant_for_conda(data: Any) -> bool:
    """A mapping with `image` and no `dependencies` is an Azure ML environment."""
    return isinstance(data, dict) and ("dependencies" in data or "image" not in data)


def _unreadable(error: InvalidJob) -> Iterator[Problem]:
    """The YAML reader's findings about a conda file."""
    for each in error.findings:
        # Only amlio has limits, and a template is filled in before the SDK reads it.
        may_work = each.rule == "file-limit" or "{{" in each.position.source_line
        yield Problem(each.position, each.message, each.hint, is_doubtful=may_work)


def _of_another_kind(file: CondaFile, at: Place) -> Problem:
    """The finding for a file that is empty, or is something other than a conda file."""
    if file.data is None:
        return Problem(at, "the conda file is empty", _DEPENDENCIES_FORM, is_doubtful=True)
    if isinstance(file.data, dict):
        message = "this is an Azure ML environment, not a conda file"
        fix = "name its conda file here, or write `environment: file:PATH`"
        return Problem(at, message, fix, is_doubtful=True)  # conda installs nothing from it.
    if isinstance(file.data, list):
        return Problem(at, "the conda file is a bare list", _DEPENDENCIES_FORM)
    if re.match(r"(?:ARG .*)?FROM ", str(file.data)):
        fix = "write `build: {path: FOLDER}` in place of `image` and `conda_file`"
        return Problem(at, "this is a Dockerfile, not a conda file", fix)
    message = "this looks like a requirements.txt, and a conda file is YAML with `dependencies`"
    fix = "write a conda file with `- python=3.11` and `- pip:`, and list these packages below that"
    return Problem(at, message, fix)


def _repeated_keys(file: CondaFile) -> Iterator[Problem]:
    for duplicate in file.duplicates:
        if isinstance(file.source, Text) and duplicate.route[0] in ("dependencies", "channels"):
            again = Mark(file.source, duplicate.again.start, duplicate.again.end)
            message = f"{shown(duplicate.route[-1])} is written twice, and the first is dropped"
            yield Problem(again, message, "join the two", is_doubtful=True)


def _in_keys(file: CondaFile) -> Iterator[Problem]:
    # The lack of `dependencies` is reported only if no other finding explains it.
    is_explained = "dependencies" in file.data
    for key in list(file.data)[:_MOST_LOOKED_AT]:
        if key in KEYS or key in _NOT_READ_BY_CONDA:
            continue
        meant = closest(key, [each for each in KEYS if each not in file.data], cutoff=0.7)
        at, message = file.place(key, key=True), f"conda ignores the key {shown(key)}"
        if key == "pip":
            is_explained = True
            message += ", and so installs none of these packages"
            yield Problem(at, message, _PIP_FORM, key=True, is_doubtful=True)
        elif meant == "dependencies":
            is_explained = True
            message += ", and so installs nothing"
            yield Problem(at, message, "did you mean 'dependencies'?", key=True, is_doubtful=True)
        elif meant in ("channels", "variables"):
            yield Problem(at, message, f"did you mean '{meant}'?", key=True, is_doubtful=True)
    if not is_explained:
        at = file.place(*list(file.data)[:1], key=True)
        message = "the conda file has no `dependencies`, and so installs nothing"
        yield Problem(at, message, _DEPENDENCIES_FORM, key=True, is_doubtful=True)


def _in_channels(file: CondaFile) -> Iterator[Problem]:
    channels = file.data.get("channels", [])
    if not isinstance(channels, list):
        at, message = file.place("channels", key=True), "`channels` must be a list"
        fix = "write `- NAME` below it for each channel, or remove the key"
        # conda takes each letter of a text for a channel.
        yield Problem(at, message, fix, key=True, is_doubtful=not isinstance(channels, str))


def _in_dependencies(file: CondaFile) -> Iterator[Problem]:
    dependencies = file.data.get("dependencies", ["python"])
    if not dependencies or not isinstance(dependencies, list):
        at = file.place("dependencies", key=True)
        message = "`dependencies` must be a list" if dependencies else "`dependencies` is empty"
        is_fatal = bool(dependencies) and isinstance(dependencies, str)
        yield Problem(at, message, _DEPENDENCIES_FORM, key=True, is_doubtful=not is_fatal)
        return
    has_pip_section = False
    for index, entry in enumerate(dependencies[:_MOST_LOOKED_AT]):
        if isinstance(entry, dict):
            yield from _in_section(file, index, entry, is_second=has_pip_section)
            has_pip_section |= bool(entry.get("pip"))
        elif not isinstance(entry, str):
            yield _not_a_package(file, ("dependencies", index), entry)


def _in_section(
    file: CondaFile, position: int, section: dict[Any, Any], *, is_second: bool
) -> Iterator[Problem]:
    """Checks an entry of `dependencies` that is a mapping, as `- pip:` is."""
    route = ("dependencies", position)
    for key, value in section.items():
        at = file.place(*route, key, key=True)
        if key != "pip":
            message = f"the colon makes {shown(key)} an installer, and conda has no such installer"
            is_pin = isinstance(value, str | int | float)
            fix = "write NAME=VERSION" if is_pin else _PIP_FORM
            # These two are the only other words that conda knows here.
            yield Problem(at, message, fix, key=True, is_doubtful=key in ("conda", "variables"))
        elif value is None:
            if position + 1 < len(file.data["dependencies"]):
                message = "nothing is indented under `pip`, so what follows goes to conda"
                fix = "indent pip's packages further than `- pip:`"
                yield Problem(at, message, fix, key=True, is_doubtful=not file.has_pip_lines_astray)
        elif not isinstance(value, list):
            message = "`pip` must hold a list"
            yield Problem(at, message, _PIP_FORM, key=True, is_doubtful=isinstance(value, dict))
        else:
            if is_second and value:
                message = (
                    "conda keeps only the last `pip` section, and drops the packages of the first"
                )
                yield Problem(at, message, "join the two", key=True, is_doubtful=True)
            for index, line in enumerate(value[:_MOST_LOOKED_AT]):
                if not isinstance(line, str):
                    yield _not_a_package(file, (*route, key, index), line)


def _not_a_package(file: CondaFile, route: Route, entry: Any) -> Problem:
    if entry is None:
        return Problem(file.place(*route), "this entry is empty", "remove the line")
    if isinstance(entry, dict):
        message = "YAML reads this entry as a mapping, because of its colon"
        return Problem(file.place(*route), message, "write NAME==VERSION, or put it in quotes")
    kind = "list" if isinstance(entry, list) else "number or a boolean"
    fix = "write one package on each line, with its version after its name"
    return Problem(file.place(*route), f"YAML reads this entry as a {kind}, not a package", fix)


@rule("image-without-conda", ERROR, only_on_azure=True)
def image_without_conda(environment: Environment) -> Iterator[Problem]:
    """An environment has a `conda_file`, but its image has no conda to install it with."""
    if "conda_file" not in environment or "build" in environment:
        return
    contents = defined_by(environment)
    if contents.image.has_conda is False and any(e.data for e in contents.installs.conda_files):
        message = f"{shown(environment.image)} has no conda, which `conda_file` needs"
        fix = f"use a Dockerfile, or an image such as {IMAGE_WITH_CONDA}"
        yield Problem(environment.at("image"), message, fix)
