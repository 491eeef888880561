"""Reads the options and operands that a Dockerfile's command gives pip or conda."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from amlio.diagnostics import shown
from amlio.environments.docker_commands import Command
from amlio.environments.docker_syntax import Argument
from amlio.environments.pip_lines import LONG_NAMES, OPTIONS_WITH_VALUES, SWITCHES
from amlio.environments.requirements import Misread

_PIP_SHORT = {**LONG_NAMES, "-t": "--target", "-I": "--ignore-installed", "-U": "--upgrade"}
_PIP_WITH_VALUES = (
    *OPTIONS_WITH_VALUES,
    *("--target", "--prefix", "--root", "--python", "--src", "--cache-dir", "--log", "--proxy"),
    *("--timeout", "--default-timeout", "--retries", "--cert", "--progress-bar", "--exists-action"),
    *("--upgrade-strategy", "--use-deprecated", "--root-user-action", "--index-strategy"),
)
_PIP_SWITCHES = (
    *SWITCHES,
    *("--upgrade", "--user", "--system", "--force", "--force-reinstall", "--ignore-installed"),
    *("--break-system-packages", "--disable-pip-version-check", "--use-pep517", "--compile"),
    *("--ignore-requires-python", "--quiet", "--verbose", "--isolated", "--yes", "--version"),
    *("--no-cache", "--no-cache-dir", "--no-deps", "--no-build-isolation", "--no-compile"),
    *("--no-input", "--no-color", "--no-warn-script-location", "--no-warn-conflicts"),
)
_CONDA_SHORT = {"-n": "--name", "-p": "--prefix", "-c": "--channel", "-f": "--file"}
_CONDA_WITH_VALUES = (*_CONDA_SHORT.values(), "--clone", "--solver", "--cwd", "--repodata-fn")
_CONDA_SWITCHES = (
    *("--yes", "--quiet", "--verbose", "--all", "--force", "--force-reinstall", "--prune"),
    *("--override-channels", "--strict-channel-priority", "--freeze-installed", "--live-stream"),
    *("--copy", "--update-deps", "--update-all", "--no-capture-output", "--no-default-packages"),
)


class Arguments(NamedTuple):
    options: list[tuple[str, Argument]]
    """Each by its long name, with its value."""
    operands: list[Argument]
    is_understood: bool
    """False after an unknown option, whose value may have been taken for an operand."""


def pip_arguments(words: list[Argument]) -> Arguments:
    return _split(words, _PIP_SHORT, _PIP_WITH_VALUES, _PIP_SWITCHES)


def conda_arguments(words: list[Argument]) -> Arguments:
    return _split(words, _CONDA_SHORT, _CONDA_WITH_VALUES, _CONDA_SWITCHES)


def pip_options_in_variables(command: Command) -> list[tuple[str, Argument]]:
    """The options that pip takes from `PIP_` variables."""
    options = []
    for name in ("--index-url", "--extra-index-url", "--find-links", "--constraint"):
        variable = "PIP_" + name.removeprefix("--").upper().replace("-", "_")
        for value in command.variables.get(variable, "").split():
            options.append((name, Argument(value, command.words[0].at)))
    return options


def with_their_bounds(operands: list[Argument], command: Command) -> list[Argument]:
    """Gives `numpy>=2` back the bounds that the shell takes for a redirection."""
    whole = {word.at.start: word for word in command.redirected}
    return [whole.get(each.at.start, each) for each in operands]


def unquoted_bounds(word: Argument) -> Misread:
    """The finding for a requirement such as `numpy>=2` that lacks its quotes."""
    fix = f"put it in quotes: {shown(word.value)}"
    if "<" in word.value:
        return Misread(word.at, "the shell takes this `<` for a file to read, and fails", fix)
    message = "the shell takes this `>` for a file to write, so the version is ignored"
    return Misread(word.at, message, fix, is_doubtful=True)


def _split(
    words: list[Argument],
    long_names: Mapping[str, str],
    with_values: Collection[str],
    switches: Collection[str],
) -> Arguments:
    options: list[tuple[str, Argument]] = []
    operands: list[Argument] = []
    is_understood, rest = True, iter(words)
    for word in rest:
        if not word.value.startswith("-"):
            operands.append(word)
            if len(operands) == 2 and operands[0].value == "run":
                operands += rest  # They belong to the program that `conda run` starts.
            continue
        for name, value in _options_in(word.value, long_names, with_values):
            given = Argument(value, word.at)
            if name in with_values and not value:
                given = next(rest, given)
            elif name.startswith("--") and not value:
                is_understood &= name in switches
            options.append((name, given))
    return Arguments(options, operands, is_understood)


def _options_in(
    word: str, long_names: Mapping[str, str], with_values: Collection[str]
) -> list[tuple[str, str]]:
    """The long name and value of each option in a word. `-qr` holds two."""
    if word.startswith("--"):
        name, _, value = word.partition("=")
        return [(name, value)]
    options: list[tuple[str, str]] = []
    for index, letter in enumerate(word[1:], start=2):
        name = long_names.get(f"-{letter}", f"-{letter}")
        if name in with_values:
            return [*options, (name, word[index:])]
        options.append((name, ""))
    return options
