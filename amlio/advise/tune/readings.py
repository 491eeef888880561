"""How a script read one input, as a traced run showed."""

from enum import Enum
from typing import NamedTuple

from amlio.diagnostics import count, shown
from amlio.vocabulary.settings import human_size

READ_AGAIN = 1.5
"""Passes from which an input counts as read again. Fewer may be only buffers that overlap."""


class Pattern(str, Enum):
    UNREAD = "unread"
    """No file was opened."""
    SEQUENTIAL = "sequential"
    """Files are read from start to end, or in a few long stretches."""
    SEEKING = "seeking"
    """Short reads at scattered places within files."""


class TracedReading(NamedTuple):
    files: int
    """In the input, as is `bytes`."""
    bytes: int
    files_read: int
    """Each counted once."""
    bytes_read: int
    """Each counted once, however often it was read."""
    pattern: Pattern
    readers: int
    """How many read at once, for most of the time that any did."""
    passes: float
    """All bytes read, over `bytes_read`. Above 1, data was read again."""
    waiting: float
    """The share of the run's time in which it waited for this input, from 0 to 1.

    That is its download, and all the time in which at least one thread was held up by it.
    """
    by_name: bool
    """Whether most files were opened without their folder being listed first."""
    shares_files: bool
    """Whether several readers read different parts of one file at once."""
    is_exact: bool = True
    """False if some reads passed the page cache, as those of `mmap` do. `bytes_read` then
    includes the kernel's read-ahead, and `passes` misses what the cache answered."""
    is_downloaded: bool = False
    """The download is then nearly all of `waiting`."""
    is_copy: bool = False
    """It is a plain copy in every trial, so no setting acts on it, and `waiting` says nothing."""
    opened_bytes: int = 0
    """The whole size of the `files_read` files, however little of each was read."""
    is_written: bool = False
    """The script changed it, or opened a file of it for writing, as no read-only mount allows."""


def sentence(name: str, reading: TracedReading) -> str:
    """How the input was read, for a user."""
    whole = f"{count(reading.files, 'file')}, {human_size(reading.bytes)}"
    if reading.pattern is Pattern.UNREAD:
        what = f"opened no file of {shown(name)} ({whole})"
    else:
        what = f"read {_amount(reading)} of {shown(name)} {_manner(reading)}"
    if reading.is_copy:
        return (
            f"The script {what}; that input was copied, not mounted, so waiting was not measured."
        )
    if reading.pattern is Pattern.UNREAD and reading.waiting < 0.005:
        return f"The script {what}."
    cause = "its download" if reading.is_downloaded else "it"
    return f"The script {what}, and waited for {cause} {reading.waiting:.0%} of the time."


def _amount(reading: TracedReading) -> str:
    size = human_size(reading.bytes_read)
    if not reading.is_exact:
        size = f"about {size}"
    if reading.bytes_read < reading.bytes:
        size += f" of {human_size(reading.bytes)}"
    if reading.files_read < reading.files:
        return f"{size} in {reading.files_read:,} of the {reading.files:,} files"
    if reading.files == 1:
        return f"{size} in the one file"
    return f"{size} in all {reading.files:,} files"


def _manner(reading: TracedReading) -> str:
    words = ["by seeking" if reading.pattern is Pattern.SEEKING else "sequentially"]
    if reading.passes >= READ_AGAIN:
        words.append(f"{round(reading.passes, 1):g} times over")
    readers = f"with {count(reading.readers, 'reader')}"
    if reading.readers > 1:
        readers += " sharing a file" if reading.shares_files else " at once"
    words.append(readers)
    if reading.by_name and reading.files_read > 1:
        words.append("by name without listing")
    return ", ".join(words)
