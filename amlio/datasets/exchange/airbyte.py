"""An Airbyte destination. Each function gives the messages of the protocol's command."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from time import time
from typing import Any

from airbyte_protocol import models

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange.airbyte_numbers import exact_fields
from amlio.datasets.exchange.airbyte_streams import Stream
from amlio.datasets.format.repository import Repository
from amlio.datasets.stores import Store, open_store
from amlio.diagnostics import AmlioError, shown

Message = dict[str, Any]
_SETTINGS = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "title": "amlio datasets",
    "type": "object",
    "required": ["destination"],
    "properties": {
        "destination": {
            "title": "Destination",
            "description": "A folder or storage URL. Each stream becomes a dataset under it.",
            "type": "string",
        },
        "storage_options": {
            "title": "Storage options",
            "description": "Credentials and settings for obstore, as a JSON object.",
            "type": "string",
            "airbyte_secret": True,
        },
    },
}


def spec() -> Iterator[Message]:
    fields = {
        "connectionSpecification": _SETTINGS,
        "supportsIncremental": True,
        "supported_destination_sync_modes": ["append", "overwrite", "append_dedup"],
    }
    yield {"type": "SPEC", "spec": fields}


def check(config: Path) -> Iterator[Message]:
    status = {"status": "SUCCEEDED"}
    try:
        store, probe = _store(_read(config), []), f".amlio-{os.urandom(8).hex()}"
        store.write(probe, b"")
        store.delete(probe)
    except AmlioError as error:
        status = {"status": "FAILED", "message": f"{error.message}; {error.hint}"}
    yield {"type": "CONNECTION_STATUS", "connectionStatus": status}


def write(config: Path, catalog: Path, lines: Iterable[bytes]) -> Iterator[Message]:
    """Writes the records to their datasets.

    A state is sent back only after all records before it are committed.
    """
    streams: dict[tuple[str | None, str], Stream] = {}
    try:
        _open_streams(_read(config), _read(catalog), streams)
        for number, line in enumerate(lines, 1):
            message = _parse(number, line)
            if message.get("type") == "RECORD":
                record = _validated(models.AirbyteRecordMessage, message.get("record"), number)
                _stream(streams, record).write(record.data, record.emitted_at, exact_fields(line))
            elif message.get("type") == "STATE":
                # An overwritten stream keeps its old rows until the new ones begin.
                for stream in streams.values():
                    if stream.has_records:
                        stream.commit()
                yield message
        for stream in streams.values():
            stream.commit()
    finally:
        for stream in streams.values():
            stream.abandon()


def failure(error: AmlioError) -> Message:
    described = {"message": f"{error.message}; {error.hint}", "failure_type": "system_error"}
    trace = {"type": "ERROR", "emitted_at": time() * 1000, "error": described}
    return {"type": "TRACE", "trace": trace}


def _open_streams(
    settings: Any, catalog: Any, streams: dict[tuple[str | None, str], Stream]
) -> None:
    places = set()
    for configured in _validated(models.ConfiguredAirbyteCatalog, catalog, None).streams:
        key = configured.stream.namespace or None, configured.stream.name
        folders = [re.sub(r"[^\w-]", "_", part) or "_" for part in key if part is not None]
        store = _store(settings, folders)
        if store.label.lower() in places:
            raise DatasetError(f"two streams would share {shown(store.label)}", "rename one")
        places.add(store.label.lower())
        streams[key] = Stream(Repository(store), configured)


def _stream(streams: dict[tuple[str | None, str], Stream], record: Any) -> Stream:
    if stream := streams.get((record.namespace or None, record.stream)):
        return stream
    message = f"the stream {shown(record.stream)} is not in the catalog"
    raise DatasetError(message, "refresh the connection's schema")


def _store(settings: Any, below: list[str]) -> Store:
    root = settings.get("destination") if isinstance(settings, dict) else None
    if not root or not isinstance(root, str):
        raise DatasetError("the configuration has no `destination`", "name a folder or a URL")
    try:
        options = dict(json.loads(settings.get("storage_options") or "{}"))
    except (ValueError, TypeError):
        raise DatasetError("`storage_options` is not a JSON object", "correct it") from None
    path, mark, sas = root.partition("?") if "://" in root else (root, "", "")
    return open_store("/".join([path.rstrip("/"), *below]) + mark + sas, options)


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DatasetError(
            f"cannot read {shown(path)}: {reason(error)}", "check the file"
        ) from None


def _parse(number: int, line: bytes) -> Message:
    """The message on a line, or an empty one.

    The protocol says to ignore other lines, but half a message must not pass unnoticed.
    """
    try:
        message = json.loads(line)
    except ValueError:
        if line.lstrip().startswith(b"{"):
            raise DatasetError(f"line {number} is broken JSON", "run the sync again") from None
        return {}
    return message if isinstance(message, dict) else {}


def _validated(model: Any, value: Any, line: int | None) -> Any:
    try:
        return model.model_validate(value)
    except ValueError as error:
        first = error.errors()[0]  # type: ignore[attr-defined]
        where, field = f"line {line}" if line else "the catalog", ".".join(map(str, first["loc"]))
        message = f"{where} does not follow the Airbyte protocol: {field}: {first['msg']}"
        raise DatasetError(message, "check the source's version") from None
