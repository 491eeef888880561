"""`--query` and `-o`, which choose a command's output as they do in `az`."""

from typing import TYPE_CHECKING, NamedTuple

import click
from click.core import ParameterSource

from amlio.diagnostics import UsageError

if TYPE_CHECKING:
    from amlio.cli.queries import Query

_STYLES = ("json", "jsonc", "tsv", "table", "yaml", "yamlc", "none")
_WITHOUT_COLOUR = {"jsonc": "json", "yamlc": "yaml"}
_CHOSEN = "amlio.output"

# Scripts pass it to silence az's notices about previews. amlio's warnings still show.
only_show_errors_option = click.option(
    "--only-show-errors", is_flag=True, expose_value=False, hidden=True
)
# Scripts pass it for az's progress messages. amlio prints its own in any case.
verbose_option = click.option("--verbose", is_flag=True, expose_value=False, hidden=True)


class AzOutput(NamedTuple):
    style: str
    query: "Query | None"
    has_format_json: bool
    """`--format json` was given too, so a query about one job is first tried on that document."""


def add_output_options(command: click.Command) -> None:
    is_taken = any("--output" in each.opts for each in command.params)  # As in `download`.
    flags = ["-o"] if is_taken else ["-o", "--output"]
    command.params += [
        click.Option(
            [*flags, "output_style"],
            type=click.Choice(_STYLES, case_sensitive=False),
            metavar="STYLE",
            help="Print the result as az does: json, tsv, table, yaml or none.",
        ),
        click.Option(
            ["--query", "output_query"],
            metavar="JMESPATH",
            help="Print only this part of the result.",
        ),
    ]
    only_show_errors_option(command)
    verbose_option(command)


def choose_output(context: click.Context) -> None:
    """Reads the two options before the command runs, so that a bad query submits nothing.

    The command itself sees only `--format json`. `print_json` does the rest.
    """
    style = context.params.pop("output_style", None)
    expression = context.params.pop("output_query", None)
    if style is None and expression is None:
        return
    given_format = _given_format(context)
    context.params["output_format"] = "text"  # An error below prints no JSON document.
    flag = f"-o {style}" if style else "--query"
    style = _WITHOUT_COLOUR.get(style, style) or "json"
    both_are_json = given_format == "json" and style == "json"
    if given_format is not None and not both_are_json:
        raise UsageError(f"{flag} cannot go with --format {given_format}", "leave --format out")
    if style == "table" and expression is None:
        return  # amlio's own text is the table.

    query = None
    if expression is not None:
        from amlio.cli.queries import Query

        query = Query(expression)
    context.params["output_format"] = "json"
    if query or given_format is None:  # `--format json -o json` is just `--format json`.
        context.meta[_CHOSEN] = AzOutput(style, query, has_format_json=given_format is not None)


def _given_format(context: click.Context) -> str | None:
    """The value of --format, or None if the command line does not have it."""
    is_given = context.get_parameter_source("output_format") is ParameterSource.COMMANDLINE
    return context.params["output_format"] if is_given else None


def chosen_output() -> AzOutput | None:
    """What `--query` and `-o` ask of the running command, or None if they ask nothing."""
    context = click.get_current_context(silent=True)
    return context.meta.get(_CHOSEN) if context else None
