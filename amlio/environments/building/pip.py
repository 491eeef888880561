"""Runs the environment's own pip, as Azure ML does.

uv would be quicker, but it may choose other versions, and takes some sets that pip refuses. It is
asked only for a second opinion.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from uv import find_uv_bin

from amlio.diagnostics import count, redact
from amlio.environments.building.blueprints import PipRun
from amlio.environments.building.progress import BuildFailed, Output, Progress
from amlio.environments.installed.activating import activated
from amlio.environments.installed.interpreters import Interpreter
from amlio.environments.solving.credentials import without_credentials
from amlio.environments.solving.indexes import user_indexes
from amlio.environments.solving.programs import inherited_variables
from amlio.environments.solving.reasons import shortened

# The lines may hold a password, so they are never in a file. Python compiles what a job imports.
_INSTALL = ("-m", "pip", "install", "--no-compile", "--requirement=/dev/stdin")
_ABOUT_THE_NETWORK = ("PIP_TIMEOUT", "PIP_DEFAULT_TIMEOUT", "PIP_RETRIES", "PIP_KEYRING_PROVIDER")
_SETTINGS = {
    "PIP_CONFIG_FILE": os.devnull,  # The image's build sees none of the user's.
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_INPUT": "1",
    "PIP_PROGRESS_BAR": "off",
    "PIP_ROOT_USER_ACTION": "ignore",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
}
_SOLVE_WITH_UV = (
    *("pip", "compile", "-", "--no-config", "--no-annotate", "--color=never"),
    "--index-strategy=unsafe-best-match",  # As pip, it looks in all indexes.
)
_NEEDED_HELP = (
    "pip gave up on its packages until it was given the versions that uv found; "
    "Azure's pip may be another version, and may give up too, so pin more of them"
)
_GAVE_UP = re.compile(r"ResolutionImpossible|ResolutionTooDeep|resolution-too-deep")
_NOT_FOUND = re.compile(r"No matching distribution found for ([\w.-]+)")
_INDEX_FAILED = re.compile(r"Could not fetch URL (\S+): (?!404)(.*) - skipping")
_DOWNLOAD_FAILED = re.compile(
    r"fatal: unable to access .*|Could not resolve host.*|Max retries exceeded with url.*"
    r"|HTTP error (?!404)\d+ while getting .*|Read timed out.*"
)
_CONFLICT = re.compile(r"The conflict is caused by:\n(.*?)\n\s*\n", re.S)
_SAYS_NOTHING = re.compile(r" \(from versions: .*\)| \(from line \d+ of /dev/stdin\)")
_LINE_OF_STDIN = re.compile(r"-r /dev/stdin \(line (\d+)\)")


class Pip:
    def __init__(
        self, python: Interpreter, folder: Path, cache: Path, scratch: Path, progress: Progress
    ) -> None:
        """It starts in `folder`, which holds the blueprint's files."""
        self._python, self._folder, self._cache = python, folder, cache
        self._scratch, self._progress = scratch, progress

    def install_all(self, runs: list[PipRun], *, is_azures_pip: bool) -> Iterator[str]:
        """Does each run, and yields notes on how the result may differ from Azure ML's."""
        failures = 0
        for run in runs:
            if run.attempt == 0:
                failures = 0
            if run.attempt != failures:
                self._progress.say("pip: skipping what follows `||`, which is not needed")
                continue
            try:
                yield from self._install_one(run, is_azures_pip)
            except BuildFailed as error:
                if run.is_essential:
                    raise
                failures += 1
                yield f"{error.message}; this build went on, since Docker's may go on too"

    def _install_one(self, run: PipRun, is_azures_pip: bool) -> list[str]:
        wanted = [line for line in run.lines if line and not _is_option(line)]
        self._progress.say(f"pip: installing {count(len(wanted), 'requirement')}")
        for name in sorted(_named_variables(run) - run.variables.keys()):
            self._progress.say(f"${{{name}}} stays as it is: Azure's build lacks your variables")
        done = self._install(run, run.constraints)
        if done.status == 0:
            return []
        text = "\n".join([*done.lines, ""])
        # Some versions of pip give up on sets that others solve.
        if _GAVE_UP.search(text) and not is_azures_pip and (pins := self._solved_by_uv(run)):
            self._progress.say("pip: trying again with the versions that uv finds")
            if self._install(run, [*run.constraints, *pins]).status == 0:
                return [_NEEDED_HELP]
        if failure := self._network_failure(run, text):
            raise BuildFailed(
                f"pip cannot reach a registry: {failure}; check the network, the address and login"
            )
        raise BuildFailed(f"pip cannot install its packages: {_reason(_with_lines(text, run))}")

    def _install(self, run: PipRun, constraints: list[str]) -> Output:
        file = self._scratch / "constraints.txt"
        file.write_text("\n".join(constraints), encoding="utf-8")
        return self._run(run, run.lines, *run.arguments, f"--constraint={file}")

    def _solved_by_uv(self, run: PipRun) -> list[str]:
        """A pin for each package, or none if uv finds no solution either."""
        places = f"--python={self._python.program}", f"--cache-dir={self._scratch / 'uv'}"
        command = (find_uv_bin(), *_SOLVE_WITH_UV, *places)
        variables = _without_named(inherited_variables(), run) | user_indexes().variables()
        stdin = "\n".join(run.lines)
        done = self._progress.run(command, stdin, self._folder, variables, is_logged=False)
        pins = [line for line in done.lines if re.fullmatch(r"[\w.-]+==\S+", line)]
        return pins if done.status == 0 else []

    def _network_failure(self, run: PipRun, text: str) -> str | None:
        missing = _NOT_FOUND.search(text)
        if missing is None:
            failed = _DOWNLOAD_FAILED.search(text)
            return failed and shortened(failed[0])
        # Only when it is verbose does pip tell an index that fails from one that lacks a package.
        lines = [*filter(_is_option, run.lines), f"{missing[1]}==0.0.0.0.1"]
        asked = self._run(run, lines, "-vv", "--retries=0", is_logged=False)
        failed = _INDEX_FAILED.search("\n".join(asked.lines))
        return failed and shortened(f"{failed[1]} failed: {failed[2]}")

    def _run(
        self, run: PipRun, lines: list[str], *arguments: str, is_logged: bool = True
    ) -> Output:
        command = (str(self._python.program), *_INSTALL, *arguments)
        variables = _without_named(self._variables(), run) | dict(run.variables)
        stdin = "".join(f"{line}\n" for line in lines)
        return self._progress.run(command, stdin, self._folder, variables, is_logged=is_logged)

    def _variables(self) -> dict[str, str]:
        """pip's variables. Of the user's settings, it gets only those about reaching packages."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("PIP_") or name in _ABOUT_THE_NETWORK
        }
        folders = {"PIP_CACHE_DIR": str(self._cache), "TMPDIR": str(self._scratch)}
        indexes = user_indexes().variables_for_pip()
        return activated(self._python, inherited) | indexes | folders | _SETTINGS


def _named_variables(run: PipRun) -> set[str]:
    """The variables that the lines name as `${NAME}`, which pip would fill in."""
    return set(re.findall(r"\$\{([A-Z0-9_]+)\}", "\n".join([*run.lines, *run.constraints])))


def _without_named(variables: dict[str, str], run: PipRun) -> dict[str, str]:
    named = _named_variables(run)
    return {name: value for name, value in variables.items() if name not in named}


def _is_option(line: str) -> bool:
    return line.startswith("-") and not line.startswith(("-e", "--editable", "-r", "--requirement"))


def _with_lines(text: str, run: PipRun) -> str:
    """Puts the requirement itself where pip's output names a line of its standard input."""
    lines = dict(enumerate("\n".join(run.lines).split("\n"), start=1))
    named = _LINE_OF_STDIN.sub(lambda found: lines.get(int(found[1]), found[0]), text)
    return redact(without_credentials(named))


def _reason(text: str) -> str:
    """The cause of a failure, in a sentence or two from pip's output."""
    if conflict := _CONFLICT.search(text):
        causes = dict.fromkeys(line.strip() for line in conflict[1].splitlines())
        return shortened("they conflict: " + "; ".join(causes))
    errors = re.findall(r"^\s*(?:ERROR|error): (.*)", _SAYS_NOTHING.sub("", text), re.M)
    errors = [each for each in errors if not each.startswith("Ignored the following")]
    if not errors:
        return shortened(text.strip().rpartition("\n")[2])
    # What a source package's build says last is often all that pip gives of the cause.
    packages = re.findall(r"^(?:Collecting|Processing|Obtaining) (\S+)", text, re.M)
    is_of_a_build = errors[-1] in ("subprocess-exited-with-error", "metadata-generation-failed")
    if is_of_a_build and packages:
        return f"{packages[-1]} cannot be built from its source"
    return shortened(errors[-1])
