"""Where long-running work sends its notes, its progress and a job's own output."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from amlio.diagnostics.secrets import redact
from amlio.diagnostics.wording import printable

Advance = Callable[[int], None]
"""Called with the number of bytes just moved."""


class Reporter:
    def __init__(self, *, reserve_stdout: bool = False) -> None:
        """With `reserve_stdout`, a job's output goes to stderr and leaves stdout to the caller."""
        self._stderr = sys.stderr
        self._stdout = sys.stderr if reserve_stdout else sys.stdout
        self._lock = threading.Lock()
        self._said: set[str] = set()

    @property
    def on_terminal(self) -> bool:
        return self._stderr.isatty()

    def note(self, text: str) -> None:
        self._write(self._stderr, f"amlio: {printable(redact(text))}\n".encode())

    def note_once(self, text: str) -> None:
        """For what holds for every step, trial or attempt of a run."""
        if text not in self._said:
            self._said.add(text)
            self.note(text)

    def job_output(self, data: bytes, *, stderr: bool = False) -> None:
        self._write(self._stderr if stderr else self._stdout, data)

    @contextmanager
    def transfer(self, label: str, total_bytes: int | None) -> Iterator[Advance]:
        if not self.on_terminal:
            yield lambda _: None
            return
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(binary_units=True),
            progress.TransferSpeedColumn(),
            progress.TimeRemainingColumn(),
            console=Console(file=self._stderr),
            transient=True,
        ) as bar:
            task = bar.add_task(printable(redact(label)), total=total_bytes)
            yield lambda moved: bar.advance(task, moved)

    def _write(self, stream: TextIO, data: bytes) -> None:
        # A reader that has gone away (`| head`, a closed terminal) must not end the job.
        with self._lock, suppress(OSError):
            stream.flush()
            if hasattr(stream, "buffer"):
                stream.buffer.write(data)
            else:  # A notebook's streams take text only.
                stream.write(data.decode(errors="replace"))
            stream.flush()
