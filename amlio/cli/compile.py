"""`amlio compile`."""

import sys
from pathlib import Path
from typing import NamedTuple

import click

from amlio.cli.base import Command
from amlio.cli.options import (
    format_option,
    job_options,
    out_option,
)
from amlio.cli.render import echo, print_findings, print_job, print_json
from amlio.compiler import Origin, Plan
from amlio.diagnostics import Position, Route, dotted, printable, redact
from amlio.diagnostics.reporter import Reporter
from amlio.prepare import prepare_file
from amlio.spec import Overrides, Target
from amlio.syntax.document import Document
from amlio.syntax.dump import dump_yaml


@click.command("compile", cls=Command)
@job_options
@out_option
@click.option("--explain", is_flag=True, help="List each change that amlio made, and why.")
@format_option()
def command(
    job: Path,
    overrides: Overrides,
    out: Path | None,
    explain: bool,
    output_format: str,
) -> None:
    """Turn a job into a plain Azure ML job, offline.

    The job is printed with its paths relative to JOB's folder. With --out, amlio writes DIR/job.yml
    and the files that it generates, and makes the paths relative to DIR.

    \b
    Example:
      amlio compile job.yml --explain
    """
    plan, warnings = prepare_file(job, Target.AZURE, overrides)
    print_findings(warnings, sys.stderr)
    written, data = None, plan.data
    # `export` is slow to import, and most jobs do without it.
    if out:
        from amlio.backends.export import export

        written = export(plan, out, Reporter())
        echo(f"wrote {printable(str(written))}", err=True)
    elif plan.generated:
        from amlio.backends.export import with_cached_files

        data = with_cached_files(plan)
    if output_format == "json":
        print_json(
            {
                "job": data,
                "file": written,
                "origins": [_origin_json(origin) for origin in plan.origins],
                "overrides": [each.to_json() for each in _overrides_in(plan.source.document)],
                "findings": [finding.to_json() for finding in warnings],
            },
            exact=["job"],
        )
    else:
        explanation = _explanation(plan) if explain else ""
        print_job(explanation if out else explanation + dump_yaml(data))


class _Override(NamedTuple):
    """A key that a values file or a flag changed."""

    route: Route
    position: Position
    is_removed: bool = False

    def to_json(self) -> dict[str, object]:
        source = _source(self.position)
        return {"key": dotted(self.route), "removed": self.is_removed, "source": source}

    def __str__(self) -> str:
        verb = "removed" if self.is_removed else "set"
        return f"{dotted(self.route)} was {verb} by {_source(self.position)}"


def _overrides_in(document: Document) -> list[_Override]:
    """The changes by values files and flags. Of several changes to one key, the last is given."""
    by_files = [
        _Override(route, values.position(route, key=True), document.is_removed(route))
        for route, values in document.given_by.items()
        if document.position(route).file == values.start.file
    ]
    by_flags = [_Override(route, position) for route, position in document.overrides.items()]
    return by_files + by_flags


def _source(position: Position) -> str:
    return position.file if position.file.startswith("--") else f"{position.file}:{position.line}"


def _origin_json(origin: Origin) -> dict[str, str | None]:
    value = origin.value and redact(origin.value)
    return {
        "key": dotted(origin.route),
        "value": value,
        "why": origin.why,
        "source": _source(origin.source.position()),
    }


def _explanation(plan: Plan) -> str:
    """The text of --explain. It is all comments, so that what is printed is still the job."""
    # What amlio's own keys bring about has origins, which name their source.
    overrides = _overrides_in(plan.source.document)
    lines = [str(each) for each in overrides if each.route[0] != "amlio" or each.is_removed]
    for origin in plan.origins:
        if origin.route[-1] == "command":
            what = "is preceded by a shell line that"
        elif origin.value is None:
            what = "is left out"
        else:
            what = f"= {origin.value}"
        source = _source(origin.source.position())
        lines += [f"{dotted(origin.route)} {what}", f"    {origin.why} ({source})"]
    return "".join(f"# {printable(redact(line))}\n" for line in lines or ["amlio changed nothing."])
