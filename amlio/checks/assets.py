"""Rules about environments and data assets."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from amlio.checks.paths import PLACEHOLDER
from amlio.checks.ports import RESOURCE_NAME
from amlio.checks.registry import ERROR, Problem, also, rule
from amlio.diagnostics import shown
from amlio.spec import Target
from amlio.spec.assets import DataAsset, Environment, EnvironmentFile
from amlio.spec.local_paths import Role
from amlio.spec.shapes import is_bound
from amlio.syntax.text import nearby_name
from amlio.vocabulary import locations

_MOST_FILES_TO_BUILD = 100
_MOST_BYTES_TO_BUILD = 2**20


@rule("invalid-environment", ERROR)
def invalid_environment(environment: Environment) -> Iterator[Problem]:
    """The environment has no version, or its definition is incomplete or contradictory."""
    if environment.reference is not None:
        yield from _in_reference(environment, environment.reference)
    elif isinstance(environment.spot.value, dict):
        yield from _in_definition(environment)


def _in_reference(environment: Environment, name: str) -> Iterator[Problem]:
    if PLACEHOLDER.search(name) or name.startswith("file:") or is_bound(name):
        return
    if not name.startswith("azureml:"):
        fix = "write azureml:NAME:VERSION, `file:PATH`, or `{image: NAME}` for a Docker image"
        yield Problem(environment.spot, f"{shown(name)} does not name an environment", fix)
    # Microsoft's curated environments have a default version.
    elif re.fullmatch(r"azureml:(?!AzureML-)[^:@/]*[:@]?", name):
        bare = name.rstrip(":@")
        fix = f"write {shown(bare + ':VERSION')} or {shown(bare + '@latest')}"
        yield Problem(environment.spot, "the environment has no version", fix)


def _in_definition(environment: Environment) -> Iterator[Problem]:
    if "build" in environment:
        for key in ("conda_file", "image"):
            if key in environment:
                message = f"an environment has `build` or `{key}`, not both"
                yield Problem(environment.at(key), message, "remove one of them", key=True)
                return
    elif "image" not in environment and "docker" not in environment.spot.written:
        fix = "add `image: NAME`"
        if environment.spot.route:
            fix += "; to use a registered one, write `environment: azureml:NAME:VERSION`"
        yield Problem(environment.spot, "the environment has neither `image` nor `build`", fix)


@also("malformed-path")
def malformed_path(asset: DataAsset) -> Iterator[Problem]:
    location = locations.parse(asset.path or "")
    # An import may name just a datastore. Otherwise, only the job that reads the asset fails.
    if isinstance(location, locations.Malformed) and "source" not in asset:
        yield Problem(asset.at("path"), location.reason, location.fix, is_doubtful=True)


@also("invalid-name")
def invalid_name(asset: DataAsset | EnvironmentFile) -> Iterator[Problem]:
    if not asset.name or PLACEHOLDER.search(asset.name):
        return
    if not RESOURCE_NAME.fullmatch(asset.name):
        fix = "use up to 255 letters, digits, - and _, starting with a letter or digit"
        message = f"{shown(asset.name)} cannot be an asset's name"
        yield Problem(asset.at("name"), message, fix, is_doubtful="." in asset.name)


def _build_context(environment: Environment) -> Path | None:
    """The local folder that Azure ML will build, if there is one."""
    context = next((each for each in environment.local_paths if each.role is Role.BUILD), None)
    if context is None or environment.target is Target.LOCAL:
        return None
    folder = context.resolve(environment.document.base)
    return folder if os.path.isdir(folder) else None


@also("missing-file")
def missing_dockerfile(environment: Environment) -> Iterator[Problem]:
    folder = _build_context(environment)
    if folder is None or environment.file.has_fault_within(environment.build.spot.route):
        return
    name = environment.build.dockerfile_path or "Dockerfile"
    if os.path.exists(folder / environment.build.dockerfile):
        return
    at, message = environment.build.at("dockerfile_path"), f"the build context has no {shown(name)}"
    if meant := _from_the_context(folder, name):
        fix = f"give it from the build context: write {shown(meant)}"
        replacement = meant if re.fullmatch(r"[\w./-]*Dockerfile[\w.-]*", meant) else None
        yield Problem(at, message, fix, replacement=replacement)
    elif os.path.isfile(environment.document.base / name):
        fix = "it is outside the context: move it there, or give `path` a folder that holds it"
        yield Problem(at, message, fix)
    else:
        fix = nearby_name(folder / name) or "add it, or name it in `dockerfile_path`"
        yield Problem(at, message, fix, is_doubtful="{{" in name)  # Another tool fills it in.


def _from_the_context(context: Path, dockerfile: str) -> str | None:
    """The name in the context of a Dockerfile that was given from some folder above it."""
    for start in (context, *context.parents):
        path = Path(os.path.normpath(start / dockerfile.replace("\\", "/")))
        if path.is_relative_to(context) and os.path.isfile(path):
            return path.relative_to(context).as_posix()
    return None


@also("service-limit")
def large_build_context(environment: Environment) -> Iterator[Problem]:
    folder = _build_context(environment)
    if folder is None:
        return
    if any(os.path.exists(folder / name) for name in (".amlignore", ".gitignore")):
        return  # Much of it may stay behind.
    files = (each for each in folder.rglob("*") if ".git" not in each.parts and each.is_file())
    sizes = [each.stat().st_size for each in islice(files, _MOST_FILES_TO_BUILD + 1)]
    if len(sizes) > _MOST_FILES_TO_BUILD or sum(sizes) > _MOST_BYTES_TO_BUILD:
        message = "the build context is over the 100 files or 1 MB that Azure ML documents"
        fix = "give the Dockerfile a folder of its own"
        yield Problem(environment.build.at("path"), message, fix, is_doubtful=True)
