"""`amlio tune`."""

import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import click

from amlio.advise.tune.saving import write_winner
from amlio.advise.tune.search import Trial, Tuned, Tuner
from amlio.advise.tune.trials import environment_ready, run_trial
from amlio.backends.choosing import BackendChoice, catalog_for
from amlio.backends.local.jobs import clear_abandoned
from amlio.backends.local.pythons import Pythons
from amlio.backends.local.run import Cost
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
from amlio.cli.render import columns, echo, print_findings, print_json, wrapped
from amlio.compiler import CommandPlan
from amlio.diagnostics import AmlioError, count, one_of, printable
from amlio.diagnostics.reporter import Reporter
from amlio.mounts.data_runtime import missing_part
from amlio.mounts.simulated_store import Shaping
from amlio.prepare import prepare
from amlio.spec import Target, apply_overrides
from amlio.spec.discovery import load_job_file
from amlio.system.signals import ending_signals_interrupt
from amlio.vocabulary.settings import human_size, parse_size


def _bandwidth(_: click.Context, __: click.Parameter, text: str) -> float:
    number = r"([0-9]*\.?[0-9]+) *"
    try:
        if bits := re.fullmatch(number + r"([kmg])(?:bit|bps)(?:/s)?", text, re.I):
            rate = float(bits[1]) * 1000 ** ("kmg".index(bits[2].lower()) + 1) / 8
        else:
            rate = parse_size(
                text + "MB" if re.fullmatch(number, text) else re.sub("(?i)/s$", "", text)
            )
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
    help="Of the simulated store: 100MB/s or 1Gbit. A bare number is MB/s.",
)
@click.option(
    "--budget",
    type=duration,
    default="2m",
    show_default=True,
    help="When searching and repeating stop. The profiles always run.",
)
@click.option("--write", is_flag=True, help="Put the winner into the job file.")
@format_option()
def command(
    job: Path,
    profile: str | None,
    assignments: tuple[str, ...],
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
    """Measure a job under each profile, on the real data runtime.

    The command runs many times, so give it a short run, as with --set inputs.epochs=2.

    \b
    Example:
      amlio tune job.yml --latency-ms 10 --write
    """
    reporter = Reporter()
    document = apply_overrides(load_job_file(job), assignments, profile)
    here = BackendChoice(True, subscription, group, workspace, datastores, assets)
    catalog = catalog_for(document.base, here, reporter)
    plan, warnings = prepare(document, Target.LOCAL, catalog.component_file, env)
    print_findings(warnings, sys.stderr)
    if not isinstance(plan, CommandPlan):
        message = f"tune measures command jobs, and this is a {plan.source.type} job"
        raise AmlioError(message, "tune a step as a job of its own")
    if missing := missing_part():
        raise AmlioError(f"tune measures real mounts, and {missing.message}", missing.hint)
    shaping, pythons = Shaping(latency_ms / 1000, bandwidth), Pythons(env, catalog)

    def measure(variables: Mapping[str, str], timeout: int | None) -> Cost:
        return run_trial(plan, variables, datastores, shaping, timeout, pythons, catalog)

    def ran(trial: Trial) -> None:
        reporter.note(f"{trial.name}: {trial.runs.error or f'{trial.runs.times[-1]:.2f} s'}")

    clear_abandoned()
    with ending_signals_interrupt(), environment_ready(plan, pythons, reporter):
        tuned = Tuner(plan, measure, budget, ran).tune()
    reporter.note_each(catalog.given.unused())
    store = (
        f"The store was simulated, with {latency_ms:g} ms a request and {human_size(bandwidth)}/s."
    )
    verdict = [*_verdict(tuned), store]
    if output_format == "text":
        echo(_table(tuned))
    echo("\n".join(map(wrapped, verdict)), err=output_format == "json")
    if write and tuned.best:
        changed = write_winner(job, plan, tuned.best)
        reporter.note(
            f"wrote {tuned.best.name} to {job}" if changed else f"{job} has these settings"
        )
    if output_format == "json":
        print_json(
            {
                "trials": list(map(_json, tuned.trials)),
                "best": tuned.best and tuned.best.name,
                "ties": [trial.name for trial in tuned.ties],
                "store": {
                    "simulated": True,
                    "latency_ms": latency_ms,
                    "bytes_per_second": bandwidth,
                },
            }
        )
    sys.exit(0 if tuned.best else 1)


def _json(trial: Trial) -> dict[str, object]:
    cost = dict.fromkeys(Cost._fields) if trial.runs.error else trial.runs.median._asdict()
    extras = {"runs": len(trial.runs.costs), "same_as": trial.same_as, "error": trial.runs.error}
    return {"name": trial.name, "settings": dict(trial.settings), **cost, **extras}


def _table(tuned: Tuned) -> str:
    working = [trial for trial in tuned.trials if not trial.runs.error]
    working.sort(key=lambda trial: trial.runs.median.seconds)
    rows = [("seconds", "", "requests", "read", "runs", "trial")]
    width = 12 if shutil.get_terminal_size().columns < 120 else 30
    block = "█" if sys.stdout.isatty() and "utf" in sys.stdout.encoding.lower() else "#"
    for trial in working:
        seconds, requests, size = trial.runs.median
        bar = block * max(1, round(width * seconds / working[-1].runs.median.seconds))
        name = trial.name + (f" (= {trial.same_as})" if trial.same_as else "")
        figures = f"{requests:8,}", f"{human_size(size):>8}", f"{len(trial.runs.costs):4}"
        rows.append((f"{seconds:7.2f}", bar, *figures, name))
    failures = (f"failed: {t.name}: {t.runs.error}" for t in tuned.trials if t.runs.error)
    return "\n".join([*([columns(rows)] if working else []), *map(printable, failures), ""])


def _verdict(tuned: Tuned) -> list[str]:
    best, default = tuned.best, tuned.trials[0]
    if best is None:
        return ["Every trial failed. `amlio submit --local` shows the job's whole output."]
    gain = ""
    if best.runs is not default.runs and default not in tuned.ties and not default.runs.error:
        gain = f", {default.runs.median.seconds / best.runs.median.seconds:.1f}x as fast as default"
    lines = [f"Best: {best.name}{gain}."]
    if tuned.ties:
        others = (
            one_of(t.name for t in tuned.ties)
            if len(tuned.ties) < 3
            else count(len(tuned.ties), "other")
        )
        lines.append(f"There is no clear winner: it is within noise of {others}.")
    if not tuned.searched_all:
        lines.append("The search ran out of time; a larger --budget tries more.")
    return lines
