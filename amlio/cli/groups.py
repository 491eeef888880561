"""A group of commands, which are imported only when they are run."""

import atexit
import gc
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache
from pkgutil import resolve_name
from typing import Any, NoReturn

import click

from amlio.cli.base import failures_reported
from amlio.cli.render import print_error
from amlio.diagnostics import UsageError, did_you_mean, shown
from amlio.diagnostics.secrets import remember_those_in

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class Group(click.Group):
    def __init__(
        self, *args: Any, homes: Mapping[str, str], brief: Collection[str] = (), **kwargs: Any
    ) -> None:
        """`homes` gives each command's MODULE:NAME, in the order of the help.

        The `brief` ones should end within a moment.
        """
        super().__init__(*args, **kwargs)
        self._homes, self._brief = homes, brief

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._homes)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(self._homes[cmd_name]) if cmd_name in self._homes else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta.setdefault("amlio.line", " ".join(args))
        with _in_our_words(ctx) if args else nullcontext():  # With none, click shows the help.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # A command reports its own failures, but it may also fail to load or to read its options.
        with failures_reported(ctx), _in_our_words(ctx):
            return super().invoke(ctx)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name not in self._homes and not name.startswith("-") and not ctx.resilient_parsing:
            hint = did_you_mean(name, self._homes) or f"see `{ctx.command_path} --help`"
            _refuse(UsageError(f"no command {shown(name)}", hint))
        if name in self._brief:
            _collect_rarely()
        return super().resolve_command(ctx, args)


@cache
def _collect_rarely() -> None:
    """Imports and syntax trees make many objects and little garbage, so looking for it is waste."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Python would otherwise look once more as it ends.


@contextmanager
def _in_our_words(context: click.Context) -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        said = error.format_message()
        if said.startswith("Usage:"):  # An inner group's help, for want of a command.
            raise
        remember_those_in(context.meta.get("amlio.line", ""))  # It may quote a stray argument.
        hint = f"see `{(error.ctx or context).command_path} --help`"
        _refuse(UsageError(said[:1].lower() + said[1:].removesuffix("."), hint))


def _refuse(error: UsageError) -> NoReturn:
    print_error(error)
    raise click.exceptions.Exit(error.exit_status)
