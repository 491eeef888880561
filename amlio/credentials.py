"""The user's Azure sign-in."""

import logging
import os
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

_WITH_MANAGED_IDENTITY = ("", "prod", "managedidentitycredential")

# With no handler, Python prints the chain's page-long report of each failure to stderr.
logging.getLogger("azure").addHandler(logging.NullHandler())


@cache
def default_credential(*, managed_identity: bool = True) -> "TokenCredential":
    """azure-identity's usual chain.

    From 1.23 on, AZURE_TOKEN_CREDENTIALS narrows that chain. Older versions are told here not to
    wait for a managed identity that the variable rules out.
    """
    from azure.identity import DefaultAzureCredential

    chosen = os.environ.get("AZURE_TOKEN_CREDENTIALS", "").strip().lower()
    if managed_identity and chosen in _WITH_MANAGED_IDENTITY:
        return DefaultAzureCredential()
    return DefaultAzureCredential(exclude_managed_identity_credential=True)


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
