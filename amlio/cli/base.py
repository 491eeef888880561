"""What all commands share: options with one meaning, and one way to fail."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

import click

from amlio.cli.render import print_findings, print_json, styled
from amlio.diagnostics import AmlioError, InvalidJob, shown
from amlio.settings import parse_duration

_Function = TypeVar("_Function", bound=Callable[..., Any])
INTERRUPTED = 130
PATH = click.Path(path_type=Path, readable=False)
"""Unchecked: a missing job file is a finding, with exit status 1."""


def duration(text: str) -> float:
    """An option's type: seconds."""
    try:
        seconds = parse_duration(text, "s") / 1000
    except ValueError:
        seconds = -1
    if seconds < 0:
        raise ValueError("write a duration such as 90s, 5m or 2h")
    return seconds


def _set_debug(context: click.Context, _: click.Parameter, value: bool) -> None:
    if value:
        import logging

        context.meta["amlio.debug"] = True
        logging.basicConfig(level=logging.INFO)


debug_option = click.option(
    "--debug",
    is_flag=True,
    expose_value=False,
    callback=_set_debug,
    help="Show tracebacks and the Azure libraries' logs.",
)


class Command(click.Command):
    """Turns each failure into a short message and an exit status."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        debug_option(self)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            _fail(ctx, AmlioError("interrupted"), INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if ctx.meta.get("amlio.debug"):
                import traceback

                traceback.print_exc()
            known = _as_amlio_error(error)
            _fail(ctx, known, known.exit_status)


def _as_amlio_error(error: Exception) -> AmlioError:
    if isinstance(error, AmlioError):
        return error
    if isinstance(error, OSError) and error.strerror:
        where = f": {shown(error.filename)}" if error.filename else ""
        return AmlioError(
            f"{error.strerror}{where}", "check the path, its permissions and free space"
        )
    message = f"unexpected {type(error).__name__}: {str(error)[:300]}"
    return AmlioError(message, "this is a fault in amlio; run again with --debug, and report it")


def _fail(context: click.Context, error: AmlioError, status: int) -> NoReturn:
    findings = error.findings if isinstance(error, InvalidJob) else ()
    if findings:
        print_findings(findings, sys.stderr)
    else:
        click.echo(f"{styled('error', 'red')}: {error}", err=True)
    if context.params.get("output_format") == "json":
        described = {"message": error.message, "hint": error.hint}
        print_json({"error": described, "findings": [each.to_json() for each in findings]})
    context.exit(status)


def format_option(*further: str) -> Callable[[_Function], _Function]:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", *further]),
        default="text",
        help="With json, stdout holds one document and nothing else.",
    )


def _complete_profile(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    from amlio.spec import find_project

    try:
        return [name for name in find_project(Path.cwd()).profiles if name.startswith(start)]
    except AmlioError:
        return []


def job_options(function: _Function) -> _Function:
    function = click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
        help="Change a value of the job, such as inputs.epochs=5. May be repeated.",
    )(function)
    function = click.option(
        "--profile",
        metavar="NAME",
        shell_complete=_complete_profile,
        help="Use this profile in place of those in the file.",
    )(function)
    return click.argument("job", type=PATH)(function)


def _datastores(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, Path]:
    folders = {}
    for value in values:
        name, _equals, folder = value.partition("=")
        if not name or not folder:
            raise click.BadParameter(f"write NAME=DIR, not {shown(value)}")
        folders[name] = Path(folder).expanduser()
    return folders


datastore_option = click.option(
    "--datastore",
    "datastores",
    multiple=True,
    metavar="NAME=DIR",
    callback=_datastores,
    help="On this machine, let a folder stand for a datastore. May be repeated.",
)


latency_option = click.option(
    "--latency-ms",
    type=click.FloatRange(0, 60_000),
    default=20,
    show_default=True,
    metavar="MS",
    help="What storage adds to each request.",
)


def workspace_options(function: Callable[..., Any]) -> Any:
    """Which workspace, or this machine. The function takes them as one argument, `where`."""

    @functools.wraps(function)
    def with_where(**arguments: Any) -> Any:
        from amlio.submission import Where

        given = [arguments.pop(name) for name in Where._fields if name != "datastores"]
        return function(where=Where._make([*given, arguments.pop("datastores", {})]), **arguments)

    options = (
        click.option("--local", is_flag=True, help="Use this machine, with no login."),
        click.option(
            "-g", "--resource-group", "group", metavar="GROUP", help="Azure resource group."
        ),
        click.option(
            "-w", "--workspace", "--workspace-name", metavar="NAME", help="Azure ML workspace."
        ),
        click.option("--subscription", metavar="ID", help="Azure subscription."),
    )
    return functools.reduce(
        lambda inner, option: option(inner), reversed(options), cast(Any, with_where)
    )


def place_options(function: Callable[..., Any]) -> Any:
    return workspace_options(datastore_option(function))
