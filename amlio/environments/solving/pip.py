"""Asks uv what one `pip install` would install, and makes up for the ways in which it is not pip.

After each run of uv, `_Solver` looks for something that pip would have done otherwise, sets that
right, and runs uv again.
"""

import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from amlio.environments.requirements import normalised
from amlio.environments.solving.answers import Answer, NoAnswer, Unreachable
from amlio.environments.solving.blame import Refused, solve_or_blame
from amlio.environments.solving.indexes import Indexes
from amlio.environments.solving.pip_forms import wanted_by_pip
from amlio.environments.solving.python_limits import too_old_for
from amlio.environments.solving.reasons import uv_refusal
from amlio.environments.solving.stand_ins import StandIns
from amlio.environments.solving.uv import Release, Uv, UvResult

_MOST_RUNS = 30
_MOST_PROBES = 10
_NO_WHEEL = "there is no wheel, and amlio builds no source package"
_FROM_URL = "another package takes it from a URL, and amlio runs no code"
_BROKEN = r"(?:has|have) (?:an )?(?:invalid|inconsistent) (?:metadata|package format)"
_LOCKED_OUT = {401: "401 Unauthorized", 403: "403 Forbidden"}


class PipQuestion(NamedTuple):
    requirements: list[str]
    """One that is empty is left out."""
    python: str
    """With all three numbers."""
    indexes: Indexes
    constraints: list[str]
    installed: Mapping[str, str]
    """pip keeps these where it can, and replaces them where it must."""
    from_urls: list[str]
    """The names of packages that the same command takes from a path or URL."""
    upgrades: bool = False
    takes_prereleases: bool = False
    follows_dependencies: bool = True


def solve_pip(question: PipQuestion) -> Answer:
    with tempfile.TemporaryDirectory(prefix="amlio-") as scratch:
        return _Solver(question, Path(scratch)).answer()


class _Solver:
    def __init__(self, question: PipQuestion, scratch: Path) -> None:
        self._question = question
        self._minor = question.python.rpartition(".")[0]
        self._wanted = [wanted_by_pip(each, question.python) for each in question.requirements]
        self._stand_ins = StandIns(scratch / "stand-ins")
        links = (self._stand_ins.folder.as_uri(), *question.indexes.links)
        self._uv = Uv(question.indexes._replace(links=links), question.python, scratch)
        self._from_urls = set(question.from_urls)
        self._installed = _with_valid_versions(question.installed)
        upgraded = {each.name for each in self._wanted} if question.upgrades else set()
        self._kept = {each for each in _releases(self._installed) if each.name not in upgraded}
        self._yanked_pins: set[Release] = set()
        self._examined: set[Release] = set()
        self._examined_as_pins: set[Release] = set()
        self._too_old: dict[Release, str] = {}

    def answer(self) -> Answer:
        answer = solve_or_blame(self._wanted, self._attempt)
        pairs = zip(self._question.requirements, self._wanted, strict=True)
        unread = [text for text, each in pairs if text and not each.name]
        return answer._replace(unknown=answer.unknown | dict.fromkeys(unread, "uv cannot read it"))

    def _attempt(self, requirements: list[str]) -> Answer | Refused:
        for _ in range(_MOST_RUNS):
            run = self._uv.solve(requirements, *self._options())
            self._require_access()
            if not self._corrects(run):
                return self._refusal(run) if run.packages is None else self._solution(run.packages)
        raise NoAnswer("pip would go back through more old versions than amlio follows")

    def _options(self) -> list[str]:
        question, file = self._question, self._uv.file
        wanted = [wanted_by_pip(each, question.python) for each in question.constraints]
        constraints = [each.forms[0] for each in wanted if each.forms]
        constraints += [f"{name}!={version}" for name, version in self._too_old]
        return [
            f"--constraints={file('constraints.txt', constraints)}",
            f"--excludes={file('excludes.txt', self._from_urls)}",
            # uv prefers the versions in its output, and takes them even if they are yanked.
            f"--output-file={file('solved.txt', sorted(self._kept | self._yanked_pins))}",
            *(["--prerelease=allow"] if question.takes_prereleases else []),
            *([] if question.follows_dependencies else ["--no-deps"]),
        ]

    def _corrects(self, run: UvResult) -> bool:
        """Whether something was set right, so that uv has to run again."""
        if run.from_url and run.from_url not in self._from_urls:
            self._from_urls.add(run.from_url)
            return True
        return (
            self._admits_installed(run)
            or self._admits_passed_over(run)
            or self._admits_broken(run)
            or self._bars_too_old(run)
        )

    def _admits_installed(self, run: UvResult) -> bool:
        """Adds stand-ins for installed packages, which satisfy pip even if no index has them."""
        if run.packages is None:
            words = set(re.findall(r"[\w-]+", run.message))
            lost = {each for each in _releases(self._installed) if each.name in words}
        else:
            chosen = run.packages
            lost = {
                each for each in self._kept if chosen.get(each.name) not in (None, each.version)
            }
        lost -= self._stand_ins.reasons.keys()
        for release in lost:
            self._stand_ins.add(release, "")
        return bool(lost)

    def _admits_passed_over(self, run: UvResult) -> bool:
        """Admits releases that uv passes over and pip takes: source packages and yanked pins."""
        before = len(self._stand_ins.reasons), len(self._yanked_pins)
        unpinned = defaultdict(list)
        for release, is_pinned in run.passed_over.items():
            if is_pinned and release not in self._examined_as_pins:
                self._examine_pin(release)
            elif release not in self._examined:
                unpinned[release.name].append(release)
        for releases in unpinned.values():
            self._examine_newest_first(releases)
        return before != (len(self._stand_ins.reasons), len(self._yanked_pins))

    def _examine_pin(self, release: Release) -> None:
        self._examined.add(release)
        self._examined_as_pins.add(release)
        # pip takes a yanked file for anyone's `==`, and uv only for the user's own.
        if self._uv.solve([str(release)], "--no-deps").packages:
            self._yanked_pins.add(release)
        elif self._uv.newest_source(release.name, f"=={release.version}"):
            self._stand_ins.add(release, _NO_WHEEL)

    def _examine_newest_first(self, releases: list[Release]) -> None:
        """Finds the newest of these releases that has a source package for this Python.

        Most of them are only for newer Pythons, so one question usually settles all.
        """
        left = {Version(each.version): each for each in releases}
        while left:
            name, bounds = releases[0].name, f">={min(left).public},<={max(left).public}"
            found = self._uv.newest_source(name, bounds)
            newest = Version(found) if found else min(left)
            settled = [left.pop(version) for version in sorted(left) if version >= newest]
            self._examined.update(settled)
            if found and Release(name, found) in settled:
                self._stand_ins.add(Release(name, found), _NO_WHEEL)
                return
            if not settled:
                return

    def _admits_broken(self, run: UvResult) -> bool:
        """Adds stand-ins for releases whose metadata uv refuses, and an older pip reads."""
        named = re.findall(rf"([\w-]+)==([\w.!+]+) {_BROKEN}", run.message)
        broken = set(map(Release._make, named)) - self._stand_ins.reasons.keys()
        for release in broken:
            self._stand_ins.add(release, "only an old pip can read its metadata")
        return bool(broken)

    def _bars_too_old(self, run: UvResult) -> bool:
        """Rules out the wheels whose `Requires-Python` excludes this Python, as pip does."""
        chosen = (run.packages or {}).items()
        new = {name: version for name, version in chosen if self._installed.get(name) != version}
        too_old = too_old_for(self._question.python, new, self._uv.cache)
        self._too_old |= too_old
        return bool(too_old)

    def _solution(self, packages: dict[str, str]) -> Answer:
        unknown = {}
        for release in _releases(packages):
            if reason := self._stand_ins.reasons.get(release):
                unknown[release.name] = reason
        unknown |= dict.fromkeys(sorted(self._from_urls - set(self._question.from_urls)), _FROM_URL)
        return Answer(packages, [], unknown, [])

    def _refusal(self, run: UvResult) -> Refused:
        refused = uv_refusal(run.message, self._minor)
        unbuilt = re.findall(r"Wheels are required for `(\S+)`", run.message)
        examined = {each.name for each in self._examined}
        if run.from_url or re.search(_BROKEN, run.message) or not examined.issuperset(unbuilt):
            raise NoAnswer(f"uv cannot tell what pip would do: {refused.reason}")
        self._require_presence()
        words = set(re.findall(r"[\w-]+", run.message))
        for release, pythons in self._too_old.items():
            if release.name in words:
                reason = f"{release} is for Python {pythons}, not {self._minor}"
                return refused._replace(
                    reason=f"{reason}, and no other version fits", is_missing=False
                )
        return refused

    def _require_access(self) -> None:
        """Raises if an index has turned uv away, which uv takes for a missing package."""
        for index, statuses in self._uv.statuses.items():
            # An index that is a bucket, as PyTorch's is, answers 403 for whatever it lacks.
            is_bucket = 403 in statuses and 401 not in statuses and self._is_there(index)
            if (refused := statuses & _LOCKED_OUT.keys()) and not is_bucket:
                raise Unreachable(f"{index} answers {_LOCKED_OUT[min(refused)]}")

    def _require_presence(self) -> None:
        """Raises if an index has no package at all. It may be private, or its address wrong."""
        for index in list(self._uv.statuses):
            if not self._is_there(index):
                raise NoAnswer(f"{index} has none of the packages, so it may be absent or private")

    def _is_there(self, index: str) -> bool:
        """Whether an index has served any package, after asking for a few if it has not yet."""
        names = ["pip", *(each.name for each in self._wanted if each.forms)]
        for name in names[:_MOST_PROBES]:
            if self._has_served(index):
                return True
            self._uv.solve([name], "--no-deps")
        return self._has_served(index)

    def _has_served(self, index: str) -> bool:
        return not self._uv.statuses[index].isdisjoint((200, 304))


def _releases(packages: Mapping[str, str]) -> list[Release]:
    return [Release(name, version) for name, version in packages.items()]


def _with_valid_versions(packages: Mapping[str, str]) -> dict[str, str]:
    valid = {}
    for name, version in packages.items():
        try:
            valid[normalised(Requirement(name).name)] = str(Version(version))
        except ValueError:
            continue  # conda's names and versions are freer than Python's.
    return valid
