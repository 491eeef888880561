"""Programs that start another command, such as `mpirun` and `conda run`."""

import re
from typing import NamedTuple

from amlio.scripts.launchers import MPI_LAUNCHERS, program_name, starts_python
from amlio.scripts.words import Argument, is_script_name

SHELLS = ("bash", "sh", "dash", "zsh")
_WRAPPERS = ("env", "exec", "time", "nohup", "nice", "timeout", "stdbuf", "xvfb-run", "nsys")
RUN_IN_AN_ENVIRONMENT = ("conda", "mamba", "micromamba", "uv", "poetry", "pipenv", "pixi")
_NAME_A_PACKAGE = ("--with", "--python", "-p", "--name", "-n", "--extra", "--group", "--package")


class ShellCall(NamedTuple):
    """The arguments of `bash`, `sh` or `source`."""

    options: list[str]
    operands: list[Argument]
    """The script and its arguments or, after `-c`, the shell code."""

    @property
    def runs_inline_code(self) -> bool:
        return any(re.fullmatch(r"-[a-z]*c[a-z]*", each) for each in self.options)


def shell_call(arguments: list[Argument]) -> ShellCall:
    options = []
    for word in arguments:
        if not (word.value.startswith("-") or word.value in ("pipefail", "errexit")):
            break
        options.append(word.value)
    return ShellCall(options, arguments[len(options) :])


def wrapped_by(words: list[Argument]) -> list[Argument]:
    """The command that a wrapper starts, or an empty list if the program is not a wrapper."""
    name = program_name(words[0])
    is_run = name in RUN_IN_AN_ENVIRONMENT and len(words) > 1 and words[1].value == "run"
    if not (is_run or name in _WRAPPERS or name in MPI_LAUNCHERS):
        return []
    for index, word in enumerate(words[1:], start=1):
        if words[index - 1].value in _NAME_A_PACKAGE:
            continue
        if starts_python(word) or program_name(word) in SHELLS or is_script_name(word.value):
            return words[index:]
    return []
