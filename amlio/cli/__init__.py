"""The `amlio` command: arguments and rendering only."""

from importlib import import_module

import click

from amlio import __version__
from amlio.cli.base import debug_option

# Each is the `command` of the module of that name, imported only when it is run.
_COMMANDS = (
    *("init", "validate", "compile", "submit", "list", "status", "logs", "cancel", "download"),
    *("clean", "plan", "tune", "diagnose", "profiles", "replicate", "schema"),
)
_MODULES = {"list": "listing"}  # A submodule called `list` would hide the built-in here.


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(
            f"amlio.cli.{_MODULES.get(cmd_name, cmd_name)}"
        ).command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from amlio.diagnostics import did_you_mean, shown

            ctx.fail(
                f"no command {shown(args[0])}; {did_you_mean(args[0], _COMMANDS) or 'see --help'}"
            )
        return super().resolve_command(ctx, args)


@click.group("amlio", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="amlio %(version)s")
@debug_option
def main() -> None:
    """Check, tune, rehearse and submit Azure ML jobs.

    \b
    Example:
      amlio init multi-epoch
      amlio submit job.yml --local
    """
