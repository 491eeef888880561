"""Finds out which workspace the user means. It never guesses, and needs no SDK."""

import configparser
import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from amlio.diagnostics import UsageError, shown
from amlio.workspace.credentials import az_folder, az_settings, chosen_cloud_name

_FLAGS = ("--subscription ID", "-g GROUP", "-w WORKSPACE")
_VARIABLES = ("AZURE_SUBSCRIPTION_ID", "AZURE_DEFAULTS_GROUP", "AZURE_DEFAULTS_WORKSPACE")
_CONFIG_KEYS = ("subscription_id", "resource_group", "workspace_name")
_CONFIG_FILES = tuple(
    folder + name
    for folder in (".azureml/", "aml_config/", "")
    for name in ("config.json", "project.json")
)
_SCOPE = re.compile(r"/subscriptions/([^/]+)/resourceGroups/([^/]+)/.*/workspaces/([^/]+)", re.I)
_RUN_HERE = " to run on Azure, or --local to run on this machine"
_Parts = tuple[str | None, ...]
"""A subscription, a group and a workspace's name, as far as one source gives them."""


class Workspace(NamedTuple):
    subscription: str
    group: str
    name: str

    @property
    def flags(self) -> str:
        return shlex.join(["-g", self.group, "-w", self.name, "--subscription", self.subscription])

    def __str__(self) -> str:
        return f"workspace {shown(self.name)} in group {shown(self.group)}"


def find_workspace(
    subscription: str | None, group: str | None, name: str | None, otherwise: str = _RUN_HERE
) -> Workspace:
    """The chosen workspace, or NoWorkspace.

    Each part comes from the first that has it: flags, variables, config.json, az's defaults.
    """
    parts: _Parts = (subscription, group, name)
    sources = _sources()  # Read only as far as needed, since a later one may be damaged.
    while not all(parts) and (source := next(sources, None)):
        parts = tuple(mine or theirs for mine, theirs in zip(parts, source, strict=True))
    if not all(parts):
        missing = " ".join(flag for flag, part in zip(_FLAGS, parts, strict=True) if not part)
        raise NoWorkspace("no Azure ML workspace is chosen", f"pass {missing}{otherwise}")
    return Workspace(*map(str, parts))


class NoWorkspace(UsageError):
    """No source names the workspace in full."""


def _sources() -> Iterator[_Parts]:
    yield tuple(map(os.environ.get, _VARIABLES))
    # The nearest wins. The SDK would prefer a distant .azureml/config.json to one right here.
    here = Path.cwd()
    paths = (folder / name for folder in (here, *here.parents) for name in _CONFIG_FILES)
    for path in paths:
        if found := _from_config(path):
            yield found
            break
    yield _from_az()


def _from_config(path: Path) -> _Parts | None:
    """The workspace in a config.json, or None: many other tools have a file of that name."""
    try:
        raw = path.read_bytes()
    except OSError:
        return None
    try:
        config = json.loads(raw)
    except ValueError as error:
        if b"workspace_name" in raw:
            raise UsageError(f"{shown(path)} is not valid JSON: {error}", "correct it") from error
        return None
    if not isinstance(config, dict):
        return None
    if scope := _SCOPE.match(str(config.get("Scope"))):
        return scope.groups()
    return tuple(map(config.get, _CONFIG_KEYS)) if "workspace_name" in config else None


def _from_az() -> _Parts:
    folder = az_folder()
    try:
        defaults = az_settings()
    except (configparser.Error, UnicodeError) as error:
        message = f"{shown(folder / 'config')} cannot be read as the Azure CLI's settings"
        raise UsageError(message, "correct it, or pass -g, -w and --subscription") from error
    group = defaults.get("defaults", "group", fallback=None)
    name = defaults.get("defaults", "workspace", fallback=None)
    return _default_subscription(folder / "azureProfile.json"), group, name


def _default_subscription(profile: Path) -> str | None:
    """The subscription that `az account set` chose. Each cloud may have its own."""
    cloud = (chosen_cloud_name() or "AzureCloud").lower()
    with suppress(OSError, ValueError, LookupError, TypeError):
        for account in json.loads(profile.read_bytes())["subscriptions"]:
            if account.get("isDefault") and account.get("environmentName", cloud).lower() == cloud:
                return str(account["id"])
    return None
