"""Finds the versions of assets, in the workspace or in a registry, as the SDK does."""

from typing import NamedTuple
from urllib.parse import quote

from amlio.vocabulary.references import COMPONENTS, DATA, ENVIRONMENTS, MODELS, Name
from amlio.workspace import replies
from amlio.workspace.replies import Reply
from amlio.workspace.resources import AssetVersion, Missing, Unanswered
from amlio.workspace.service import Service, with_query

_API_VERSIONS = {
    DATA: "2023-04-01-preview",
    ENVIRONMENTS: "2023-04-01-preview",
    MODELS: "2023-08-01-preview",
    COMPONENTS: "2024-01-01-preview",
}
_REGISTRY_API_VERSION = "2021-10-01-dataplanepreview"
_NEWEST_FIRST = {"$orderBy": "createdtime desc"}
_DEFAULT_COMPONENT_VERSION = "azureml_default"
_SOME_VERSION: Reply = {}
"""Stands for a version that exists, but of which nothing is known."""


class AssetSource(NamedTuple):
    """The assets of one workspace or registry."""

    service: Service
    url: str
    registry: str | None = None

    def find(self, name: Name) -> AssetVersion | Missing | Unanswered:
        reply = self._version(name)
        if isinstance(reply, dict):
            return replies.asset_version(reply)
        if reply is None:
            return self._missing(name)
        return reply

    def nearest_to(self, name: Name) -> Name | None:
        """The name of that very version, or else of the latest. None if no such asset is found."""
        if not isinstance(self._get(name, name.name), dict):
            return None
        has_version = name.version and isinstance(self._version(name), dict)
        return name if has_version else name._replace(version=None, label="latest")

    def _version(self, name: Name) -> Reply | Unanswered | None:
        if name.version:
            found = self._get(name, name.name, "versions", name.version)
            # Many pipelines write `versions/latest` for a registry's `labels/latest`.
            means_label = found is None and self.registry and name.version == "latest"
            return self._latest(name) if means_label else found
        if name.label == "latest":
            return self._latest(name)
        if name.kind == COMPONENTS and name.label in (None, "default"):
            default = self._get(name, name.name, "versions", _DEFAULT_COMPONENT_VERSION)
            if isinstance(default, dict):
                return default
        elif name.label and not (self.registry or name.is_curated_short_form):
            return None  # The SDK knows no other label.
        # Only the service knows which version another label means.
        container = self._get(name, name.name)
        return _SOME_VERSION if isinstance(container, dict) else container

    def _latest(self, name: Name) -> Reply | Unanswered | None:
        if name.kind == DATA:
            container = self._get(name, name.name)
            if not isinstance(container, dict):
                return container
            if version := replies.field(str, container, "properties", "latestVersion"):
                return self._get(name, name.name, "versions", version)
        url = self._url(name, (name.name, "versions"), _NEWEST_FIRST | {"$top": "1"})
        page = self.service.get(url, self._what(name))
        if not isinstance(page, dict):
            return page
        if newest := replies.field(dict, page, "value", 0):
            return newest
        # A page may be empty and yet be followed by another.
        items = self.service.items(url, self._what(name))
        return next(iter(items), None) if isinstance(items, list) else items

    def _missing(self, name: Name) -> Missing:
        if versions := self._names(name, (name.name, "versions"), _NEWEST_FIRST):
            return Missing(versions=versions)
        names = self._names(name, ())
        if names and name.name in names:
            return Missing(versions=())
        return Missing(names)

    def _names(
        self, name: Name, parts: tuple[str, ...], query: dict[str, str] | None = None
    ) -> tuple[str, ...] | None:
        items = self.service.items(self._url(name, parts, query), self._what(name))
        if not isinstance(items, list):
            return None
        return tuple(filter(None, (replies.field(str, each, "name") for each in items)))

    def _get(self, name: Name, *parts: str) -> Reply | Unanswered | None:
        return self.service.get(self._url(name, parts), self._what(name))

    def _url(self, name: Name, parts: tuple[str, ...], query: dict[str, str] | None = None) -> str:
        api_version = _REGISTRY_API_VERSION if self.registry else _API_VERSIONS[name.kind]
        return with_query(joined(self.url, name.kind, *parts), api_version, query)

    def _what(self, name: Name) -> str:
        return f"the registry '{self.registry}'" if self.registry else f"{name.noun}s"


def joined(url: str, *parts: str) -> str:
    """The address with these parts added. Each stays one segment, whatever the user wrote."""
    return "/".join([url, *map(_as_segment, parts)])


def _as_segment(part: str) -> str:
    if not part.strip("."):
        # Clients decode an escaped dot, so `..` is escaped twice. Nothing has such a name.
        return part.replace(".", "%252E")
    return quote(part, safe="", errors="replace")
