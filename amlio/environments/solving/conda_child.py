"""Solves with rattler, in a process of its own: a request on stdin, and the answer on stdout."""

import asyncio
import json
import os
import re
import sys
from typing import Any

import rattler
from rattler.exceptions import GatewayError, InvalidMatchSpecError, SolverError

from amlio.environments.solving.answers import Answer, NoAnswer, Unreachable
from amlio.environments.solving.blame import Refused, Wanted, solve_or_blame
from amlio.environments.solving.gateways import (
    gateway_for,
    is_only_slow,
    sources_of,
    virtual_package,
)
from amlio.environments.solving.reasons import conda_refusal, network_failure

# As new as any base image, so that nothing is refused that one of them would take.
_LINUX = {"__unix": "0", "__linux": "6.8", "__glibc": "2.41", "__archspec": "1"}
_WITH_GPU = _LINUX | {"__cuda": "99"}
_NEEDS_GPU = "it can be installed only if the machine that builds the image has a GPU"


class _Solver:
    def __init__(self, request: dict[str, Any]) -> None:
        self._channels = sources_of(request["channels"])
        self._implied = sources_of(request["implied"])
        self._asked_all = True
        self._gateway = gateway_for(request, request["timeout"])
        self._patient_gateway = gateway_for(request, None)

    def answer(self, specs: list[str]) -> Answer:
        wanted = list(map(_wanted, specs))
        answer = solve_or_blame(wanted, self._attempt)
        unread = [spec for spec, each in zip(specs, wanted, strict=True) if not each.forms]
        unknown = dict.fromkeys(unread, "rattler cannot read it")
        return answer._replace(unknown=unknown, is_lasting=answer.is_lasting and self._asked_all)

    def _attempt(self, specs: list[str]) -> Answer | Refused:
        result = self._solve(specs, self._channels, _LINUX)
        if isinstance(result, str) and self._implied:
            implied, self._implied = self._implied, []
            try:
                result = self._solve(specs, self._channels + implied, _LINUX)
                self._channels += implied
            except Unreachable:
                if self._relies_on_the_image(specs):
                    raise
                self._asked_all = False
        if isinstance(result, Answer):
            return result
        doubt = ""
        if "__cuda" in result:
            with_gpu = self._solve(specs, self._channels, _WITH_GPU)
            if isinstance(with_gpu, Answer):
                doubt = _NEEDS_GPU
            else:
                result = with_gpu
        pins = {_wanted(spec).name: spec for spec in specs}
        return conda_refusal(result, pins)._replace(doubt=doubt)

    def _relies_on_the_image(self, specs: list[str]) -> bool:
        """Whether even Python must come from a channel that the file does not name."""
        needs_python = any(_wanted(spec).name in ("python", "pip") for spec in specs)
        return needs_python and isinstance(self._solve(["python"], self._channels, _LINUX), str)

    def _solve(
        self, specs: list[str], channels: list[rattler.MultiSource], system: dict[str, str]
    ) -> Answer | str:
        """The solution, or rattler's words for its refusal."""
        solving = rattler.solve(
            channels,
            [rattler.MatchSpec(spec) for spec in specs],
            gateway=self._gateway,
            platforms=["linux-64", "noarch"],
            virtual_packages=[virtual_package(name, version) for name, version in system.items()],
            channel_priority=rattler.ChannelPriority.Flexible,
            add_pip_as_python_dependency=True,
        )
        try:
            records = asyncio.run(solving)
        except SolverError as error:
            return str(error)
        except GatewayError as error:
            if is_only_slow(error) and self._gateway is not self._patient_gateway:
                self._gateway = self._patient_gateway
                return self._solve(specs, channels, system)
            raise Unreachable(network_failure(str(error))) from error
        packages = {each.name.normalized: str(each.version) for each in records}
        for_python = [
            each.name.normalized
            for each in records
            if any(re.match(r"python(?![\w.-])", needed) for needed in each.depends)
        ]
        return Answer(packages, [], {}, for_python)


def _wanted(text: str) -> Wanted:
    try:
        spec = rattler.MatchSpec(text)
    except InvalidMatchSpecError:
        return Wanted("", [])
    name = spec.name.normalized
    forms = [text]
    channel = "".join(text.rpartition("::")[:2])
    if spec.build and spec.version:
        forms.append(f"{channel}{name} {spec.version}")
    if minor := re.match(r"(?:==)?(\d+\.\d+)\.\d", spec.version or ""):
        forms.append(f"{channel}{name}={minor[1]}")
    if spec.version or spec.build:
        forms.append(channel + name)
    return Wanted(name, forms)


def main() -> None:
    request = json.load(sys.stdin)
    try:
        reply = _Solver(request).answer(request["specs"]).to_json()
    except NoAnswer as error:
        reply = {"failure": str(error), "is_unreachable": isinstance(error, Unreachable)}
    print(json.dumps(reply), flush=True)
    os._exit(0)  # rattler's threads may still wait for a registry.


if __name__ == "__main__":
    main()
