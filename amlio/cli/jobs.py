"""What the commands about existing jobs share."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click
from click.shell_completion import CompletionItem

from amlio.backends import JobResult, Jobs
from amlio.backends.tracking.metrics import for_json
from amlio.cli.arguments import argument_or_flag
from amlio.cli.options import format_option, workspace_options
from amlio.cli.render import columns, echo, print_json, styled
from amlio.cli.studio import studio_page
from amlio.diagnostics import AmlioError, printable, redact
from amlio.diagnostics.reporter import Reporter

Row = tuple[str, str]
_LONGEST_INPUT = 200


def complete_job(_: click.Context, __: click.Parameter, start: str) -> list[CompletionItem]:
    from amlio.backends.local.jobs import job_names

    return [CompletionItem(name) for name in job_names() if name.startswith(start)]


def job_name_argument(name: str, **settings: Any) -> Callable[[Callable[..., Any]], Any]:
    """The argument that names an existing job, which may also follow -n or --name."""
    return argument_or_flag(
        name,
        ("-n", "--name"),
        flag_metavar="NAME",
        help="Another way to name the job, as in az.",
        shell_complete=complete_job,
        **settings,
    )


def named_job_options(function: Callable[..., Any]) -> Any:
    return job_name_argument("name")(workspace_options(function))


def reporting_job_options(function: Callable[..., Any]) -> Any:
    return named_job_options(format_option()(function))


def has_failed(result: JobResult) -> bool:
    """Whether a job that was followed ended without completing."""
    return result.status == "Failed" or result.error is not None


def report(result: JobResult, jobs: Jobs, output_format: str) -> None:
    if output_format == "json":
        fields = as_json(result)
        print_json(fields, as_az=lambda: with_az_fields(fields, result.name, jobs))
    else:
        summarise(result, to_stderr=False, in_detail=True)


def as_json(result: JobResult) -> dict[str, Any]:
    return asdict(result) | {
        "metrics": {name: for_json(value) for name, value in result.metrics.items()},
        "children": [as_json(child) for child in result.children],
    }


def with_az_fields(fields: dict[str, Any], name: str, jobs: Jobs) -> dict[str, Any]:
    """A job's JSON fields, joined with those that `az ml job show` prints."""
    try:
        az_fields = jobs.az_fields(name)
    except AmlioError as error:  # A script must still learn the name of the job that it submitted.
        Reporter().note(f"only amlio's own fields are known: {error.message}")
        return fields
    # Both have these two, and az's say more. Otherwise amlio's are the same, or more recent.
    ports = {key: az_fields[key] for key in ("inputs", "outputs") if key in az_fields}
    return az_fields | fields | ports


def summarise(result: JobResult, *, to_stderr: bool, in_detail: bool = False) -> None:
    """Prints a job's status, steps and outputs. `in_detail` adds its inputs and metrics."""
    status = styled(result.status, "red" if result.error else "green")
    reason = f": {printable(redact(result.error))}" if result.error else ""
    echo(f"{printable(result.name)} {status}{reason}", err=to_stderr)
    rows = _details(result) if in_detail else []
    if result.reused_from:
        rows.append(("reused from", result.reused_from))
    rows += _children(result, in_detail)
    rows += [(f"output {name}", path) for name, path in result.outputs.items()]
    if page := studio_page(result):
        rows.append(("studio", page))
    if rows:
        echo(columns(rows, "  "), err=to_stderr)


def _details(job: JobResult) -> list[Row]:
    rows = [(f"input {name}", _shortened(str(value))) for name, value in job.inputs.items()]
    return rows + [(f"metric {name}", _metric_text(value)) for name, value in job.metrics.items()]


def _metric_text(value: float) -> str:
    """Six digits, as in a sweep's table, but all the digits of a count such as 1234567 steps."""
    return f"{value:.15g}" if float(value).is_integer() else f"{value:.6g}"


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_INPUT else f"{text[:_LONGEST_INPUT]}..."


def _children(parent: JobResult, in_detail: bool) -> list[Row]:
    rows = []
    for child in parent.children:
        rows.append((str(child.display_name or child.name), _child_status(child, parent)))
        inner = _details(child) if in_detail else []
        inner += _children(child, in_detail)
        rows += [(f"  {label}", value) for label, value in inner]
    return rows


def _child_status(child: JobResult, parent: JobResult) -> str:
    if child.reused_from:
        return f"{child.status} (reused from {child.reused_from})"
    is_best = child.name in (parent.best_trial, child.best_trial)
    return f"{child.status} (best trial)" if is_best else child.status
