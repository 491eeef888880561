"""The JSON records under $AMLIO_HOME. docs/local-runs.md specifies them."""

import json
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from amlio.diagnostics import AmlioError, shown
from amlio.system.home import amlio_home
from amlio.system.writing import write_atomically

FORMAT_VERSION = 1


class DamagedRecord(AmlioError):
    pass


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="microseconds")


def write_record(path: Path, fields: dict[str, Any], *, replace: bool = True) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=2) + "\n"
    write_atomically(path, text.encode(), replace=replace)


def read_record(path: Path, is_sound: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    """Reads a record, and raises DamagedRecord if `is_sound` returns False or raises."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise AmlioError(f"{shown(path)} was written by a newer amlio", "upgrade amlio")
        if not is_sound(record):
            raise ValueError(record)
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        message = f"the record {shown(path)} is damaged or cannot be read"
        raise DamagedRecord(message, "restore or remove it") from error
    return record


def is_time(text: str) -> bool:
    return datetime.fromisoformat(text).tzinfo is not None


def portable(path: Path) -> str:
    """The path as a record stores it: relative to $AMLIO_HOME if inside, so that it can move."""
    return str(path.relative_to(amlio_home()) if path.is_relative_to(amlio_home()) else path)
