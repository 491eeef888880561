"""`amlio tune`."""

import re
import shutil
import sys
from pathlib import Path

import click

from amlio.advise.tune import verdict
from amlio.advise.tune.ranking import Runs, Trial
from amlio.advise.tune.results import results_json
from amlio.advise.tune.runner import RuntimeRunner
from amlio.advise.tune.saving import write_winner
from amlio.advise.tune.search import Tuned, Tuner
from amlio.advise.tune.trials import environment_ready
from amlio.advise.tune.variants import Variants
from amlio.backends.choosing import BackendChoice, catalog_for
from amlio.backends.local.jobs import clear_abandoned
from amlio.backends.local.pythons import Pythons
from amlio.cli.base import Command
from amlio.cli.options import (
    asset_option,
    datastore_option,
    duration,
    env_option,
    format_option,
    job_options,
    latency_option,
    naming_options,
)
from amlio.cli.render import columns, echo, print_error, print_findings, print_json, wrapped
from amlio.compiler import CommandPlan
from amlio.diagnostics import AmlioError, printable
from amlio.diagnostics.reporter import Reporter
from amlio.mounts.data_runtime import missing_part
from amlio.mounts.simulated_store import Shaping
from amlio.prepare import prepare
from amlio.spec import Overrides, Target
from amlio.spec.discovery import load_job_file
from amlio.system.signals import ending_signals_interrupt
from amlio.vocabulary.settings import human_size, parse_size

_NUMBER = r"([0-9]*\.?[0-9]+) *"
_BITS = {"k": 10**3, "m": 10**6, "g": 10**9}


def _bytes_per_second(text: str) -> float:
    if bits := re.fullmatch(_NUMBER + r"([kmg])(?:bit|bps)(?:/s)?", text, re.I):
        number, prefix = bits.groups()
        return float(number) * _BITS[prefix.lower()] / 8
    if re.fullmatch(_NUMBER, text):
        return parse_size(f"{text}MB")
    return parse_size(re.sub("(?i)/s$", "", text))


def _bandwidth(_: click.Context, __: click.Parameter, text: str) -> float:
    try:
        rate = _bytes_per_second(text)
    except ValueError:
        rate = 0
    if rate <= 0:
        raise click.BadParameter("write a rate such as 100MB/s or 1Gbit")
    return float(rate)


@click.command("tune", cls=Command)
@job_options
@naming_options
@datastore_option
@asset_option
@env_option
@latency_option
@click.option(
    "--bandwidth",
    default="1Gbit",
    show_default=True,
    callback=_bandwidth,
    metavar="RATE",
    help="The simulated storage's speed, such as 100MB/s or 1Gbit. A bare number is MB/s.",
)
@click.option(
    "--budget",
    type=duration,
    default="2m",
    show_default=True,
    help="Stop searching after this time. The most promising trials always run.",
)
@click.option("--write", is_flag=True, help="Write the fastest settings into the job file.")
@format_option()
def command(
    job: Path,
    overrides: Overrides,
    subscription: str | None,
    group: str | None,
    workspace: str | None,
    datastores: dict[str, Path],
    assets: dict[str, Path],
    env: str | None,
    latency_ms: float,
    bandwidth: float,
    budget: float,
    write: bool,
    output_format: str,
) -> None:
    """Measure which way of reading is fastest for a job.

    The job runs on your machine, with Azure ML's own data runtime and simulated storage. A first
    run shows how the script reads, and amlio then picks the modes, profiles and prefetch to try.
    Your command runs many times, so keep it short, for example with --set inputs.epochs=2.

    \b
    Example:
      amlio tune job.yml --latency-ms 10 --write
    """
    reporter = Reporter()
    document = overrides.applied_to(load_job_file(job))
    chosen = BackendChoice(
        local=True,
        subscription=subscription,
        group=group,
        workspace=workspace,
        datastores=datastores,
        assets=assets,
    )
    catalog = catalog_for(document.base, chosen, reporter)
    plan, warnings = prepare(document, Target.LOCAL, catalog.component_file, env)
    print_findings(warnings, sys.stderr)
    if not isinstance(plan, CommandPlan):
        message = f"tune measures command jobs, and this is a {plan.source.type} job"
        raise AmlioError(message, "tune a step as a job of its own")
    if missing := missing_part():
        raise AmlioError(f"tune measures real mounts, and {missing.message}", missing.hint)
    pythons = Pythons(env, catalog)
    runner = RuntimeRunner(Shaping(latency_ms / 1000, bandwidth), datastores, pythons, catalog)
    variants = Variants(plan, warnings, env)

    def report_trial(trial: Trial) -> None:
        reporter.note(f"{trial.name}: {_outcome(trial.runs)}")

    clear_abandoned()
    with ending_signals_interrupt(), environment_ready(plan, pythons, reporter):
        tuned = Tuner(variants, runner, budget, report_trial).tune()
    reporter.note_each(catalog.given.unused())
    store = (
        f"The store was simulated, with {latency_ms:g} ms a request and {human_size(bandwidth)}/s."
    )
    is_json = output_format == "json"
    echo("\n".join(map(wrapped, verdict.about_the_inputs(tuned))), err=is_json)
    if not is_json:
        echo(f"\n{_table(tuned)}")
    echo("\n".join(map(wrapped, [*verdict.about_the_best(tuned), store])), err=is_json)
    simulated = {"simulated": True, "latency_ms": latency_ms, "bytes_per_second": bandwidth}
    results = results_json(tuned, variants.present) | {"store": simulated}
    if write and tuned.best:
        try:
            changes = write_winner(job, plan.source, tuned.best.candidate)
        except AmlioError as error:
            if not is_json:
                raise
            print_error(error)  # The measurements took long, so they go out beside the error.
            described = {"message": error.message, "hint": error.hint}
            print_json(results | {"error": described, "findings": []})
            sys.exit(error.exit_status)
        name = tuned.best.name
        reporter.note(
            f"wrote {name} to {job}: {changes}" if changes else f"{job} already has these settings"
        )
    if is_json:
        print_json(results)
    sys.exit(0 if tuned.best else 1)


def _outcome(runs: Runs) -> str:
    if runs.cut_after is not None:
        return f"too slow, stopped at {runs.cut_after:.1f} s"
    return runs.error or f"{runs.times[-1]:.2f} s"


def _table(tuned: Tuned) -> str:
    """The measured trials, fastest first, and then a line for each of the others."""
    measured = [trial for trial in tuned.trials if trial.runs.are_measured]
    measured.sort(key=lambda trial: trial.seconds)
    rows = [("seconds", "", "requests", "read", "runs", "trial")]
    width = 12 if shutil.get_terminal_size().columns < 120 else 30
    block = "█" if sys.stdout.isatty() and "utf" in sys.stdout.encoding.lower() else "#"
    for trial in measured:
        seconds, requests, size = trial.runs.median
        bar = block * max(1, round(width * seconds / measured[-1].seconds))
        name = trial.name + (f" (= {trial.same_as})" if trial.same_as else "")
        figures = f"{requests:8,}", f"{human_size(size):>8}", f"{len(trial.runs.costs):4}"
        rows.append((f"{seconds:7.2f}", bar, *figures, name))
    lines = [columns(rows)] if measured else []
    for trial in tuned.trials:
        if not trial.runs.are_measured:
            ending = "failed" if trial.runs.error else "cut short"
            lines.append(printable(f"{ending}: {trial.name}: {_outcome(trial.runs)}"))
    lines += [wrapped(line, hanging=2) for line in verdict.about_the_skipped(tuned)]
    return "\n".join([*lines, ""])
