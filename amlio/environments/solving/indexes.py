"""Where pip's packages are for this user and this file, as settings that uv understands."""

import configparser
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from amlio.diagnostics import shown
from amlio.environments.solving.addresses import require_web_address
from amlio.environments.solving.answers import NoAnswer
from amlio.environments.solving.programs import network_variables

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SYSTEM_FOLDER = "/etc"
# Others, such as UV_OVERRIDE and UV_EXCLUDE_NEWER, would change the answer, and pip has none of it.
_PASSED_TO_UV = ("UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS")


class Indexes(NamedTuple):
    main: str = ""
    """If it is empty, uv has its own."""
    extra: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    """For `--find-links`."""
    only_links: bool = False
    insecure_hosts: tuple[str, ...] = ()
    network: tuple[tuple[str, str], ...] = ()
    """The proxies, certificates and timeouts, as variables that uv reads."""

    @property
    def addresses(self) -> list[str]:
        return [each for each in (self.main, *self.extra, *self.links) if each]

    def with_options(self, options: Iterable[tuple[str, str]]) -> "Indexes":
        """Adds what a file says, with each option in its long form."""
        main, extra, links, hosts = "", [], [], []
        only_links = self.only_links
        for name, value in options:
            if name in ("--index-url", "--pypi-url", "--extra-index-url", "--find-links"):
                require_web_address(value)
            if name in ("--index-url", "--pypi-url"):
                main = value
            elif name == "--extra-index-url":
                extra.append(value)
            elif name == "--find-links":
                links.append(value)
            elif name == "--trusted-host":
                hosts.append(value)
            elif name == "--no-index":
                only_links = True
        # The user's own indexes stand in for the public one, which this file then does not use.
        file_says_no_index = only_links and not self.only_links
        own = Indexes() if main or file_says_no_index else self
        return self._replace(
            main=main or own.main,
            extra=tuple(dict.fromkeys((*own.extra, *extra))),
            links=tuple(dict.fromkeys((*own.links, *links))),
            only_links=only_links and not (main and self.only_links),
            insecure_hosts=(*self.insecure_hosts, *hosts),
        )

    def variables(self) -> dict[str, str]:
        """The settings as uv's variables.

        Unlike arguments, these are hidden from other users, and cannot be taken for options.
        """
        variables = {
            "UV_DEFAULT_INDEX": self.main,
            "UV_INDEX": " ".join(self.extra),
            "UV_FIND_LINKS": ",".join(each.replace(",", "%2C") for each in self.links),
            "UV_INSECURE_HOST": " ".join(self.insecure_hosts),
        }
        return dict(self.network) | {name: value for name, value in variables.items() if value}

    def variables_for_pip(self) -> dict[str, str]:
        network = dict(self.network)
        variables = {
            "PIP_INDEX_URL": self.main,
            "PIP_EXTRA_INDEX_URL": " ".join(self.extra),
            "PIP_FIND_LINKS": " ".join(self.links),
            "PIP_NO_INDEX": "1" if self.only_links else "",
            "PIP_TRUSTED_HOST": " ".join(self.insecure_hosts),
            "PIP_CERT": network.get("SSL_CERT_FILE") or network.get("SSL_CERT_DIR"),
            "PIP_CLIENT_CERT": network.get("SSL_CLIENT_CERT"),
        }
        return network | {name: value for name, value in variables.items() if value}


def user_indexes() -> Indexes:
    """The user's settings for pip and for uv. Where both name a main index, uv's wins."""
    pip, uv = _pip_settings(), _uv_settings()
    proxy = pip.get("proxy", "")
    network = network_variables(os.path.expanduser(pip.get("cert", "")), proxy, proxy)
    network |= {name: os.environ[name] for name in _PASSED_TO_UV if name in os.environ}
    if "client-cert" in pip:
        network["SSL_CLIENT_CERT"] = os.path.abspath(os.path.expanduser(pip["client-cert"]))
    links = [*pip.get("find-links", "").split(), *uv.links]
    return Indexes(
        main=_as_address(uv.main or pip.get("index-url", "")),
        extra=tuple(map(_as_address, [*pip.get("extra-index-url", "").split(), *uv.extra])),
        # pip passes over a folder that is not there.
        links=tuple(_as_address(each) for each in links if "://" in each or os.path.exists(each)),
        only_links=pip.get("no-index", "").lower() in ("1", "true", "yes", "on"),
        insecure_hosts=(*pip.get("trusted-host", "").split(), *uv.insecure_hosts),
        network=tuple(network.items()),
    )


def _as_address(location: str) -> str:
    if not location or "://" in location:
        return location
    return Path(os.path.abspath(os.path.expanduser(location))).as_uri()


def _pip_settings() -> dict[str, str]:
    """pip's settings. Later files win, `[install]` beats `[global]`, and variables beat all."""
    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files():
        try:
            parser.read(path, encoding="utf-8")
        except (configparser.Error, UnicodeError) as error:
            raise NoAnswer(f"pip's settings in {shown(path)} cannot be read") from error
    sections = [each for each in ("global", "install") if parser.has_section(each)]
    pairs = [pair for section in sections for pair in parser.items(section)]
    for name, value in os.environ.items():
        if name.startswith("PIP_"):
            pairs.append((name.removeprefix("PIP_"), value))
    return {name.lower().replace("_", "-"): value for name, value in pairs if value}


def _pip_files() -> Iterator[str]:
    variable, home = os.environ.get, os.path.expanduser("~")
    named = variable("PIP_CONFIG_FILE")
    if named == os.devnull:
        return
    shared = variable("XDG_CONFIG_DIRS") or f"{SYSTEM_FOLDER}/xdg"
    yield from (f"{folder}/pip/pip.conf" for folder in shared.split(os.pathsep))
    yield f"{SYSTEM_FOLDER}/pip.conf"
    if not (named and os.path.exists(named)):
        yield f"{home}/.pip/pip.conf"
        yield f"{_config_folder()}/pip/pip.conf"
        yield f"{home}/Library/Application Support/pip/pip.conf"
        yield f"{variable('APPDATA') or home}/pip/pip.ini"
    yield from (f"{sys.prefix}/{name}" for name in ("pip.conf", "pip.ini"))
    if named:
        yield named


def _config_folder() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def _uv_settings() -> Indexes:
    """uv's indexes, from its variables and the user's uv.toml.

    A project's own uv.toml is not read, since it has no effect in the image.
    """
    variable = os.environ.get
    files = (f"{SYSTEM_FOLDER}/uv/uv.toml", f"{_config_folder()}/uv/uv.toml")
    named = variable("UV_CONFIG_FILE")
    main, extra = "", list[str]()
    for path in filter(os.path.isfile, [named] if named else files):
        try:
            found = _indexes_in(tomllib.loads(Path(path).read_text(encoding="utf-8")))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise NoAnswer(f"uv's settings in {shown(path)} cannot be read") from error
        main = found.main or main
        extra += found.extra
    extra += f"{variable('UV_INDEX', '')} {variable('UV_EXTRA_INDEX_URL', '')}".split()
    return Indexes(
        main=_with_login(variable("UV_DEFAULT_INDEX") or variable("UV_INDEX_URL") or main),
        extra=tuple(map(_with_login, extra)),
        links=tuple(filter(None, variable("UV_FIND_LINKS", "").split(","))),
        insecure_hosts=tuple(variable("UV_INSECURE_HOST", "").split()),
    )


def _indexes_in(settings: Mapping[str, Any]) -> Indexes:
    settings = {**settings, **settings.get("pip", {})}
    main, extra = settings.get("index-url", ""), list(settings.get("extra-index-url", ()))
    for index in settings.get("index", ()):
        address = f"{index['name']}={index['url']}" if "name" in index else index["url"]
        if index.get("default"):
            main = address
        elif not index.get("explicit"):
            extra.append(address)
    return Indexes(main, tuple(extra))


def _with_login(index: str) -> str:
    """The address of `NAME=ADDRESS`, with the login that uv's variables give for that name."""
    named = re.fullmatch(r"([\w.-]+)=(.*)", index)
    if named is None:
        return index
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", named[1]).upper()
    login = [quote(os.environ.get(f"{prefix}_{each}", ""), "") for each in ("USERNAME", "PASSWORD")]
    return named[2].replace("://", f"://{':'.join(login)}@", 1) if any(login) else named[2]
