"""Reads Azure's JSON. The SDK's own classes drop fields that the checks need."""

from typing import Any, TypeVar

from amlio.syntax.trees import mapping_at, value_at
from amlio.vocabulary.modes import DATA_TYPES
from amlio.vocabulary.regions import region_name
from amlio.workspace.resources import (
    INSTANCE,
    AssetVersion,
    Compute,
    Datastore,
    Details,
    ManagedIdentities,
    Quota,
    VmSize,
)

_T = TypeVar("_T")
Reply = dict[str, Any]
_TYPES = {name.replace("_", ""): name for name in DATA_TYPES}
# The names of quotas, and whether each is for low-priority nodes.
_TOTALS = {"totaldedicatedcores": False, "totallowprioritycores": True}
_FAMILIES = {"dedicatedcores": False, "lowprioritycores": True}


def field(kind: type[_T], reply: Any, *route: Any) -> _T | None:
    """The value at a route of a reply, or None unless it is of the expected kind."""
    value = value_at(reply, route)
    return value if isinstance(value, kind) else None


def region(reply: Reply, *route: str) -> str | None:
    name = field(str, reply, *route)
    return region_name(name) if name else None


def details(reply: Reply) -> Details:
    account = field(str, reply, "properties", "storageAccount")
    return Details(region(reply, "location"), _identities(reply), account)


def compute(name: str, reply: Reply) -> Compute:
    outer = mapping_at(reply, "properties")
    inner = mapping_at(outer, "properties")
    kind = field(str, outer, "computeType")
    instance_types = mapping_at(inner, "instanceTypes")
    return Compute(
        name,
        kind,
        region=region(outer, "computeLocation") or region(reply, "location"),
        provisioning_state=field(str, outer, "provisioningState"),
        provisioning_error=field(str, outer, "provisioningErrors", 0, "error", "message"),
        state=field(str, inner, "state"),
        size=field(str, inner, "vmSize"),
        is_low_priority=inner.get("vmPriority") == "LowPriority",
        max_nodes=1 if kind == INSTANCE else field(int, inner, "scaleSettings", "maxNodeCount"),
        identities=_identities(reply),
        instance_types={key: _gpus_of(each) for key, each in instance_types.items()},
        default_instance_type=field(str, inner, "defaultInstanceType"),
    )


def _gpus_of(instance_type: Any) -> int:
    limits = mapping_at(instance_type, "resources", "limits")
    counts = (str(number) for key, number in limits.items() if key.endswith("/gpu"))
    return sum(int(each) for each in counts if each.isdecimal())


def _identities(reply: Reply) -> ManagedIdentities:
    user_assigned = []
    for resource_id, each in mapping_at(reply, "identity", "userAssignedIdentities").items():
        ids = {
            "msi_resource_id": resource_id,
            "client_id": field(str, each, "clientId"),
            "object_id": field(str, each, "principalId"),
        }
        user_assigned.append({key: value.lower() for key, value in ids.items() if value})
    kinds = (field(str, reply, "identity", "type") or "").lower()
    if "userassigned" in kinds and not user_assigned:
        user_assigned.append({})
    return ManagedIdentities("systemassigned" in kinds, tuple(user_assigned))


def vm_size(item: Reply) -> VmSize:
    megabytes = field(int, item, "maxResourceVolumeMB")
    estimate = mapping_at(item, "estimatedVMPrices")
    prices = {}
    if estimate.get("unitOfMeasure") == "OneHour":
        for each in field(list, estimate, "values") or ():
            price = value_at(each, ("retailPrice",))
            if isinstance(price, int | float) and price > 0 and each.get("osType") == "Linux":
                prices[each.get("vmTier")] = price
    return VmSize(
        str(item.get("name")),
        family=field(str, item, "family"),
        cores=field(int, item, "vCPUs"),
        gpus=field(int, item, "gpus"),
        # A size without such a disk says 0, and its jobs then use another.
        disk_bytes=megabytes * 2**20 if megabytes else None,
        prices=prices,
        currency=field(str, estimate, "billingCurrency"),
    )


def quota(item: Reply) -> Quota | None:
    """The quota in a row of usages. None unless the row limits a subscription's cores."""
    name, limit = field(str, item, "name", "value") or "", field(int, item, "limit")
    if limit is None or limit < 0 or "/workspaces/" in str(item.get("id")).lower():
        return None
    used = field(int, item, "currentValue") or 0
    if name.lower() in _TOTALS:
        return Quota(None, _TOTALS[name.lower()], limit, used)
    for word, is_low_priority in _FAMILIES.items():
        if f"/vmfamily/{word}/" in str(item.get("type")).lower():
            return Quota(name, is_low_priority, limit, used)
    return None


def datastore(name: str, reply: Reply) -> Datastore:
    properties = mapping_at(reply, "properties")
    return Datastore(
        name,
        field(str, properties, "datastoreType"),
        credentials=field(str, properties, "credentials", "credentialsType"),
        account=field(str, properties, "accountName"),
        container=field(str, properties, "containerName") or field(str, properties, "filesystem"),
        endpoint=field(str, properties, "endpoint"),
        subscription=field(str, properties, "subscriptionId"),
        group=field(str, properties, "resourceGroup"),
    )


def asset_version(reply: Reply) -> AssetVersion:
    properties = mapping_at(reply, "properties")
    # Both `mlflow_model` and `MLFlowModel` occur.
    kind = field(str, properties, "dataType") or field(str, properties, "modelType") or ""
    return AssetVersion(
        field(str, reply, "name"),
        type=_TYPES.get(kind.lower().replace("_", "")),
        uri=field(str, properties, "dataUri") or field(str, properties, "modelUri"),
        image=field(str, properties, "image"),
        conda_file=field(str, properties, "condaFile"),
        has_build=bool(properties.get("build")),
        component=field(dict, properties, "componentSpec"),
        build_context=field(str, properties, "build", "contextUri"),
        dockerfile=field(str, properties, "build", "dockerfilePath"),
    )
