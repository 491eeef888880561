"""The JSON files of a dataset, each of which carries the format's version."""

import json
from typing import Any

from amlio.datasets.errors import DatasetError, NewerFormat
from amlio.datasets.stores import Bytes, Store
from amlio.diagnostics import shown

FORMAT_VERSION = 2
"""The newest that can be read."""


def dump_document(fields: dict[str, Any], version: int = 1) -> bytes:
    """The bytes of a JSON file. Pass the lowest version that fits, for older releases' sake."""
    document = {"format_version": version, **fields}
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def read_document(store: Store, name: str, *keys: str) -> dict[str, Any]:
    return parse_document(store, name, store.read(name), *keys)


def parse_document(store: Store, name: str, data: Bytes, *keys: str) -> dict[str, Any]:
    """The fields of a JSON file. Raises if it is damaged, too new, or lacks one of `keys`."""
    try:
        document: dict[str, Any] = json.loads(bytes(data))
        version = document.pop("format_version")
        is_newer = version > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise damaged(store, name) from None
    if is_newer:
        raise NewerFormat(
            f"{shown(name)} in {shown(store.label)} has format version {version}, "
            f"which is newer than this amlio's ({FORMAT_VERSION})",
            "upgrade amlio",
        )
    if not document.keys() >= set(keys):
        raise damaged(store, name)
    return document


def damaged(store: Store, name: str) -> DatasetError:
    hint = "restore the file from a copy; `amlio dataset verify` lists all damage"
    return DatasetError(f"{shown(name)} in {shown(store.label)} is damaged", hint)
