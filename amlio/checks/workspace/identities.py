"""Rules about whether a job has the identity that it asks for, or that its data needs."""

from collections.abc import Iterator

from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, WARNING, Problem, Skipped, rule
from amlio.checks.workspace.computes import compute_at
from amlio.checks.workspace.mentions import paths_used_at
from amlio.diagnostics import shown
from amlio.spec.compute import Identity
from amlio.spec.placement import Placement
from amlio.workspace.resources import Compute, Datastore, ManagedIdentities, Unanswered

_MANAGED = ("managed", "managed_identity")
_AS_THE_USER = "`identity: {type: user_identity}`"


def _available(placement: Placement, facts: Facts) -> ManagedIdentities | Skipped | None:
    """The managed identities that the nodes have. None if their compute is not known."""
    if placement.is_serverless:
        details = facts.workspace.details
        if isinstance(details, Unanswered):
            return Skipped(details.reason)
        # Serverless nodes cannot use the workspace's system-assigned one.
        return ManagedIdentities(user_assigned=details.identities.user_assigned)
    compute = compute_at(placement, facts)
    return compute.identities if isinstance(compute, Compute) else compute


def _holder(placement: Placement) -> str:
    if placement.compute:
        return f"the compute {shown(placement.compute.name)}"
    return "serverless compute, in this workspace,"


@rule("missing-identity", ERROR)
def missing_identity(placement: Placement, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--online`: the job asks for a managed identity that its compute does not have."""
    identity = placement.identity
    if identity is None or identity.type not in _MANAGED:
        return
    available = _available(placement, facts)
    if isinstance(available, Skipped):
        yield available
    elif available and not available.has_any:
        owner = "the compute one" if placement.compute else "the workspace a user-assigned one"
        message = f"{_holder(placement)} has no managed identity"
        yield Problem(identity.at("type"), message, f"give {owner}, or write {_AS_THE_USER}")
    elif available and not available.has_system_assigned:  # Not all ids of that one are listed.
        yield from _unknown_ids(identity, available, _holder(placement))


def _unknown_ids(
    identity: Identity, available: ManagedIdentities, holder: str
) -> Iterator[Problem]:
    for key in Identity.KEYS_BY_TYPE["managed"]:
        wanted = identity.at(key).value
        known = [each.get(key) for each in available.user_assigned]
        if not isinstance(wanted, str) or "${{" in wanted or not all(known):
            continue
        if wanted.lower() not in known:
            message = f"{holder} has no managed identity with this `{key}`"
            yield Problem(identity.at(key), message, "assign it, or name one that is assigned")


@rule("datastore-identity", WARNING)
def datastore_identity(placement: Placement, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--online`: a datastore has no credential, and the job has no identity to use."""
    identity = placement.identity
    if identity is not None and identity.type != "aml_token":
        return
    for path in paths_used_at(placement):
        place = facts.workspace.place_of(path.data)
        if place is None or path.mode == "direct":  # Then the script signs in by itself.
            continue
        datastore = facts.workspace.answer(place.datastore)
        if isinstance(datastore, Unanswered):
            yield Skipped(datastore.reason)
        if not isinstance(datastore, Datastore) or not datastore.is_identity_based:
            continue
        available = _available(placement, facts)
        if isinstance(available, Skipped):
            yield available
        elif available and not available.has_any:
            message = (
                f"the datastore {shown(datastore.name)} has no credential, "
                f"but the job names no identity and {_holder(placement)} has none"
            )
            yield Problem(path.spot, message, f"add {_AS_THE_USER}")
