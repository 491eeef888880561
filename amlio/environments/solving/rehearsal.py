"""Goes through a recipe as the image's build would: each command in turn, on top of the last."""

import re
from typing import NamedTuple

from amlio.diagnostics import one_of, shown
from amlio.environments.packages import PIP_NAMES
from amlio.environments.requirements import normalised
from amlio.environments.solving.answers import Answer, NoAnswer, Refusal
from amlio.environments.solving.pip import PipQuestion
from amlio.environments.solving.recipes import InstallCommand, Recipe
from amlio.environments.solving.solvers import Solvers
from amlio.environments.versions import Range, dotted, pip_range

_LIKELY_PYTHONS = ("3.10", "3.8", "3.12", "3.14")
_NEWEST_PATCH = ".99"
_PIPS_WITHOUT_RESOLVER = Range(high=(20, 3))
_OWN_TOOLS = ("pip", "setuptools", "wheel")


class Solution(NamedTuple):
    packages: dict[str, str] | None
    """The version of every package, or None unless all of the recipe was solved."""
    refusals: list[tuple[int, Refusal]]
    """Each with the position of its command."""
    gaps: list[str]
    """What could not be solved, and why."""


def rehearse(recipe: Recipe, solvers: Solvers) -> Solution:
    return _Rehearsal(recipe, solvers).run()


class _Rehearsal:
    def __init__(self, recipe: Recipe, solvers: Solvers) -> None:
        self._recipe, self._solvers = recipe, solvers
        self._is_whole = recipe.is_whole
        self._packages: dict[str, str] = {}
        self._seen_by_pip: dict[str, str] = {}
        self._condas_python = ""
        self._doubt = ""
        """Why what earlier commands have installed may satisfy a later one."""
        self._gaps: list[str] = []

    def run(self) -> Solution:
        refusals = []
        for position, command in enumerate(self._recipe.commands):
            solve = self._conda if command.installer == "conda" else self._pip
            try:
                answer = solve(command)
            except NoAnswer as error:
                self._gaps.append(f"{command.installer}'s packages were not solved, as {error}")
                self._note_unsolved(command)
                continue
            refusals += [(position, each) for each in answer.refusals]
            self._gaps += _gaps_of(answer.unknown)
        is_whole = self._is_whole and not refusals and not self._gaps
        return Solution(self._packages if is_whole else None, refusals, self._gaps)

    def _note_unsolved(self, command: InstallCommand) -> None:
        # These bring nothing that pip would be asked for, and have a pip with a resolver.
        harmless = r"python *[=<>][^:]*|python|pip|pip *(>|==? *2[1-9])[^:]*"
        if not all(re.fullmatch(harmless, each) for each in command.requirements):
            self._doubt = f"what {command.installer} installs before it is not known"

    def _conda(self, command: InstallCommand) -> Answer:
        answer = self._solvers.conda(command.requirements, self._recipe.channels)
        if answer.refusals:
            self._note_unsolved(command)
            return _doubted(answer, command.doubt)
        # It was solved as if nothing were installed. conda keeps what it is not asked to change.
        asked = set(re.findall(r"[\w.-]+", " ".join(command.requirements).lower()))
        for name, version in answer.packages.items():
            if name in asked or normalised(name) not in self._packages:
                self._packages[normalised(name)] = version
                if name in answer.for_python:
                    self._seen_by_pip[PIP_NAMES.get(name, normalised(name))] = version
        if python := re.match(r"\d+\.\d+\.\d+", self._packages.get("python", "")):
            self._condas_python = python[0]
        return answer

    def _pip(self, command: InstallCommand) -> Answer:
        if not all(command.requirements):
            self._gaps.append("what comes from a path or URL is unknown, as amlio runs no code")
        if not any(command.requirements):
            return Answer({}, [], {}, [])
        python, doubt = self._python()
        answer = self._ask_pip(command, python) if python else self._for_any_python(command)
        has_no_resolver = self._has_no_resolver(command)
        self._is_whole &= not has_no_resolver
        doubt = command.doubt or self._doubt or doubt
        refusals = []
        for refusal in answer.refusals:
            if refusal.is_missing and not all(command.requirements):
                refusal = refusal._replace(doubt="a package from a path or URL may supply it")
            elif has_no_resolver and not refusal.is_missing:
                refusal = refusal._replace(doubt="this pip installs packages even if they conflict")
            refusals.append(refusal)
        if python and not refusals:
            self._install(self._without_own_tools(answer.packages, command))
        return _doubted(answer._replace(refusals=refusals), doubt)

    def _without_own_tools(
        self, packages: dict[str, str], command: InstallCommand
    ) -> dict[str, str]:
        """Drops pip, setuptools and wheel where the image's Python keeps its own, unknown ones."""
        if self._condas_python:
            return packages
        asked = " ".join(command.requirements).lower()
        change = r"\b" if command.has("--upgrade") else r" *[=<>~]"
        stay = {name for name in _OWN_TOOLS if not re.search(rf"(^| ){name}{change}", asked)}
        return {name: version for name, version in packages.items() if name not in stay}

    def _install(self, packages: dict[str, str]) -> None:
        for conda_name, name in PIP_NAMES.items():
            if packages.get(name) not in (None, self._seen_by_pip.get(name)):
                self._packages.pop(conda_name, None)  # pip has replaced it.
        self._packages |= packages
        self._seen_by_pip |= packages

    def _python(self) -> tuple[str, str]:
        """The Python that pip runs on, or "" if it is not known, and any doubt about it."""
        stated = dotted(self._recipe.python) if self._recipe.python else ""
        if stated and self._condas_python.startswith(f"{stated}."):
            return self._condas_python, ""
        if stated and self._recipe.patch is not None:
            return f"{stated}.{self._recipe.patch}", ""
        if stated:
            return stated + _NEWEST_PATCH, ""
        if self._condas_python and self._recipe.takes_condas_python:
            minor = self._condas_python.rpartition(".")[0]
            return self._condas_python, f"conda may choose another Python than {minor}"
        return "", "the Python is not known"

    def _for_any_python(self, command: InstallCommand) -> Answer:
        """Refuses only what each of the likely Pythons refuses, and not for its version."""
        self._is_whole = False
        self._gaps.append("the Python is not known, so pip's packages may not fit it")
        first, *others = (each + _NEWEST_PATCH for each in _LIKELY_PYTHONS)
        refusals = [e for e in self._ask_pip(command, first).refusals if not e.is_about_python]
        for python in others:
            if refusals:
                culprits = {each.culprit for each in self._ask_pip(command, python).refusals}
                refusals = [each for each in refusals if each.culprit in culprits]
        return Answer({}, refusals, {}, [])

    def _ask_pip(self, command: InstallCommand, python: str) -> Answer:
        if not re.match(r"3\.([6-9]|\d\d)\.", python):
            raise NoAnswer("uv solves only for Python 3.6 and later")
        question = PipQuestion(
            list(command.requirements),
            python,
            self._solvers.indexes(command.options),
            list(command.constraints),
            dict(sorted(self._seen_by_pip.items())),
            list(command.from_urls),
            upgrades=command.has("--upgrade"),
            takes_prereleases=command.has("--pre") or command.has("--all-releases"),
            follows_dependencies=not command.has("--no-deps"),
        )
        return self._solvers.pip(question)

    def _has_no_resolver(self, command: InstallCommand) -> bool:
        pip = pip_range(f"=={self._seen_by_pip.get('pip')}")
        return pip.is_within(_PIPS_WITHOUT_RESOLVER) or command.has("--use-deprecated")


def _doubted(answer: Answer, doubt: str) -> Answer:
    refusals = [each._replace(doubt=each.doubt or doubt) for each in answer.refusals]
    return answer._replace(refusals=refusals)


def _gaps_of(unknown: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in sorted(unknown.items()):
        by_reason.setdefault(reason, []).append(shown(name))
    return [f"what {one_of(names)} needs is unknown: {why}" for why, names in by_reason.items()]
