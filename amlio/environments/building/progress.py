"""A build under way: its programs, its log, what the user sees of it, and its stopping."""

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from amlio.diagnostics import AmlioError, redact
from amlio.diagnostics.reporter import Reporter
from amlio.environments.solving.credentials import without_credentials
from amlio.system.signals import raise_if_interrupted

_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_BETWEEN_LINES = 5
_LONGEST_LINE = 100
# Of the lines of pip and conda, these tell what the build is waiting for.
_TELLS_OF_WORK = re.compile(
    r"(Building|Checking|Cloning|Collecting|Downloading|Fetching|Getting|Installing|Looking"
    r"|Obtaining|Preparing|Processing|Running|Using cached"
    r"|INFO: pip is|WARNING: Retrying) "
)


class BuildFailed(AmlioError):
    """The job's environment cannot be built, so the job fails, as it would on Azure."""


class BuildStopped(Exception):
    """The job was canceled while its environment was being built."""


class Output(NamedTuple):
    status: int
    lines: list[str]
    """Without secrets."""


class Progress:
    def __init__(self, log: Path, is_stopped: Callable[[], bool], reporter: Reporter) -> None:
        self._log, self._is_stopped, self._reporter = log, is_stopped, reporter
        self._start = self._last_said = time.monotonic()
        self._latest = ""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def say(self, text: str) -> None:
        """Shows a line to the user, and logs it."""
        self.log(f"amlio: {text}")
        self._reporter.note(text)
        self._latest, self._last_said = text, time.monotonic()

    def warn(self, text: str) -> None:
        """Like `say`, for a note that is kept with the build, and so must not be shown twice."""
        self.log(f"amlio: {text}")
        self._reporter.note_once(text)

    def log(self, line: str) -> None:
        with suppress(OSError):  # On a full disk the build fails by itself, and says why.
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("a", encoding="utf-8") as file:
                file.write(redact(line) + "\n")

    def pause(self) -> None:
        """Sleeps once in a loop that waits for a lock. Raises if the job is to end."""
        self._latest = "waiting for another run, which is building this environment"
        self._look()
        time.sleep(_SECONDS_BETWEEN_LOOKS)

    def run(
        self,
        command: Sequence[str],
        stdin: str,
        folder: Path,
        variables: Mapping[str, str],
        *,
        is_logged: bool = True,
    ) -> Output:
        """Runs a program to its end, and then ends whatever it has left running."""
        self._look()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        lines: list[str] = []
        talking = threading.Thread(
            target=self._talk, args=(process, stdin, lines, is_logged), daemon=True
        )
        try:
            talking.start()
            while process.poll() is None:
                self._look()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_SECONDS_BETWEEN_LOOKS)
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            talking.join(_SECONDS_BETWEEN_LINES)
        return Output(process.returncode, lines)

    def _talk(
        self, process: "subprocess.Popen[str]", stdin: str, lines: list[str], is_logged: bool
    ) -> None:
        """Writes the program's input, and collects its output in `lines`."""
        assert process.stdin and process.stdout
        with suppress(OSError), process.stdin:
            process.stdin.write(stdin)
        with process.stdout:
            for line in process.stdout:
                lines.append(redact(without_credentials(line.rstrip())))
                if is_logged:
                    self.log(lines[-1])
                    if _TELLS_OF_WORK.match(text := lines[-1].strip()):
                        self._latest = text

    def _look(self) -> None:
        """Raises if the job is to end, and after a long silence shows what is being done."""
        raise_if_interrupted()
        if self._is_stopped():
            raise BuildStopped
        if time.monotonic() - self._last_said >= _SECONDS_BETWEEN_LINES:
            self._last_said = time.monotonic()
            self._reporter.note(f"  {self.seconds:.0f} s: {self._latest[:_LONGEST_LINE]}")
