"""Rules about a Docker build: its context, and what its Dockerfile copies and runs."""

import os
from collections.abc import Iterator

from amlio.checks.environments.defined import defined_by
from amlio.checks.registry import ERROR, Problem, rule
from amlio.diagnostics import shown
from amlio.environments.files import context_of
from amlio.spec.assets import Environment

_MAY_LOAD_THE_HOOK = ("source", ".", "eval")


@rule("invalid-build", ERROR, only_on_azure=True, stops_docker=True)
def invalid_build(environment: Environment) -> Iterator[Problem]:
    """`build` has no `path`, or its Dockerfile is not uploaded or is saved as UTF-16."""
    build = environment.build
    if not isinstance(build.spot.value, dict) or "image" in environment:
        return
    if environment.file.has_fault_within(build.spot.route):
        return
    if not build.spot.written.keys() - {"dockerfile_path"}:
        fix = "add `path: FOLDER`, the folder that holds the Dockerfile; `path: .` is this file's"
        yield Problem(build.spot, "`build` has no `path`, the folder to build", fix)
    folder, name = context_of(environment), os.path.normpath(build.dockerfile).replace(os.sep, "/")
    if folder is None or not os.path.isfile(folder.joined(name).path):
        return
    from amlio.environments.docker_context import Context

    at = build.at("dockerfile_path" if build.dockerfile_path else "path")
    if name.startswith("../"):
        message = f"{shown(name)} is outside the build context, and only that is uploaded"
        yield Problem(at, message, "move it into the context, or give `path` a folder above both")
    elif ignore_file := Context(folder, name).why_not_uploaded(name):
        message = f"{shown(name)} is not uploaded, because of the context's {ignore_file}"
        yield Problem(at, message, f"add the line `!{name}` to it")
    elif folder.joined(name).is_utf16():
        message = f"{shown(name)} is saved as UTF-16, which Docker cannot read"
        yield Problem(at, message, "save it as UTF-8")


@rule("missing-in-build", ERROR, only_on_azure=True, stops_docker=True)
def missing_in_build(environment: Environment) -> Iterator[Problem]:
    """A Dockerfile copies or installs a file that the build does not have."""
    if "build" in environment and (docker := defined_by(environment).docker):
        from amlio.checks.environments.docker_sources import missing_sources, uncopied_files

        yield from missing_sources(docker)
        yield from uncopied_files(docker)


@rule("conda-activate", ERROR, only_on_azure=True, stops_docker=True)
def conda_activate(environment: Environment) -> Iterator[Problem]:
    """A Dockerfile runs `conda activate` in a shell that has not loaded conda's hook."""
    docker = defined_by(environment).docker if "build" in environment else None
    if docker is None:
        return
    for command in docker.dockerfile.commands:
        if [word.value for word in command.words[:2]] != ["conda", "activate"]:
            continue
        if command.reads_profile or any(each in _MAY_LOAD_THE_HOOK for each in command.before):
            continue
        message = "`conda activate` fails here, since RUN's shell has not loaded conda's hook"
        fix = "put the environment's bin folder on PATH with ENV, or use `conda run -n NAME`"
        # Another image may have chosen a shell that loads it.
        is_sure = command.is_essential and docker.image.is_bare
        conda, activate = command.words[:2]
        yield Problem(conda.at._replace(end=activate.at.end), message, fix, is_doubtful=not is_sure)
        return  # One change corrects the later ones too.
