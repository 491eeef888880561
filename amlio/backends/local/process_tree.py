"""Finds and ends every process of a job, and no other."""

import os
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

from amlio.system.signals import is_hurried
from amlio.vocabulary.prefetch import PREFETCH_VARIABLE

_GRACE_SECONDS = 5.0


def end_tree(marker: str, sessions: Collection[int] = (), *, grace: bool = True) -> list[str]:
    """Ends a job's processes, and returns the names of the user's programs among them.

    With `grace`, SIGTERM comes first so that the job can save its state. A second Ctrl-C ends that
    wait.
    """
    members = _members(marker, sessions)
    names = set()
    for process in members:
        with suppress(psutil.Error):
            if not _is_prefetching(process):
                names.add(process.name())
    try:
        if grace:
            _terminate(members)
    finally:
        _kill(members, marker, sessions)
    return sorted(names)


def _terminate(members: set[psutil.Process]) -> None:
    for process in members:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(_is_alive, members)) and time.monotonic() < deadline and not is_hurried():
        time.sleep(0.02)


def _kill(members: set[psutil.Process], marker: str, sessions: Collection[int]) -> None:
    """Kills until none is left, since a process may fork between being found and being killed."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while members and time.monotonic() < deadline:
        members = {*filter(_is_alive, members), *_members(marker, sessions)}
        for process in members:
            with suppress(psutil.Error):
                process.kill()
        if members:
            time.sleep(0.01)


def _members(marker: str, sessions: Collection[int]) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process not in found and (
                os.getsid(process.pid) in sessions or marker in process.environ()
            ):
                found |= {process, *process.children(recursive=True)}
    return set(filter(_is_alive, found))


def _is_prefetching(process: psutil.Process) -> bool:
    try:
        return PREFETCH_VARIABLE in process.environ()
    except psutil.Error:
        return False


def _is_alive(process: psutil.Process) -> bool:
    try:
        status = process.status()
        # A reader that prefetch has killed lingers until its file has arrived or the mount ends.
        if status == psutil.STATUS_DISK_SLEEP and _is_prefetching(process):
            return False
        return process.is_running() and status != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
