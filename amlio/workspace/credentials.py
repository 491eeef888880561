"""The user's Azure sign-in, the cloud that it is for, and the secrets of storage accounts."""

import configparser
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from amlio.diagnostics import AzureError
from amlio.vocabulary.locations import Blob

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

_WITH_MANAGED_IDENTITY = ("", "prod", "managedidentitycredential")
# The Azure CLI's names, and obstore's.
_ACCOUNT_VARIABLES = ("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME")
_SECRET_VARIABLES = (
    "AZURE_STORAGE_KEY",
    "AZURE_STORAGE_ACCOUNT_KEY",
    "AZURE_STORAGE_ACCESS_KEY",
    "AZURE_STORAGE_SAS_TOKEN",
    "AZURE_STORAGE_SAS_KEY",
)

# With no handler, Python prints the chain's page-long report of each failure to stderr.
logging.getLogger("azure").addHandler(logging.NullHandler())


class Cloud(NamedTuple):
    name: str
    authority: str
    management: str
    storage: str


_PUBLIC = Cloud(
    "AzureCloud", "login.microsoftonline.com", "management.azure.com", "core.windows.net"
)
_SOVEREIGN = (
    Cloud(
        "AzureUSGovernment",
        "login.microsoftonline.us",
        "management.usgovcloudapi.net",
        "core.usgovcloudapi.net",
    ),
    Cloud(
        "AzureChinaCloud",
        "login.chinacloudapi.cn",
        "management.chinacloudapi.cn",
        "core.chinacloudapi.cn",
    ),
)
CLOUDS = {cloud.name.lower(): cloud for cloud in (_PUBLIC, *_SOVEREIGN)}


def az_folder() -> Path:
    return Path(os.environ.get("AZURE_CONFIG_DIR") or Path.home() / ".azure")


def az_settings() -> configparser.ConfigParser:
    """The Azure CLI's settings. Raises configparser.Error or UnicodeError if they are damaged."""
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    settings.read(az_folder() / "config", encoding="utf-8-sig")
    return settings


def chosen_cloud_name() -> str | None:
    """The cloud named by a variable of the Azure CLI or the SDK, or else by `az cloud set`."""
    name = os.environ.get("AZURE_CLOUD_NAME") or os.environ.get("AZUREML_CURRENT_CLOUD")
    if name or "ARM_CLOUD_METADATA_URL" in os.environ:  # From that, the SDK finds the cloud itself.
        return name
    with suppress(configparser.Error, UnicodeError):
        return az_settings().get("cloud", "name", fallback=None)
    return None


def current_cloud() -> Cloud:
    return CLOUDS.get((chosen_cloud_name() or "").lower(), _PUBLIC)


@cache
def default_credential(*, managed_identity: bool = True) -> "TokenCredential":
    """azure-identity's usual chain.

    From 1.23 on, AZURE_TOKEN_CREDENTIALS narrows that chain. Older versions are told here not to
    wait for a managed identity that the variable rules out.
    """
    from azure.identity import DefaultAzureCredential

    chosen = os.environ.get("AZURE_TOKEN_CREDENTIALS", "").strip().lower()
    options: dict[str, Any] = {}
    if not managed_identity or chosen not in _WITH_MANAGED_IDENTITY:
        options["exclude_managed_identity_credential"] = True
    if "AZURE_AUTHORITY_HOST" not in os.environ:
        options["authority"] = current_cloud().authority
    try:
        return DefaultAzureCredential(**options)
    except ValueError as error:
        hint = "check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_TOKEN_CREDENTIALS"
        first_sentence = str(error).partition(".")[0]
        raise AzureError(f"could not sign in to Azure: {first_sentence}", hint) from error


def connection_string() -> dict[str, str]:
    """The fields of AZURE_STORAGE_CONNECTION_STRING."""
    text = os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "")
    fields = {}
    for part in text.split(";"):
        key, _, value = part.partition("=")
        fields[key] = value
    return fields


def account_from_environment() -> str | None:
    return _first_set(_ACCOUNT_VARIABLES)


def secret_for(blob: Blob) -> str | None:
    """The SAS of the blob's URL, or else a key or SAS that the environment holds for its account.

    This is the one order for all access to blobs. Without a secret, callers read anonymously in
    case the data is public, and then use `default_credential`, if `may_sign_in` allows that.
    """
    return blob.sas or secret_from_environment(blob.account)


def secret_from_environment(account: str) -> str | None:
    parts = connection_string()
    secret = parts.get("AccountKey") or parts.get("SharedAccessSignature")
    if secret and parts.get("AccountName") == account:
        return secret
    if account_from_environment() == account:
        return _first_set(_SECRET_VARIABLES)
    return None


def is_sas(credential: object) -> bool:
    return isinstance(credential, str) and "sig=" in credential


def may_sign_in(blob: Blob) -> bool:
    """Whether the user's token may be sent to the blob's address. It never goes unencrypted."""
    return not blob.endpoint.startswith("http:")


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next((os.environ[name] for name in variables if os.environ.get(name)), None)
