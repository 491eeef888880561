"""Makes rattler's objects from a request. Only the processes that run rattler import this."""

from typing import Any

import rattler
from rattler.exceptions import GatewayError, InvalidChannelError
from rattler.networking import Client
from rattler.package import BuildString

from amlio.environments.solving.answers import NoAnswer


def client_for(request: dict[str, Any], timeout: int | None, retries: int = 0) -> Client:
    config = rattler.Config.from_toml("" if request["verifies_tls"] else "tls-no-verify = true")
    return Client.from_config(config, max_retries=retries, timeout=timeout)


def gateway_for(request: dict[str, Any], timeout: int | None) -> rattler.Gateway:
    return rattler.Gateway(request["cache"], client=client_for(request, timeout))


def is_only_slow(error: GatewayError) -> bool:
    """Whether a download had begun when it timed out. On a slow line it may be going well."""
    return "response body" in str(error) and "timed out" in str(error)


def sources_of(channels: dict[str, list[str]]) -> list[rattler.MultiSource]:
    try:
        return [rattler.MultiSource(label, addresses) for label, addresses in channels.items()]
    except (InvalidChannelError, ValueError) as error:
        raise NoAnswer("a channel's name or address cannot be read") from error


def virtual_package(name: str, version: str) -> rattler.GenericVirtualPackage:
    build = BuildString("x86_64" if name == "__archspec" else "0")
    return rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), build)
