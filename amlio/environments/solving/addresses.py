"""Which of the addresses in a user's file can be asked from this machine."""

import re

from amlio.diagnostics import shown
from amlio.diagnostics.secrets import remember
from amlio.environments.requirements import TEMPLATE
from amlio.environments.solving.answers import NoAnswer
from amlio.environments.solving.credentials import CONDA_TOKEN, without_credentials


def require_web_address(address: str) -> None:
    """Raises `NoAnswer` unless the address means the same on this machine as in the image."""
    if token := CONDA_TOKEN.search(address):
        remember(token[2])  # A finding may quote the line that it is in.
    name = shown(without_credentials(address))
    if TEMPLATE.search(re.sub(r"%[0-9A-Fa-f]{2}", "", address)):
        raise NoAnswer(f"the address {name} is filled in when the image is built")
    if not re.fullmatch(r"https?://[^\s/]\S*", address):
        raise NoAnswer(f"{name} is not on the web, so only the image's build can read it")
