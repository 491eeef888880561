"""How a script read one input, as a traced run showed."""

from enum import Enum
from typing import NamedTuple


class Pattern(str, Enum):
    UNREAD = "unread"
    """No file was opened."""
    SEQUENTIAL = "sequential"
    """Files are read from start to end, or in a few long stretches."""
    SEEKING = "seeking"
    """Short reads at scattered places within files."""


class Reading(NamedTuple):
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
    """The share of the command's time in which it waited for this input, from 0 to 1."""
    by_name: bool
    """Whether most files were opened without their folder being listed first."""
    shares_files: bool
    """Whether several readers read different parts of one file at once."""
