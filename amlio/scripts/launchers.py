"""Finds the script behind `python`, and behind the programs that start Python for each rank."""

import posixpath
import re
from typing import NamedTuple

from amlio.scripts.words import Argument

PYTHON = re.compile(r"python(?:(?P<major>\d)(?:\.(?P<minor>\d+))?)?")
_PYTHON_OPTIONS = re.compile(
    r"-(?P<switches>[bBdEiIOPqRsSuvx]*)(?:(?P<option>[cmWX])(?P<value>.*))?", re.S
)
_ISOLATING_SWITCHES = set("EIPSx")
_AS_MODULES = {
    "torch.distributed.run": "torchrun",
    "torch.distributed.launch": "torch.distributed.launch",
    "accelerate.commands.launch": "accelerate launch",
    "deepspeed.launcher.runner": "deepspeed",
}
_SWITCHES = (
    *("m", "module", "standalone", "no_python", "run_path", "use_env", "no_local_rank"),
    *("multi_gpu", "cpu", "use_deepspeed", "use_fsdp", "same_network", "quiet", "q", "debug"),
)
_COUNTS = {
    "torchrun": "nproc_per_node",
    "torch.distributed.launch": "nproc_per_node",
    "accelerate launch": "num_processes",
    "deepspeed": "num_gpus",
}
MPI_LAUNCHERS = ("mpirun", "mpiexec", "horovodrun")


class Launcher(NamedTuple):
    """A program that starts a script for each rank, such as `torchrun`."""

    name: str
    word: Argument
    options: dict[str, Argument | None]
    """By name, without dashes in front and with `_` for `-`. A switch has no value."""

    @property
    def adds_local_rank(self) -> bool:
        """Whether it gives the script `--local_rank=N` or, from PyTorch 2 on, `--local-rank=N`."""
        if self.name == "deepspeed":
            return "no_local_rank" not in self.options
        return self.name == "torch.distributed.launch" and "use_env" not in self.options

    @property
    def processes(self) -> Argument | None:
        """The word that says how many processes to start on a node, if there is one."""
        machines = self.options.get("num_machines")
        if machines is not None and machines.value != "1":
            return None  # Accelerate counts those of all nodes.
        return self.options.get(_COUNTS.get(self.name, ""))


class PythonCall(NamedTuple):
    """What a `python` command or a launcher runs, and with which arguments."""

    script: Argument
    is_module: bool
    arguments: list[Argument]
    launcher: Launcher | None = None
    is_isolated: bool = False
    """An option such as `-I` changes where Python looks for modules."""


def program_name(word: Argument) -> str:
    return posixpath.basename(word.value)


def starts_python(word: Argument) -> bool:
    name = program_name(word)
    return name in ("torchrun", "deepspeed", "accelerate") or PYTHON.fullmatch(name) is not None


def python_call(words: list[Argument]) -> PythonCall | None:
    """The script or module that the words run, or None if there is none, as with `python -c`.

    The first word must be one for which `starts_python` holds.
    """
    name = program_name(words[0])
    if name == "accelerate":
        is_launch = len(words) > 1 and words[1].value == "launch"
        return _behind_launcher("accelerate launch", words[0], words[2:]) if is_launch else None
    if name in ("torchrun", "deepspeed"):
        return _behind_launcher(name, words[0], words[1:])
    call = _behind_python(words[1:])
    if call and call.is_module and call.script.value in _AS_MODULES:
        return _behind_launcher(_AS_MODULES[call.script.value], call.script, call.arguments)
    return call


def _behind_python(words: list[Argument]) -> PythonCall | None:
    """The script or module that follows Python's own options, or None if there is none."""
    rest, is_isolated = list(words), False
    while rest and rest[0].value.startswith("-"):
        word = rest.pop(0)
        match = _PYTHON_OPTIONS.fullmatch(word.value)
        if match is None or word.value == "-" or match["option"] == "c":
            return None
        if set(match["switches"]) & _ISOLATING_SWITCHES:
            is_isolated = True
        if match["option"] is None:
            continue
        if match["value"]:
            value = word.with_value(match["value"])
        elif rest:
            value = rest.pop(0)
        else:
            return None
        if match["option"] == "m":
            return PythonCall(value, is_module=True, arguments=rest, is_isolated=is_isolated)
    if not rest:
        return None
    return PythonCall(rest[0], is_module=False, arguments=rest[1:], is_isolated=is_isolated)


def _behind_launcher(name: str, program: Argument, words: list[Argument]) -> PythonCall | None:
    """The script that follows a launcher's options, or None if it cannot be told.

    Launchers gain options with each release, so every option but a known switch is assumed to take
    a value.
    """
    launcher = Launcher(name, program, {})
    waiting: str | None = None  # The option whose value comes next.
    may_be_past_script = False
    for index, word in enumerate(words):
        is_script = word.value.endswith(".py") and not (waiting and may_be_past_script)
        if word.value.startswith("-"):
            key, equals, value = word.value.lstrip("-").partition("=")
            key = key.replace("-", "_")
            launcher.options[key] = word.with_value(value) if equals else None
            waiting = None if equals or key in _SWITCHES else key
        elif waiting and not is_script:
            launcher.options[waiting], waiting = word, None
        elif word.is_known and "no_python" not in launcher.options:
            is_module = "m" in launcher.options or "module" in launcher.options
            return PythonCall(word, is_module, words[index + 1 :], launcher)
        else:
            may_be_past_script = True  # Such as $ARGUMENTS, or $SCRIPT.
    return None
