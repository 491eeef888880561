"""Counts what this process reads, as Linux accounts for it."""

from pathlib import Path

import pytest

_ACCOUNT = Path("/proc/self/io")


def bytes_read(work):
    if not _ACCOUNT.exists():
        pytest.skip("needs /proc/self/io")
    before = _total()
    work()
    return _total() - before


def _total():
    return int(_ACCOUNT.read_text().split()[1])
