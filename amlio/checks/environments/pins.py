"""Rules about versions: those that cannot be had, and those that do not work together."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from amlio.checks.environments.defined import defined_by, is_unsure
from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import shown
from amlio.environments.clashes import clashes_in
from amlio.environments.contents import Contents
from amlio.environments.markers import holds
from amlio.environments.requirements import Requirement
from amlio.environments.versions import PYTHONS, Range, dotted, exactly, starting_with
from amlio.spec.assets import Environment

_LAST_PATCHES = {(2, 7): 18, (3, 5): 10, (3, 6): 15, (3, 7): 17, (3, 8): 20}
_MOST_COMPARED = 20


@rule("conflicting-pins", ERROR, only_on_azure=True)
def conflicting_pins(environment: Environment) -> Iterator[Problem]:
    """Pins for one package contradict each other, within one run of pip or conda."""
    contents = defined_by(environment)
    for group in _requirements_by_run_and_package(contents):
        if len(group) == 1 and "," not in group[0].versions:
            continue
        if problem := _first_conflict([each for each in group if each.versions]):
            yield problem._replace(is_doubtful=is_unsure(contents, group[0]))


def _requirements_by_run_and_package(contents: Contents) -> Iterable[list[Requirement]]:
    installs = contents.installs
    groups: dict[tuple[int, str], list[Requirement]] = {}
    for each in (*installs.conda, *installs.pip):
        if holds(each.marker, contents.python):
            groups.setdefault((each.run, each.identity), []).append(each)
    for each in installs.constraints:
        if (each.run, each.name) in groups and holds(each.marker, contents.python):
            groups[each.run, each.name].append(each)
    return groups.values()


def _first_conflict(pins: list[Requirement]) -> Problem | None:
    for index, pin in enumerate(pins[:_MOST_COMPARED]):
        if _exclude_each_other(pin, pin):
            return Problem(pin.at, f"no version meets {shown(pin.text)}", "correct the bounds")
        for earlier in pins[:index]:
            if _exclude_each_other(earlier, pin):
                there = earlier.at.position()
                is_same_file = there.file == pin.at.position().file
                where = f"line {there.line}" + ("" if is_same_file else f" of {there.file}")
                message = f"{shown(pin.text)} contradicts {shown(earlier.text)} on {where}"
                return Problem(pin.at, message, "keep one of them")
    return None


def _exclude_each_other(one: Requirement, other: Requirement) -> bool:
    if (one.range & other.range).is_empty:
        return True
    both = f"{one.versions},{other.versions}"
    if one.installer == "conda" or "==" not in both or "===" in both:
        return False
    # Ranges do not tell 1.0 from 1.0.post1, and know nothing of `!=`.
    from packaging.specifiers import SpecifierSet

    specifiers = SpecifierSet(both)
    exact = [e.version for e in specifiers if e.operator == "==" and "*" not in e.version]
    return bool(exact) and not any(specifiers.contains(each, prereleases=True) for each in exact)


@rule("unknown-python", ERROR, only_on_azure=True)
def unknown_python(environment: Environment) -> Iterator[Problem]:
    """conda is asked for a version of Python that does not exist."""
    contents = defined_by(environment)
    for each in contents.installs.conda:
        if each.name != "python" or _has_a_release(each.range):
            continue
        allowed = each.range
        may_be_new = PYTHONS[-1] < allowed.low < (3, 30)
        releases = "release of Python that amlio knows" if may_be_new else "release of Python"
        message = f"no {releases} meets {shown(each.text)}"
        is_doubtful = may_be_new or is_unsure(contents, each)
        yield Problem(each.at, message, _meant_python(allowed), is_doubtful=is_doubtful)


@lru_cache(maxsize=256)
def _has_a_release(allowed: Range) -> bool:
    """Whether some Python is in the range. An empty one passes: `conflicting-pins` reports it."""
    return allowed.is_empty or any(not (allowed & _releases_of(each)).is_empty for each in PYTHONS)


def _releases_of(python: tuple[int, int]) -> Range:
    series = starting_with(python)
    last = _LAST_PATCHES.get(python)
    return series if last is None else Range(series.low, exactly((*python, last)).high)


def _meant_python(allowed: Range) -> str:
    digits = "".join(map(str, allowed.low))
    meant = allowed.minor if allowed.minor in PYTHONS else None
    for major, minor in PYTHONS:  # 3.1 and 310 both stand for 3.10.
        if f"{major}{minor}".rstrip("0") == digits.rstrip("0"):
            meant = meant or (major, minor)
    if meant is None:
        return "write a version such as `python=3.11`"
    return f"did you mean 'python={dotted(meant)}'?"


@rule("version-clash", WARNING)
def version_clash(environment: Environment, facts: Facts) -> Iterator[Problem]:
    """Two packages will be installed in versions that are known not to work together."""
    if environment.reference is not None:
        return
    for found in clashes_in(facts.contents(environment)):
        message = f"{found.package} does not work with {found.partner}: {found.clash.effect}"
        yield Problem(found.blamed.at, message, found.clash.fix)
