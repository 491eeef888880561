"""Runs `uv pip compile`, and reads what it reports. uv is never allowed to build a package.

uv's result hides what it passed over and which index turned it away, so its log is read too.
That is why the extra `envs` allows only versions of uv that have been tested.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from sys import executable
from typing import NamedTuple

from uv import find_uv_bin

from amlio.environments.solving.answers import NoAnswer, Unreachable
from amlio.environments.solving.cache import listings_folder
from amlio.environments.solving.credentials import without_credentials
from amlio.environments.solving.indexes import Indexes
from amlio.environments.solving.programs import new_deadline, run_solver
from amlio.environments.solving.reasons import network_failure, shortened

_UV = find_uv_bin()  # Not in a thread, where its first use of `sysconfig` could be a race.
_OPTIONS = (
    *("--no-header", "--no-annotate", "--color=never", "--no-python-downloads"),
    "--index-strategy=unsafe-best-match",  # pip looks in all indexes, and uv in the first.
    "--python-platform=x86_64-manylinux_2_40",  # As new as any base image.
    f"--python={executable}",  # Or uv would look for one of the version that it solves for.
)
_VARIABLES = {
    "UV_HTTP_TIMEOUT": "10",
    "UV_HTTP_RETRIES": "1",
    "UV_NO_WRAP": "1",
    "RUST_LOG": (
        "uv_resolver::resolver=debug,uv_resolver::candidate_selector=trace,"
        "uv_client::cached_client=trace"
    ),
}
_LOG_LINE = re.compile(r"^(?:TRACE|DEBUG|INFO|WARN) .*\n", re.M)
_SEARCHED = re.compile(r"Searching for a compatible version of ([\w-]+).* \((.*)\)$", re.M)
_FOUND = re.compile(r"Found candidate for package (\S+) with range (.*) after \d+ steps: (\S+)")
_UNUSABLE = re.compile(r"Returning incompatible candidate for package (\S+) with range (.*) after")
_RESPONSE = re.compile(
    r"(?:with status (\d+) [\w ]*|Found fresh response) ?for: ([^?\s]+)/[^/?\s]+/(?:\?\S*)?\n"
)
_URL_DEPENDENCY = re.compile(r"Package `(\S+)` was included as a URL dependency")


class Release(NamedTuple):
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


class UvResult(NamedTuple):
    packages: dict[str, str] | None
    """None after a refusal."""
    message: str
    passed_over: dict[Release, bool]
    """Those without a usable wheel, and whether something asked for just that version."""
    from_url: str | None
    """A package that another takes from a URL, which uv refuses to follow."""


class Uv:
    def __init__(self, indexes: Indexes, python: str, scratch: Path) -> None:
        self.indexes, self.python, self.scratch = indexes, python, scratch
        self.cache = listings_folder("uv", indexes.addresses, scratch)
        self._deadline = new_deadline()
        self.statuses: defaultdict[str, set[int]] = defaultdict(set)
        """How each index has answered so far, by its address without credentials."""

    def file(self, name: str, lines: Iterable[object]) -> str:
        (self.scratch / name).write_text("".join(f"{each}\n" for each in lines), encoding="utf-8")
        return name

    def solve(self, requirements: Sequence[str], *options: str) -> UvResult:
        return self._run(requirements, "--no-config", "--no-build", *options)

    def newest_source(self, name: str, versions: str) -> str | None:
        """The version of the newest source package that pip would take for this Python.

        uv has no need to fetch it, since it is told the metadata, and follows no dependencies.
        """
        settings = self.file("metadata.toml", ["[[dependency-metadata]]", f'name = "{name}"'])
        options = "--only-binary=:all:", f"--no-binary={name}", "--no-deps", "--prerelease=allow"
        packages = self._run([name + versions], f"--config-file={settings}", *options).packages
        return packages.get(name) if packages else None

    def _run(self, requirements: Sequence[str], *options: str) -> UvResult:
        command = (
            *(_UV, "pip", "compile", "-", *_OPTIONS, *options),
            *(f"--python-version={self.python}", f"--cache-dir={self.cache}"),
            *(["--no-index"] if self.indexes.only_links else []),
        )
        variables = _VARIABLES | self.indexes.variables()
        done = run_solver(command, "\n".join(requirements), self.scratch, variables, self._deadline)
        for status, index in _RESPONSE.findall(done.stderr):
            self.statuses[without_credentials(index)].add(int(status or 200))
        message = _LOG_LINE.sub("", done.stderr)
        from_url = _URL_DEPENDENCY.search(message)
        if done.returncode and not from_url and "No solution found" not in message:
            raise _failure(message)
        packages = None
        if done.returncode == 0:
            packages = dict(re.findall(r"^(\S+)==(\S+)", done.stdout, re.M))
        return UvResult(
            packages, message, _passed_over(done.stderr), from_url[1] if from_url else None
        )


def _passed_over(log: str) -> dict[Release, bool]:
    first_found: dict[tuple[str, str], str] = {}
    for name, asked, found in _FOUND.findall(log):
        first_found.setdefault((name, asked), found)
    passed: dict[Release, bool] = {}
    # uv also looks ahead at versions that it then has no use for.
    for name, asked in sorted(set(_UNUSABLE.findall(log)) & set(_SEARCHED.findall(log))):
        if version := first_found.get((name, asked)):
            release = Release(name, version)
            passed[release] = passed.get(release, False) or _is_pin(asked)
    return passed


def _is_pin(asked: str) -> bool:
    """Whether a range is one version. uv may write `==1.0` as `>=1.0, <1.0+`."""
    return bool(re.fullmatch(r"==\S+|>=(\S+), <\1\+", asked))


def _failure(message: str) -> NoAnswer:
    message = message.partition("\nhint:")[0]
    if re.search(r"HTTP status|error sending request|timed out", message):
        # Only a listing that fails is a sign that the whole index is down.
        is_listing = re.search(r"Failed to fetch: `?\S+/`?$|--find-links", message, re.M)
        text = re.sub(r"(Failed to fetch: `?\S+)/[^/\s]+/`?$", r"\1", message, flags=re.M)
        kind = Unreachable if is_listing else NoAnswer
        return kind(network_failure(text))
    return NoAnswer(f"uv failed: {shortened(re.sub(r'(?m)^ *(error|cause):', '', message))}")
