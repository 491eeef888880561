"""Finds and removes mounts."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

_UNMOUNTERS = (("fusermount3", "-uz"), ("fusermount", "-uz"), ("umount", "-l"))


def mounts_under(folder: Path) -> list[Path]:
    try:
        lines = Path("/proc/self/mounts").read_bytes().splitlines()
    except OSError:
        return []
    # Only the parent is resolved: asking a dead mount anything is an error.
    real = Path(os.path.realpath(folder.parent), folder.name)
    return [point for point in map(_mount_point, lines) if point.is_relative_to(real)]


def _mount_point(line: bytes) -> Path:
    """The second field of a line of the table, in which a blank is an octal escape."""
    field = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), line.split()[1])
    return Path(os.fsdecode(field))


def unmount_under(folder: Path) -> bool:
    """Detaches even busy and dead mounts, and tells whether none is left."""
    for unmounter in _UNMOUNTERS:
        for point in mounts_under(folder):
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run([*unmounter, point], capture_output=True, timeout=30)
    return not mounts_under(folder)
