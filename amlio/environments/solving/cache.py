"""Keeps answers, and the registries' own listings, under $AMLIO_HOME."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from amlio.environments.solving.answers import Answer
from amlio.environments.solving.credentials import has_credentials, without_credentials
from amlio.system.home import amlio_home
from amlio.system.writing import write_atomically

_FORMAT = 1
_SECONDS_FOR_A_SOLUTION = 24 * 3600
_SECONDS_FOR_A_REFUSAL = 10 * 60  # The missing package or wheel may be about to be published.


def cache_folder() -> Path:
    return amlio_home() / "solving"


def listings_folder(tool: str, addresses: Iterable[str], scratch: Path) -> Path:
    """The folder for a solver's own cache.

    That cache records addresses, so the folder is temporary if one of them holds a secret.
    """
    folder = cache_folder() / tool
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    is_kept = os.access(folder, os.W_OK) and not any(map(has_credentials, addresses))
    return folder if is_kept else scratch / tool


def key_of(*question: object) -> str:
    """A digest of all that decides an answer, without credentials, which could be guessed."""
    text = json.dumps([_FORMAT, *question], indent=0, sort_keys=True)
    return _digest(without_credentials(text))


def recall(key: str) -> Answer | None:
    """The stored answer, or None if there is none or it has expired or is damaged."""
    try:
        digest, _, content = _path(key).read_text(encoding="utf-8").partition("\n")
        if digest != _digest(content):
            return None
        answer = Answer.from_json(json.loads(content))
        age = time.time() - _path(key).stat().st_mtime
    except (OSError, ValueError, LookupError, TypeError):
        return None
    is_whole = not (answer.refusals or answer.unknown)
    lifetime = _SECONDS_FOR_A_SOLUTION if is_whole else _SECONDS_FOR_A_REFUSAL
    return answer if -60 < age < lifetime else None


def keep(key: str, answer: Answer) -> None:
    if answer.is_lasting:
        content = json.dumps(answer.to_json())
        with suppress(OSError):  # A full or read-only home only makes the next run slower.
            write_atomically(_path(key), f"{_digest(content)}\n{content}".encode())


def drop_expired() -> None:
    """Deletes the answers that have expired, and what a killed run has left half written."""
    with suppress(OSError):
        for path in (cache_folder() / "answers").iterdir():
            if time.time() - path.stat().st_mtime > _SECONDS_FOR_A_SOLUTION:
                path.unlink()


def last_use_and_size() -> tuple[float, int]:
    """When something was last written to the cache, and how many bytes it holds."""
    files = []
    for folder, _, names in os.walk(cache_folder()):
        with suppress(OSError):  # A solver may be at work in it.
            files += [os.lstat(Path(folder, name)) for name in names]
    return max((each.st_mtime for each in files), default=0), sum(each.st_size for each in files)


def _path(key: str) -> Path:
    return cache_folder() / "answers" / key


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
