"""The addresses of channels and indexes, which may hold credentials."""

import re

from amlio.diagnostics import shown
from amlio.diagnostics.secrets import remember
from amlio.environments.requirements import TEMPLATE
from amlio.environments.solving.answers import NoAnswer

# The first form is for a password with a `/` in it, which people forget to escape.
_LOGIN = re.compile(r"(?<=://)(?:[^/\s:@]*:(?!\d+/)\S*|[^/\s]*)@")
_CONDA_TOKEN = re.compile(r"(://[^/\s]+(?:/conda)?)/t/([^/\s]+)")
_QUERY = re.compile(r"(://[^?\s]+)\?[^\s)`']*")


def without_credentials(text: str) -> str:
    """An address, or a message with addresses in it, that is safe to show and to store."""
    return _QUERY.sub(r"\1", _CONDA_TOKEN.sub(r"\1", _LOGIN.sub("", text)))


def has_credentials(address: str) -> bool:
    return without_credentials(address) != address


def require_web_address(address: str) -> None:
    """Of what a file names, only an address on the web means the same here as in the image."""
    if token := _CONDA_TOKEN.search(address):
        remember(token[2])  # A finding may quote the line that it is in.
    name = shown(without_credentials(address))
    if TEMPLATE.search(re.sub(r"%[0-9A-Fa-f]{2}", "", address)):
        raise NoAnswer(f"the address {name} is filled in when the image is built")
    if not re.fullmatch(r"https?://[^\s/]\S*", address):
        raise NoAnswer(f"{name} is not on the web, so only the image's build can read it")
