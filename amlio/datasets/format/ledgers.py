"""A value that several writers may change: numbered files, each written only if it is absent."""

import os
import re
from typing import Any, NamedTuple

from amlio.datasets.format.documents import dump_document, read_document
from amlio.datasets.stores import Store

_ENTRY = re.compile(r"(.*)/(\d{10})\.json")


class Entry(NamedTuple):
    number: int = 0
    """0 before the first."""
    value: Any = None


def latest(store: Store, ledger: str) -> Entry:
    number = _last_numbers(store, ledger).get(ledger, 0)
    return _read(store, ledger, number) if number else Entry()


def all_latest(store: Store, folder: str) -> dict[str, Entry]:
    return {
        ledger.removeprefix(f"{folder}/"): _read(store, ledger, number)
        for ledger, number in sorted(_last_numbers(store, folder).items())
    }


def advance(store: Store, ledger: str, after: Entry, value: Any) -> bool:
    """Writes the entry that follows `after`. Returns False if another writer came first."""
    name = _name(ledger, after.number + 1)
    content = dump_document({"value": value, "nonce": os.urandom(8).hex()})
    # A request whose answer was lost is sent again, and then finds its own file.
    return store.create(name, content) or store.read(name) == content


def _last_numbers(store: Store, folder: str) -> dict[str, int]:
    numbers: dict[str, int] = {}
    for file in store.files(folder):
        if found := _ENTRY.fullmatch(file.name):
            numbers[found[1]] = max(numbers.get(found[1], 0), int(found[2]))
    return numbers


def _read(store: Store, ledger: str, number: int) -> Entry:
    return Entry(number, read_document(store, _name(ledger, number), "value")["value"])


def _name(ledger: str, number: int) -> str:
    return f"{ledger}/{number:010}.json"
