"""The options that change a job without editing its file."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from amlio.diagnostics import AmlioError


def _complete_profile(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    from amlio.spec import find_project

    try:
        return [name for name in find_project(Path.cwd()).profiles if name.startswith(start)]
    except AmlioError:
        return []


_values_option = click.option(
    "--values",
    multiple=True,
    # Unchecked: a missing file is a finding, as a missing job file is.
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Merge a partial job into the job; null removes a key. May be repeated.",
)
_set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change one or more values of the job, such as inputs.epochs=5. May be repeated.",
)
_profile_option = click.option(
    "--profile",
    metavar="NAME",
    shell_complete=_complete_profile,
    help="Use this profile in place of those in the file.",
)


def override_options(function: Callable[..., Any]) -> Any:
    """Adds --values, --set and --profile. The function gets them as one argument, `overrides`."""

    @functools.wraps(function)
    def with_overrides(
        values: tuple[Path, ...],
        assignments: tuple[str, ...],
        profile: str | None,
        **arguments: Any,
    ) -> Any:
        from amlio.spec import Overrides

        return function(overrides=Overrides(assignments, profile, values), **arguments)

    return _profile_option(_set_option(_values_option(with_overrides)))
