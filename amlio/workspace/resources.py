"""What a workspace holds, as plain values. A field is None where Azure's reply leaves it out."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from amlio.vocabulary.references import Name

INSTANCE, KUBERNETES = "ComputeInstance", "Kubernetes"


class Unanswered(NamedTuple):
    """A look-up that failed, so the thing may or may not exist."""

    reason: str
    is_outage: bool = False
    """The workspace's own service failed, so asking again later may help."""


class Missing(NamedTuple):
    """Azure said that there is no such thing."""

    names: tuple[str, ...] | None = None
    """The others of its kind, if they could be listed."""
    versions: tuple[str, ...] | None = None
    """If only the version is missing: those that there are, newest first."""
    elsewhere: Name | None = None
    """Where something of that name does exist."""
    is_registry: bool = False
    """The whole registry is missing."""


class ManagedIdentities(NamedTuple):
    has_system_assigned: bool = False
    user_assigned: tuple[Mapping[str, str], ...] = ()
    """The ids of each in lower case, under the keys by which a job's `identity` picks it."""

    @property
    def has_any(self) -> bool:
        return self.has_system_assigned or bool(self.user_assigned)


class Details(NamedTuple):
    """What Azure says of the workspace itself."""

    region: str | None
    identities: ManagedIdentities
    storage_account: str | None
    """The resource id of the account that came with it."""


class Compute(NamedTuple):
    name: str
    kind: str | None
    region: str | None = None
    provisioning_state: str | None = None
    provisioning_error: str | None = None
    state: str | None = None
    """Of a compute instance, such as `Stopped`."""
    size: str | None = None
    is_low_priority: bool = False
    max_nodes: int | None = None
    identities: ManagedIdentities = ManagedIdentities()
    instance_types: Mapping[str, int] = {}
    """Of a Kubernetes cluster: the GPUs of each."""
    default_instance_type: str | None = None


class VmSize(NamedTuple):
    name: str
    family: str | None = None
    cores: int | None = None
    gpus: int | None = None
    disk_bytes: int | None = None
    """The disk that downloads and caches go to."""
    prices: Mapping[str, float] = {}
    """For an hour of one Linux node, by tier: `Standard`, `LowPriority` or `Spot`."""
    currency: str | None = None

    def price(self, *, is_evictable: bool) -> float | None:
        if is_evictable:
            return self.prices.get("LowPriority", self.prices.get("Spot"))
        return self.prices.get("Standard")


class Quota(NamedTuple):
    """A limit on the cores of a subscription in one region."""

    family: str | None
    """None for the limit on all families together."""
    is_low_priority: bool
    limit: int
    used: int


class Datastore(NamedTuple):
    name: str
    kind: str | None
    credentials: str | None = None
    """`None`, as a word, if it is read by identity. Otherwise such as `AccountKey` or `Sas`."""
    account: str | None = None
    container: str | None = None
    endpoint: str | None = None
    subscription: str | None = None
    group: str | None = None

    @property
    def is_identity_based(self) -> bool:
        return self.credentials == "None"


class AssetVersion(NamedTuple):
    version: str | None
    type: str | None = None
    """Of data or a model, as an input's `type` spells it."""
    uri: str | None = None
    image: str | None = None
    conda_file: str | None = None
    has_build: bool = False
    component: Mapping[str, Any] | None = None
    """A component's definition, in the service's own spelling."""
    build_context: str | None = None
    """The URI of an environment's Docker folder."""
    dockerfile: str | None = None


class Listing(NamedTuple):
    """The files under a path."""

    files: int
    bytes: int
    is_whole: bool
    """Otherwise, there may be more than were counted."""


Answer = Compute | Datastore | AssetVersion | Missing | Unanswered
"""What looking a name up can give."""
