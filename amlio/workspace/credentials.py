"""The user's Azure sign-in, and the cloud that it is for."""

import configparser
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

_WITH_MANAGED_IDENTITY = ("", "prod", "managedidentitycredential")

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
    """Raises configparser.Error or UnicodeError if the file is damaged."""
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    settings.read(az_folder() / "config", encoding="utf-8-sig")
    return settings


def chosen_cloud_name() -> str | None:
    """By the variable of the Azure CLI or of the SDK, or else by `az cloud set`."""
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
    return DefaultAzureCredential(**options)


def connection_string() -> dict[str, str]:
    text = os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "")
    return {key: value for key, _, value in (part.partition("=") for part in text.split(";"))}


def key_from_environment(account: str) -> dict[str, str] | None:
    """The variables are those of the Azure CLI."""
    parts = connection_string()
    for name, key in (
        (parts.get("AccountName"), parts.get("AccountKey")),
        (os.environ.get("AZURE_STORAGE_ACCOUNT"), os.environ.get("AZURE_STORAGE_KEY")),
    ):
        if name == account and key:
            return {"account_name": account, "account_key": key}
    return None
