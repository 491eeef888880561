"""Tells, without parsing a YAML file, under which names it may define an asset."""

import json
import re
from contextlib import suppress
from pathlib import Path

from amlio.syntax.text import MAX_FILE_BYTES
from amlio.system.reading import read_at_most

_NAME = re.compile(r"""\bname["']?\s*:\s*(?:[&!]\S+\s+|[|>]-\s+)?["']?([\w.-]+)""")


def names_in(path: Path) -> set[str]:
    """The value of each `name` in the file. Parsing is slow, so this picks the files to parse."""
    with suppress(OSError):
        if raw := read_at_most(path, MAX_FILE_BYTES):
            return set(_NAME.findall(raw.decode(json.detect_encoding(raw), "replace")))
    return set()
