"""From a URL to a store, with the credentials that suit it."""

import os
import re
from functools import cache, partial
from typing import Any

from obstore import store as obstores

from amlio.datasets.errors import DatasetError
from amlio.datasets.stores.azure import blob_store, short_form
from amlio.datasets.stores.base import Store
from amlio.datasets.stores.objects import ObjectStore, with_defaults
from amlio.diagnostics import shown
from amlio.vocabulary import locations

_FORMS = "name a folder, a blob URL, or a wasbs://, abfss://, az://, s3://, gs:// or memory:// URL"
# With one of these set and no key, the machine's metadata service is not to be asked.
_NO_METADATA = {
    "s3": ("AWS_EC2_METADATA_DISABLED", ("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE")),
    "gs": ("NO_GCE_CHECK", ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_SERVICE_ACCOUNT")),
}
# Without a token, GCS's client asks that service before a write, even when told not to sign.
_ANONYMOUS: dict[str, dict[str, Any]] = {
    "s3": {"skip_signature": True},
    "gs": {"skip_signature": True, "bearer_token": "anonymous"},
}


def store_at(url: str, parsed: locations.Location, options: dict[str, Any]) -> Store:
    scheme, _, rest = url.partition("://")
    if blob := (short_form(rest, options) if scheme == "az" else locations.as_blob(parsed)):
        return blob_store(blob, None, options)
    if scheme == "memory":
        return ObjectStore(url, partial(_memory, rest.strip("/")), is_shared=False)
    if scheme in _NO_METADATA:
        switch, keys = _NO_METADATA[scheme]
        has_key = any(map(os.environ.get, keys)) or any("key" in name for name in options)
        if os.environ.get(switch, "").lower() == "true" and not has_key:
            options = _ANONYMOUS[scheme] | options
        return ObjectStore(url.rstrip("/"), partial(_connect, url, options))
    if isinstance(parsed, locations.Web):
        label = re.sub(r"(?<=://)[^/]*@|\?.*", "", url)  # Without a password or a signature.
        return ObjectStore(label.rstrip("/"), partial(_connect, url, options))
    if scheme == "azureml":
        hint = "in a job, open the input's path; elsewhere, use the storage's own URL"
        raise DatasetError(f"{shown(url)} needs a workspace", hint)
    raise DatasetError(f"cannot open {shown(url)}", _FORMS)


@cache
def _memory(name: str) -> obstores.MemoryStore:
    return obstores.MemoryStore()


def _connect(url: str, options: dict[str, Any]) -> Any:
    variable = "AWS_ENDPOINT_URL" if url.startswith("s3") else "GOOGLE_BASE_URL"
    endpoint = options.get("endpoint") or options.get("base_url") or os.environ.get(variable) or url
    connect: Any = obstores.HTTPStore.from_url if url.startswith("http") else obstores.from_url
    return connect(url, **with_defaults(options, endpoint))
