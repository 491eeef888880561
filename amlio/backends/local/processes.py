"""Runs a job's processes to their end, logging and showing their output as it comes."""

import os
import queue
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from amlio.backends.local.capture import Capture, Pipe
from amlio.backends.local.prefixing import Prefixer
from amlio.backends.local.process_tree import end_tree
from amlio.backends.local.ranks import Rank
from amlio.diagnostics.reporter import Reporter
from amlio.system.signals import interrupts_held, times_interrupted

_LINGER_SECONDS = 2


class RankProcess(NamedTuple):
    rank: Rank
    folder: Path
    environment: dict[str, str]
    log: Path
    label: str | None
    """What each line of its output starts with on the screen."""


class Ending(NamedTuple):
    status: str
    exit_code: int | None = None
    error: str | None = None
    log: Path | None = None
    """The log of the process that failed."""
    interrupted: bool = False
    at: float | None = None
    """When it ended, by the monotonic clock and before any cleaning up."""
    is_abrupt: bool = False
    """The job gets no time to save anything, as when its node is lost."""

    def with_fault(self, fault: str) -> "Ending":
        """Adds a fault in saving the job's work, which turns a success into a failure."""
        if self.error:
            return self._replace(error=f"{self.error}; also, {fault}")
        return self._replace(status="Failed", error=fault)


INTERRUPTED = Ending("Canceled", error="it was interrupted", interrupted=True)
CANCELED = Ending("Canceled", error="it was canceled")
EVICTED = "Evicted"
Stop = Callable[[float], Ending | None]
"""Asked often, with the seconds since the start, whether the job must end now."""


def run(
    command: str, launches: list[RankProcess], stop: Stop, marker: str, reporter: Reporter
) -> Ending:
    """Runs the command once for each rank, until all succeed, one fails or `stop` says so."""
    try:
        with interrupts_held():  # `_wait` looks for them, and nothing else here may be cut short.
            return _run(command, launches, stop, marker, reporter)
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(
    command: str, launches: list[RankProcess], stop: Stop, marker: str, reporter: Reporter
) -> Ending:
    # SimpleQueue.get can miss its timeout when a signal arrives, and then waits for ever.
    exits: queue.Queue[tuple[RankProcess, int]] = queue.Queue()
    sessions: list[int] = []
    capture, ending = Capture(reporter), INTERRUPTED

    def watch(launch: RankProcess, process: "subprocess.Popen[bytes]") -> None:
        exits.put((launch, process.wait()))

    try:
        for launch in launches:
            process = _start(command, launch, marker, capture)
            sessions.append(process.pid)
            threading.Thread(target=watch, args=(launch, process), daemon=True).start()
        capture.start()
        ending = _wait(launches, exits, stop)._replace(at=time.monotonic())
        # A parameter server is meant to be left running.
        is_over = ending.status == "Completed" and not any(each.rank.serves for each in launches)
        if is_over:
            capture.linger(_LINGER_SECONDS)
    finally:
        # Also after success: a node's container ends with the command, and all in it.
        left = end_tree(marker, sessions, grace=not ending.is_abrupt)
        capture.finish()
    if is_over and left:
        reporter.note(
            f"ended what the command left running ({', '.join(left)}), so what that was writing "
            "may be cut short; end the command with `wait` to let it finish"
        )
    if capture.failure:
        return ending.with_fault(f"its log could not be saved: {capture.failure.strerror}")
    return ending


def _start(
    command: str, launch: RankProcess, marker: str, capture: Capture
) -> "subprocess.Popen[bytes]":
    launch.log.parent.mkdir(exist_ok=True)
    launch.log.touch()
    variables = launch.environment | {marker: "1"}
    process = subprocess.Popen(
        [shutil.which("bash") or "/bin/sh", "-c", _encoded(command)],
        cwd=launch.folder,
        env={_encoded(name): _encoded(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    for file in filter(None, (process.stdout, process.stderr)):
        capture.add(Pipe(file, file is process.stderr, launch.log, Prefixer(launch.label)))
    return process


def _encoded(text: str) -> bytes:
    """The text in the locale's encoding, or in UTF-8 if the locale cannot express it."""
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogateescape")


def _wait(
    launches: list[RankProcess], exits: "queue.Queue[tuple[RankProcess, int]]", stop: Stop
) -> Ending:
    start = time.monotonic()
    working = sum(not launch.rank.serves for launch in launches)
    while working:
        if times_interrupted():
            return INTERRUPTED
        if ending := stop(time.monotonic() - start):
            return ending
        try:
            launch, code = exits.get(timeout=0.1)
        except queue.Empty:
            continue
        if code:
            return _failure(launch, code)
        if not launch.rank.serves:
            working -= 1
    return Ending("Completed", 0)


def _failure(launch: RankProcess, return_code: int) -> Ending:
    who = "the command" if launch.rank.label is None else f"rank {launch.rank.label}"
    if return_code > 0:
        return Ending("Failed", return_code, f"{who} exited with status {return_code}", launch.log)
    number = -return_code
    error = f"{who} was killed by signal {number} ({signal.strsignal(number)})"
    return Ending("Failed", 128 + number, error, launch.log)  # As a shell reports it.
