"""The blueprint of a Dockerfile: its Python and packages, with a note of all that is left out."""

import re
import shlex
from collections.abc import Iterator, Mapping

from amlio.diagnostics import AmlioError, shown
from amlio.environments.building.blueprints import Blueprint, PipRun
from amlio.environments.building.from_conda_file import refusal
from amlio.environments.building.likely_python import likely_python, only_provides
from amlio.environments.building.likely_runs import LikelyRun, likely_runs
from amlio.environments.contents import Contents
from amlio.environments.docker_commands import Command
from amlio.environments.docker_installs import CONDAS, DockerInstalls, InstallerRun
from amlio.environments.files import inside
from amlio.environments.installer_arguments import pip_arguments
from amlio.environments.pip_lines import is_local
from amlio.environments.requirements import PipOption, Requirement
from amlio.environments.versions import dotted
from amlio.syntax.text import Mark

_FOR_THE_COMMAND_LINE = ("--no-deps", "--upgrade", "--use-deprecated", "--config-settings")
_SWITCHES_PASSED_ON = (
    *("--no-build-isolation", "--force-reinstall", "--ignore-installed"),
    *("--ignore-requires-python", "--use-pep517"),
)
_NEED_NO_MENTION = (
    *("cd", "set", "true", "false", "exit", ":", "rm", "ls", "pwd"),
    *("fi", "esac", "done", "}"),
)
_OF_THE_IMAGES_PYTHON = re.compile(r"PATH|VIRTUAL_ENV|(AZUREML_)?CONDA_.*")
_ACTIVATING_SCRIPTS = ("activate", "/conda.sh", "/mamba.sh", "bashrc", "profile")
# They say where the packages go, or are among the options that were read.
_NOT_FOR_THIS_PIP = (
    *("PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_REQUIRE_VIRTUALENV"),
    *("PIP_CONSTRAINT", "PIP_FIND_LINKS", "PIP_REQUIRE_HASHES"),
)
_NAME_A_FILE_FOR_PIP = (
    *("PIP_REQUIREMENT", "PIP_BUILD_CONSTRAINT", "PIP_CONFIG_FILE", "PIP_CERT", "PIP_CLIENT_CERT"),
)


def from_dockerfile(contents: Contents) -> Blueprint:
    if contents.docker is None:
        message = "its Dockerfile is not on this machine, or amlio cannot follow it"
        fix = "see what `amlio validate` says of `build.path` and `dockerfile_path`"
        raise AmlioError(message, fix)
    return _Reader(contents, contents.docker).blueprint()


class _Reader:
    def __init__(self, contents: Contents, docker: DockerInstalls) -> None:
        self._contents, self._docker, self._installs = contents, docker, docker.installs
        of_conda = {each.run for each in docker.installs.conda}
        runs = docker.runs_for_the_job()
        search_path = docker.dockerfile.variables.get("PYTHONPATH", "")
        importable = {n: run for n, run in runs.items() if _can_be_imported(run, search_path)}
        self._runs = likely_runs(importable, of_conda)
        self._files: dict[str, str] = {}
        self._left_out: list[str] = []
        self._notes: list[str] = []

    def blueprint(self) -> Blueprint:
        self._refuse_what_would_fail()
        self._note_the_image()
        conda = [each for each in self._installs.conda if each.run in self._runs]
        specs = self._conda_specs(conda)
        pip = list(self._pip_runs())
        variables = self._variables()
        self._note_guesses()
        self._note_other_steps(specs)
        source = self._docker.dockerfile.base.at.text.name
        self._notes += [f"left out of {source}: {each}" for each in dict.fromkeys(self._left_out)]
        channels = list(dict.fromkeys(self._installs.channels))
        return Blueprint(
            source=source,
            channels=channels if conda else ["conda-forge", "nodefaults"],
            conda=specs,
            pip=pip,
            files=self._files,
            variables=variables,
            notes=self._notes,
        )

    def _refuse_what_would_fail(self) -> None:
        if self._installs.unreadable:
            raise self._installs.unreadable[0]
        for misread in self._installs.misread:
            if not misread.is_doubtful:
                raise refusal(misread.at, misread.message, misread.fix)
            self._notes.append(f"Azure's build may differ from this one: {misread.message}")
        if not self._docker.image.is_bare:
            return  # The base image may have the files that were not copied.
        for file in self._docker.uncopied:
            if file.is_essential:
                message = f"the image has no file {shown(file.path)}"
                raise refusal(file.argument.at, message, "COPY it there first")

    def _note_the_image(self) -> None:
        image = shown(self._docker.dockerfile.base.value)
        if self._docker.image.is_bare:
            self._left_out.append(f"the system and libraries of the base image {image}")
        else:
            self._left_out.append(
                f"the packages of the base image {image}, so an import that works on Azure may "
                "fail here; if one does, pass an environment that has them with --env PATH"
            )

    def _conda_specs(self, conda: list[Requirement]) -> list[str]:
        """The requirements of all conda commands as one list, since they are solved together.

        Where two commands name a package, the later one wins.
        """
        last_run = {each.identity: each.run for each in conda}
        specs = [each.text for each in conda if each.run == last_run[each.identity]]
        if "python" not in last_run:
            specs.append(f"python={self._python()}")
        return specs if "pip" in last_run else [*specs, "pip"]

    def _python(self) -> str:
        if self._contents.python:
            return dotted(self._contents.python)
        likely = likely_python(self._docker)
        if not likely.is_asked_for:
            self._notes.append(
                f"the Dockerfile does not make its Python certain, so {likely.version} is used; "
                "for another, pass an environment that has it with --env PATH"
            )
        return likely.version

    def _pip_runs(self) -> Iterator[PipRun]:
        """The runs of pip in order. A fallback moves up if the command before it was left out."""
        attempts: dict[int, set[int]] = {}
        for number, likely in self._runs.items():
            if pip_run := self._pip_run(number, likely):
                flow = likely.run.command.flow
                attempts.setdefault(flow.chain, set()).add(flow.attempt)
                yield pip_run._replace(attempt=len(attempts[flow.chain]) - 1)

    def _pip_run(self, number: int, likely: LikelyRun) -> PipRun | None:
        run = likely.run
        installs, words = self._installs, [word.value for word in run.command.words]
        options = [each for each in installs.pip_options if each.run == number]
        wanted = [self._requirement(each, run) for each in installs.pip if each.run == number]
        lines = [self._option(e, run) for e in options if e.name not in _FOR_THE_COMMAND_LINE]
        if not any(wanted) and not any(each and "--requirement=" in each for each in lines):
            return None
        arguments = [_written(each) for each in options if each.name in _FOR_THE_COMMAND_LINE]
        arguments += [each for each in _SWITCHES_PASSED_ON if each in words]
        if run.is_of_a_conda_file:
            arguments.append("--upgrade")
        return PipRun(
            lines=[each for each in (*lines, *wanted) if each],
            arguments=arguments,
            constraints=[each.text for each in installs.constraints if each.run == number],
            variables=self._variables_for_pip(run.command),
            is_essential=run.command.flow.is_fatal and not likely.is_a_guess,
        )

    def _variables_for_pip(self, command: Command) -> dict[str, str]:
        variables = _portable(command.variables)
        for name in _NAME_A_FILE_FOR_PIP:
            if variables.pop(name, None):
                self._left_out.append(f"the file that {name} names")
        return {name: value for name, value in variables.items() if name not in _NOT_FOR_THIS_PIP}

    def _requirement(self, requirement: Requirement, run: InstallerRun) -> str | None:
        at = requirement.at
        if isinstance(at, Mark) and "${" not in requirement.text:
            written = at.text.content[at.start : at.end]
            if at.text != run.command.words[0].at.text and "${" in written:
                return written.strip("\"'")  # pip fills it in, from the Dockerfile's variables.
        if not requirement.location or not is_local(requirement.location):
            return requirement.text
        location, bracket, extras = requirement.location.partition("[")
        paths = self._copied(location, run)
        editable = "-e " if requirement.text.startswith("-e ") else ""
        if requirement.extras:
            bracket, extras = "[", ",".join(requirement.extras) + "]"
        marker = f" ; {requirement.marker}" if requirement.marker else ""
        return "\n".join(f"{editable}{path}{bracket}{extras}{marker}" for path in paths)

    def _option(self, option: PipOption, run: InstallerRun) -> str | None:
        if option.name == "--require-hashes":  # The requirements were read without theirs.
            return None
        if option.name in ("--requirement", "--constraint") and is_local(option.value):
            self._left_out.append(f"{shown(option.value)}, which the build makes or changes")
            return None
        if "$" in option.value:
            self._left_out.append(f"{option.name}, whose value the build fills in")
            return None
        if option.name == "--find-links" and is_local(option.value):
            return "\n".join(f"--find-links={path}" for path in self._copied(option.value, run))
        return f"{option.name}={shlex.quote(option.value)}" if option.value else option.name

    def _copied(self, location: str, run: InstallerRun) -> list[str]:
        """Takes what stands at a path of the image from the context. Gives pip's paths to it."""
        path = inside(run.folder, re.sub(r"^file:(//)?", "", location))
        files = run.files.files_at(path)
        if not files:
            self._left_out.append(f"{shown(location)}, which is not copied from the build context")
            return []
        self._files |= {f".{name}": source for name, source in files.items()}
        return [f".{name}" for name in (files if "*" in path else [path])]

    def _variables(self) -> dict[str, str]:
        stated = self._docker.dockerfile.variables
        variables = _portable(stated)
        for name in stated:
            if name not in variables and not _OF_THE_IMAGES_PYTHON.fullmatch(name):
                self._left_out.append(f"ENV {name}, whose value depends on the image")
        return variables

    def _note_guesses(self) -> None:
        guessed = (each.run.command for each in self._runs.values() if each.is_a_guess)
        self._notes += [
            f"amlio cannot tell whether Docker runs {each}, and assumes that it does"
            for each in dict.fromkeys(map(_described, guessed))
        ]

    def _note_other_steps(self, specs: list[str]) -> None:
        followed = [each.run.command for each in self._runs.values()]
        pythons = [spec.removeprefix("python=") for spec in specs if spec.startswith("python=")]
        for command in self._docker.dockerfile.commands:
            if any(only_provides(command, version) for version in pythons):
                continue
            if command not in followed:
                if not _needs_no_mention(command):
                    self._left_out.append(_described(command))
            elif any("$" in word.value for word in command.words):
                self._left_out.append(f"what a variable stands for in {_described(command)}")
            elif command.program in CONDAS and _lists_in_a_file(command):
                self._left_out.append(f"the file of {_described(command)}")
        if self._docker.files.may_hold_code:
            self._left_out.append("the files that COPY and ADD put into the image")


def _can_be_imported(run: InstallerRun, search_path: str) -> bool:
    """False if pip is told to install into a folder where the job's Python does not look."""
    if not run.is_in_last_stage:  # It counts only because a COPY takes its packages.
        return True
    given = {name: each.value for name, each in pip_arguments(run.command.words).options}
    searched = [inside(run.folder, each) for each in search_path.split(":") if each]
    if target := given.get("--target") or run.command.variables.get("PIP_TARGET"):
        return inside(run.folder, target) in searched or "-packages" in target
    if prefix := given.get("--prefix") or run.command.variables.get("PIP_PREFIX"):
        prefix = inside(run.folder, prefix)
        is_a_python = re.search(r"^/usr(/local)?$|conda|env", prefix) is not None
        return is_a_python or any(each.startswith(f"{prefix}/") for each in searched)
    return True


def _portable(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that mean the same outside the image."""
    return {
        name: value
        for name, value in variables.items()
        if not re.search(r"\$|^/|^file:", value) and not _OF_THE_IMAGES_PYTHON.fullmatch(name)
    }


def _written(option: PipOption) -> str:
    return f"{option.name}={option.value}" if option.value else option.name


def _needs_no_mention(command: Command) -> bool:
    """Whether it only tidies up, or gets ready for a command that is named in any case."""
    start = [word.value for word in command.words[1:3]]
    if command.program in ("source", "."):
        return bool(start) and start[0].endswith(_ACTIVATING_SCRIPTS)
    is_tidying = start[:1] in (["clean"], ["cache"], ["list"], ["freeze"], ["activate"])
    is_updating = command.program.startswith("apt") and "update" in start
    makes_a_venv = "venv" in start and command.program.startswith(("python", "uv", "virtualenv"))
    return command.program in _NEED_NO_MENTION or is_tidying or is_updating or makes_a_venv


def _lists_in_a_file(command: Command) -> bool:
    words = [word.value for word in command.words]
    return "env" not in words and any(word.startswith(("--file", "--clone")) for word in words)


def _described(command: Command) -> str:
    first = command.words[0].at
    words = [command.program, *(word.value for word in command.words[1:])]
    return f"{shown(' '.join(words))} on line {first.position().line}"
