"""Writes a file so that a reader, or a kill, never meets half of it."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, replace: bool = True) -> None:
    """Without `replace`, raises FileExistsError if the file exists, even in a race."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".amlio-{os.urandom(8).hex()}")
    try:
        temporary.write_bytes(content)
        if replace and path.exists():
            temporary.chmod(path.stat().st_mode)
        (os.replace if replace else os.link)(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
