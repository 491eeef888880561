"""Follows a Dockerfile's stages to what it copies and runs. No other file is looked at here."""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from amlio.environments.docker_commands import Command, Shell, commands_of, starts_with_errexit
from amlio.environments.docker_syntax import (
    Argument,
    Instruction,
    escape_character,
    expanded,
    instructions,
)
from amlio.environments.files import inside
from amlio.syntax.text import Text

_LARGEST = 200_000
_MOST_STEPS, _MOST_HELPERS, _MOST_SOURCES = 2000, 10, 200
_FOLDERS_OF_PYTHONS = re.compile(r"/(usr(/local)?(/bin)?|opt(/\w*conda\w*)?)/?")
_OTHER_KEYWORDS = (
    *("CMD", "ENTRYPOINT", "EXPOSE", "HEALTHCHECK", "LABEL", "MAINTAINER", "ONBUILD"),
    *("STOPSIGNAL", "USER", "VOLUME"),
)


class Copy(NamedTuple):
    sources: list[Argument]
    """Paths or patterns in the build context."""
    destination: str
    """In the image. It ends with / if it was written as a folder."""
    has_other_sources: bool = False
    """It also takes files from a URL, an image, another stage or a here-document."""
    may_skip_sources: bool = False
    """With `--parents` or `--exclude`, which files arrive where is not followed."""

    @property
    def may_bring_a_python(self) -> bool:
        """Whether it copies from outside the context into a folder where Pythons are kept."""
        return self.has_other_sources and bool(_FOLDERS_OF_PYTHONS.fullmatch(self.destination))

    @property
    def may_bring_packages(self) -> bool:
        """Whether it may copy what pip has installed in another stage."""
        is_for_packages = "/python3" in self.destination or "/.local" in self.destination
        return self.may_bring_a_python or (self.has_other_sources and is_for_packages)


class Dockerfile(NamedTuple):
    base: Argument
    """The image that the last stage comes down from."""
    steps: list[Copy | Command]
    """Of the last stage and of those that it continues."""
    helpers: list[list[Copy | Command]]
    """The same, for each stage that it takes files from. Docker builds no others."""
    variables: dict[str, str]
    shell: list[str]
    """What the last SHELL instruction gave."""

    @property
    def copies(self) -> list[Copy]:
        steps = chain(*self.helpers, self.steps)
        return [step for step in steps if isinstance(step, Copy)]

    @property
    def commands(self) -> list[Command]:
        return [step for step in self.steps if isinstance(step, Command)]


class _Stage:
    def __init__(self, base: Argument, parent: "_Stage | None") -> None:
        self.base: Argument = parent.base if parent else base
        self.parent = parent
        self.steps: list[Copy | Command] = []
        self.helpers: list[_Stage] = []
        self.variables: dict[str, str] = dict(parent.variables) if parent else {}
        self.arguments: dict[str, str] = dict(parent.arguments) if parent else {}
        self.folder: str = parent.folder if parent else "/"
        self.shell: list[str] = parent.shell if parent else []

    @property
    def known(self) -> dict[str, str]:
        return self.arguments | self.variables

    def lineage(self) -> "list[_Stage]":
        """This stage and those that it continues, in the order in which they are built."""
        stages = [self]
        while parent := stages[-1].parent:
            stages.append(parent)
        return stages[::-1]

    def all_steps(self) -> list[Copy | Command]:
        return [step for stage in self.lineage() for step in stage.steps]


def read_dockerfile(text: Text) -> Dockerfile | None:
    """The Dockerfile's steps, or None for a file that is huge, a template, or no Dockerfile."""
    return _read(text.name, text.content) if len(text.content) <= _LARGEST else None


@lru_cache(maxsize=64)
def _read(name: str, content: str) -> Dockerfile | None:
    text = Text(name, content)
    reader = _Reader(uses_backslashes=escape_character(text) == "`")
    if not all(map(reader.add, instructions(text))) or not reader.stages:
        return None
    last = reader.stages[-1]
    helpers = [each.all_steps() for each in _helpers_of(last.lineage())[:_MOST_HELPERS]]
    return Dockerfile(last.base, last.all_steps(), helpers, last.variables, last.shell)


def _helpers_of(lineage: list[_Stage]) -> list[_Stage]:
    needed = list(lineage)
    seen = set(needed)
    for stage in needed:  # It grows on the way.
        for other in (stage.parent, *stage.helpers):
            if other and other not in seen:
                seen.add(other)
                needed.append(other)
    return needed[len(lineage) :]


class _Reader:
    def __init__(self, *, uses_backslashes: bool) -> None:
        self.stages: list[_Stage] = []
        self._named: dict[str, _Stage] = {}
        self._global_arguments: dict[str, str] = {}
        self._uses_backslashes = uses_backslashes
        self._count = 0

    def add(self, instruction: Instruction) -> bool:
        """Follows one instruction. Returns False if the file cannot be followed any further."""
        self._count += 1
        keyword = instruction.keyword
        if self._count > _MOST_STEPS:
            return False
        if keyword == "FROM":
            return self._start_stage(instruction.words())
        if keyword == "ARG":
            self._declare(instruction.words())
            return True
        if not self.stages:
            return False
        stage = self.stages[-1]
        if keyword == "ENV":
            stage.variables.update(_assignments(instruction.words(), stage.known))
        elif keyword == "WORKDIR":
            folder = expanded(instruction.arguments.strip("\"'"), stage.known)
            stage.folder = inside(stage.folder, folder)
        elif keyword == "SHELL":
            stage.shell = [expanded(w.value, stage.known) for w in instruction.as_list() or ()]
        elif keyword in ("COPY", "ADD"):
            self._copy(stage, instruction)
        elif keyword == "RUN":
            self._run(stage, instruction)
        else:
            return keyword in _OTHER_KEYWORDS
        return True

    def _start_stage(self, words: list[Argument]) -> bool:
        if not words:
            return False
        base = Argument(expanded(words[0].value, self._global_arguments), words[0].at)
        stage = _Stage(base, self._named.get(base.value.lower()))
        self._named[str(len(self.stages))] = stage
        if len(words) == 3:
            self._named[words[2].value.lower()] = stage
        self.stages.append(stage)
        return True

    def _declare(self, words: list[Argument]) -> None:
        """Follows an ARG. Azure ML gives a build no arguments, so each has its default."""
        arguments = self.stages[-1].arguments if self.stages else self._global_arguments
        for word in words:
            name, has_default, default = word.value.partition("=")
            if has_default:
                known = self.stages[-1].known if self.stages else arguments
                arguments[name] = expanded(default, known)
            elif name in self._global_arguments:
                arguments[name] = self._global_arguments[name]

    def _copy(self, stage: _Stage, instruction: Instruction) -> None:
        words = instruction.as_list() or instruction.words()
        values = [expanded(word.value, stage.known) for word in words]
        if self._uses_backslashes:
            values = [value.replace("\\", "/") for value in values]
        if not 2 <= len(values) <= _MOST_SOURCES:
            stage.steps.append(Copy([], "/", has_other_sources=True))
            return
        is_folder = values[-1].endswith(("/", "/.")) or values[-1] == "." or len(values) > 2
        destination = inside(stage.folder, values[-1])
        if is_folder:
            destination = destination.rstrip("/") + "/"
        sources = [
            Argument(value, word.at)
            for value, word in zip(values[:-1], words, strict=False)
            if "from" not in instruction.flags and not re.match(r"<<|git@|\w+://", value)
        ]
        self._use(stage, instruction.flags.get("from", ""))
        may_skip = "parents" in instruction.flags or "exclude" in instruction.flags
        has_other_sources = len(sources) < len(values) - 1
        stage.steps.append(Copy(sources, destination, has_other_sources, may_skip))

    def _run(self, stage: _Stage, instruction: Instruction) -> None:
        flags = instruction.line.content[: instruction.start]
        for mount in re.findall(r"--mount=(\S+)", flags):
            if other := re.search(r"from=([^,]+)", mount):
                self._use(stage, other[1])
            if "type=cache" not in mount:  # It brings files that no COPY shows.
                stage.steps.append(Copy([], "/", has_other_sources=True))
        is_plain = not stage.shell or (len(stage.shell) == 2 and stage.shell[1] == "-c")
        reads_profile = not is_plain or "BASH_ENV" in stage.variables
        exits_on_error = starts_with_errexit(stage.shell)
        shell = Shell(stage.folder, stage.known, reads_profile, exits_on_error=exits_on_error)
        commands = list(commands_of(instruction, shell))
        stage.steps += commands
        self._count += len(commands)

    def _use(self, stage: _Stage, name: str) -> None:
        if other := self._named.get(expanded(name, stage.known).lower()):
            stage.helpers.append(other)


def _assignments(words: list[Argument], known: dict[str, str]) -> dict[str, str]:
    if words and "=" not in words[0].value:  # The older form, `ENV NAME VALUE`.
        return {words[0].value: expanded(" ".join(word.value for word in words[1:]), known)}
    pairs = (word.value.partition("=") for word in words)
    return {name: expanded(value, known) for name, _, value in pairs}
