"""The user's Azure sign-in."""

import logging
import os
from functools import cache

from azure.core.credentials import TokenCredential
from azure.identity import DefaultAzureCredential

from amlio.diagnostics import AzureError

_WITH_MANAGED_IDENTITY = ("", "prod", "managedidentitycredential")

# With no handler, Python prints the chain's page-long report of each failure to stderr.
logging.getLogger("azure").addHandler(logging.NullHandler())


@cache
def default_credential() -> TokenCredential:
    """azure-identity's usual chain.

    From 1.23 on, AZURE_TOKEN_CREDENTIALS narrows that chain. Older versions are told here not to
    wait for a managed identity that the variable rules out.
    """
    if os.environ.get("AZURE_TOKEN_CREDENTIALS", "").strip().lower() in _WITH_MANAGED_IDENTITY:
        return DefaultAzureCredential()
    return DefaultAzureCredential(exclude_managed_identity_credential=True)


def not_signed_in(error: Exception) -> AzureError:
    said = [line.strip() for line in str(error).splitlines()]
    reason = next(
        (line for line in said if "AADSTS" in line or "Authentication failed" in line), ""
    )
    return AzureError(
        f"could not sign in to Azure: {reason[:300]}"
        if reason
        else "you are not signed in to Azure",
        "run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET",
    )
