"""Where conda's channels are for this user: the mirrors, proxies and certificates in .condarc."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from amlio.diagnostics import shown
from amlio.environments.solving.addresses import require_web_address
from amlio.environments.solving.answers import NoAnswer
from amlio.environments.solving.programs import network_variables

SYSTEM_FOLDERS = ("/etc/conda", "/var/lib/conda")
_MAPS = ("custom_channels", "custom_multichannels", "mirrored_channels", "proxy_servers")
_LISTS = ("default_channels", "migrated_channel_aliases")
_SCALARS = ("channel_alias", "ssl_verify", "remote_read_timeout_secs")
_SECONDS_TO_ANSWER = 20


class CondaSettings(NamedTuple):
    alias: str
    """What stands before a channel's name. If it is empty, rattler has its own."""
    groups: Mapping[str, list[str]]
    """Names that stand for several channels, as `defaults` does."""
    mirrors: Mapping[str, str]
    """The addresses of single channels, by name."""
    former_aliases: list[str]
    variables: Mapping[str, str]
    """The proxies and certificates, as variables that rattler reads."""
    verifies_tls: bool
    timeout: int

    def locate(self, channel: str, *, with_r: bool = False) -> list[str]:
        """The addresses of a channel that a file names, or names that rattler can look up."""
        channel = channel.strip().rstrip("/")
        if channel in self.groups:
            return [self._address(each) for each in self.groups[channel]]
        if channel == "defaults":
            # Its parts are also published as ordinary channels, and pixi reads it in this way too.
            return [self._address(each) for each in (("main", "r") if with_r else ("main",))]
        if not channel[:1].isalnum() or any(each in channel for each in ":$\\{ "):
            require_web_address(channel)
        return [self._address(channel.removeprefix("pkgs/"))]

    def _address(self, channel: str) -> str:
        for former in self.former_aliases:
            channel = channel.removeprefix(former.rstrip("/") + "/")
        if "://" in channel:
            return channel
        for name, address in self.mirrors.items():
            if channel == name or channel.startswith(f"{name}/"):
                return address.rstrip("/") + channel.removeprefix(name)
        return f"{self.alias.rstrip('/')}/{channel}" if self.alias else channel


def conda_settings() -> CondaSettings:
    try:
        return _understood(_merged())
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise NoAnswer("a setting in .condarc or a CONDA_ variable has the wrong form") from error


def _understood(settings: dict[str, Any]) -> CondaSettings:
    expand = os.path.expandvars  # People keep their tokens in variables.
    groups = dict(settings["custom_multichannels"])
    if settings.get("default_channels"):
        groups["defaults"] = settings["default_channels"]
    mirrors = {
        name: f"{expand(base).rstrip('/')}/{name}"
        for name, base in settings["custom_channels"].items()
    }
    mirrors |= {name: expand(each[0]) for name, each in settings["mirrored_channels"].items()}
    verify = str(settings.get("ssl_verify", True))
    variables = network_variables(
        bundle=os.path.expanduser(verify) if "/" in verify or "\\" in verify else "",
        http_proxy=expand(settings["proxy_servers"].get("http") or ""),
        https_proxy=expand(settings["proxy_servers"].get("https") or ""),
    )
    return CondaSettings(
        alias=expand(settings.get("channel_alias") or ""),
        groups={name: list(map(expand, members)) for name, members in groups.items()},
        mirrors=mirrors,
        former_aliases=list(map(expand, settings.get("migrated_channel_aliases", ()))),
        variables=variables,
        verifies_tls=verify.lower() not in ("false", "no", "off", "0"),
        timeout=max(1, int(float(settings.get("remote_read_timeout_secs", _SECONDS_TO_ANSWER)))),
    )


def _merged() -> dict[str, Any]:
    """The settings of all files. Later files win, and variables win over all."""
    settings: dict[str, Any] = {name: {} for name in _MAPS}
    for path in _files():
        for name, value in _read(path).items():
            if value is not None:
                settings[name] = settings[name] | value if name in _MAPS else value
    for name in (*_SCALARS, *_LISTS):
        if value := os.environ.get(f"CONDA_{name.upper()}"):
            settings[name] = value.replace(",", " ").split() if name in _LISTS else value
    if not all(isinstance(settings.get(name, []), list) for name in _LISTS):
        raise TypeError
    return settings


def _files() -> Iterator[Path]:
    """The files that may hold settings, in conda's own order."""
    variable, home = os.environ.get, os.path.expanduser("~")
    conda = variable("CONDA_EXE")
    root = variable("CONDA_ROOT") or (conda and os.path.dirname(os.path.dirname(conda)))
    config = variable("XDG_CONFIG_HOME") or f"{home}/.config"
    for folder in (*SYSTEM_FOLDERS, root, f"{config}/conda", f"{home}/.conda"):
        yield from _files_in(folder)
    yield from (Path(home, ".condarc"), Path(home, ".mambarc"))
    yield from _files_in(variable("CONDA_PREFIX"))
    yield from (Path(each) for each in (variable("CONDARC"), variable("MAMBARC")) if each)


def _files_in(folder: str | None) -> Iterator[Path]:
    if folder and os.path.isdir(folder):
        yield from (Path(folder, ".condarc"), Path(folder, "condarc"))
        yield from sorted(Path(folder).glob("condarc.d/*.y*ml"))


def _read(path: Path) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    try:
        return dict(yaml.safe_load(path.read_bytes()) or {})
    except (OSError, TypeError, ValueError, yaml.YAMLError) as error:
        raise NoAnswer(f"conda's settings in {shown(path)} cannot be read") from error
