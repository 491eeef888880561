"""Solves and installs with rattler, in a process of its own that can be ended at any time.

The request comes on stdin, the log goes to stdout, and the reply to a file.
"""

import asyncio
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import GatewayError, InstallerError, InvalidMatchSpecError, SolverError
from rattler.install import InstallerReporter
from rattler.package_cache import PackageCache, ValidationMode

from amlio.diagnostics import count, shown
from amlio.environments.building.blueprints import USUAL_PYTHON
from amlio.environments.solving.answers import NoAnswer
from amlio.environments.solving.credentials import without_credentials
from amlio.environments.solving.gateways import (
    client_for,
    gateway_for,
    is_only_slow,
    sources_of,
    virtual_package,
)
from amlio.environments.solving.reasons import conda_refusal, network_failure, shortened

# Many networks block these, and conda-forge has nearly all that they have. Any other channel may
# be misspelt, or have a private package whose name is a stranger's on conda-forge.
_REPLACEABLE = ("defaults", "main", "anaconda", "r", "pytorch", "nvidia")
_RETRIES = 3

Channels = dict[str, list[str]]
Records = list[rattler.RepoDataRecord]


class _Builder:
    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request
        self._gateway = gateway_for(request, request["timeout"])
        self._platforms = [rattler.Subdir.current(), rattler.Subdir("noarch")]
        detected = (each.into_generic() for each in rattler.VirtualPackage.detect())
        # Images are usually built on machines without a GPU.
        self._system = [each for each in detected if each.name.normalized != "__cuda"]
        self._channels: Channels = request["channels"]
        self._specs: list[str] = request["specs"]
        self._unreachable: dict[str, str] = {}
        self.notes: list[str] = []

    async def build(self) -> None:
        await self._replace_unreachable_channels()
        records = await self._solved()
        if not any(each.name.normalized == "python" for each in records):
            self.notes.append(
                f"the file names no Python, so {USUAL_PYTHON} stands in for the image's"
            )
            self._specs.append(f"python={USUAL_PYTHON}")
            records = await self._solved()
        for each in sorted(records, key=lambda each: each.name.normalized):
            _log(f"  {each.name.normalized} {each.version} {each.build}")
        megabytes = sum(each.size or 0 for each in records) / 1e6
        _log(f"Fetching {count(len(records), 'package')}, {megabytes:,.0f} MB")
        await self._install(records)

    async def _replace_unreachable_channels(self) -> None:
        self._unreachable = await self._failures(self._channels)
        for label, failure in self._unreachable.items():
            if label not in _REPLACEABLE:
                raise NoAnswer(
                    f"a channel cannot be reached: {failure}; "
                    "check its name, the network and the mirrors in .condarc"
                )
        if not self._unreachable:
            return
        kept = {
            name: each for name, each in self._channels.items() if name not in self._unreachable
        }
        self._channels = kept | {"conda-forge": self._request["conda_forge"]}
        for label, failure in self._unreachable.items():
            self._specs = [spec.removeprefix(f"{label}::") for spec in self._specs]
            self.notes.append(
                f"the channel {label} could not be reached when this environment was built "
                f"({failure}), so conda-forge stood in for it; Azure may install other builds or "
                "versions, and after `amlio clean` the channel is tried again"
            )

    async def _failures(self, channels: Channels) -> dict[str, str]:
        """The reason for each channel that cannot be reached, by its label."""
        failures = await asyncio.gather(*map(self._failure, sources_of(channels)))
        return {label: each for label, each in zip(channels, failures, strict=True) if each}

    async def _failure(self, source: rattler.MultiSource) -> str | None:
        try:
            await self._gateway.query([source], self._platforms, ["python"], recursive=False)
        except GatewayError as error:
            if not is_only_slow(error):
                return network_failure(str(error))
            self._gateway = gateway_for(self._request, None)
        return None

    async def _solved(self) -> Records:
        result = await self._attempt()
        implied = self._request["implied"]
        if isinstance(result, str) and implied and not await self._failures(implied):
            self._channels |= implied
            result = await self._attempt()
        if isinstance(result, str) and "__cuda" in result:
            self._system.append(virtual_package("__cuda", "99"))
            self.notes.append("Azure can build it only on a machine that has a GPU")
            result = await self._attempt()
        if isinstance(result, str):
            _log(result)
            raise NoAnswer(self._refusal(result))
        return result

    async def _attempt(self) -> Records | str:
        """The solved packages, or rattler's words for its refusal."""
        try:
            return await rattler.solve(
                sources_of(self._channels),
                [_match_spec(spec) for spec in self._specs],
                gateway=self._gateway,
                platforms=self._platforms,
                virtual_packages=self._system,
                channel_priority=rattler.ChannelPriority.Flexible,
                add_pip_as_python_dependency=True,
            )
        except SolverError as error:
            return str(error)
        except GatewayError as error:
            raise NoAnswer(f"a channel cannot be reached: {network_failure(str(error))}") from error

    def _refusal(self, text: str) -> str:
        pins = {_match_spec(spec).name.normalized: spec for spec in self._specs}
        refusal = f"conda cannot install its packages: {conda_refusal(text, pins).reason}"
        if not self._unreachable:
            return refusal
        skipped = " and ".join(self._unreachable)
        return f"{refusal}; Azure may succeed, since this machine cannot reach {skipped}"

    async def _install(self, records: Records) -> None:
        # An environment's files are hard links into this cache, so a job may have changed it.
        cache = PackageCache.new_layered([self._request["packages"]], False, ValidationMode.full())
        try:
            await rattler.install(
                records,
                self._request["prefix"],
                package_cache=cache,
                client=client_for(self._request, None, _RETRIES),
                execute_link_scripts=True,
                reporter=_Reporter(len(records)),  # type: ignore[abstract]
            )
        except InstallerError as error:
            _log(str(error))
            raise NoAnswer(
                f"a conda package cannot be fetched or unpacked: {shortened(str(error))}"
            ) from error


class _Reporter(InstallerReporter):
    def __init__(self, total: int) -> None:
        self._done, self._total = 0, total

    def on_link_start(self, operation: int, package_name: str) -> int:
        self._done += 1
        _log(f"Installing {package_name} ({self._done} of {count(self._total, 'package')})")
        return 0


def _match_spec(text: str) -> rattler.MatchSpec:
    try:
        return rattler.MatchSpec(text)
    except InvalidMatchSpecError as error:
        raise NoAnswer(f"conda cannot read the requirement {shown(text)}") from error


def _log(text: str) -> None:
    os.write(1, f"{text}\n".encode())  # In one piece, since rattler reports from several threads.


def _end_with(parent: int) -> None:
    """Ends this process once amlio is gone, so that no later build waits for its lock."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def main() -> None:
    request = json.load(sys.stdin)
    threading.Thread(target=_end_with, args=(request["parent"],), daemon=True).start()
    builder = _Builder(request)
    try:
        asyncio.run(builder.build())
        reply: dict[str, Any] = {"notes": builder.notes}
    except NoAnswer as error:
        reply = {"failure": without_credentials(str(error))}
    Path(request["reply"]).write_text(json.dumps(reply))
    os._exit(0)  # rattler's threads may still wait for a registry.


if __name__ == "__main__":
    main()
