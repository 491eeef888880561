"""Forecasts the reading of a job, of a sweep's trials, or of each step of a pipeline."""

from collections.abc import Iterator
from typing import NamedTuple

from amlio.advise.plan.accounts import Account, AccountFinder, weakest
from amlio.advise.plan.advice import advise
from amlio.advise.plan.compiled_prefetch import compiled_prefetches, for_the_source_job
from amlio.advise.plan.conditions import Conditions
from amlio.advise.plan.gains import Advice
from amlio.advise.plan.lookups import Lookups
from amlio.advise.plan.machines import find_machine
from amlio.advise.plan.prefetch_warnings import Caution, prefetch_warnings
from amlio.advise.plan.sizes import SizeFinder
from amlio.advise.plan.spreading import find_storage
from amlio.advise.plan.timing import GBPS_PER_CORE
from amlio.advise.plan.trials import Trials, concurrent_trials
from amlio.advise.plan.workloads import Workload, runtime_variables
from amlio.backends.choosing import BackendChoice
from amlio.diagnostics import AmlioError, count
from amlio.diagnostics.reporter import Reporter
from amlio.spec import CommandJob, Job, PipelineJob, SweepJob
from amlio.spec.graph import Step
from amlio.spec.placement import placement_of
from amlio.vocabulary.vms import Vm


class Options(NamedTuple):
    """What the user says about the job's surroundings. None leaves it to be found out."""

    inspect: bool
    vm: str | None
    region: str | None
    egress_gbps: float | None
    requests_per_second: float | None
    latency: float
    readers: int | None
    by_name: bool


class Forecast(NamedTuple):
    """All that `plan` says of one command job, sweep or step."""

    workload: Workload
    is_sweep: bool
    nodes_per_account: int | None
    assumptions: list[str]
    obstacles: list[str]
    """Why the job may not run as it is, however it reads."""
    missing: list[str]
    warnings: list[Caution]
    advice: list[Advice]


class PipelineForecast(NamedTuple):
    steps: dict[str, Forecast]
    not_planned: dict[str, str]
    """Why, for each step that has no forecast."""


class Planner:
    def __init__(self, options: Options, chosen: BackendChoice, reporter: Reporter) -> None:
        self._options = options
        self.lookups = Lookups(chosen, reporter)
        self._accounts = AccountFinder(
            options.region, options.egress_gbps, options.requests_per_second, self.lookups
        )
        self._sizes = SizeFinder(chosen, self.lookups, reporter, inspect=options.inspect)
        self._accounts_read: list[Account] = []

    @property
    def account(self) -> Account:
        """The account with the lowest limits among those that the planned job reads."""
        return weakest(self._accounts_read, self._accounts.default)

    def plan(self, job: Job) -> Forecast | PipelineForecast:
        if isinstance(job, CommandJob):
            return self._forecast(job)
        if isinstance(job, SweepJob):
            return self._forecast(job.steps[job.graph])
        if isinstance(job, PipelineJob):
            return self._step_by_step(job)
        message = f"plan estimates command jobs, sweeps and pipelines, and this is a {job.type} job"
        raise AmlioError(message, "describe its reading as a command job, and plan that")

    def shared_assumptions(self, job: Job) -> list[str]:
        """The assumptions that do not differ from step to step."""
        said, latency = [], self._options.latency
        for account in dict.fromkeys(self._accounts_read or [self._accounts.default]):
            where = f" in {account.region}" if account.region else ""
            said += [
                f"a storage account{where} gives {account.egress_gbps:g} Gbit/s and "
                f"{account.requests_per_second:,.0f} requests/s",
                account.origin,
            ]
        said += [
            f"a request takes {latency * 1000:g} ms, and a core moves {GBPS_PER_CORE} Gbit/s",
            "each input is read alone, and the script and the disk keep up",
        ]
        if isinstance(job, PipelineJob):
            said.append("each step has the account to itself, even if others run beside it")
        return said + self.lookups.unanswered

    def _step_by_step(self, pipeline: PipelineJob) -> PipelineForecast:
        found = PipelineForecast({}, {})
        for step in pipeline.graph.walk():
            if step.steps:
                continue
            job = self.lookups.as_run(pipeline.steps[step]) if step in pipeline.steps else None
            if reason := _why_not_planned(step, job):
                found.not_planned[step.label or "the pipeline"] = reason
            elif job:
                found.steps[step.label] = self._forecast(job)
        return found

    def _forecast(self, job: CommandJob) -> Forecast:
        machine = find_machine(job, self._options.vm, self.lookups)
        trials = concurrent_trials(job, machine.most_nodes)
        conditions = Conditions(
            machine.vm,
            job.nodes,
            runtime_variables(job),
            self._options.latency,
            self._options.readers,
            self._options.by_name,
        )
        ports = job.data_inputs
        sizes = {port.name: self._sizes.size(job, port, conditions) for port in ports}
        storage = {port.name: find_storage(port, self._accounts, self.lookups) for port in ports}
        accounts = [each.limits for each in storage.values()]
        self._accounts_read += accounts
        account, vm = weakest(accounts, self._accounts.default), machine.vm

        workload = Workload(job, sizes, storage, conditions, trials.at_once if trials else 1)
        compiled = list(compiled_prefetches(job))
        for each in compiled:
            if each.is_modelled:
                workload = workload.with_input(each.input, {"prefetch": each.kind})
        advice = advise(workload, machine)
        if compiled:
            advice = [for_the_source_job(each) for each in advice]

        return Forecast(
            workload=workload,
            is_sweep=trials is not None,
            nodes_per_account=account.nodes_fed(vm) if vm and vm.gbps else None,
            assumptions=[
                *_about_the_nodes(workload, account, trials),
                *machine.assumptions,
                *_about_other_regions(workload, self._accounts.default),
                *(each.assumption for each in compiled),
            ],
            obstacles=machine.obstacles,
            missing=[*machine.missing, *_missing_data(workload, inspect=self._options.inspect)],
            warnings=prefetch_warnings(workload),
            advice=advice,
        )


def _why_not_planned(step: Step, job: CommandJob | None) -> str | None:
    if job is None and step.type == "pipeline":
        return "its steps are not in a local file"
    if job is None:
        kind = "its component" if step.type in ("command", "sweep") else f"a {step.type} step"
        return f"amlio does not know how {kind} reads"
    if not job.data_inputs:
        return "none of its inputs is known to be data"
    if placement_of(job).nodes is None:
        return "its number of nodes is decided as the pipeline runs"
    return None


def _about_the_nodes(workload: Workload, account: Account, trials: Trials | None) -> Iterator[str]:
    job, vm = workload.job, workload.conditions.vm
    if vm:
        said = f"{count(job.nodes, 'node')} of {vm.name} ({_figures(vm)})"
        said += " for each trial" if trials else ""
        if vm.gbps > account.egress_gbps:
            said += "; one storage account cannot fill the network of such a node"
        elif vm.gbps:
            fed = count(account.nodes_fed(vm), "such node")
            said += f"; one storage account can fill the network of {fed}"
        yield said
    if trials:
        nodes = count(job.nodes * trials.at_once, "node")
        yield f"{count(trials.at_once, 'trial')} at once ({trials.why}), on {nodes} in all"
    if job.lacks_its_component:
        yield "only the step's own modes and nodes count: its registered component's are not known"
    for port in job.data_inputs:
        if port.mode is None:
            yield f"input {port.name} is mounted; its mode is decided as the pipeline runs"


def _about_other_regions(workload: Workload, default: Account) -> Iterator[str]:
    for name, storage in workload.storage.items():
        if default.region and storage.limits.region != default.region:
            yield (
                f"input {name} has the limits of its storage account in {storage.limits.region}, "
                f"though the workspace is in {default.region}; for the distance, raise --latency-ms"
            )


def _figures(vm: Vm) -> str:
    figures = [count(vm.cores, "core")]
    if vm.gpus:
        figures.append(count(vm.gpus, "GPU"))
    if vm.gbps:
        figures.append(f"{vm.gbps:g} Gbit/s")
    if vm.disk_gib:
        figures.append(f"{vm.disk_gib:,g} GB of disk")
    return ", ".join(figures)


def _missing_data(workload: Workload, *, inspect: bool) -> Iterator[str]:
    expect = "`expect: {size: SIZE, files: COUNT}`"
    for port in workload.job.data_inputs:
        if workload.sizes[port.name] is not None:
            continue
        if port.is_made_later:
            yield f"the size of input {port.name}, which exists only later: add {expect} to it"
        elif inspect:
            yield f"the size of input {port.name}, which could not be listed: add {expect}"
        else:
            yield f"the size of input {port.name}: pass --inspect, or add {expect}"
    vm = workload.conditions.vm
    if vm and vm.page_disk_gib and workload.downloads and workload.downloads_fit is None:
        yield (
            f"the disk that a job really gets on {vm.name}: let plan read it from the workspace, "
            "or give it under [tool.amlio.vms] in pyproject.toml"
        )
