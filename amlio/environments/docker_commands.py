"""The simple commands that a Dockerfile's RUN holds.

`amlio.shell` splits the text, as it does for `scripts/reading.py`. That module then follows a job's
command into its files. This one follows no file, and fills in Docker's ARG and ENV.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from amlio.environments.docker_flow import Flow, errexit_of_each, flows_of
from amlio.environments.docker_syntax import Argument, Instruction, expanded
from amlio.environments.files import inside
from amlio.shell import Word, errexit_after, program_words, scan
from amlio.syntax.text import Mark

_SHELLS = ("sh", "bash", "dash")
_BRANCHES = ("if", "case", "for", "while", "until", "!")
_SHELL_WITH_OPTIONS = r"\S*sh(?: -[abd-z]+| pipefail| errexit)*"
_HEREDOC_SCRIPT = re.compile(rf"(?:{_SHELL_WITH_OPTIONS} )?<<\S+(?: {_SHELL_WITH_OPTIONS})?")
_MOST_WORDS = 2000
_MOST_WORDS_IN_A_VARIABLE = 100
_DEEPEST = 3
_OUTPUT_FILE = re.compile(r">[ ]*[\"']?([A-Za-z_./$][^\s;&|\"']*)")

MarkOf = Callable[[int, int], Mark]
"""Gives the place in the Dockerfile of a script's characters, from a start to an end."""


class Command(NamedTuple):
    words: list[Argument]
    """From its program on, with known variables filled in."""
    folder: str
    variables: Mapping[str, str]
    is_essential: bool
    """It surely runs, and its failure fails the build. `flow.is_fatal` says only the second."""
    before: tuple[str, ...]
    """The programs that the same shell has run before it."""
    reads_profile: bool
    """Its shell may have read a start-up file, such as the one that `conda init` writes."""
    redirected: tuple[Argument, ...] = ()
    """Words like `numpy>=2`, of which the shell takes the end for a redirection."""
    written: tuple[str, ...] = ()
    """The files that it sends its output to."""
    flow: Flow = Flow()

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0].value)


class Shell(NamedTuple):
    """How a RUN starts."""

    folder: str
    variables: Mapping[str, str]
    reads_profile: bool
    is_essential: bool = True
    depth: int = 0
    flow: Flow = Flow()
    exits_on_error: bool = False
    """It was started with `-e`."""


def starts_with_errexit(words: Sequence[str]) -> bool:
    """Whether a command line starts a shell with `-e`, as `/usr/bin/env bash -eu` does."""
    for index, word in enumerate(words):
        if posixpath.basename(word) in _SHELLS:
            return errexit_after(words[index + 1 :])
    return False


def commands_of(run: Instruction, shell: Shell) -> Iterator[Command]:
    if words := run.as_list():
        yield Command(
            words,
            shell.folder,
            shell.variables,
            is_essential=True,
            before=(),
            reads_profile=shell.reads_profile,
        )
    elif len(run.heredocs) == 1 and _HEREDOC_SCRIPT.fullmatch(run.arguments):
        script = run.heredocs[0]
        starter = [word for word in run.arguments.split() if not word.startswith("<<")]
        if not starter and script.content.startswith("#!"):
            starter = script.content[2:].partition("\n")[0].split()
        if starter:  # It takes the place of the Dockerfile's SHELL.
            shell = shell._replace(exits_on_error=starts_with_errexit(starter))
        if not re.match(r"#!.*python", script.content):
            yield from _commands_in(script.content, script.mark, shell)
        else:
            yield from _commands_in("python", lambda _, __: script.mark(0, 1), shell)
    else:
        yield from _commands_in(run.arguments, _shifted(run.line.mark, run.start), shell)


def _shifted(mark: MarkOf, by: int) -> MarkOf:
    return lambda start, end: mark(start + by, end + by)


def _commands_in(script: str, mark: MarkOf, shell: Shell) -> Iterator[Command]:
    # A template's `{{ name }}` is one word once it is filled in.
    script = re.sub(r"\{\{[^{}]*\}\}", lambda found: found[0].replace(" ", "_"), script)
    scanned = scan(script)
    if sum(map(len, scanned.commands)) > _MOST_WORDS:
        scanned = scanned._replace(commands=[[Word("(too long to follow)", 0, 1)]])
    commands = scanned.commands
    if not commands:
        return
    start = mark(commands[0][0].start, commands[0][0].end).start
    errexit = errexit_of_each(scanned, script, at_first=shell.exits_on_error)
    flows = flows_of(scanned, start, errexit)
    folder, variables, before = shell.folder, shell.variables, set[str]()
    first_essential = len(commands)
    if shell.is_essential:
        first_essential = _first_essential(script, commands, errexit)
    for index, whole in enumerate(commands):
        words = program_words(whole)
        if not words or words[0].value == "export":
            variables = _after_assigning(whole, variables)
            continue
        own_variables = _after_assigning(whole[: -len(words)], variables)
        # Even `set -e` lets a failure pass before a `|`, and inside a list such as `a && b; c`.
        is_essential = index >= first_essential and flows[index].is_fatal
        flow = shell.flow.around(flows[index])
        arguments = [each for word in words for each in _filled(word, script, mark, variables)]
        if not arguments:
            continue
        command = Command(
            arguments, folder, own_variables, is_essential, tuple(before), shell.reads_profile
        )
        if _runs_a_script(command, words) and shell.depth < _DEEPEST:
            flags = "".join(word.value for word in words[1:-1])
            reads_profile = shell.reads_profile or "l" in flags or "i" in flags
            inner = Shell(folder, own_variables, reads_profile, is_essential, shell.depth + 1, flow)
            inner = inner._replace(exits_on_error=errexit_after([w.value for w in words[1:-1]]))
            yield from _commands_in(words[-1].value, _within(words[-1], mark), inner)
        else:
            end = commands[index + 1][0].start if index + 1 < len(commands) else len(script)
            written = _OUTPUT_FILE.findall(script[whole[0].start : end])
            yield command._replace(
                redirected=tuple(_redirected(words, script, mark)),
                written=tuple(each for each in written if not each.startswith("/dev/")),
                flow=flow,
            )
        if command.program in ("cd", "pushd", "popd"):
            folder = inside(folder, arguments[1].value if len(arguments) == 2 else "$OLDPWD")
        if ")" in scanned.joints[index] and folder != shell.folder:
            folder = inside(folder, "$OLDPWD")  # A subshell has ended, so it is not known.
        before.add(command.program)


def _after_assigning(words: list[Word], variables: Mapping[str, str]) -> Mapping[str, str]:
    assigned = [word.value.partition("=") for word in words if "=" in word.value]
    return {**variables, **{name: expanded(value, variables) for name, _, value in assigned}}


def _first_essential(script: str, commands: list[list[Word]], errexit: list[bool]) -> int:
    """The index before which no command is essential.

    Without `set -e`, a command is essential only if `&&` alone leads from it to the end.
    """
    if "||" in script or any(words[0].value in _BRANCHES for words in commands):
        return len(commands)
    for index in range(len(commands) - 1, 0, -1):
        between = script[commands[index - 1][-1].end : commands[index][0].start]
        if "&&" not in between and not errexit[index - 1]:
            return index
    return 0


def _filled(word: Word, script: str, mark: MarkOf, variables: Mapping[str, str]) -> list[Argument]:
    """A word with its variables filled in, and split at spaces unless it is quoted."""
    value, at = expanded(word.value, variables), mark(word.start, word.end)
    is_quoted = '"' in script[word.start : word.end]
    if value == word.value or is_quoted:
        return [Argument(value, at)]
    parts = value.split()
    if len(parts) > _MOST_WORDS_IN_A_VARIABLE:
        return [Argument(word.value, at)]
    return [Argument(each, at) for each in parts]


def _runs_a_script(command: Command, words: list[Word]) -> bool:
    is_shell = command.program in _SHELLS and len(words) > 2
    return is_shell and bool(re.fullmatch(r"-[a-z]*c[a-z]*", words[-2].value))


def _within(word: Word, mark: MarkOf) -> MarkOf:
    """Marks places inside a quoted word. With escapes in it, only the whole word can be marked."""
    if word.end - word.start == len(word.value) + 2:
        return _shifted(mark, word.start + 1)
    return lambda _, __: mark(word.start, word.end)


def _redirected(words: list[Word], script: str, mark: MarkOf) -> Iterator[Argument]:
    """The requirements whose bounds the shell takes for a redirection, each as it was meant."""
    for word in words:
        if script[word.end : word.end + 1] in ("<", ">"):
            bounds = re.compile(r"(?:[<>]=?\d[\w.*]*,?)+").match(script, word.end)
            if bounds:
                yield Argument(word.value + bounds[0], mark(word.start, bounds.end()))
