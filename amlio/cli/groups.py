"""A group of commands, which are imported only when they are run."""

import atexit
import gc
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NoReturn

import click

from amlio.cli.base import failures_reported
from amlio.cli.render import print_error
from amlio.diagnostics import UsageError, did_you_mean, shown
from amlio.diagnostics.secrets import remember_those_in

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
# From 8.2 on, click raises this usage error to show the help of a group that got no command.
_HELP_REQUESTS = getattr(click.exceptions, "NoArgsIsHelpError", ())


class Group(click.Group):
    def __init__(
        self,
        *args: Any,
        homes: Mapping[str, str],
        aliases: Mapping[str, str] | None = None,
        brief: Collection[str] = (),
        **kwargs: Any,
    ) -> None:
        """`homes` gives each command's MODULE:NAME, in the order of the help.

        `aliases` gives the command for each other name. The `brief` commands end so soon that
        they run with less garbage collection.
        """
        super().__init__(*args, **kwargs)
        self._homes, self._brief = homes, brief
        self.aliases = aliases or {}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._homes)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = self.aliases.get(cmd_name, cmd_name)
        return resolve_name(self._homes[name]) if name in self._homes else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_commands(ctx, formatter)
        if self.aliases:
            rows = [(alias, f"The same as {name}.") for alias, name in self.aliases.items()]
            with formatter.section("Other names, as in `az ml job`"):
                formatter.write_dl(rows)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        aliases = [
            CompletionItem(alias, help=f"The same as {name}.")
            for alias, name in self.aliases.items()
            if alias.startswith(incomplete)
        ]
        return super().shell_complete(ctx, incomplete) + aliases

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta.setdefault("amlio.line", " ".join(args))
        with _short_usage_errors(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # A command reports its own failures, but it may also fail to load or to read its options.
        with failures_reported(ctx), _short_usage_errors(ctx):
            return super().invoke(ctx)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        known = [*self._homes, *self.aliases]
        if name not in known and not name.startswith("-") and not ctx.resilient_parsing:
            from amlio.cli.az_hints import command_hint

            hint = command_hint(args) if ctx.parent is None else None
            hint = hint or did_you_mean(name, known) or f"see `{ctx.command_path} --help`"
            _refuse(UsageError(f"no command {shown(name)}", hint))
        if name in self._brief:
            _collect_rarely()
        return super().resolve_command(ctx, args)


@cache
def _collect_rarely() -> None:
    """Runs the garbage collector less often. Imports and syntax trees leave it little to free."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Python would otherwise look once more as it ends.


@contextmanager
def _short_usage_errors(context: click.Context) -> Iterator[None]:
    """Reports click's usage errors as amlio reports any other: a cause and a fix."""
    try:
        yield
    except _HELP_REQUESTS:
        raise
    except click.UsageError as error:
        said = error.format_message()
        remember_those_in(context.meta.get("amlio.line", ""))  # It may quote a stray argument.
        failed = error.ctx or context
        if isinstance(error, click.NoSuchOption):
            from amlio.cli.az_hints import flag_hint

            if az_hint := flag_hint(failed.command.name, error.option_name):
                _refuse(UsageError(f"amlio does not have az's {error.option_name}", az_hint))
        hint = f"see `{failed.command_path} --help`"
        _refuse(UsageError(said[:1].lower() + said[1:].removesuffix("."), hint))


def _refuse(error: UsageError) -> NoReturn:
    print_error(error)
    raise click.exceptions.Exit(error.exit_status)
