"""Rules that compare a job's processes and scripts with the GPUs of its VM size."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from amlio.checks.facts import Facts
from amlio.checks.registry import WARNING, Problem, Skipped, also, rule
from amlio.checks.scripts.problems import problem_at
from amlio.diagnostics import count
from amlio.scripts.launchers import Launcher
from amlio.scripts.outline import Reach, dotted_name, expressions_in, text_of
from amlio.scripts.programs import Program, programs_of
from amlio.scripts.reading import reading_of
from amlio.scripts.words import Written
from amlio.spec import CommandJob, Target
from amlio.spec.placement import Placement, placement_of
from amlio.workspace.resources import Unanswered

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_DEVICE_KEYS = ("device", "map_location", "backend")
_NAMES_A_DEVICE = re.compile("cuda|nccl|CUDA_VISIBLE|devices=")
_CHECKS_FOR_GPUS = re.compile(r"is_available|device_count")
_USES_SEVERAL_GPUS = re.compile(
    r"(?<!Distributed)DataParallel|data_parallel|spawn|Process\(|Pool\(|subprocess|device_map"
    r"|device_count\(\)[^\n]*:\n|cuda:[1-9{%]|cuda\([1-9]|cuda:['\"]|devices=|gpus="
)
_USES_EVERY_GPU = {
    *("lightning", "pytorch_lightning", "transformers", "trl", "sentence_transformers", "vllm"),
    *("tensorflow", "keras", "jax", "ray", "dask_cuda", "ultralytics", "fastai", "faiss", "ignite"),
}


class _Node(NamedTuple):
    size: str
    gpus: int


class _Processes(NamedTuple):
    number: int
    written: Written


def _node(job: CommandJob, facts: Facts) -> _Node | None:
    """The VM size and its GPUs, if the job or its compute has one that is known."""
    if job.target is Target.LOCAL or not (job.resources.instance_type or facts.survey):
        return None
    hardware = facts.hardware(placement_of(job))
    if not hardware.size or hardware.gpus is None:
        return None
    return _Node(hardware.size, hardware.gpus)


def _stated_processes(job: CommandJob) -> Iterator[_Processes]:
    """Each number of processes on a node that the job asks for."""
    launchers = [each.launcher for each in reading_of(job).launches if each.launcher]
    stated = job.distribution.process_count_per_instance
    if stated and (stated > 1 or not launchers):
        yield _Processes(stated, Written(job.distribution.at("process_count_per_instance")))
        return
    for launcher in launchers:
        word = launcher.processes
        if word and word.is_known and re.fullmatch(r"[0-9]{1,6}", word.value):
            yield _Processes(int(word.value), word.written)


@rule("more-processes-than-gpus", WARNING)
def more_processes_than_gpus(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A node starts more processes than its VM size has GPUs."""
    job = facts.as_run(job)
    node = _node(job, facts)
    if node is None or node.gpus == 0:
        return
    size, gpus = node
    for number, written in _stated_processes(job):
        if number > gpus:
            message = f"{size} has {count(gpus, 'GPU')}, but each node starts {number} processes"
            fix = f"start {gpus} on each node; for more ranks, raise `instance_count`"
            yield problem_at(written, message, fix)


@also("more-processes-than-gpus")
def unknown_gpus(placement: Placement, facts: Facts) -> Iterator[Skipped]:
    job, hardware = placement.work, facts.hardware(placement)
    if not isinstance(job, CommandJob) or not any(_stated_processes(job)):
        return
    if hardware.gpus is None and isinstance(hardware.figures, Unanswered):
        yield Skipped(hardware.figures.reason)


@rule("idle-gpus", WARNING)
def idle_gpus(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A node has more GPUs than processes, and nothing shows that a process uses several."""
    job = facts.as_run(job)
    node = _node(job, facts)
    if node is None or node.gpus < 2:
        return
    if job.is_uncertain("distribution") or job.distribution.type in ("ray", "tensorflow"):
        return
    size, gpus = node
    reading, programs = reading_of(job), programs_of(job)
    if any(name == _VISIBLE for name, _ in reading.assignments):
        return  # The command assigns the GPUs itself.
    stated = max(_stated_processes(job), key=lambda each: each.number, default=None)
    launchers = [each.launcher for each in reading.launches if each.launcher]
    if stated is None and any(not _starts_one(each) for each in launchers):
        return
    chosen = job.resources.at("instance_type")
    size_spot = chosen if chosen.value else placement_of(job).spot
    number, written = stated or _Processes(1, Written(size_spot))
    if number >= gpus or any(program.mentions(_USES_SEVERAL_GPUS) for program in programs):
        return
    if number == 1 and not _uses_one_gpu(programs, reading.runs_unknown_programs, job):
        return
    message = f"{size} has {gpus} GPUs, but the job uses {number} on each node"
    key = "give the launcher" if launchers else "use a `distribution` with"
    yield problem_at(written, message, f"{key} {gpus} processes, or choose a smaller VM size")


def _starts_one(launcher: Launcher) -> bool:
    """Whether a launcher starts just one process for want of a number.

    That is the default of PyTorch's launchers. The others start one process for each GPU.
    """
    return launcher.name.startswith("torch") and launcher.processes is None


def _uses_one_gpu(programs: list[Program], has_unknown_parts: bool, job: CommandJob) -> bool:
    """Whether the scripts are meant for a GPU, and use no library that takes all of them."""
    if has_unknown_parts or not programs or not all(each.is_whole for each in programs):
        return False
    packages = {name for program in programs for name in program.packages}
    is_meant_for_gpus = "torch" in packages or job.distribution.type == "pytorch"
    return is_meant_for_gpus and not packages & _USES_EVERY_GPU


@rule("missing-gpu", WARNING)
def missing_gpu(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A script or `CUDA_VISIBLE_DEVICES` names a GPU that the VM size does not have."""
    if (node := _node(job, facts)) is None:
        return
    size, gpus = node
    for index, written in _named_devices(job, has_gpus=gpus > 0):
        if index is not None and index >= gpus:
            message = (
                f"this needs GPU {index}, counting from 0, but {size} has {count(gpus, 'GPU')}"
            )
            fix = f"use a number below {gpus}, or a VM size with more GPUs"
            if gpus == 0:
                message = f"this needs a GPU, but {size} has none"
                fix = "choose a VM size with a GPU"
            yield problem_at(written, message, fix)
            return


def _named_devices(job: CommandJob, *, has_gpus: bool) -> Iterator[tuple[int | None, Written]]:
    """Each place that may name a GPU, with the highest index that it names, or None."""
    if has_gpus:  # Without any, the variable is harmless.
        visible = str(job.variables.get(_VISIBLE, ""))
        yield _highest(visible), Written(job.at("environment_variables", _VISIBLE))
        for name, word in reading_of(job).assignments:
            if name == _VISIBLE:
                yield _highest(word.value.partition("=")[2]), word.written
    for program in programs_of(job):
        if has_gpus:
            yield from _devices_in_arguments(program)
        elif program.mentions(_CHECKS_FOR_GPUS):
            continue
        for module, statement, _ in program.statements(_NAMES_A_DEVICE, Reach.LIKELY):
            for node in expressions_in(statement):
                if isinstance(node, ast.Call) and (index := _device_of(node)) is not None:
                    yield index, Written(module.mark(node))
            if has_gpus and isinstance(statement, ast.Assign):
                yield _assigned_device(statement), Written(module.mark(statement.value))


def _devices_in_arguments(program: Program) -> Iterator[tuple[int, Written]]:
    """The index in each argument such as `cuda:1` or `--device=cuda:1`."""
    for word in program.launch.arguments:
        if found := re.fullmatch(r"(?:--[\w-]+=)?cuda:(\d{1,3})", word.value):
            yield int(found[1]), word.written


def _assigned_device(statement: ast.Assign) -> int | None:
    """The GPU in `device = "cuda:1"` or `os.environ["CUDA_VISIBLE_DEVICES"] = "1"`, if any."""
    target = statement.targets[0]
    if isinstance(target, ast.Subscript) and text_of(target.slice) == _VISIBLE:
        return _highest(text_of(statement.value) or "")
    return _device_named(statement.value) if dotted_name(target).lower() == "device" else None


def _highest(devices: str) -> int | None:
    """The highest index in a list such as `0,1`, or None if the text is no such list."""
    is_list = re.fullmatch(r"\d{1,3}(, ?\d{1,3})*", devices)
    return max(map(int, devices.split(","))) if is_list else None


def _device_of(call: ast.Call) -> int | None:
    """The index of the GPU that a call needs, or None."""
    function = dotted_name(call).rpartition(".")[2]
    values = [*call.args, *(each.value for each in call.keywords if each.arg in _DEVICE_KEYS)]
    first = values[0] if values else None
    if function in ("cuda", "set_device") and isinstance(call.func, ast.Attribute):
        number = first.value if isinstance(first, ast.Constant) else 0
        if isinstance(number, int):
            return number
    if function in ("Trainer", "Fabric"):
        return _highest_lightning_device(call)
    if function == "init_process_group":
        return 0 if text_of(first) == "nccl" else None
    if function not in ("device", "to", "set_device", "cuda"):
        values = [each.value for each in call.keywords if each.arg in _DEVICE_KEYS]
    return next((index for index in map(_device_named, values) if index is not None), None)


def _highest_lightning_device(call: ast.Call) -> int | None:
    given = {each.arg: each.value for each in call.keywords}
    devices = getattr(given.get("devices"), "value", None)
    is_on_gpus = text_of(given.get("accelerator")) in ("gpu", "cuda")
    return devices - 1 if is_on_gpus and isinstance(devices, int) and devices > 0 else None


def _device_named(value: ast.expr) -> int | None:
    # `"cuda:1" if torch.cuda.is_available() else "cpu"` still takes the second GPU.
    if isinstance(value, ast.IfExp) and dotted_name(value.test).endswith("is_available"):
        value = value.body
    found = re.fullmatch(r"cuda(?::(\d{1,3}))?", text_of(value) or "")
    return int(found[1] or 0) if found else None
