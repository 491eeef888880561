"""Takes logins and tokens out of the addresses of channels and indexes."""

import re

CONDA_TOKEN = re.compile(r"(://[^/\s]+(?:/conda)?)/t/([^/\s]+)")
# The first form is for a password with a `/` in it, which people forget to escape.
_LOGIN = re.compile(r"(?<=://)(?:[^/\s:@]*:(?!\d+/)\S*|[^/\s]*)@")
_QUERY = re.compile(r"(://[^?\s]+)\?[^\s)`']*")


def without_credentials(text: str) -> str:
    """An address, or a message with addresses in it, that is safe to show and to store."""
    return _QUERY.sub(r"\1", CONDA_TOKEN.sub(r"\1", _LOGIN.sub("", text)))


def without_logins(text: str) -> str:
    """Like `without_credentials`, but an address keeps its query and a branch after `@`."""
    return CONDA_TOKEN.sub(r"\1", re.sub(r"(?<=://)[^/\s]*@", "", text))


def has_credentials(address: str) -> bool:
    return without_credentials(address) != address
