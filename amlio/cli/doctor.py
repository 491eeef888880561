"""`amlio doctor`."""

import sys

import click

from amlio.advise.health import Check, checks
from amlio.backends.choosing import BackendChoice
from amlio.cli.base import Command
from amlio.cli.options import (
    format_option,
    workspace_options,
)
from amlio.cli.render import echo, print_json, styled, wrapped

_COLOURS = {"ok": "green", "missing": "yellow", "failed": "red"}


@click.command("doctor", cls=Command)
@workspace_options
@format_option()
def command(chosen: BackendChoice, output_format: str) -> None:
    """Check the login, workspace, extras and FUSE.

    Extras and FUSE are optional, so they never change the exit status. With --local, the login and
    the workspace are not checked.

    \b
    Example:
      amlio doctor -g GROUP -w WORKSPACE --subscription ID
    """
    found = []
    for check in checks(chosen):
        found.append(check)
        if output_format == "text":
            _print(check)
    failures = [check.problem for check in found if check.problem and not check.is_optional]
    if output_format == "json":
        print_json({"ok": not failures, "checks": list(map(_json, found))})
    sys.exit(failures[0].exit_status if failures else 0)


def _status(check: Check) -> str:
    if check.problem is None:
        return "ok"
    return "missing" if check.is_optional else "failed"


def _message(check: Check) -> str | None:
    return check.problem.message if check.problem else check.found


def _json(check: Check) -> dict[str, str | None]:
    return {
        "name": check.name,
        "status": _status(check),
        "message": _message(check),
        "hint": check.problem.hint if check.problem else None,
    }


def _print(check: Check) -> None:
    status = _status(check)
    text = wrapped(f"{status:8} {check.name}: {_message(check) or ''}", hanging=9)
    echo(styled(status, _COLOURS[status]) + text.removeprefix(status))
    if check.problem and check.problem.hint:
        echo(wrapped(f"{'':9}fix: {check.problem.hint}", hanging=11))
