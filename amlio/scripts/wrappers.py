"""Programs that start another command, such as `mpirun` and `conda run`."""

from amlio.scripts.launchers import MPI_LAUNCHERS, program_name, starts_python
from amlio.scripts.words import Argument, is_script_name

SHELLS = ("bash", "sh", "dash", "zsh")
_WRAPPERS = ("env", "exec", "time", "nohup", "nice", "timeout", "stdbuf", "xvfb-run", "nsys")
RUN_IN_AN_ENVIRONMENT = ("conda", "mamba", "micromamba", "uv", "poetry", "pipenv", "pixi")
_NAME_A_PACKAGE = ("--with", "--python", "-p", "--name", "-n", "--extra", "--group", "--package")


def wrapped_by(words: list[Argument]) -> list[Argument]:
    """The command that the words start. Empty if their program is no wrapper."""
    name = program_name(words[0])
    runs_in = name in RUN_IN_AN_ENVIRONMENT and len(words) > 1 and words[1].value == "run"
    if runs_in or name in (*_WRAPPERS, *MPI_LAUNCHERS):
        for index, word in enumerate(words[1:], start=1):
            is_script = is_script_name(word.value)
            if words[index - 1].value in _NAME_A_PACKAGE:
                continue
            if starts_python(word) or program_name(word) in SHELLS or is_script:
                return words[index:]
    return []
