"""What a Dockerfile's commands install, and into which of the image's Pythons."""

import posixpath
import re
from typing import NamedTuple

from amlio.diagnostics import InvalidJob
from amlio.environments.conda_files import add_conda_file, parse_conda_file
from amlio.environments.conda_specs import add_conda_spec
from amlio.environments.docker_commands import Command
from amlio.environments.docker_context import Context
from amlio.environments.docker_files import ImageFiles
from amlio.environments.docker_programs import (
    may_install_packages,
    may_switch_python,
    may_write_files,
)
from amlio.environments.docker_pythons import OWN, Pythons
from amlio.environments.docker_stages import Copy, Dockerfile, read_dockerfile
from amlio.environments.docker_syntax import Argument
from amlio.environments.files import NamedPath, inside
from amlio.environments.images import image_named
from amlio.environments.installer_arguments import (
    conda_arguments,
    pip_arguments,
    pip_options_in_variables,
    unquoted_bounds,
    with_their_bounds,
)
from amlio.environments.pip_lines import (
    OPTIONS_WITH_VALUES,
    SWITCHES,
    add_pip_argument,
    add_pip_line,
)
from amlio.environments.requirements import CondaFile, Installs, PipOption
from amlio.environments.requirements_files import include_named_files
from amlio.syntax.text import Text

CONDAS = ("conda", "mamba", "micromamba")
_CHOOSE_VERSIONS = (*OPTIONS_WITH_VALUES, *SWITCHES, "--no-deps", "--upgrade", "--use-deprecated")
_CONDA_INSTALLS_NOTHING = {"clean", "init", "config", "list", "info", "tos", "export"}
_MOST_FILES = 50


class Uncopied(NamedTuple):
    """A file that an installer is to read, at a path where no COPY has put one."""

    argument: Argument
    path: str
    is_essential: bool


class InstallerRun(NamedTuple):
    """Where one run of pip or conda takes place."""

    command: Command
    target: str
    """The Python that it installs into."""
    files: ImageFiles
    folder: str
    """Where its relative paths start."""
    is_of_a_conda_file: bool
    is_in_last_stage: bool


class DockerInstalls:
    """Follows a Dockerfile's steps when it is made, and then holds what they install."""

    def __init__(self, dockerfile: Dockerfile, context: Context) -> None:
        self.dockerfile, self.context = dockerfile, context
        self.image = image_named(dockerfile.base.value)
        self.installs = Installs()
        self.files = ImageFiles(context)
        self.uncopied: list[Uncopied] = []
        self.edited_files: dict[int, str] = {}
        """The requirements file or conda file that a run installs."""
        self.may_switch_python = False
        self._targets: dict[int, str] = {}
        """The Python that each run installs into."""
        self._pythons = Pythons(self.image)
        self._activated: str | None = None
        self._files_read = 0
        self._runs: dict[int, InstallerRun] = {}
        self._conda_file_folders: dict[int, str] = {}
        self._is_in_last_stage = False
        for steps in dockerfile.helpers:
            self._follow(steps)
            # Another stage has its own files and Pythons, and a base that is not looked at.
            self.files, self.uncopied, self._targets = ImageFiles(context), [], {}
        self._is_in_last_stage = True
        self._follow(dockerfile.steps)

    def is_for_the_job(self, run: int) -> bool:
        """Whether a run installs into the Python that a job's command finds."""
        return self._targets.get(run) == self._pythons.on_path(self.dockerfile.variables)

    def runs_for_the_job(self) -> dict[int, InstallerRun]:
        """The runs that are likely to be for the job's Python. `is_for_the_job` wants proof."""
        jobs_python = self._pythons.on_path(self.dockerfile.variables)
        created = self._pythons.created
        takes_packages = any(
            isinstance(step, Copy) and step.may_bring_packages for step in self.dockerfile.steps
        )

        def is_likely(run: InstallerRun) -> bool:
            if run.target in created or jobs_python in created:
                return run.target == jobs_python
            return run.is_in_last_stage or takes_packages

        return {number: run for number, run in self._runs.items() if is_likely(run)}

    @property
    def text(self) -> str:
        return self.dockerfile.base.at.text.content

    @property
    def keeps_the_images_python(self) -> bool:
        return self._pythons.on_path(self.dockerfile.variables) in (OWN, *self._pythons.venvs)

    @property
    def has_a_new_environment(self) -> bool:
        return self._pythons.on_path(self.dockerfile.variables) in self._pythons.created

    def _follow(self, steps: list[Copy | Command]) -> None:
        for step in steps:
            if isinstance(step, Command):
                self._add_command(step)
                self.files.may_change(step.written)
            else:
                self.files.add(step)
                self.installs.is_complete &= not step.has_other_sources
                self.may_switch_python |= step.may_bring_a_python

    def _add_command(self, command: Command) -> None:
        if not command.before:
            self._activated = None
        words, first_run = command.words, self.installs.run + 1
        if command.program == "sudo" and len(words) > 1:
            words = words[1:]
        misread = len(self.installs.misread)
        target = self._activated or self._pythons.on_path(command.variables)
        if "run" in self.dockerfile.shell and command.reads_profile:  # SHELL ["conda", "run", ...
            shell = [Argument(word, words[0].at) for word in self.dockerfile.shell]
            target = self._named_by(conda_arguments(shell).options, command) or target
        target = self._run(words, command, target)
        for run in range(first_run, self.installs.run + 1):
            self._targets[run] = target
            folder = self._conda_file_folders.get(run)
            self._runs[run] = InstallerRun(
                command,
                target,
                self.files,
                folder or command.folder,
                is_of_a_conda_file=folder is not None,
                is_in_last_stage=self._is_in_last_stage,
            )
            if not command.is_essential:
                self.installs.unsure_runs.add(run)
        if self.installs.run in self.installs.unsure_runs:
            doubted = [each._replace(is_doubtful=True) for each in self.installs.misread[misread:]]
            self.installs.misread[misread:] = doubted

    def _run(self, words: list[Argument], command: Command, target: str) -> str:
        """Follows one program, and returns the Python that it installs into."""
        values = [word.value for word in words]
        folder, program = posixpath.split(values[0])
        is_python = re.fullmatch(r"(?:python|pip)[\d.]*", program)
        if is_python and folder not in ("", "/usr/local/bin"):
            target = self._pythons.created_at(folder) or folder
        if is_python and program.startswith("pip"):
            return self._pip(words[1:], command, target)
        if is_python and values[1:3] == ["-m", "pip"]:
            return self._pip(words[3:], command, target)
        if values[:2] == ["uv", "pip"]:
            self.installs.unsure_runs.add(self.installs.run + 1)  # It is not pip in all things.
            return self._pip(words[2:], command, target)
        if program in ("python", "python3") and values[1:3] == ["-m", "venv"] and len(values) == 4:
            self._pythons.venvs.append(inside(command.folder, values[3]))
            self._pythons.created.append(self._pythons.venvs[-1])
        elif program in CONDAS and len(words) > 1:
            return self._conda(words[1:], command, target)
        elif program in ("source", ".") and len(values) > 1 and values[1].endswith("activate"):
            name = values[2] if len(values) > 2 else values[1].removesuffix("/bin/activate")
            self._activated = self._pythons.named(name, command.folder)
        else:
            self._other(program, values[1:])
        return target

    def _other(self, program: str, arguments: list[str]) -> None:
        if may_write_files(program):
            self.files.may_change(arguments)
            self.files.is_all_known = False
        if may_install_packages(program, arguments):
            self.installs.is_complete = False
        if may_switch_python(program, arguments):
            self.may_switch_python = True

    def _pip(self, words: list[Argument], command: Command, target: str) -> str:
        options, operands, is_understood = pip_arguments(words)
        action = operands[0].value if operands else ""
        if action != "install":
            if action not in ("", "list", "freeze", "show", "check", "cache"):
                self.installs.is_complete = self.files.is_all_known = False
            if action == "uninstall":  # What it leaves cannot be told apart any more.
                self._targets = dict.fromkeys(self._targets, "uninstalled")
            return target
        installs = self.installs
        installs.run += 1
        if not is_understood:
            installs.is_complete = False
            installs.unsure_runs.add(installs.run)
        installs.misread += map(unquoted_bounds, command.redirected)
        for operand in with_their_bounds(operands[1:], command):
            add_pip_argument(installs, operand.value, operand.at)
        first_option = len(installs.pip_options)
        for name, argument in (*pip_options_in_variables(command), *options):
            if name == "--editable":
                add_pip_line(installs, f"-e {argument.value}", argument.at)
            elif name in ("--target", "--prefix", "--root", "--python"):
                target = argument.value
            elif name in _CHOOSE_VERSIONS:
                installs.pip_options.append(
                    PipOption(name, argument.value, argument.at, installs.run)
                )
            if name == "--requirement":
                self._expect(argument, command)
        self._include(first_option, command.folder)
        return target

    def _include(self, first_option: int, folder: str) -> None:
        names = include_named_files(self.installs, first_option, folder, self._read)
        if names:
            self.edited_files.setdefault(self.installs.run, names[0])

    def _read(self, path: str) -> Text | None:
        self._files_read += 1
        return self.files.read(path) if self._files_read <= _MOST_FILES else None

    def _expect(self, argument: Argument, command: Command) -> None:
        """Notes a file that an installer is to read, if nothing can have put it there."""
        path = inside(command.folder, argument.value)
        is_plain = re.fullmatch(r"[\w./-]+", path) and "~" not in argument.value
        if is_plain and self.files.source_of(path) is None and self.files.is_all_known:
            self.uncopied.append(Uncopied(argument, path, command.is_essential))

    def _conda(self, words: list[Argument], command: Command, target: str) -> str:
        options, operands, is_understood = conda_arguments(words)
        values = [operand.value for operand in operands]
        named = self._named_by(options, command)
        if values[:1] == ["run"] and len(operands) > 1 and not values[1].endswith(CONDAS):
            return self._run(operands[1:], command, target if named is None else named)
        if values[:1] == ["activate"]:
            self._activated = self._pythons.named(values[-1], command.folder)
        elif values[:2] in (["env", "create"], ["env", "update"]):
            return self._conda_file(options, values[1], command, named, target)
        elif values[:1] in (["create"], ["install"]):
            if values[0] == "create" and named:
                self._pythons.created.append(named)
            elif named and named not in self._pythons.created:
                # It may be the environment that the base image has on its PATH.
                self.may_switch_python |= any(re.match(r"python\b(?!-)", each) for each in values)
            self._conda_packages(options, operands[1:], command, is_understood)
            return target if named is None else named
        elif _CONDA_INSTALLS_NOTHING.isdisjoint(values[:2]):
            is_about_itself = values[:1] == ["update"] and {*values[1:]} <= {"conda", "pip"}
            self.installs.is_complete &= is_about_itself
            self.may_switch_python |= "python" in values
        return target

    def _conda_packages(
        self,
        options: list[tuple[str, Argument]],
        specs: list[Argument],
        command: Command,
        is_understood: bool,
    ) -> None:
        installs = self.installs
        installs.run += 1
        installs.channels += [each.value for name, each in options if name == "--channel"]
        if not is_understood or any(name in ("--file", "--clone") for name, _ in options):
            installs.is_complete = False
            installs.unsure_runs.add(installs.run)
        installs.misread += map(unquoted_bounds, command.redirected)
        for spec in with_their_bounds(specs, command):
            add_conda_spec(installs, spec.value, spec.at)

    def _conda_file(
        self,
        options: list[tuple[str, Argument]],
        action: str,
        command: Command,
        named: str | None,
        target: str,
    ) -> str:
        given = dict(options).get("--file")
        if given:
            self._expect(given, command)
        path = inside(command.folder, given.value if given else "environment.yml")
        text = self._read(path) if path.endswith((".yml", ".yaml")) else None  # It takes lists too.
        file = parse_conda_file(text) if text else None
        if text is None or not isinstance(file, CondaFile):
            if isinstance(file, InvalidJob):
                self.installs.unreadable.append(file)
            self.installs.is_complete = False
            self.may_switch_python = True
            return target
        first_option = len(self.installs.pip_options)
        add_conda_file(self.installs, file)
        self.edited_files[self.installs.run] = text.name
        self._conda_file_folders[self.installs.run] = posixpath.dirname(path)
        self._include(first_option, posixpath.dirname(path))
        if named is None and isinstance(file.data, dict) and "name" in file.data:
            named = self._pythons.named(str(file.data["name"]), command.folder)
        if action == "create" and named:
            self._pythons.created.append(named)
        return target if named is None else named

    def _named_by(self, options: list[tuple[str, Argument]], command: Command) -> str | None:
        given = dict(options)
        named = given.get("--prefix") or given.get("--name")
        return self._pythons.named(named.value, command.folder) if named else None


def read_build(folder: NamedPath, dockerfile_name: str) -> DockerInstalls | None:
    """What a build installs, or None if its Dockerfile is missing or cannot be followed."""
    text = folder.joined(dockerfile_name).read()
    dockerfile = read_dockerfile(text) if isinstance(text, Text) else None
    return dockerfile and DockerInstalls(dockerfile, Context(folder, dockerfile_name))
