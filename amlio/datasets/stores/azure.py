"""Azure Blob Storage, with the credential that suits it."""

import os
from datetime import datetime, timedelta, timezone
from functools import partial
from typing import Any
from urllib.parse import quote

import obstore
from obstore import store as obstores

from amlio.datasets.errors import DatasetError
from amlio.datasets.stores.base import Store
from amlio.datasets.stores.objects import ObjectStore, with_defaults
from amlio.datasets.stores.public import PublicFirst
from amlio.diagnostics import AzureError, shown
from amlio.diagnostics.errors import not_signed_in
from amlio.vocabulary import locations
from amlio.workspace import credentials

_AZURE_ACCESS = (
    *("account_key", "access_key", "sas_key", "sas_token", "token", "use_emulator"),
    *("skip_signature", "credential_provider"),
)


class _Blobs(ObjectStore):
    failure = AzureError
    access_hint = "you need a Storage Blob Data role on the account, or a SAS in the URL"

    def delete(self, name: str) -> None:
        """Deletes a blob with a plain request. Azurite cannot parse obstore's batch request."""
        import requests
        from urllib3 import Retry

        provider = self._client.credential_provider
        access = provider() if provider else self._client.config
        url, headers = f"{self.label}/{quote(name)}", {"x-ms-version": "2023-11-03"}
        if sas := access.get("sas_token") or access.get("sas_key"):
            url += f"?{sas.lstrip('?')}"
        elif token := access.get("token"):
            headers["Authorization"] = f"Bearer {token}"
        else:
            signed = obstore.sign(self._client, "DELETE", name, timedelta(hours=1))
            url += f"?{signed.partition('?')[2]}"
        passing = (429, 500, 502, 503, 504)
        retries = Retry(8, status_forcelist=passing, backoff_factor=0.05, raise_on_status=False)
        try:
            with requests.Session() as session:
                for scheme in ("http://", "https://"):  # These replace the default adapters.
                    session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retries))
                status = session.delete(url, headers=headers, timeout=60).status_code
        except requests.RequestException as error:
            raise self._failure("delete", name, OSError(type(error).__name__)) from None
        if status not in (202, 404):
            raise self._failure("delete", name, OSError(f"status code: {status}"))


def blob_store(blob: locations.Blob, credential: Any, options: dict[str, Any]) -> Store:
    """The store at a blob location. With no credential given, `secret_for` looks for one."""
    label = f"{blob.endpoint}/{blob.container}/{blob.path}".rstrip("/")

    def store(**settings: Any) -> ObjectStore:
        return _Blobs(label, partial(_connect, blob, settings | options))

    if any(name in options for name in _AZURE_ACCESS):
        return store()
    # Always by a provider: obstore would let variables that it reads itself outrank a SAS.
    credential = credential or credentials.secret_for(blob)
    if credential:
        return store(credential_provider=partial(_provide, credential))
    is_in_variables = any(f"AZURE_STORAGE_{name.upper()}" in os.environ for name in _AZURE_ACCESS)
    if is_in_variables and credentials.account_from_environment() in (None, blob.account):
        return store()  # obstore reads them itself, as its users expect.
    public = store(skip_signature=True)
    if not credentials.may_sign_in(blob):
        return public
    return PublicFirst(public, store(credential_provider=partial(_token, None)))


def short_form(rest: str, options: dict[str, Any]) -> locations.Blob:
    """az://CONTAINER/PATH, whose account is named elsewhere."""
    given, variables = credentials.connection_string(), os.environ
    account = (
        options.get("account_name")
        or credentials.account_from_environment()
        or given.get("AccountName")
    )
    if not account:
        hint = "set AZURE_STORAGE_ACCOUNT, or use the blob's full URL"
        raise DatasetError(f"{shown(f'az://{rest}')} names no account", hint)
    endpoint = (
        options.get("endpoint")
        or variables.get("AZURE_STORAGE_ENDPOINT")
        or (given.get("AccountName") == account and given.get("BlobEndpoint"))
        or f"https://{account}.blob.{credentials.current_cloud().storage}"
    )
    container, _, path = rest.partition("/")
    return locations.Blob("az", account, endpoint.rstrip("/"), container, path)


def _connect(blob: locations.Blob, options: dict[str, Any]) -> Any:
    named = {"account_name": blob.account, "endpoint": blob.endpoint} | options
    prefix = blob.path.strip("/") or None
    return obstores.AzureStore(blob.container, prefix=prefix, **with_defaults(named, blob.endpoint))


def _provide(credential: Any) -> dict[str, Any]:
    """A SAS, an account's key or a token, in the form that obstore asks a provider for."""
    if credentials.is_sas(credential):
        return {"sas_token": credential.removeprefix("?"), "expires_at": None}
    if isinstance(credential, str):
        return {"access_key": credential, "expires_at": None}
    return _token(credential)


def _token(credential: Any) -> dict[str, Any]:
    try:
        source = credential or credentials.default_credential()
        token = source.get_token("https://storage.azure.com/.default")
    except Exception as error:
        raise not_signed_in(error) from None
    expiry = datetime.fromtimestamp(token.expires_on, timezone.utc)
    return {"token": token.token, "expires_at": expiry}
