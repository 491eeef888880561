"""Starts and stops the process that traces the calls to one folder."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from amlio.mounts.data_runtime import MOUNT_SECONDS
from amlio.system.mount_table import unmount_under

_PACKAGES = Path(__file__).parents[2]
_FOR_EVER_MS = 10**9
_RUN_CHILD = (
    "import sys; sys.path.append(sys.argv[1]);"
    "from amlio.mounts.tracer_child import main; main(*sys.argv[2:])"
)


class Call(NamedTuple):
    start: float
    """By the monotonic clock. Up to `end`, the folder behind the tracer was at work."""
    end: float
    thread: int
    at_once: int
    """How many calls were under way, or files open if those were more."""
    op: int
    """LOOKUP, GETATTR, ACCESS, OPEN, READ or READDIR; or WRITE for all that needs write access."""
    name: str
    offset: int = 0
    size: int = 0
    is_exact: bool = True
    """False for a read that the kernel made for the program, in whole pages and ahead of it."""


class Tracer:
    """Shows `folder` at `target`. It starts at once, and `is_mounted` waits for that."""

    def __init__(
        self,
        folder: Path,
        target: Path,
        log: Path,
        variables: Mapping[str, str],
        lifetime_ms: int | None,
    ) -> None:
        """`lifetime_ms` is how long `folder` keeps names and attributes, or None for ever.

        Keeping them for longer here would spare the job look-ups that it otherwise waits for.
        """
        lifetime = str(_FOR_EVER_MS if lifetime_ms is None else min(lifetime_ms, _FOR_EVER_MS))
        for each in (target, log.parent):
            each.mkdir(parents=True, exist_ok=True)
        self.target, self._log = target, log
        self._has_mounted = False
        self.cpu_seconds: float | None = None
        """What tracing took. None until it has stopped, or if its record is not whole."""
        self._process = subprocess.Popen(
            [sys.executable, "-IS", "-c", _RUN_CHILD, _PACKAGES, folder, target, log, lifetime],
            env={**os.environ, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C must reach the job first, and the mount last.
        )

    def is_mounted(self) -> bool:
        answers = self._process.stdout
        assert answers
        has_answered = select.select([answers], [], [], MOUNT_SECONDS)[0]
        self._has_mounted = bool(has_answered and answers.readline())
        return self._has_mounted

    @property
    def has_crashed(self) -> bool:
        """Whether the job may have lost the input partway. Ask only after `stop`."""
        return self._has_mounted and self.cpu_seconds is None

    def stop(self) -> None:
        if self._process.returncode is not None:
            return
        try:
            cpu_seconds, _ = self._process.communicate(timeout=5)
            self.cpu_seconds = float(cpu_seconds)
        except (subprocess.TimeoutExpired, ValueError):
            self._process.kill()
        finally:
            unmount_under(self.target)

    def calls(self) -> Iterator[Call]:
        """The recorded calls, in the order in which they ended."""
        with self._log.open(encoding="ascii") as log:
            for line in log:
                yield Call(*json.loads(line))
