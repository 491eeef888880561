"""The ways in which a file names a compute, a datastore or a registered asset."""

import re
from typing import NamedTuple

from amlio.vocabulary.modes import MODEL_TYPES

COMPUTES, DATASTORES = "computes", "datastores"
DATA, MODELS, ENVIRONMENTS, COMPONENTS = "data", "models", "environments", "components"
NOUNS = {
    COMPUTES: "compute",
    DATASTORES: "datastore",
    DATA: "data asset",
    MODELS: "model",
    ENVIRONMENTS: "environment",
    COMPONENTS: "component",
}
CURATED_REGISTRY = "azureml"
CURATED_PREFIX = "AzureML-"
"""Azure ML itself finds an environment of such a name among Microsoft's."""

# These are compiled only when they are used, which offline checks never do.
_WORKSPACE = (
    r"/*subscriptions/(?P<subscription>[^/]+)/resourcegroups/(?P<group>[^/]+)/"
    r"(?:providers/Microsoft\.MachineLearningServices/)?workspaces/(?P<workspace>[^/]+)"
)
_LONG_FORM = (
    rf"(?:{_WORKSPACE}|//registries/(?P<registry>[^/]+)|/)/(?P<kind>[a-z]+)/(?P<name>[^/]+)"
    r"(?:/versions/(?P<version>[^/]+)|/labels/(?P<label>[^/]+)|/paths(?:/.*)?)?/?"
)
_SHORT_FORM = r"(?P<name>[^/:@]+)(?::(?P<version>[^/:@]+)|@(?P<label>[^/:@]+))?"


class Name(NamedTuple):
    """Something that a workspace or a registry may hold."""

    kind: str
    """As Azure's addresses spell it, such as `environments`."""
    name: str
    version: str | None = None
    label: str | None = None
    registry: str | None = None
    workspace: tuple[str, str, str] | None = None
    """Subscription, group and name, which only a resource id or a long URI gives."""

    @property
    def noun(self) -> str:
        return NOUNS[self.kind]

    @property
    def is_curated_short_form(self) -> bool:
        is_in_workspace = self.kind == ENVIRONMENTS and self.registry is None
        return is_in_workspace and self.name.startswith(CURATED_PREFIX)

    def written(self) -> str:
        """The name as a job file would write it."""
        if self.registry:
            label = self.label or "latest"
            which = f"versions/{self.version}" if self.version else f"labels/{label}"
            return f"azureml://registries/{self.registry}/{self.kind}/{self.name}/{which}"
        if self.version:
            return f"azureml:{self.name}:{self.version}"
        return f"azureml:{self.name}@{self.label}" if self.label else f"azureml:{self.name}"


def parse_name(text: str, kind: str) -> Name | None:
    """What a text names where a `kind` is expected. A long form may name another kind.

    None if it names nothing that can be looked up, or is filled in later.
    """
    if "${{" in text:
        return None
    text = text.strip().removeprefix("azureml:")
    if short := re.fullmatch(_SHORT_FORM, text):
        if kind in (COMPUTES, DATASTORES):
            return Name(kind, text)
        return Name(kind, short["name"], short["version"], short["label"])
    found = re.fullmatch(_LONG_FORM, text, re.IGNORECASE | re.DOTALL)
    if found is None or found["kind"].lower() not in NOUNS:
        return None
    workspace = None
    if found["workspace"]:
        workspace = found["subscription"], found["group"], found["workspace"]
    name, version, label, registry = found.group("name", "version", "label", "registry")
    return Name(found["kind"].lower(), name, version, label, registry, workspace)


def asset_kind(data_type: str | None) -> str:
    """Where the asset of an input of this type is looked for."""
    return MODELS if data_type in MODEL_TYPES else DATA


def is_serverless(compute: str) -> bool:
    return compute.lower().removeprefix("azureml:") == "serverless"


def is_this_machine(compute: str) -> bool:
    return compute.lower().removeprefix("azureml:") == "local"
