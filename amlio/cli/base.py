"""The class of every command: the options that all share, and how a failure is reported."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from amlio.cli.arguments import with_one_value_per_set
from amlio.cli.output_options import add_output_options, choose_output, chosen_output
from amlio.cli.render import echo, print_error, print_findings, print_json
from amlio.diagnostics import AmlioError, InvalidJob, redact, shown
from amlio.diagnostics.errors import InternalError
from amlio.diagnostics.secrets import forget
from amlio.system.signals import handling

INTERRUPTED = 130


def _set_debug(context: click.Context, _: click.Parameter, value: bool) -> None:
    if value:
        import logging

        class Redacting(logging.Formatter):
            def format(self, record: logging.LogRecord) -> str:
                return redact(super().format(record))

        context.meta["amlio.debug"] = True
        handler = logging.StreamHandler()
        handler.setFormatter(Redacting(logging.BASIC_FORMAT))
        logging.basicConfig(level=logging.INFO, handlers=[handler])


debug_option = click.option(
    "--debug",
    is_flag=True,
    expose_value=False,
    callback=_set_debug,
    help="Show tracebacks and the Azure libraries' logs.",
)


class Command(click.Command):
    """Adds the shared options, and turns each failure into a short message and an exit status."""

    def __init__(self, *args: Any, az_output: bool = True, **kwargs: Any) -> None:
        """A command that has `--format` also gets `-o` and `--query`, unless `az_output` is off."""
        super().__init__(*args, **kwargs)
        reports_json = any(each.name == "output_format" for each in self.params)
        if reports_json and az_output:
            add_output_options(self)
        debug_option(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, with_one_value_per_set(args, self.params))

    def invoke(self, ctx: click.Context) -> Any:
        forget()  # The secrets that an earlier command in this process read.
        try:
            with failures_reported(ctx):
                choose_output(ctx)
                return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            with handling(lambda *_: None, signal.SIGINT):  # People often press it twice.
                _fail(ctx, AmlioError("interrupted"), INTERRUPTED)


@contextmanager
def failures_reported(context: click.Context) -> Iterator[None]:
    """Prints any exception as a short error, and exits with its status."""
    try:
        yield
    except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise
    except Exception as error:
        if context.meta.get("amlio.debug"):
            import traceback

            echo(redact(traceback.format_exc()), err=True)
        known = _as_amlio_error(error)
        _fail(context, known, known.exit_status)


def _as_amlio_error(error: Exception) -> AmlioError:
    if isinstance(error, AmlioError):
        return error
    if isinstance(error, OSError) and error.strerror:
        where = f": {shown(error.filename)}" if error.filename else ""
        return AmlioError(
            f"{error.strerror}{where}", "check the path, its permissions and free space"
        )
    message = f"unexpected {type(error).__name__}: {redact(str(error))[:300]}"
    return InternalError(message, "this is a fault in amlio; run again with --debug, and report it")


def _fail(context: click.Context, error: AmlioError, status: int) -> NoReturn:
    findings = error.findings if isinstance(error, InvalidJob) else ()
    if findings:
        print_findings(findings, sys.stderr)
    else:
        print_error(error)
    # With --query or -o, a script would take the error for the value that it asked for.
    if context.params.get("output_format") == "json" and chosen_output() is None:
        described = {"message": error.message, "hint": error.hint}
        print_json({"error": described, "findings": [each.to_json() for each in findings]})
    context.exit(status)
