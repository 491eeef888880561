"""Rules about how a requirement is written, and the files that it names."""

import re
from collections.abc import Iterator

from amlio.checks.environments.defined import defined_by, is_skipped, is_unsure
from amlio.checks.registry import ERROR, Problem, rule
from amlio.diagnostics import count, shown
from amlio.environments.contents import Contents
from amlio.environments.pip_lines import is_local
from amlio.environments.requirements import TEMPLATE, Requirement
from amlio.spec.assets import Environment

_USE_DOCKER = "or COPY it in a Dockerfile, with `build`"
# People's own disks, and where conda's packages were built, which `pip freeze` gives as a source.
_ANOTHER_MACHINE = (
    r"file:/+(?:[A-Za-z](?::|%3A)/|(?:Users|private/var|var/folders|croot|tmp/build/[0-9a-f]{8})/"
    r"|.*/(?:conda-bld|feedstock_root)/)"
)


@rule("invalid-requirement", ERROR, only_on_azure=True)
def invalid_requirement(environment: Environment) -> Iterator[Problem]:
    """pip or conda cannot read a requirement, or ignores a part of it."""
    for each in defined_by(environment).installs.misread:
        yield Problem(each.at, each.message, each.fix, is_doubtful=each.is_doubtful)


@rule("local-requirement", ERROR, only_on_azure=True)
def local_requirement(environment: Environment) -> Iterator[Problem]:
    """A requirement names a local file, which does not reach the image's build."""
    contents = defined_by(environment)
    local = [
        each
        for each in contents.installs.pip
        if each.location and is_local(each.location) and not is_skipped(contents, each)
    ]
    frozen = [each for each in local if re.match(_ANOTHER_MACHINE, each.location)]
    if frozen:
        yield _from_another_machine(contents, frozen)
    if contents.docker:
        return  # Its files may have been copied, or made by an earlier step.
    yield from _local_packages(contents, [each for each in local if each not in frozen])
    yield from _local_options(contents)


def _local_packages(contents: Contents, requirements: list[Requirement]) -> Iterator[Problem]:
    fix = f"install it in the job's command, publish it to an index, {_USE_DOCKER}"
    for each in requirements:
        if not _may_be_in_the_image(contents, each.location):
            is_sure = _is_surely_absent(contents, each.location) and not is_unsure(contents, each)
            yield Problem(each.at, _not_there(each.location), fix, is_doubtful=not is_sure)


def _local_options(contents: Contents) -> Iterator[Problem]:
    for option in contents.pip_options:
        if not is_local(option.value) or _may_be_in_the_image(contents, option.value):
            continue
        if option.name == "--find-links":  # pip only warns of this.
            fix = f"use an index, {_USE_DOCKER}"
            yield Problem(option.at, _not_there(option.value), fix, is_doubtful=True)
        elif option.name in ("--requirement", "--constraint"):
            fix = f"list its packages here, {_USE_DOCKER}"
            is_sure = _is_surely_absent(contents, option.value)
            yield Problem(option.at, _not_there(option.value), fix, is_doubtful=not is_sure)


def _from_another_machine(contents: Contents, frozen: list[Requirement]) -> Problem:
    first = frozen[0]
    message = f"{shown(first.location)} is a path on another machine"
    if len(frozen) > 1:
        message += f", as are those of {count(len(frozen) - 1, 'more requirement')}"
    fix = "write NAME==VERSION, as `pip list --format=freeze` does"
    may_be_there = not contents.image.is_public or (
        bool(contents.docker) and not contents.image.is_bare
    )
    return Problem(first.at, message, fix, is_doubtful=may_be_there or is_unsure(contents, first))


def _may_be_in_the_image(contents: Contents, location: str) -> bool:
    path = _path_of(location)
    if TEMPLATE.search(path):
        return True
    return path.startswith(("/", "~")) and not contents.image.is_bare


def _is_surely_absent(contents: Contents, location: str) -> bool:
    """In the user's own image, a path that leads out of the build's folder may find something."""
    return contents.image.is_public or not _path_of(location).startswith("..")


def _path_of(location: str) -> str:
    return re.sub(r"^(?:\w+\+)?file:(?://)?", "", location)


def _not_there(location: str) -> str:
    return (
        f"only the conda file's text reaches the image's build, so {shown(location)} is not there"
    )
