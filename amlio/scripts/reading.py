"""Reads a command, and the shell scripts that it starts, to find each script that runs."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from amlio.scripts.code import Code, code_of
from amlio.scripts.failures import FailureTracker
from amlio.scripts.frames import Frame
from amlio.scripts.launchers import (
    MPI_LAUNCHERS,
    Launcher,
    program_name,
    python_call,
    starts_python,
)
from amlio.scripts.launches import Language, Launch, Reading
from amlio.scripts.lookup import entry_of, within_code
from amlio.scripts.rendering import Rendering, renderings
from amlio.scripts.session import CODE_ROOT, Session, does_no_work
from amlio.scripts.words import (
    Argument,
    Listing,
    command_listing,
    file_listing,
    inner_listing,
    is_script_name,
)
from amlio.scripts.wrappers import RUN_IN_AN_ENVIRONMENT, SHELLS, shell_call, wrapped_by
from amlio.shell import errexit_after
from amlio.spec import CommandJob
from amlio.system.caching import while_files_stay

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.S)
_INTERPRETERS = ("Rscript", "julia", "node")
_MOST_LISTINGS = 20
_MOST_COMMANDS = 2000


@lru_cache(8)  # Many rules ask about one job, and then about the next.
def reading_of(job: CommandJob) -> Reading:
    """Reads the job's command, with only the values that are the same in every run."""
    return _Reader(job).read(renderings(job)[0])


def launches(job: CommandJob, rendering: Rendering) -> list[Launch]:
    """The starts of readable Python scripts in one rendering of the job's command."""
    reading = reading_of(job) if rendering.varied is None else _Reader(job).read(rendering)
    return [each for each in reading.launches if each.module]


_code_of = lru_cache(8)(code_of)


@while_files_stay
def _listing_of(code: Code, path: str, raw: bytes) -> Listing:
    return file_listing(code.text(path, raw))


class _Reader:
    """Walks a command in the shell's order, and keeps track of the shell's state."""

    def __init__(self, job: CommandJob) -> None:
        self._job, self._code = job, _code_of(job)
        self._reading = Reading()
        variables = {
            str(name): None if "${{" in str(value) else str(value)
            for name, value in job.variables.items()
        }
        self._session = Session(variables=variables)
        self._failures = FailureTracker()
        self._listings = 0

    def read(self, rendering: Rendering) -> Reading:
        # A job that was compiled earlier was checked then, before amlio added its shell line.
        if not self._job.command.startswith("amlio_"):
            self._read(Frame(command_listing(self._job, rendering)))
        return self._reading

    def _read(self, frame: Frame) -> None:
        script, at_start = frame.listing.script, self._session
        self._listings += 1
        is_too_much = self._listings > _MOST_LISTINGS or len(script.commands) > _MOST_COMMANDS
        if script.unclosed is not None or is_too_much:
            self._run_unknown()
            return
        if any(is_script_name(word.value) for word in script.redirected):
            self._session = self._session.after_anything(edits_files=True)
        for index, joint in enumerate(script.joints):
            plain = frame.branches.enter(script.commands[index], joint)
            words = [Argument(each, frame.listing) for each in plain]
            program = words[0].value if words else ""
            if program in ("exit", "return"):
                is_success = [each.value for each in words[1:]] == ["0"]
                if is_success:
                    self._failures.go_on()
                if frame.is_sure:
                    return
                if is_success or len(words) == 1:
                    frame.is_sure_to_run = False  # What follows is for the runs that stay.
            self._command(frame.filled(words, self._session), frame)
            following = script.commands[index + 1] if index + 1 < len(script.commands) else []
            self._failures.join(joint, following, stops_on_error=frame.stops_on_error)
            frame.branches.leave(program, joint)
            if ")" in joint and self._session.folder != at_start.folder:
                self._session = self._session.in_folder(None)  # A subshell may have ended.

    def _command(self, words: list[Argument], frame: Frame) -> None:
        before = self._session
        is_only_assigning = all(_ASSIGNMENT.fullmatch(each.value) for each in words)
        while words and _ASSIGNMENT.fullmatch(words[0].value):
            self._assign(words[0], frame, lasts=is_only_assigning)
            words = words[1:]
        if not words:
            return
        has_own_variables = self._session.variables is not before.variables
        if not self._builtin(words[0].value, words[1:], frame):
            self._program(words, frame)
            if has_own_variables:
                self._session = replace(self._session, variables=before.variables)

    def _assign(self, word: Argument, frame: Frame, *, lasts: bool) -> None:
        """Notes a `NAME=VALUE` word. `lasts` is false if it holds for just one program."""
        assignment = _ASSIGNMENT.fullmatch(word.value)
        if assignment is None:
            if word.word.expands:  # As in `export $(cat .env)`.
                self._session = self._session.in_another_environment()
            return
        name, appends, value = assignment.groups()
        self._reading.assignments.append((name, word))
        if lasts:
            is_whole = not appends and not frame.listing.text.startswith("(", word.word.end)
            frame.assign(name, word.as_typed.partition("=")[2] if is_whole else None, self._session)
        known = None
        if frame.is_sure and not appends:
            known = self._session.value_of(name, word.with_value(value))
        self._session = self._session.with_variable(name, known)

    def _builtin(self, name: str, arguments: list[Argument], frame: Frame) -> bool:
        """Applies a command that changes the shell itself. Returns whether it was one."""
        if name in ("export", "declare", "local", "readonly"):
            for word in arguments:
                self._assign(word, frame, lasts=True)
        elif name in ("cd", "pushd", "popd"):
            self._change_folder(arguments, frame)
        elif name == "shift":
            frame.shift([each.value for each in arguments])
        elif name == "set":
            options = [each.value for each in arguments]
            frame.stops_on_error = errexit_after(options, was_on=frame.stops_on_error)
            if "--" in options:
                frame.arguments = None
        else:
            return False
        return True

    def _change_folder(self, arguments: list[Argument], frame: Frame) -> None:
        target = arguments[0] if len(arguments) == 1 and frame.is_sure else None
        folder = self._path_of(target) if target and target.value != "-" else None
        self._session = replace(self._session, folder=".").in_folder(folder)
        if target and folder and "mkdir" not in frame.listing.text and self._is_absent(folder):
            self._reading.absent_folders.append(target)

    def _is_absent(self, folder: str) -> bool:
        """Whether the folder surely does not exist on the node at this point."""
        is_made_by_azure = folder in ("outputs", "logs")
        if is_made_by_azure or self._session.adds_files or self._session.follows_a_script:
            return False
        return bool(self._code and self._code.root and not self._code.has_folder(folder))

    def _path_of(self, word: Argument) -> str | None:
        """The path within the code that a word names, or None if it is unknown."""
        is_placed = word.value.startswith(CODE_ROOT) and "$" not in word.value
        return within_code(word.value, self._session.folder) if word.is_known or is_placed else None

    def _program(self, words: list[Argument], frame: Frame) -> None:
        name = program_name(words[0])
        if not does_no_work(name):
            self._failures.go_on()
        if not words[0].is_known:
            self._run_unknown()
        elif starts_python(words[0]):
            self._python(words, frame)
        elif name in (*SHELLS, "source", "."):
            self._shell(words, frame)
        elif name in _INTERPRETERS and words[1:] and not words[1].value.startswith("-"):
            self._launch(Language.OTHER, words[0], words[1], words[2:], frame)
            self._reading.runs_unknown_programs = True
        elif is_script_name(name):
            self._executable_script(words, frame)
        elif wrapped := wrapped_by(words):
            self._wrapper(words[: -len(wrapped)], wrapped, frame)
        elif not does_no_work(name):
            self._note_requirements(name, words)
            self._session = self._session.after(name, words[1:])
            self._reading.runs_unknown_programs |= self._session.adds_files

    def _wrapper(self, own: list[Argument], wrapped: list[Argument], frame: Frame) -> None:
        """Reads a command such as `mpirun -n 2 python train.py`. `own` is `mpirun -n 2`."""
        name, before = program_name(own[0]), self._session
        first = len(self._reading.launches)
        for word in own:
            if name == "env" or "=" in word.value:
                self._assign(word, frame, lasts=False)
        if name in RUN_IN_AN_ENVIRONMENT:
            self._session = self._session.in_another_environment()
        if any(re.match(r"-C$|--?(chdir|cwd|wdir|wd|directory)", each.value) for each in own):
            self._session = self._session.in_folder(None)
        self._program(wrapped, frame)
        self._session = replace(self._session, variables=before.variables, folder=before.folder)
        if name in MPI_LAUNCHERS:
            for launch in self._reading.launches[first:]:
                launch.launcher = launch.launcher or Launcher(name, own[0], {})

    def _python(self, words: list[Argument], frame: Frame) -> None:
        call = python_call(words)
        if call is None:
            is_query = len(words) == 2 and words[1].value in ("--version", "-V")
            if not is_query:
                self._run_unknown()
            return
        if call.is_module and call.script.value == "pip":
            self._note_requirements("pip", call.arguments)
            self._session = self._session.after("pip", call.arguments)
            return
        launch = self._launch(Language.PYTHON, words[0], call.script, call.arguments, frame)
        launch.launcher, launch.is_isolated = call.launcher, call.is_isolated
        if "/" in words[0].value:
            launch.session = launch.session.in_another_environment()
        if call.is_module:
            launch.is_module = True
            launch.path = None
            if self._code and call.script.is_known:
                launch.path = entry_of(call.script.value, launch.folders, self._code)
        if launch.module is None or program_name(call.script) == "setup.py":
            self._run_unknown()

    def _shell(self, words: list[Argument], frame: Frame) -> None:
        call = shell_call(words[1:])
        if not call.operands:
            self._run_unknown()
            return
        first, *arguments = call.operands
        stops_on_error = errexit_after(call.options)
        if not call.runs_inline_code:
            launch = self._launch(Language.SHELL, words[0], first, arguments, frame)
            self._shell_script(launch, frame, stops_on_error)
        elif first.word.expands and '"' in first.value:
            # The outer shell has put in variables whose values may be more than one word.
            self._run_unknown()
        else:
            inner = Frame(inner_listing(first), stops_on_error=stops_on_error)
            self._child(inner, frame, shares_the_shell=False)

    def _executable_script(self, words: list[Argument], frame: Frame) -> None:
        """Reads a script that is started without an interpreter, as in `./run.sh`."""
        is_python = words[0].value.endswith(".py")
        language = Language.PYTHON if is_python else Language.SHELL
        launch = self._launch(language, words[0], words[0], words[1:], frame)
        if not is_python:
            self._shell_script(launch, frame, stops_on_error=False)
        elif launch.module is None:
            self._run_unknown()
        elif re.match(r"#!(?!/usr/bin/env python3?$)", launch.module.source.content, re.M):
            launch.session = launch.session.in_another_environment()

    def _shell_script(self, launch: Launch, frame: Frame, stops_on_error: bool) -> None:
        is_sourced = launch.program.value in ("source", ".")
        raw = self._code.read(launch.path) if self._code and launch.path else None
        if raw is None or self._code is None or launch.path is None:
            if is_sourced:
                self._session = self._session.in_another_environment()
            else:
                self._run_unknown()
            return
        listing = _listing_of(self._code, launch.path, raw)
        stops_on_error = stops_on_error or re.match(r"#!\S+ -\w*e", listing.text) is not None
        inner = Frame(listing, launch.path, launch.arguments, stops_on_error=stops_on_error)
        self._child(inner, frame, shares_the_shell=is_sourced)

    def _child(self, inner: Frame, outer: Frame, *, shares_the_shell: bool) -> None:
        """Reads the code of a shell script or of `bash -c`, and then returns to the outer shell."""
        before = self._session
        inner.is_sure_to_run = outer.is_sure
        chain, first = self._failures.chain, len(self._reading.launches)
        self._failures.chain = []
        self._read(inner)
        self._failures.chain = chain + self._reading.launches[first:]
        if shares_the_shell:
            outer.forget_variables()
        else:
            self._session = replace(self._session, variables=before.variables, folder=before.folder)

    def _launch(
        self,
        language: Language,
        program: Argument,
        script: Argument,
        arguments: list[Argument],
        frame: Frame,
    ) -> Launch:
        session = self._session
        if language is not Language.SHELL:  # What a shell script does is read next.
            self._session = replace(session, follows_a_script=True)
        if "PATH" in session.variables:
            session = session.in_another_environment()
        launch = Launch(language, program, script, arguments, session, self._code, frame.is_sure)
        launch.path = self._path_of(script)
        self._reading.launches.append(launch)
        self._failures.chain.append(launch)
        return launch

    def _note_requirements(self, program: str, words: list[Argument]) -> None:
        """Notes each file that `pip install -r` will not find."""
        if not program.startswith("pip") or self._session.adds_files or self._code is None:
            return
        for option, file in pairwise(words):
            path = self._path_of(file) if option.value in ("-r", "--requirement") else None
            if path and "://" not in file.value and not self._code.has_file(path):
                self._reading.absent_requirements.append(file)

    def _run_unknown(self) -> None:
        """Notes a program that amlio cannot read, and that may install or write anything."""
        self._session = self._session.after_anything()
        self._reading.runs_unknown_programs = True
