"""The error for a name that nothing knows, which says where it was looked for."""

from typing import NamedTuple

from amlio.backends.local.assets import Assets
from amlio.backends.local.catalog.repository import Repository
from amlio.diagnostics import AmlioError, did_you_mean, one_of, shown
from amlio.spec.named import listed
from amlio.vocabulary.references import CURATED_REGISTRY, DATA, MODELS, Name
from amlio.workspace.resources import Missing

_MOST_VERSIONS = 10


class UnknownName(AmlioError):
    """Raised when no version at all of a name is known."""


class Asked(NamedTuple):
    """A workspace or a registry, and what it answered."""

    holder: str
    missing: Missing


def unknown_name(name: Name, repository: Repository, asked: Asked | None = None) -> AmlioError:
    fix = f"pass --asset {name.name}=PATH"
    if asked is None:
        fix += ", or choose a workspace with -g, -w and --subscription"
    if error := _other_versions(name, repository, asked, fix):
        return error
    return _no_such_name(name, repository, asked, fix)


def _other_versions(
    name: Name, repository: Repository, asked: Asked | None, fix: str
) -> AmlioError | None:
    definitions = repository.definitions(name)
    versions = [each.version for each in definitions[:_MOST_VERSIONS] if each.version]
    if _may_be_registered_here(name):
        versions += Assets.of(name.kind).versions(name.name)[-_MOST_VERSIONS:]
    if asked and asked.missing.versions:
        versions += asked.missing.versions[:_MOST_VERSIONS]
    if not versions and not definitions:
        return None
    message = f"{shown(name.name)} has no version {shown(name.version or name.label)} here"
    if asked:
        message += f" or in {asked.holder}"
    if definitions:
        message += f": the repository has {listed(definitions)}"
    return AmlioError(message, f"use {one_of([*dict.fromkeys(versions), '@latest'])}; or {fix}")


def _no_such_name(name: Name, repository: Repository, asked: Asked | None, fix: str) -> UnknownName:
    message = f"this machine has no {name.noun} named {shown(name.name)}"
    if asked:
        message += f", nor has {asked.holder}"
    if name.registry and not asked:
        message += f", and only Azure ML can read the registry {shown(name.registry)}"
    elif name.registry != CURATED_REGISTRY:
        message += f", and no YAML file under {repository.root} defines one"

    others = list(asked.missing.names or ()) if asked else []
    if _may_be_registered_here(name):
        others += Assets.of(name.kind).names()
    if defined := repository.similar_name(name):
        others.append(defined)
    similar = did_you_mean(name.name, others)
    return UnknownName(message, f"{similar} Otherwise, {fix}" if similar else fix)


def _may_be_registered_here(name: Name) -> bool:
    return name.kind in (DATA, MODELS) and not name.registry
