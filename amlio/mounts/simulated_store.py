"""Serves files to the data runtime as Azure Blob Storage would, on loopback.

The runtime is pointed at it as its HTTPS proxy. So it takes the same code paths as on a node, and
its requests can be counted and slowed.
"""

import os
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from amlio.mounts.blob_protocol import HOST, Listing, StoreServer
from amlio.storage.trees import File

_PAGE = 5000


class Shaping(NamedTuple):
    latency: float = 0
    """Seconds added to each request."""
    bytes_per_second: float | None = None
    """The bandwidth of all requests together, or None for no limit."""


class _Container(NamedTuple):
    files: Mapping[str, File]
    sorted_names: list[str]


class SimulatedStore:
    def __init__(self, folder: Path, shaping: Shaping) -> None:
        """`folder` takes the throwaway certificate."""
        self.shaping = shaping
        self.requests = self.bytes = 0
        self.failure: str | None = None
        """Why a file could not be read, which the job sees only as an I/O error."""
        self._containers: dict[str, _Container] = {}
        self._lock, self._free_at = threading.Lock(), 0.0
        self._server = StoreServer(self, folder)

    @property
    def environment(self) -> dict[str, str]:
        return self._server.environment

    def serve(self, label: str, files: Mapping[str, File]) -> str:
        """The URI of a folder with the files. Its random name keeps other local users out."""
        container = os.urandom(16).hex()
        named = {f"{label}/{name}": file for name, file in files.items()}
        self._containers[container] = _Container(named, sorted(named))
        return f"wasbs://{container}@{HOST}/{label}/"

    def close(self) -> None:
        self._server.close()

    def has(self, container: str) -> bool:
        return container in self._containers

    def file(self, container: str, name: str) -> File | None:
        return self._containers[container].files.get(name)

    def listing(
        self, container: str, prefix: str, delimiter: str, marker: str, most: int
    ) -> Listing:
        files, names = self._containers[container]
        page: list[tuple[str, File | None]] = []
        index = bisect_left(names, max(prefix, marker))
        while index < len(names) and (name := names[index]).startswith(prefix):
            if len(page) == min(most, _PAGE):
                return page, name
            cut = name.find(delimiter, len(prefix)) if delimiter else -1
            if cut < 0:
                page.append((name, files[name]))
                index += 1
            else:
                folder = name[: cut + 1]
                page.append((folder, None))
                index = bisect_left(names, folder + "\U0010ffff")  # Past all that is in it.
        return page, ""

    def admit(self, method: str, name: str) -> int | None:
        """Counts and delays a request. A status that it returns is sent in place of the answer."""
        with self._lock:
            self.requests += 1
        time.sleep(self.shaping.latency)
        return None

    def paced(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            with self._lock:
                self.bytes += len(chunk)
                rate = self.shaping.bytes_per_second or float("inf")
                # A little credit, so that oversleeping does not add up.
                due = max(self._free_at, time.monotonic() - 0.005) + len(chunk) / rate
                self._free_at = due
            time.sleep(max(0, due - time.monotonic()))
            yield chunk
