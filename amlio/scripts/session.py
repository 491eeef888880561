"""What earlier commands have done to the shell in which a later one starts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from amlio import shell
from amlio.scripts.code import is_outside, joined
from amlio.scripts.words import Argument, is_script_name

CODE_ROOT = "/<code>"
"""Stands for the code folder's absolute path on the node."""

_WORKING_FOLDER = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)|`pwd`")
_EARLIER_PATH = re.compile(r"\$PYTHONPATH\b|\$\{PYTHONPATH(:?-)?\}")
_PACKAGE_TOOLS = re.compile(r"pip[\d.]*|conda|mamba|micromamba|uv|poetry|pipenv|apt|apt-get")
_EDITORS = ("sed", "perl", "patch", "git", "dos2unix", "2to3", "find", "xargs", "rsync")
_QUERIES = ("list", "freeze", "show", "check", "info", "--version", "-V", "config")
_PLAIN_REQUIREMENT = re.compile(r"[A-Za-z][\w.-]*(\[[\w,-]*\])?([<>=!~]=?[\w.*,<>=!+]*)?")
_PIP_SWITCHES = ("-q", "--quiet", "-U", "--upgrade", "--no-cache-dir", "--user", "--no-deps")
_DO_NO_WORK = re.compile(
    r"echo|printf|ls|pwd|cat|head|tail|grep|wc|sort|tee|date|sleep|true|:|\[\[?|test|which|type"
    r"|env|printenv|hostname|whoami|id|uname|df|du|free|lscpu|nproc|nvidia-smi|nvcc|ulimit|tree"
    r"|mkdir|chmod|set|shopt|shift|trap|wait|exit|return"
)


@dataclass(frozen=True)
class Session:
    """The state of the shell at one point of the command."""

    folder: str | None = "."
    """The working folder, within the code. None if it is elsewhere or not known."""
    variables: Mapping[str, str | None] = field(default_factory=dict)
    """The variables that the job or its command sets. None for a value that is not known."""
    adds_packages: bool = False
    """Something may have been installed from a registry."""
    adds_own_code: bool = False
    """The user's own modules may have been installed."""
    has_other_environment: bool = False
    """Another environment than the job's may be active, and other variables set."""
    adds_files: bool = False
    """Scripts may have been fetched or unpacked."""
    follows_a_script: bool = False
    """One of the user's scripts has run, and may have written other scripts."""
    edits_files: bool = False
    """The scripts that were uploaded may have been changed."""

    def in_folder(self, path: str | None) -> "Session":
        folder = None if self.folder is None or path is None else joined(self.folder, path)
        return replace(self, folder=None if folder is None or is_outside(folder) else folder)

    def with_variable(self, name: str, value: str | None) -> "Session":
        return replace(self, variables={**self.variables, name: value})

    def value_of(self, name: str, assigned: Argument) -> str | None:
        """What a variable is set to, if that is known."""
        if assigned.is_known:
            return assigned.value
        if name != "PYTHONPATH" or self.folder is None:
            return None
        earlier = self.variables.get(name, "")
        text = assigned.as_typed.partition("=")[2].replace('"', "")
        text = _WORKING_FOLDER.sub(lambda _: f"{CODE_ROOT}/{self.folder}", text)
        text = _EARLIER_PATH.sub(lambda _: "$" if earlier is None else earlier, text)
        return None if re.search(f"[$`'~{shell.HOLE}]", text) else text

    def in_another_environment(self) -> "Session":
        return replace(self, adds_packages=True, adds_own_code=True, has_other_environment=True)

    def after_anything(self, *, edits_files: bool = False) -> "Session":
        """The state after a program of which nothing is known, such as `make install`."""
        return replace(
            self,
            adds_packages=True,
            adds_own_code=True,
            adds_files=True,
            edits_files=self.edits_files or edits_files,
        )

    def after(self, program: str, arguments: list[Argument]) -> "Session":
        """The state after a program that is neither built into the shell nor a user's script."""
        values = [each.value for each in arguments]
        if does_no_work(program):
            return self
        if not _PACKAGE_TOOLS.fullmatch(program):
            names_a_script = any(is_script_name(each) for each in values)
            return self.after_anything(edits_files=program in _EDITORS or names_a_script)
        if values and values[0] in _QUERIES:
            return self
        if not program.startswith(("pip", "apt")):
            return self.in_another_environment()
        named = [each for each in values if each not in _PIP_SWITCHES]
        adds_own_code = self.adds_own_code or not all(map(_is_from_a_registry, named))
        return replace(self, adds_packages=True, adds_own_code=adds_own_code)


def _is_from_a_registry(requirement: str) -> bool:
    is_archive = requirement.endswith((".whl", ".gz", ".zip"))
    return _PLAIN_REQUIREMENT.fullmatch(requirement) is not None and not is_archive


def does_no_work(program: str) -> bool:
    """Whether a program, such as `echo` or `ls`, does none of the job and changes no script."""
    return _DO_NO_WORK.fullmatch(program) is not None
