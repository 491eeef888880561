"""Rules about the command as a shell will read it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from amlio import shell
from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import shown
from amlio.shell import Word
from amlio.spec import CommandJob

_AT = ("command",)
# An opening curly quote, a long dash in front of a flag's name, or a no-break space.
_TYPOGRAPHIC = re.compile("(?:^|(?<==))[\u201c\u201e\u2018]|^[\u2013\u2014](?=[\\w-])|\xa0")
_PLAIN_FORMS = {"\xa0": "a space", "\u2013": "--", "\u2014": "--"}
_INTERPRETER = re.compile(r"python[\d.]*|bash|sh|Rscript|julia|node|torchrun|deepspeed")
_SCRIPT = re.compile(r"[\w./-]+\.(py|sh|R|r|jl|js)")
_SETUP = ("source", "cd", "export", "pip", "pip3", "conda", "ls", "mkdir")
_LAUNCHERS = (
    "torchrun",
    "torch.distributed.launch",
    "torch.distributed.run",
    "mpirun",
    "mpiexec",
    "deepspeed",
)


def _programs(job: CommandJob) -> Iterator[list[Word]]:
    return filter(None, map(shell.program_words, job.script.commands))


@rule("broken-command", ERROR)
def broken_command(job: CommandJob) -> Iterator[Problem]:
    """The command is empty, or has a quote that is never closed."""
    if job.at("command").value == job.command and not job.command.strip():
        yield Problem(_AT, "the command is empty", "write what the job should run")
    elif (nul := job.command.find("\0")) >= 0:
        yield Problem(_AT, "the command holds a NUL character", "remove it", within=(nul, nul + 1))
    elif (start := job.script.unclosed) is not None:
        fix = "close it; an apostrophe needs double quotes around it"
        yield Problem(_AT, "this quote or bracket is never closed", fix, within=(start, start + 1))


@rule("typographic-character", WARNING)
def typographic_character(job: CommandJob) -> Iterator[Problem]:
    """The command has a curly quote, long dash or no-break space, which a shell takes literally."""
    for words in job.script.commands:
        for word in words:
            written = job.command[word.start : word.end]
            found = _TYPOGRAPHIC.search(written)
            if found and not re.search("['\"]", written):
                plain = _PLAIN_FORMS.get(found[0], '"')
                span = word.start + found.start(), word.start + found.end()
                message = f"a shell takes U+{ord(found[0]):04X} as an ordinary letter"
                yield Problem(_AT, message, f"type {plain} in its place", within=span)
                return  # They come in pairs and runs, from one paste.


@rule("broken-line", WARNING)
def broken_line(job: CommandJob) -> Iterator[Problem]:
    """A line break splits one command in two, or YAML joins two commands into one."""
    node = job.document.node(_AT)
    is_literal = node is None or node.style == "|"
    commands = job.script.commands
    for before, words in pairwise(commands):
        gap = job.command[before[-1].end : words[0].start]
        is_a_flag = re.match(r"--?[A-Za-z]", words[0].value)
        if is_a_flag and "\n" in gap and not re.search("[;&|(]", gap):
            fix = "end the line before it with \\, with nothing after that"
            if not is_literal:
                fix = "indent all lines of the command alike, with no blank line between them"
            message = f"{shown(words[0].value)} starts a new line, so it runs as a command"
            yield Problem(_AT, message, fix, within=(words[0].start, words[0].end))
            return
    if is_literal:
        return
    for words in commands:
        if problem := _folded_backslash(job, words) or _folded_commands(job, words):
            yield problem
            return


def _folded_backslash(job: CommandJob, words: list[Word]) -> Problem | None:
    for word in words:
        for found in re.finditer(r"\\ ", job.command[word.start : word.end]):
            span = word.start + found.start(), word.start + found.start() + 1
            position = job.position(_AT, within=span)
            if position.source_line[position.column - 1 :].rstrip() == "\\":
                message = "YAML joins these lines, so the backslash escapes a space"
                return Problem(_AT, message, "remove the backslashes, or use `|`", within=span)
    return None


def _folded_commands(job: CommandJob, words: list[Word]) -> Problem | None:
    if words[0].value not in _SETUP or (len(words) > 1 and words[1].value == "run"):
        return None
    for word, following in pairwise(words[2:]):
        if _INTERPRETER.fullmatch(word.value) and _SCRIPT.fullmatch(following.value):
            position = job.position(_AT, within=(word.start, word.end))
            if not position.source_line[: position.column - 1].strip():
                message = (
                    f"YAML joins these lines, so {word.value} is an argument of {words[0].value}"
                )
                fix = "end the line before it with &&"
                return Problem(_AT, message, fix, within=(word.start, word.end))
    return None


@rule("nested-launcher", WARNING)
def nested_launcher(job: CommandJob) -> Iterator[Problem]:
    """The command runs a launcher such as `torchrun` in each of several processes on a node."""
    if job.processes_per_node == 1:
        return
    for words in _programs(job):
        names = [word.value for word in words[:3]]
        runs_a_module = len(names) == 3 and names[1] == "-m"
        start = 2 if runs_a_module else 0
        if names[start] in _LAUNCHERS or names[:2] == ["accelerate", "launch"]:
            message = (
                f"each of the {job.processes_per_node} processes on a node starts {names[start]}"
            )
            fix = "run the script itself, or set `process_count_per_instance: 1`"
            yield Problem(_AT, message, fix, within=(words[start].start, words[start].end))
