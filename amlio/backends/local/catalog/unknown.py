"""The error for a name that nothing knows, which says where it was looked for."""

from amlio.backends.local.assets import Assets
from amlio.backends.local.catalog.repository import Repository
from amlio.diagnostics import AmlioError, did_you_mean, one_of, shown
from amlio.spec.named import listed
from amlio.vocabulary.references import DATA, MODELS, Name
from amlio.workspace.locating import Workspace
from amlio.workspace.resources import Missing

_MOST_VERSIONS = 10


class UnknownName(AmlioError):
    """No version of it is known."""


def unknown_name(
    name: Name,
    repository: Repository,
    workspace: Workspace | None = None,
    missing: Missing = Missing(),  # noqa: B008 (it is immutable)
) -> AmlioError:
    """`missing` is what the workspace answered, if one was asked."""
    registered = Assets.of(name.kind) if name.kind in (DATA, MODELS) and not name.registry else None
    holder = f"the registry {shown(name.registry)}" if name.registry else workspace
    ways = f"pass --asset {name.name}=PATH"
    if workspace is None:
        ways += ", or choose a workspace with -g, -w and --subscription"

    definitions = repository.definitions(name)
    versions = [
        *(registered.versions(name.name)[-_MOST_VERSIONS:] if registered else ()),
        *(each.version for each in definitions[:_MOST_VERSIONS] if each.version),
        *(missing.versions or ())[:_MOST_VERSIONS],
    ]
    if versions or definitions:
        message = f"{shown(name.name)} has no version {shown(name.version or name.label)} here"
        message += f" or in {holder}" if workspace else ""
        message += f": the repository has {listed(definitions)}" if definitions else ""
        return AmlioError(
            message, f"use {one_of([*dict.fromkeys(versions), '@latest'])}; or {ways}"
        )

    message = f"this machine has no {name.noun} named {shown(name.name)}"
    message += f", nor has {holder}" if workspace else ""
    message += f", and no YAML file under {repository.root} defines one"
    others = [*(registered.names() if registered else ()), *(missing.names or ())]
    others += filter(None, [repository.similar_name(name)])
    similar = did_you_mean(name.name, others)
    return UnknownName(message, f"{similar} Otherwise, {ways}" if similar else ways)
