"""All that commands print: clean in a pipe, free of secrets, and with users' text kept as text."""

import json
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TextIO

import click

from amlio.cli.output_options import AzOutput, chosen_output
from amlio.diagnostics import AmlioError, Finding, Severity, printable
from amlio.diagnostics.secrets import without_known
from amlio.diagnostics.wording import LOG_COMMAND, aligned

_WIDTH = 80
_ADDRESS_FIELDS = ("name", "url", "outputs", "folder", "file")
"""Fields of JSON that a script passes on, and that stars would turn into a wrong address."""
_KEPT_WHOLE = re.compile(r"`[^`]*`|pip install \S+")


def styled(text: str, colour: str | None = None) -> str:
    """Makes text bold and coloured. `echo` undoes that unless it writes to a terminal."""
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=colour, bold=True)


def echo(text: str, *, err: bool = False, file: TextIO | None = None) -> None:
    click.echo(without_known(text), err=err, file=file)


def print_json(
    document: Any, *, exact: Collection[str] = (), as_az: Callable[[], Any] | None = None
) -> None:
    """Prints a command's result as JSON, or as --query and -o ask.

    The fields named in `exact` are a job itself, and keep its secrets. `as_az` gives the same
    result in the form that `az ml job` prints.
    """
    kept = {*exact, *_ADDRESS_FIELDS}
    output = chosen_output()
    if output is None:
        _echo_json(_hidden(document, kept))
        return
    forms = [document] if as_az is None else [as_az(), document]
    # A list stays first in any case, so that `length(@)` counts its jobs and not the key `jobs`.
    if output.has_format_json and not isinstance(forms[0], list):
        forms.reverse()
    # Secrets are hidden before the query, which could cut them up or give them another name.
    _print_as_az([_as_plain_json(_hidden(form, kept)) for form in forms], output)


def _as_plain_json(document: Any) -> Any:
    return json.loads(json.dumps(document, default=str))


def _print_as_az(forms: Sequence[Any], output: AzOutput) -> None:
    result = forms[0]
    if output.query is not None:
        answer = output.query.answer(forms)
        result = answer.value
        for sentence in answer.notes:
            echo(f"amlio: --query: {printable(sentence)}", err=True)
    if output.style == "json":
        _echo_json(result)
    else:
        from amlio.cli.az_styles import text_in_style

        _write_utf8(text_in_style(output.style, result))


def _echo_json(document: Any) -> None:
    click.echo(LOG_COMMAND.sub(r"\\u0023", json.dumps(document, indent=2, default=str)))


def _hidden(value: Any, exact: set[str]) -> Any:
    """Stars out secrets value by value, since stars in the finished text could break its JSON."""
    if isinstance(value, dict):
        return {key: item if key in exact else _hidden(item, exact) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_hidden(item, exact) for item in value]
    return without_known(value) if isinstance(value, str) else value


def print_error(error: AmlioError) -> None:
    """Prints an error, wrapped for a terminal. In a log, its lines stay whole for `grep`."""
    lines = f"error: {error}".split("\n")
    if sys.stderr.isatty():
        lines = [line if line.startswith("  |") else wrapped(line, hanging=4) for line in lines]
    echo(styled("error", "red") + "\n".join(lines).removeprefix("error"), err=True)


def print_findings(findings: Iterable[Finding], stream: TextIO) -> None:
    blocks = []
    for finding in findings:
        word = finding.severity.value
        colour = "red" if finding.severity is Severity.ERROR else "yellow"
        blocks.append(str(finding).replace(f": {word}: ", f": {styled(word, colour)}: ", 1))
    if blocks:
        encoding = stream.encoding or "utf-8"  # A Windows pipe cannot take every character.
        echo("\n".join(blocks).encode(encoding, "replace").decode(encoding), file=stream)


def print_utf8(text: str) -> None:
    """Prints text as UTF-8 with LF line ends, whatever the system."""
    _write_utf8(without_known(text))


def print_job(text: str) -> None:
    """Prints a compiled job. It is meant to be run, so it alone keeps its secrets."""
    _write_utf8(text)


def _write_utf8(text: str) -> None:
    sys.stdout.flush()
    click.echo(text.encode(), nl=False)


def columns(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    return "\n".join(aligned(cells, indent))


def wrapped(text: str, hanging: int = 0) -> str:
    """Wraps prose at 80 columns, and indents its later lines. A command stays on one line."""
    import textwrap

    text = printable(without_known(text))
    # NUL stands in for the spaces at which no line may break.
    text = _KEPT_WHOLE.sub(lambda found: found[0].replace(" ", "\0"), text)
    lines = textwrap.fill(
        text,
        _WIDTH,
        subsequent_indent=" " * hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace("\0", " ")
