"""Pairs of versions that install together, and then fail. The table is clashes.json."""

import json
import os
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from amlio.environments.contents import Contents
from amlio.environments.packages import closure_of, package_named
from amlio.environments.requirements import Requirement
from amlio.environments.versions import Range, pip_range

# Old releases of many packages cap these, in ways that only a solver can find out.
_OFTEN_CAPPED = ("numpy", "protobuf", "pyarrow", "scikit-learn", "huggingface-hub")


class Clash(NamedTuple):
    package: list[str]
    """The old package, under each of its names."""
    versions: str
    partner: list[str]
    """The package that has since changed."""
    partner_versions: str
    from_python: list[int]
    """The oldest Python for which the partner has those versions."""
    effect: str
    fix: str
    source: str
    uncapped: str = ""
    """Those of `versions` that do not themselves hold the partner back, if not all."""
    falls_back_beyond: str = ""
    """Newer releases of the package refuse these of the partner, so pip goes back to an old one."""


class FoundClash(NamedTuple):
    clash: Clash
    package: str
    """This and `partner` are for the message, with their versions as far as they are known."""
    partner: str
    blamed: Requirement


@cache
def clashes() -> list[Clash]:
    with open(os.path.join(os.path.dirname(__file__), "clashes.json"), encoding="utf-8") as file:
        return [Clash(**row) for row in json.load(file)]


def clashes_in(contents: Contents) -> Iterator[FoundClash]:
    """The known clashes in an environment. Each partner gives one, since one pin ends them all."""
    listed = (*contents.conda, *contents.pip)
    if contents.solved is None and not listed:
        return
    installed = set(contents.solved or (each.name for each in listed))
    find = _by_pins if contents.solved is None else _by_solver
    reported_partners = set()
    for clash in clashes():
        if installed.isdisjoint(clash.package) or clash.partner[0] in reported_partners:
            continue
        if found := find(clash, contents):
            reported_partners.add(clash.partner[0])
            yield found


def _by_solver(clash: Clash, contents: Contents) -> FoundClash | None:
    """The clash, if the solver has chosen the versions that have it."""
    solved = contents.solved or {}

    def among(names: list[str], versions: str) -> str | None:
        """The first of the names that was solved in one of these versions."""
        for name in names:
            if name in solved and pip_range(f"=={solved[name]}").is_within(pip_range(versions)):
                return name
        return None

    package = among(clash.package, clash.versions)
    partner = among(clash.partner, clash.partner_versions)
    if package is None or partner is None:
        return None
    named = [*contents.named(clash.partner), *contents.named(clash.package)]
    if named and all(each.installer == "conda" for each in named):
        return None  # conda's channels rebuild old releases, or keep the two apart.
    suspects = named or contents.pip
    if not suspects:
        return None
    return FoundClash(
        clash, f"{package} {solved[package]}", f"{partner} {solved[partner]}", suspects[0]
    )


def _by_pins(clash: Clash, contents: Contents) -> FoundClash | None:
    """The clash, if the pins alone make it nearly sure."""
    packages = contents.named(clash.package)
    is_old = bool(packages) and _allowed(packages).newest_is_in(pip_range(clash.versions))
    if not is_old and not (packages and clash.falls_back_beyond):
        return None
    partners = contents.named(clash.partner)
    if all(each.installer == "conda" for each in (*packages, *partners)):
        return None
    package, new = packages[-1], pip_range(clash.partner_versions)
    if not is_old:
        return _by_falling_back(clash, contents, packages, partners)
    if partners and _allowed(partners).is_within(new):
        # pip may replace a partner that was installed earlier, if this release refuses it.
        is_replaced = partners[-1].run < package.run and not _is_uncapped(clash, package.range)
        return (
            None
            if is_replaced
            else FoundClash(clash, package.text, partners[-1].text, partners[-1])
        )
    if package.installer == "conda" or not _is_uncapped(clash, _allowed(packages)):
        return None
    if not _comes_out_new(clash, contents, _allowed(partners)):
        return None
    name = partners[-1].name if partners else clash.partner[0]
    newest = f"the newest {name}, which nothing holds back"
    return FoundClash(clash, package.text, newest, (partners or packages)[-1])


def _by_falling_back(
    clash: Clash, contents: Contents, packages: list[Requirement], partners: list[Requirement]
) -> FoundClash | None:
    """The clash, if a new partner makes pip fall back to an old release of the package.

    pip settles a pinned package first, and otherwise the one that is listed first.
    """
    if not partners:
        return None
    package, partner, beyond = packages[-1], partners[-1], pip_range(clash.falls_back_beyond)
    if (_allowed(packages) & pip_range(clash.versions)).is_empty or partner.run != package.run:
        return None
    is_pinned_beyond = _allowed(partners).is_within(beyond)
    is_settled_first = (
        partner.name == clash.partner[0]
        and contents.pip.index(partner) < contents.pip.index(package)
        and (bool(partner.versions) or not package.versions)
        and (contents.python or (0, 0)) >= (3, 10)
        and _comes_out_new(clash, contents, _allowed(partners), beyond)
    )
    if not is_pinned_beyond and not is_settled_first:
        return None
    text = partner.text if is_pinned_beyond else f"the newest {partner.name}"
    return FoundClash(clash, f"the older {package.name} that pip falls back to", text, partner)


def _comes_out_new(
    clash: Clash, contents: Contents, allowed: Range, new: Range | None = None
) -> bool:
    """Whether it is nearly sure that nothing holds the partner back."""
    python, new = contents.python, new or pip_range(clash.partner_versions)
    if not contents.is_fresh or contents.copies_code or not python or (allowed & new).is_empty:
        return False
    if list(python) < clash.from_python or contents.constraints:
        return False
    if any(each.name in ("--constraint", "--no-deps") for each in contents.pip_options):
        return False
    if "setuptools" in clash.partner and not contents.named(["python"]):
        return False  # An image's own Python comes with the setuptools of its day.
    requirements = [*contents.conda, *contents.pip]
    whole = closure_of(requirements)
    if whole.unknown or whole.known.isdisjoint(clash.partner):
        return False
    for each in requirements:
        if each.name not in clash.partner and _may_cap_unseen(each, clash):
            return False
    # What the newest releases allow. It says nothing about those that are pinned to an old one.
    pinned = {each.name for each in requirements if each.range.is_capped}
    newest = whole.known - pinned - {*clash.package}
    for name in clash.partner:
        allowed &= _allowed_by(newest, name)
    return allowed.newest_is_in(new)


@lru_cache(maxsize=256)
def _allowed_by(packages: frozenset[str], name: str) -> Range:
    allowed = Range()
    for package in map(package_named, packages):
        if package and name in package.requires:
            allowed &= package.requires[name]
    return allowed


def _may_cap_unseen(requirement: Requirement, clash: Clash) -> bool:
    """Whether an old release may hold the partner back in a way that the table does not show."""
    if clash.partner[0] not in _OFTEN_CAPPED or not requirement.range.is_capped:
        return False
    if requirement.name in ("python", "pip"):
        return False
    if closure_of([requirement]).known.isdisjoint(clash.partner):
        return False
    if requirement.installer == "conda":
        return True
    # The table tells, for its own old packages, which releases set no cap.
    rows = (row for row in clashes() if row.partner == clash.partner)
    return not any(
        requirement.name in row.package and _is_uncapped(row, requirement.range) for row in rows
    )


def _is_uncapped(clash: Clash, allowed: Range) -> bool:
    return allowed.newest_is_in(pip_range(clash.uncapped or clash.versions))


def _allowed(requirements: list[Requirement]) -> Range:
    """The versions left after some requirements for one package, in the order of their runs.

    A later run changes a package only if what is there does not fit.
    """
    allowed = requirements[0].range if requirements else Range()
    for each in requirements[1:]:
        both = allowed & each.range
        allowed = each.range if both.is_empty else both
    return allowed
