"""Options that several commands have, each with one meaning."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from amlio.cli.arguments import argument_or_flag
from amlio.cli.override_options import override_options
from amlio.diagnostics import shown
from amlio.vocabulary.settings import parse_duration

_Function = TypeVar("_Function", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)
"""A path that click does not check, since a missing job file is a finding with exit status 1."""


class NumberRange(click.FloatRange):
    """A range that also refuses `nan`, which click finds neither too large nor too small."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail("nan is not a number", param, ctx)
        return number


def duration(text: str) -> float:
    """Reads a duration such as `5m` as a number of seconds. It serves as an option's type."""
    hint = "write a duration such as 90s, 5m or 2h"
    try:
        seconds = parse_duration(text, "s") / 1000
    except ValueError as error:
        raise ValueError(hint) from error
    if seconds < 0:
        raise ValueError(hint)
    return seconds


def format_option(*further: str) -> Callable[[_Function], _Function]:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", *further]),
        default="text",
        help="With json, stdout holds one JSON document and nothing else.",
    )


def _file_argument(name: str, **settings: Any) -> Callable[[Callable[..., Any]], Any]:
    described = "Another way to name the file, as in az."
    return argument_or_flag(
        name, ("-f", "--file"), flag_metavar="FILE", help=described, type=PATH, **settings
    )


def job_options(function: Callable[..., Any]) -> Any:
    """Adds the job's file, as `job`, and the options that change it, as `overrides`."""
    return _file_argument("job")(override_options(function))


paths_argument = _file_argument("paths", nargs=-1, metavar="PATH...")


def _named_paths(
    _: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, Path]:
    paths = {}
    for value in values:
        name, _equals, path = value.partition("=")
        if not name or not path:
            raise click.BadParameter(f"write {option.metavar}, not {shown(value)}")
        paths[name] = Path(path).expanduser()
    return paths


datastore_option = click.option(
    "--datastore",
    "datastores",
    multiple=True,
    metavar="NAME=DIR",
    callback=_named_paths,
    help="Use a local folder in place of a datastore. May be repeated.",
)
asset_option = click.option(
    "--asset",
    "assets",
    multiple=True,
    metavar="NAME=PATH",
    callback=_named_paths,
    help="In a local run, use this path for azureml:NAME. May be repeated.",
)
env_option = click.option(
    "--env",
    metavar="job|PATH",
    help="In a local run, build the job's own environment, or use the Python at PATH.",
)


dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would be done, and stop.")
strict_option = click.option("--strict", is_flag=True, help="Treat warnings as errors, and exit 1.")
out_option = click.option("--out", type=PATH, metavar="DIR", help="Write the files to this folder.")
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace files that differ from the source."
)


def older_than_option(default: str | None) -> Callable[[_Function], _Function]:
    described = "Remove only what has been idle for this long."
    return click.option(
        "--older-than", type=duration, default=default, show_default=True, help=described
    )


def workers_option(least: int, default: int | None) -> Callable[[_Function], _Function]:
    described = "How many files or tasks to work on at once."
    return click.option(
        "--workers", type=click.IntRange(least, 256), default=default, metavar="N", help=described
    )


latency_option = click.option(
    "--latency-ms",
    type=NumberRange(0, 60_000),
    default=20,
    show_default=True,
    metavar="MS",
    help="The time that storage takes to answer a request.",
)


def naming_options(function: _Function) -> _Function:
    """Adds --subscription, --resource-group and --workspace."""
    options = (
        click.option("--subscription", metavar="ID", help="Azure subscription."),
        click.option(
            "-w", "--workspace", "--workspace-name", metavar="NAME", help="Azure ML workspace."
        ),
        click.option(
            "-g", "--resource-group", "group", metavar="GROUP", help="Azure resource group."
        ),
    )
    for option in options:
        function = option(function)
    return function


def workspace_options(function: Callable[..., Any]) -> Any:
    """Adds --local and the options that name a workspace. The function gets them as `chosen`."""

    @functools.wraps(function)
    def with_choice(**arguments: Any) -> Any:
        from amlio.backends.choosing import BackendChoice

        chosen = BackendChoice(
            local=arguments.pop("local"),
            subscription=arguments.pop("subscription"),
            group=arguments.pop("group"),
            workspace=arguments.pop("workspace"),
            datastores=arguments.pop("datastores", {}),
            assets=arguments.pop("assets", {}),
        )
        return function(chosen=chosen, **arguments)

    local = click.option("--local", is_flag=True, help="Use your machine in place of Azure.")
    return local(naming_options(with_choice))


def place_options(function: Callable[..., Any]) -> Any:
    """Adds --datastore to the workspace's options."""
    return workspace_options(datastore_option(function))
