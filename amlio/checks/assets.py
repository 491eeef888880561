"""Rules about environments and data assets."""

import re
from collections.abc import Iterator

from amlio.checks.paths import PLACEHOLDER
from amlio.checks.registry import ERROR, Problem, rule
from amlio.diagnostics import shown
from amlio.spec.assets import Environment
from amlio.spec.shapes import is_bound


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
