"""Runs a job once under given settings, from a cold cache, and tells what that cost."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from amlio.advise.tune.readings import TracedReading
from amlio.advise.tune.traces import InputCalls
from amlio.backends.local.catalog import Catalog
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.invocation import Invocation
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.measuring import Cost, attribute_lifetime_ms
from amlio.backends.local.options import RunOptions
from amlio.backends.local.pythons import Pythons
from amlio.backends.local.refusals import runnable_command
from amlio.backends.local.run import Run
from amlio.backends.local.workspace import LocalWorkspace
from amlio.backends.uploads import uploads
from amlio.compiler import CommandPlan
from amlio.diagnostics.reporter import QuietReporter, Reporter
from amlio.environments.building.progress import BuildFailed
from amlio.mounts.data_runtime import RuntimeFailure
from amlio.mounts.simulated_store import Shaping
from amlio.spec import Output, Source
from amlio.spec.local_paths import Role
from amlio.storage.files import remove_tree
from amlio.system.home import amlio_home
from amlio.vocabulary.prefetch import PREFETCH_OPENING

_THROWAWAY = "amlio-trial"
_NOISE_SHARE, _NOISE_SECONDS = 0.05, 0.03
_PREFETCH_LINE = re.compile(rf"(\[[^]\n]*\] )?{PREFETCH_OPENING}.*")


class TrialFailed(Exception):
    pass


class TrialCut(Exception):
    """The trial ran for longer than it was given, and was ended."""

    def __init__(self, cost: Cost) -> None:
        super().__init__(f"it was cut short after {cost.seconds:.2f} s")
        self.cost = cost


class Traced(NamedTuple):
    cost: Cost
    inputs: dict[str, TracedReading]
    """By the user's name for each. One that could not be traced is left out, never `unread`."""
    is_comparable: bool
    """Whether tracing added so little that `cost` may stand as a trial's."""


class _LastOutput(QuietReporter):
    """Keeps only the end of the job's own output, for when it fails."""

    last_output = b""

    def job_output(self, data: bytes, *, stderr: bool = False) -> None:
        self.last_output = (self.last_output + data)[-2000:]

    @property
    def last_line(self) -> str | None:
        """The last line that the script printed, passing over the report of `prefetch`."""
        text = _PREFETCH_LINE.sub("", self.last_output.decode(errors="replace"))
        lines = (line.lstrip(" |").rstrip() for line in reversed(text.splitlines()))
        return next(filter(None, lines), None)


@contextmanager
def environment_ready(plan: CommandPlan, pythons: Pythons, reporter: Reporter) -> Iterator[None]:
    """Builds and keeps the job's environment, so that no trial spends the budget on that."""
    log = amlio_home() / "tune-environment-build.txt"
    log.unlink(missing_ok=True)
    with ExitStack() as kept:
        try:
            kept.enter_context(pythons.for_job(plan.source).ready(log, lambda: False, reporter))
        except BuildFailed as error:
            raise BuildFailed(error.message, f"see the build's log, {log}") from error
        log.unlink(missing_ok=True)
        yield


def run_trial(
    plan: CommandPlan,
    variables: Mapping[str, str],
    datastores: Mapping[str, Path],
    shaping: Shaping,
    timeout: int | None,
    pythons: Pythons | None = None,
    catalog: Catalog | None = None,
    *,
    cut_after: float | None = None,
) -> Cost:
    """Runs the job once, with `variables` as all of its environment variables.

    Raises TrialFailed, or TrialCut once its seconds pass `cut_after`.
    """
    options = RunOptions(shaping=shaping, cut_after=cut_after)
    with _finished_run(plan, variables, datastores, timeout, pythons, catalog, options) as run:
        return run.cost


def traced_run(
    plan: CommandPlan,
    variables: Mapping[str, str],
    datastores: Mapping[str, Path],
    shaping: Shaping,
    timeout: int | None,
    pythons: Pythons | None = None,
    catalog: Catalog | None = None,
) -> Traced:
    """A trial that also shows how each mounted or downloaded input is read. Raises TrialFailed.

    Each input is delivered in its own mode. What `prefetch` lists and reads is not counted, though
    it shortens the script's waiting.
    """
    copies = {each.name: each for each in plan.copies}
    parts = {
        port.name: copies[port.name].inputs if port.name in copies else (port.name,)
        for port in plan.source.data_inputs
        if port.mode != "direct"
    }
    options = RunOptions(shaping=shaping, traced=frozenset().union(*parts.values()))
    with _finished_run(plan, variables, datastores, timeout, pythons, catalog, options) as run:
        whole = {
            name: each for name, each in run.traces.items() if each.tracer.cpu_seconds is not None
        }
        calls_by_input = {
            name: InputCalls(
                [whole[part] for part in names],
                run.command_start,
                are_shards=name in copies and copies[name].kind == "shard",
            )
            for name, names in parts.items()
            if whole.keys() >= set(names)
        }
    seconds = run.cost.seconds
    overhead = sum(calls.overhead for calls in calls_by_input.values())
    inputs = {name: calls.reading(seconds - overhead) for name, calls in calls_by_input.items()}
    # Once names expire, each call through the tracer looks up its whole path again behind it.
    repeats_lookups = attribute_lifetime_ms(variables) is not None
    is_cheap = overhead <= _NOISE_SHARE * seconds + _NOISE_SECONDS
    return Traced(run.cost, inputs, is_cheap and not repeats_lookups)


@contextmanager
def _finished_run(
    plan: CommandPlan,
    variables: Mapping[str, str],
    datastores: Mapping[str, Path],
    timeout: int | None,
    pythons: Pythons | None,
    catalog: Catalog | None,
    options: RunOptions,
) -> Iterator[Run]:
    """Runs the job to its end. Its outputs and logs go to a folder that is then removed."""
    folder, reporter = JobFolder(f"tune_{os.urandom(6).hex()}"), _LastOutput()
    compiled = Invocation.of(runnable_command(plan))
    invocation = replace(
        compiled,
        variables=dict(variables),
        timeout=compiled.shortest_timeout(timeout),
        outputs={name: _thrown_away(output) for name, output in compiled.outputs.items()},
    )
    stores = Datastores({**datastores, _THROWAWAY: folder.scratch / "datastore"})
    files = uploads(plan, Role.CODE, Role.DATA)
    catalog = catalog or Catalog(plan.base, {}, lambda: None, reporter)
    here = LocalWorkspace(stores, catalog, pythons or Pythons(None, catalog))
    run = Run(folder.name, invocation, files, here, reporter, options)
    try:
        result = run.run()
        if options.cut_after is not None and run.cost.seconds > options.cut_after:
            raise TrialCut(run.cost)
        if result.error:
            last = reporter.last_line
            raise TrialFailed(f"{result.error}: {last}" if last else result.error)
        yield run
    except RuntimeFailure as error:
        raise TrialFailed(error.message) from error
    finally:
        remove_tree(folder.path)


def _thrown_away(output: Output) -> Output:
    """The output on a datastore that goes with the trial, and registered as no asset."""
    uri = f"azureml://datastores/{_THROWAWAY}/paths/{output.name}/"
    destination = Source.of((*output.route, "path"), uri)
    return output._replace(destination=destination, asset_name=None, asset_version=None)
