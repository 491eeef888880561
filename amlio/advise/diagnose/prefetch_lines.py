"""The line with which `prefetch` ends on a node.

It comes from a process beside the command, at any moment, and is often the last of the log. It
says nothing of why the command failed, whatever its words.
"""

import re
from collections.abc import Iterator

from amlio.diagnostics import printable, redact
from amlio.vocabulary.prefetch import PREFETCH_OPENING

# It may follow a line that the command has not ended, such as a progress bar.
_LINE = re.compile(PREFETCH_OPENING + r"(?P<name>[\w.-]+):? (?P<said>[^\r\n]*)")
_LINE_AS_BYTES = re.compile(_LINE.pattern.encode())
_FELL_SHORT = re.compile(r"\bfailed\b|could not|no room|filled up")
_MOST_INPUTS, _LONGEST = 50, 300


def without_prefetch(text: str) -> str:
    return _LINE.sub("", text) if PREFETCH_OPENING in text else text


class PrefetchLines:
    """Collects the lines that `prefetch` wrote to one job's logs."""

    def __init__(self) -> None:
        self.inputs: set[str] = set()
        """The names of the inputs that were prefetched."""
        self.files: set[str] = set()
        self._remarks: dict[str, str] = {}

    @property
    def remarks(self) -> list[str]:
        """One for each input whose prefetch fell short, on however many nodes."""
        return list(self._remarks.values())

    def passing(self, file: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """The same chunks, which it reads on their way."""
        number = 1
        for chunk in chunks:
            counted_to = 0
            for found in _LINE_AS_BYTES.finditer(chunk):
                number += chunk.count(b"\n", counted_to, found.start())
                counted_to = found.start()
                self._add(file, number, found)
            number += chunk.count(b"\n", counted_to)
            yield chunk

    def _add(self, file: str, number: int, found: re.Match[bytes]) -> None:
        if len(self.inputs) >= _MOST_INPUTS:
            return
        name, said = found["name"].decode(), found["said"].decode(errors="replace")
        self.inputs.add(name)
        self.files.add(file)
        if name not in self._remarks and _FELL_SHORT.search(said):
            self._remarks[name] = printable(
                f"prefetch of {name} {redact(said)[:_LONGEST].strip()} ({file}:{number}); "
                "that fails no job, but leaves the script to fetch the rest"
            )
