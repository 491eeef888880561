"""`amlio plan`."""

import sys
from pathlib import Path

import click

from amlio.advise.plan.planning import Options, Planner
from amlio.backends.choosing import BackendChoice
from amlio.cli.base import Command
from amlio.cli.forecasts import forecast_json, forecast_text
from amlio.cli.options import NumberRange, format_option, job_options, latency_option, place_options
from amlio.cli.render import echo, print_findings, print_json
from amlio.diagnostics.reporter import Reporter
from amlio.prepare import prepare_file
from amlio.spec import Overrides, Target

_POSITIVE = NumberRange(0.001, 1e9)


@click.command("plan", cls=Command)
@job_options
@click.option("--inspect", is_flag=True, help="List the data to learn its size.")
@click.option("--vm", metavar="SIZE", help="The VM size, in place of the job's or its compute's.")
@click.option(
    "--region",
    metavar="NAME",
    help="The storage account's region, which sets its limits. By default, it is looked up.",
)
@click.option(
    "--egress-gbps",
    type=_POSITIVE,
    metavar="N",
    help="A storage account's egress limit. The default is the region's, or else 120.",
)
@click.option(
    "--requests-per-second",
    type=_POSITIVE,
    metavar="N",
    help="A storage account's request limit. The default is the region's, or else 20,000.",
)
@latency_option
@click.option(
    "--readers",
    type=click.IntRange(1),
    metavar="N",
    help="How many files a node reads at once. The default is one for each core.",
)
@click.option(
    "--by-name", is_flag=True, help="Assume that the script opens files without listing them."
)
@place_options
@format_option()
def command(
    job: Path,
    overrides: Overrides,
    inspect: bool,
    vm: str | None,
    region: str | None,
    egress_gbps: float | None,
    requests_per_second: float | None,
    latency_ms: float,
    readers: int | None,
    by_name: bool,
    chosen: BackendChoice,
    output_format: str,
) -> None:
    """Estimate whether the data will keep up with a job.

    JOB is a command job, a sweep or a pipeline. If a workspace is named by flags or by your
    settings, amlio looks up the compute and the region there. Pass --local to stay offline.

    \b
    Example:
      amlio plan job.yml --inspect --vm Standard_NC24ads_A100_v4
    """
    plan, warnings = prepare_file(job, Target.AZURE, overrides)
    print_findings(warnings, sys.stderr)
    options = Options(
        inspect=inspect,
        vm=vm or None,
        region=region,
        egress_gbps=egress_gbps,
        requests_per_second=requests_per_second,
        latency=latency_ms / 1000,
        readers=readers,
        by_name=by_name,
    )
    planner = Planner(options, chosen, Reporter())
    found = planner.plan(plan.source)
    assumptions = planner.shared_assumptions(plan.source)
    if output_format == "json":
        print_json(forecast_json(found, planner.account, assumptions))
    else:
        echo(forecast_text(found, assumptions))
