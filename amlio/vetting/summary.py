"""Says in a few lines what a job will run, on what, and at which price."""

from collections.abc import Iterator, Sequence

from amlio.checks.facts import Facts, UploadedFiles
from amlio.diagnostics import count, dotted, redact
from amlio.spec import CommandJob, CompositeJob, Input, Job, Target
from amlio.spec.compute import HasNodes
from amlio.spec.graph import Step
from amlio.spec.placement import Placement, placement_of, placement_of_automl
from amlio.spec.records import Spec
from amlio.spec.search import Search
from amlio.vocabulary.references import ENVIRONMENTS, asset_kind, parse_name
from amlio.vocabulary.settings import human_size
from amlio.workspace.hardware import Hardware
from amlio.workspace.resources import AssetVersion, Compute, VmSize

_MOST_STEPS, _MOST_UPLOADS, _MOST_INPUTS = 10, 5, 20
_Row = tuple[str, str]


def summary(job: Job, facts: Facts) -> list[str]:
    writer = _Writer(facts)
    if isinstance(job, CommandJob):
        rows = list(writer.command_rows(job))
    elif isinstance(job, CompositeJob) and job.type == "sweep":
        rows = [row for trial in job.steps.values() for row in writer.command_rows(trial)]
    elif isinstance(job, CompositeJob):
        rows = list(writer.pipeline_rows(job))
    else:
        rows = list(writer.other_rows(job))
    if job.target is not Target.LOCAL:
        rows += _upload_rows(facts.uploads)
    return [redact(f"{label}: {text}") for label, text in rows]


class _Writer:
    def __init__(self, facts: Facts) -> None:
        self._facts, self._survey = facts, facts.survey

    def command_rows(self, job: CommandJob) -> Iterator[_Row]:
        placement = placement_of(job)
        if trials := _trials(job.step):
            yield "sweep", f"{trials}; what follows is for each"
        yield "compute", self._nodes_text(placement)
        yield "processes", _processes(job)
        if job.target is not Target.LOCAL:
            yield "environment", self._environment(job)
        yield from self.input_rows(job)
        if price := self._price_text(placement):
            yield "price", price

    def other_rows(self, job: Job) -> Iterator[_Row]:
        placement = placement_of_automl(job)
        yield "compute", self._nodes_text(placement) if placement else _spark_or_other(job)
        yield from self.input_rows(job)
        if placement and (price := self._price_text(placement)):
            yield "price", price

    def input_rows(self, job: Job) -> Iterator[_Row]:
        for port in job.data_inputs[:_MOST_INPUTS]:
            yield f"input {port.name}", f"{_mode(port)} of {self._source(port)}"
        if len(job.data_inputs) > _MOST_INPUTS:
            yield "inputs", f"and {len(job.data_inputs) - _MOST_INPUTS:,} more"

    def pipeline_rows(self, pipeline: CompositeJob) -> Iterator[_Row]:
        """A row for each step. Steps with the same description share a row."""
        names: dict[str, list[str]] = {}
        for step in pipeline.graph.walk():
            if not step.steps:
                text = "; ".join(self._step_parts(step, pipeline.steps.get(step)))
                names.setdefault(text, []).append(step.label or "all")
        groups = list(names.items())
        for text, labels in groups[:_MOST_STEPS]:
            label = f"steps {', '.join(labels)}, each" if len(labels) > 1 else f"step {labels[0]}"
            yield label, text
        if more := sum(len(labels) for _, labels in groups[_MOST_STEPS:]):
            yield "steps", f"and {more:,} more"

    def _step_parts(self, step: Step, job: CommandJob | None) -> Iterator[str]:
        if job is None and not isinstance(step.node, HasNodes):
            is_spark = step.type == "spark"
            yield f"Spark, {_spark_or_other(step.node)}" if is_spark else f"of the type {step.type}"
            return
        job = job and self._facts.as_run(job)
        placement = placement_of(job or step)
        if trials := _trials(step):
            yield f"{trials}, each as follows"
        yield self._nodes_text(placement)
        if job is None:
            yield f"of the type {step.type}"
        else:
            yield from self._command_parts(step, job)
        if price := self._price_text(placement):
            yield price

    def _command_parts(self, step: Step, job: CommandJob) -> Iterator[str]:
        if job.distribution and placement_of(job).sure_nodes:
            yield _processes(job)
        if step.definition is None:
            yield str(step.node.fields.get(step.definition_key))
        elif job.target is not Target.LOCAL:
            yield self._environment(job)
        # A component that is not known may have a mode of its own.
        inputs = []
        for port in job.data_inputs:
            is_mode_known = "mode" in port.fields or not job.lacks_its_component
            inputs.append(f"{port.name} ({_mode(port)})" if is_mode_known else port.name)
        if inputs:
            yield f"reads {', '.join(inputs)}"

    def _hardware(self, placement: Placement) -> Hardware:
        """The nodes' hardware. A cluster ignores `instance_type`, so an unknown one has none."""
        is_known = placement.is_serverless or self._compute(placement) is not None
        return self._facts.hardware(placement) if is_known else Hardware()

    def _compute(self, placement: Placement) -> Compute | None:
        if self._survey is None or placement.compute is None:
            return None
        found = self._survey.answer(placement.compute)
        return found if isinstance(found, Compute) else None

    def _nodes_text(self, placement: Placement) -> str:
        number = placement.sure_nodes
        is_local = placement.spot.file.target is Target.LOCAL
        hardware = Hardware() if is_local else self._hardware(placement)
        described = _hardware_text(hardware, number)
        if number is not None:
            text = count(number, "node") + described
        elif placement.nodes is None:
            text = f"as many nodes{described} as the pipeline decides"
        else:
            text = f"as many nodes{described} as its component asks for"

        if is_local:
            return f"{text}, on this machine"
        if placement.is_serverless:
            return f"{text}, serverless{' spot' if placement.is_spot else ''}"
        text += f", on {placement.compute.name if placement.compute else placement.spot.value}"
        if placement.instance_type and not hardware.size:
            text += f", asking for {placement.instance_type}"
        return text

    def _price_text(self, placement: Placement) -> str | None:
        size = self._hardware(placement).figures
        nodes = placement.sure_nodes
        if not isinstance(size, VmSize) or nodes is None:
            return None
        compute = self._compute(placement)
        is_evictable = compute.is_low_priority if compute else placement.is_spot
        each = size.price(is_evictable=is_evictable)
        if each is None:
            return None
        unit = f"{size.currency} an hour" if size.currency else "an hour"
        parts = f"{nodes} x {_amount(each)}, " if nodes > 1 else ""
        tier = "low-priority list price" if is_evictable else "list price"
        return f"about {_amount(each * nodes)} {unit} ({parts}{tier})"

    def _environment(self, job: CommandJob) -> str:
        environment = job.environment
        if environment.reference:
            return self._with_version(environment.reference, ENVIRONMENTS)
        if "build" in environment:
            return f"built from {environment.build.dockerfile}"
        image = environment.image or "not stated"
        return f"{image} with a conda file" if "conda_file" in environment else image

    def _source(self, port: Input) -> str:
        if port.has_copies or len(port.sources) != 1:
            return f"{len(port.sources)} {port.path_key or 'paths'}"
        return self._with_version(port.sources[0].text, asset_kind(port.type))

    def _with_version(self, text: str, kind: str) -> str:
        """Says which version a label stands for."""
        name = parse_name(text, kind)
        found = self._survey.answer(name) if self._survey and name and name.label else None
        version = found.version if isinstance(found, AssetVersion) else None
        return f"{text} (version {version})" if version else text


def _hardware_text(hardware: Hardware, nodes: int | None) -> str:
    """The words that follow "node", such as " of SIZE with 4 GPUs". Empty if nothing is known."""
    text = f" of {hardware.size}" if hardware.size else ""
    if hardware.gpus is None:
        return text
    if hardware.gpus == 0:
        return f"{text} with no GPU"
    text += f" with {count(hardware.gpus, 'GPU')}"
    if nodes != 1:
        text += " each"
    if nodes and nodes > 1:
        text += f" ({hardware.gpus * nodes} GPUs in all)"
    return text


def _spark_or_other(work: Spec) -> str:
    compute, size = work.at("compute").value, work.at("resources", "instance_type").value
    return str(compute or (f"serverless, with nodes of {size}" if size else "serverless"))


def _mode(port: Input) -> str:
    return port.mode or "a mode that the pipeline decides"


def _amount(price: float) -> str:
    return f"{price:,.2f}" if price >= 0.1 else f"{price:.3f}"


def _processes(job: CommandJob) -> str:
    kind = job.distribution.type
    if job.is_uncertain("distribution", "resources"):
        return "processes as the pipeline decides"
    if kind is None:
        return "1 command, with no distribution"
    if kind == "ray":
        return "a Ray cluster"
    if kind == "tensorflow":
        servers = job.distribution.parameter_server_count or 0
        return f"{count(job.ranks, 'rank')} and {count(servers, 'parameter server')} ({kind})"
    return f"{job.processes_per_node} on each node, {count(job.ranks, 'rank')} in all ({kind})"


def _trials(step: Step | None) -> str | None:
    if step is None or not isinstance(step.node, Search):
        return None
    total, at_once = step.node.limits.max_total_trials, step.node.limits.max_concurrent_trials
    text = f"up to {count(total, 'trial')}" if total else "trials"
    if at_once and (total is None or at_once < total):
        return f"{text}, {at_once:,} at once"
    return f"{text}, as many at once as the compute allows"


def _upload_rows(uploads: Sequence[UploadedFiles]) -> Iterator[_Row]:
    for upload in uploads[:_MOST_UPLOADS]:
        size = f"{count(len(upload.files), 'file')}, {human_size(upload.size)}"
        yield "upload", f"{size}, for {dotted(upload.route)}"
    if rest := uploads[_MOST_UPLOADS:]:
        size = human_size(sum(upload.size for upload in rest))
        yield "upload", f"and {len(rest):,} more, {size} in all"
    if not uploads:
        yield "upload", "none of your files"
