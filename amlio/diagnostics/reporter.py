"""Where long-running work sends its notes, its progress and a job's own output."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from amlio.diagnostics.secrets import redact
from amlio.diagnostics.streams import Relay, write_all
from amlio.diagnostics.wording import printable

Advance = Callable[[int], None]
"""Called with the number of bytes or items just done."""
_SECONDS_BETWEEN_LINES = 10
_SECONDS_AFTER_A_FAULT = 2
_MOST_LISTED = 20


class Reporter:
    def __init__(self, *, reserve_stdout: bool = False) -> None:
        """With `reserve_stdout`, a job's output goes to stderr and leaves stdout to the caller."""
        self._stderr = sys.stderr
        self._stdout = sys.stderr if reserve_stdout else sys.stdout
        self._lock = threading.Lock()
        self._said: set[str] = set()
        self._relay: Relay | None = None

    @property
    def on_terminal(self) -> bool:
        return self._stderr.isatty()

    @property
    def is_behind(self) -> bool:
        """Whether so much waits for a slow reader that no more should be given for now."""
        return self._relay is not None and self._relay.is_behind

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Writes from a thread, so that a slow reader holds up only the block's end."""
        relay = self._relay = Relay()
        patience: float | None = _SECONDS_AFTER_A_FAULT
        try:
            yield
            patience = None
        finally:
            self._relay = None
            relay.close(patience)

    def note(self, text: str) -> None:
        self._write(self._stderr, f"amlio: {printable(redact(text))}\n".encode())

    def note_once(self, text: str) -> None:
        """Notes a text only the first time, as for what holds for every step or trial of a run."""
        if text not in self._said:
            self._said.add(text)
            self.note(text)

    def note_each(self, texts: Sequence[str], *, once: bool = False) -> None:
        """Notes the first entries of a list that may be long, and how many more there are."""
        note = self.note_once if once else self.note
        for text in texts[:_MOST_LISTED]:
            note(text)
        if len(texts) > _MOST_LISTED:
            note(f"and {len(texts) - _MOST_LISTED:,} more like these")

    def job_output(self, data: bytes, *, stderr: bool = False) -> None:
        self._write(self._stderr if stderr else self._stdout, data)

    @contextmanager
    def transfer(
        self, label: str, total: int | None, *, in_bytes: bool = True
    ) -> Iterator[Advance]:
        # A terminal takes one bar at a time, and steps that run side by side would each draw one.
        if not self.on_terminal or threading.current_thread() is not threading.main_thread():
            yield self._progress_in_lines(label, total)
            return
        from rich import progress
        from rich.console import Console

        sizes = progress.DownloadColumn(binary_units=True), progress.TransferSpeedColumn()
        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            *(sizes if in_bytes else [progress.MofNCompleteColumn()]),
            progress.TimeRemainingColumn(),
            console=Console(file=self._stderr),
            transient=True,
        ) as bar:
            task = bar.add_task(printable(redact(label)), total=total)
            yield lambda moved: bar.advance(task, moved)

    def _progress_in_lines(self, label: str, total: int | None) -> Advance:
        """Reports progress in a line now and then, for a log, where a bar cannot be redrawn."""
        done, said = 0, time.monotonic()

        def advance(moved: int) -> None:
            nonlocal done, said
            done += moved
            if total and time.monotonic() - said >= _SECONDS_BETWEEN_LINES:
                said = time.monotonic()
                self.note(f"{label}: {done / total:.0%}")

        return advance

    def _write(self, stream: TextIO, data: bytes) -> None:
        with self._lock:
            if relay := self._relay:
                relay.write(stream, data)
            else:
                write_all(stream, data)


class QuietReporter(Reporter):
    """For work that the user has not asked to see. It shows no notes and no progress."""

    @property
    def on_terminal(self) -> bool:
        return False

    def note(self, text: str) -> None:
        pass
