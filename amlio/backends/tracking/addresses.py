"""Finds the store behind a tracking address."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from amlio.backends.tracking.file_store import FileStore
from amlio.backends.tracking.metrics import Store, Unreadable
from amlio.backends.tracking.sqlite_store import SqliteStore
from amlio.diagnostics import redact, shown

ADDRESS_VARIABLE = "MLFLOW_TRACKING_URI"
_SIGN_IN = re.compile(r"(?<=://)(.*)@")


def without_secrets(address: str) -> str:
    """An address that may be stored and printed."""
    if address.startswith(("/", "file:", "sqlite:")):
        return address.partition("?")[0]
    return redact(_SIGN_IN.sub("", address).partition("?")[0])


def is_server(address: str) -> bool:
    return address.startswith(("http://", "https://"))


def folder_at(address: str) -> Path | None:
    """The folder of a file store's address. None for any other kind of address."""
    if address.startswith("file:"):
        return Path(unquote(re.sub(r"^file:(//(localhost)?)?", "", address)))
    if ":" in address.partition("/")[0] or address.startswith("databricks"):
        return None
    return Path(address)


def store_at(address: str, variables: Mapping[str, str]) -> Store:
    """The store at an address, which must hold no secrets.

    The credentials in `variables` are sent only to the server that those variables name.
    """
    if is_server(address):
        is_named = without_secrets(variables.get(ADDRESS_VARIABLE, "")) == address
        return _server(address, variables if is_named else {})
    if address.startswith("sqlite:///"):
        return SqliteStore(_require_absolute(Path(address.removeprefix("sqlite:///")), address))
    if folder := folder_at(address):
        return FileStore(_require_absolute(folder, address))
    raise Unreadable(
        f"amlio cannot read the tracking address {shown(address)}",
        f"unset {ADDRESS_VARIABLE}, or name a folder, a SQLite file or an HTTP server",
    )


def _require_absolute(path: Path, address: str) -> Path:
    if not path.is_absolute():
        raise Unreadable(
            f"the tracking address {shown(address)} lies in the job's working folder",
            f"unset {ADDRESS_VARIABLE}, or give an absolute path",
        )
    return path


def _server(address: str, variables: Mapping[str, str]) -> Store:
    from amlio.backends.tracking.server import Server  # `requests` is slow to import.

    if variables.get("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1"):
        return Server(address, _authorization(variables), verify=False)
    certificate = variables.get("MLFLOW_TRACKING_SERVER_CERT_PATH")
    return Server(address, _authorization(variables), verify=certificate or True)


def _authorization(variables: Mapping[str, str]) -> str | None:
    user = variables.get("MLFLOW_TRACKING_USERNAME")
    password = variables.get("MLFLOW_TRACKING_PASSWORD")
    if in_address := _SIGN_IN.search(variables.get(ADDRESS_VARIABLE, "")):
        return _basic(unquote(in_address[1]))
    if user and password:
        return _basic(f"{user}:{password}")
    token = variables.get("MLFLOW_TRACKING_TOKEN")
    return f"Bearer {token}" if token else None


def _basic(user_and_password: str) -> str:
    return f"Basic {base64.b64encode(user_and_password.encode()).decode()}"
