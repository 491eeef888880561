"""Asks a workspace what it holds. Nothing is written, and a failed look-up is an answer too."""

import re

from azure.core.exceptions import HttpResponseError

from amlio.vocabulary import references
from amlio.vocabulary.references import COMPUTES, DATA, DATASTORES, ENVIRONMENTS, MODELS, Name
from amlio.workspace import replies
from amlio.workspace.assets import AssetSource, joined
from amlio.workspace.locating import Workspace
from amlio.workspace.replies import Reply
from amlio.workspace.resources import (
    Answer,
    AssetVersion,
    Datastore,
    Details,
    Missing,
    Quota,
    Unanswered,
    VmSize,
)
from amlio.workspace.service import Service, code_of, says_missing, unanswered, with_query

_PROVIDER = "providers/Microsoft.MachineLearningServices"
_STORAGE_ACCOUNTS = "providers/Microsoft.Storage/storageAccounts"
# Those of azure-ai-ml 1.35.
_API_VERSIONS = {COMPUTES: "2023-08-01-preview", DATASTORES: "2024-10-01-preview"}
_WORKSPACE_API_VERSION = "2024-10-01-preview"
_CODE_API_VERSION = "2023-04-01"
_STORAGE_API_VERSION = "2023-01-01"
_OTHER_KIND = {DATA: MODELS, MODELS: DATA}


class WorkspaceReader:
    def __init__(self, workspace: Workspace, service: Service, registry_address: str) -> None:
        """Makes the first request. A failed sign-in or a missing workspace raises."""
        self.workspace, self._service = workspace, service
        self._registry_address = registry_address.rstrip("/")
        group = self._group_url(service.address, workspace.subscription, workspace.group)
        self._url = joined(f"{group}/{_PROVIDER}/workspaces", workspace.name)
        self.details = self._details()

    def _details(self) -> Details | Unanswered:
        try:
            return replies.details(
                self._service.fetch(with_query(self._url, _WORKSPACE_API_VERSION))
            )
        except HttpResponseError as error:
            is_misnamed = says_missing(error) or code_of(error) == "InvalidSubscriptionId"
            if is_misnamed or error.status_code in (None, 200, 401):
                raise
            return unanswered(error, "the workspace")

    @property
    def region(self) -> str | None:
        return self.details.region if isinstance(self.details, Details) else None

    def find(self, name: Name) -> Answer:
        own = tuple(part.lower() for part in self.workspace)
        if name.workspace and tuple(part.lower() for part in name.workspace) != own:
            return Unanswered(f"the {name.noun} '{name.name}' is named as another workspace's")
        if name.kind in (COMPUTES, DATASTORES):
            return self._compute_or_datastore(name)
        found = self._asset(name)
        if isinstance(found, Missing) and name.is_curated_short_form:
            return self._curated(name, found)
        if isinstance(found, Missing) and found.versions is None and not found.is_registry:
            return found._replace(elsewhere=self._elsewhere(name))
        return found

    def job(self, name: str, api_version: str) -> Reply:
        """All that Azure says of a job. Unlike other look-ups, it raises azure-core's errors."""
        return self._service.fetch(with_query(joined(self._url, "jobs", name), api_version))

    def sizes(self, region: str | None) -> dict[str, VmSize] | Unanswered:
        """The VM sizes that Azure ML offers in a region, by their names in lower case."""
        items = self._of_region(region, "vmSizes", "the subscription's VM sizes")
        if isinstance(items, Unanswered):
            return items
        return {size.name.lower(): size for size in map(replies.vm_size, items)}

    def quotas(self, region: str | None) -> list[Quota] | Unanswered:
        items = self._of_region(region, "usages", "the subscription's quota")
        if isinstance(items, Unanswered):
            return items
        return list(filter(None, map(replies.quota, items)))

    def secret_of(self, datastore: Datastore) -> str | None:
        """The datastore's key or a SAS, if it has one and the user's role may read that."""
        if datastore.credentials not in ("AccountKey", "Sas"):
            return None
        url = joined(self._url, DATASTORES, datastore.name, "listSecrets")
        body = {"expirableSecret": True, "expireAfterHours": 1}
        reply = self._service.get(with_query(url, _API_VERSIONS[DATASTORES]), "secrets", body)
        return replies.field(str, reply, "sasToken") or replies.field(str, reply, "key")

    def code_uri(self, code_id: str) -> str | Unanswered | None:
        """Where the files of a component's `code` are. None unless this workspace has them."""
        found = re.search(r"/workspaces/[^/]+/codes/([^/]+)/versions/([^/]+)$", code_id)
        if found is None:
            return None
        url = joined(self._url, "codes", found[1], "versions", found[2])
        reply = self._service.get(with_query(url, _CODE_API_VERSION), "code")
        if isinstance(reply, Unanswered):
            return reply
        return replies.field(str, reply, "properties", "codeUri")

    def region_of(self, datastore: Datastore) -> str | Unanswered:
        """The region of a datastore, which only the record of its storage account gives."""
        account = self._account_of(datastore) if datastore.account else None
        if isinstance(account, Unanswered):
            return account._replace(is_outage=False)
        region = account and replies.region(account, "location")
        return region or Unanswered(f"the region of the datastore '{datastore.name}' is not known")

    def _account_of(self, datastore: Datastore) -> Reply | Unanswered | None:
        address, name, what = self._service.address, str(datastore.account), "storage accounts"
        subscription = datastore.subscription or self.workspace.subscription
        group = self._group_url(address, subscription, datastore.group or self.workspace.group)
        url = joined(f"{group}/{_STORAGE_ACCOUNTS}", name)
        own = self.details.storage_account if isinstance(self.details, Details) else None
        if own and own.startswith("/") and own.lower().endswith(f"/{name.lower()}"):
            url = address + own
        if found := self._service.get(with_query(url, _STORAGE_API_VERSION), what):
            return found
        url = f"{joined(address, 'subscriptions', subscription)}/{_STORAGE_ACCOUNTS}"
        accounts = self._service.items(with_query(url, _STORAGE_API_VERSION), what)
        if not isinstance(accounts, list):
            return accounts
        return next((each for each in accounts if each.get("name") == name.lower()), None)

    def _compute_or_datastore(self, name: Name) -> Answer:
        api_version = _API_VERSIONS[name.kind]
        url = with_query(joined(self._url, name.kind, name.name), api_version)
        reply = self._service.get(url, name.kind)
        if reply is None:
            url = with_query(joined(self._url, name.kind), api_version)
            items = self._service.items(url, name.kind)
            if not isinstance(items, list):
                return Missing()
            by_name = {str(each.get("name")): each for each in items}
            # Azure's names do not depend on case.
            spellings = [each for each in by_name if each.lower() == name.name.lower()]
            if not spellings:
                return Missing(tuple(by_name))
            reply = by_name[spellings[0]]
        if isinstance(reply, Unanswered):
            return reply
        read = replies.compute if name.kind == COMPUTES else replies.datastore
        return read(name.name, reply)

    def _asset(self, name: Name) -> AssetVersion | Missing | Unanswered:
        source = self._source_of(name.registry)
        found = source.find(name) if isinstance(source, AssetSource) else source
        if name.registry and isinstance(found, Unanswered):
            return found._replace(is_outage=False)  # Private networks often shut registries out.
        return found

    def _curated(self, name: Name, missing: Missing) -> AssetVersion | Missing | Unanswered:
        """Finds a curated environment in Microsoft's registry. Newer ones lack the prefix there."""
        for spelling in (name.name, name.name.removeprefix(references.CURATED_PREFIX)):
            there = name._replace(name=spelling, registry=references.CURATED_REGISTRY)
            found = self._asset(there)
            if not isinstance(found, Missing):
                return found
            if found.versions:
                missing = found
        return missing

    def _elsewhere(self, name: Name) -> Name | None:
        """What a missing name may mean: a curated environment, or a model in place of data."""
        if name.kind == ENVIRONMENTS and not name.registry:
            other = name._replace(registry=references.CURATED_REGISTRY, workspace=None)
        elif name.kind in _OTHER_KIND:
            other = name._replace(kind=_OTHER_KIND[name.kind])
        else:
            return None
        source = self._source_of(other.registry)
        return source.nearest_to(other) if isinstance(source, AssetSource) else None

    def _source_of(self, registry: str | None) -> AssetSource | Missing | Unanswered:
        if registry is None:
            return AssetSource(self._service, self._url)
        what = f"the registry '{registry}'"
        url = joined(f"{self._registry_address}/registrymanagement/v1.0/registries", registry)
        reply = self._service.get(with_query(f"{url}/discovery", "v1.0"), what)
        if reply is None:
            return Missing(is_registry=True)
        if isinstance(reply, Unanswered):
            return reply
        keys = ("primaryRegionResourceProviderUri", "subscriptionId", "resourceGroup")
        address, subscription, group = (replies.field(str, reply, key) for key in keys)
        if not (address and subscription and group):
            return Unanswered(f"Azure did not say where {what} is")
        front = f"{address.rstrip('/')}/mferp/managementfrontend"
        url = f"{self._group_url(front, subscription, group)}/{_PROVIDER}/registries"
        return AssetSource(self._service, joined(url, registry), registry)

    def _of_region(self, region: str | None, kind: str, what: str) -> list[Reply] | Unanswered:
        if region is None:
            unknown = Unanswered("the workspace's region is not known")
            return self.details if isinstance(self.details, Unanswered) else unknown
        subscription = joined(self._service.address, "subscriptions", self.workspace.subscription)
        url = joined(f"{subscription}/{_PROVIDER}/locations", region, kind)
        items = self._service.items(with_query(url, _API_VERSIONS[COMPUTES]), what)
        return items or Unanswered(f"Azure did not list {what}")

    @staticmethod
    def _group_url(address: str, subscription: str, group: str) -> str:
        return joined(address, "subscriptions", subscription, "resourceGroups", group)
