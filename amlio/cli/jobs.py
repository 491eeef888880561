"""What the commands about existing jobs share."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click
from click.shell_completion import CompletionItem

from amlio.backends import JobResult
from amlio.backends.tracking.metrics import for_json
from amlio.cli.options import (
    format_option,
    workspace_options,
)
from amlio.cli.render import columns, echo, print_json, styled
from amlio.diagnostics import printable, redact


def complete_job(_: click.Context, __: click.Parameter, start: str) -> list[CompletionItem]:
    from amlio.backends.local.jobs import job_names

    return [CompletionItem(name) for name in job_names() if name.startswith(start)]


def named_job_options(function: Callable[..., Any]) -> Any:
    return click.argument("name", shell_complete=complete_job)(workspace_options(function))


def reporting_job_options(function: Callable[..., Any]) -> Any:
    return named_job_options(format_option()(function))


def report(result: JobResult, output_format: str) -> None:
    if output_format == "json":
        print_json(as_json(result))
    else:
        summarise(result, to_stderr=False)


def as_json(result: JobResult) -> dict[str, Any]:
    return asdict(result) | {
        "metrics": {name: for_json(value) for name, value in result.metrics.items()},
        "children": [as_json(child) for child in result.children],
    }


def summarise(result: JobResult, *, to_stderr: bool) -> None:
    status = styled(result.status, "red" if result.error else "green")
    reason = f": {printable(redact(result.error))}" if result.error else ""
    echo(f"{printable(result.name)} {status}{reason}", err=to_stderr)
    rows = [
        (str(child.display_name or child.name), _standing(child, result))
        for child in result.children
    ]
    rows += [(f"output {name}", path) for name, path in result.outputs.items()]
    if result.url and not result.url.startswith("file:"):
        rows.append(("studio", result.url))
    if rows:
        echo(columns(rows, "  "), err=to_stderr)


def _standing(child: JobResult, parent: JobResult) -> str:
    if child.reused_from:
        return f"{child.status} (reused from {child.reused_from})"
    return f"{child.status} (best trial)" if child.name == parent.best_trial else child.status
