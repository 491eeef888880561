"""A log's bytes, in pieces that can be searched one at a time."""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

CHUNK_BYTES = 4 * 2**20


def as_utf8(raw: Iterable[bytes]) -> Iterator[bytes]:
    """The log's chunks in UTF-8. PowerShell's `>` saves a log as UTF-16."""
    rest = iter(raw)
    first = next(rest, b"")
    chunks = chain([first], rest)
    # Only by its byte order mark: a log that was truncated while open starts with NULs.
    if json.detect_encoding(first) != "utf-16":
        return chunks
    return (text.encode() for text in codecs.iterdecode(chunks, "utf-16", "replace"))


def whole_lines(raw: Iterable[bytes]) -> Iterator[bytes]:
    """Chunks that end at a line's end, unless a line is longer than a chunk."""
    held = b""
    for data in raw:
        held += data
        cut = held.rfind(b"\n") + 1
        if len(held) - cut > CHUNK_BYTES:
            cut = len(held) - 4096
        if cut:
            yield held[:cut]
            held = held[cut:]
    yield held
