"""Commands that are imported only when they are run."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import click

from amlio.diagnostics import did_you_mean, shown


class Group(click.Group):
    def __init__(self, *args: Any, homes: Mapping[str, str], **kwargs: Any) -> None:
        """`homes` gives each command's MODULE:NAME, in the order of the help."""
        super().__init__(*args, **kwargs)
        self._homes = homes

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._homes)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(self._homes[cmd_name]) if cmd_name in self._homes else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name not in self._homes and not name.startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"no command {shown(name)}; {did_you_mean(name, self._homes) or 'see --help'}")
        return super().resolve_command(ctx, args)
