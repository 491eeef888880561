"""One Airbyte stream, written to one dataset."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from amlio.datasets.errors import BadValue, DatasetError
from amlio.datasets.exchange.source_ids import SOURCE_ID, free_source_id
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.values.columns import IN_INDEX, Column
from amlio.datasets.values.decoding import decode_cell
from amlio.datasets.values.encoding import encode
from amlio.datasets.versions.committing import commit
from amlio.datasets.versions.draft import Draft
from amlio.diagnostics import shown

_TYPES = {"integer": "int", "number": "float", "boolean": "bool", "string": "text"}
_TIME, _EXTRA = "_airbyte_extracted_at", "_airbyte_extra"
_INLINE = (*IN_INDEX, "tokens")


class Stream:
    def __init__(self, repository: Repository, configured: Any) -> None:
        """`configured` is the stream's entry in the configured catalog."""
        self._repository, self._name = repository, configured.stream.name
        head = repository.head(MAIN).value
        if not head:
            repository.require_room()
        self._draft = Draft.on(repository, repository.commit(head) if head else None)
        self._fields = self._declare(configured.stream.json_schema.get("properties") or {})
        mode = configured.destination_sync_mode.value
        if mode.startswith("overwrite"):
            self._draft.samples.clear()
        self._keys = self._key_fields(configured.primary_key) if mode.endswith("dedup") else []
        cursor_field = configured.cursor_field[0] if configured.cursor_field else ""
        self._cursor_column = self._fields.get(cursor_field, "")
        """Empty if the stream has no cursor, or the cursor has no column."""
        self._latest = self._known_keys() if self._keys else {}
        self.has_records = False

    def write(self, data: Mapping[str, Any], emitted_at: int, digits: Mapping[str, Any]) -> None:
        """Adds a record, or with `append_dedup` replaces or deletes the one with its key.

        `_airbyte_extra` keeps the fields that fit no column, and the exact `digits` of long
        numbers.
        """
        rows = self._draft.samples
        columns = rows.columns
        values: dict[str, Any] = dict.fromkeys(self._fields.values()) | {_TIME: emitted_at}
        extra = {}
        for field, value in data.items():
            name = self._fields.get(field)
            if name and _fits(columns[name], value):
                values[name] = value
            else:
                extra[field] = value
        extra |= digits
        values[_EXTRA] = extra or None
        self.has_records = True
        if not self._keys:
            rows.append(values)
            return
        self._check_key(values, extra)
        key, cursor = self._key(values), values.get(self._cursor_column)
        known_id, known_cursor = self._latest.get(key, (None, None))
        if self._is_older(cursor, known_cursor):
            return
        if data.get("_ab_cdc_deleted_at"):
            if self._latest.pop(key, None):
                rows.change(known_id, None)
        elif known_id is None:
            self._latest[key] = rows.append(values), cursor
        else:
            rows.update(known_id, values)
            self._latest[key] = known_id, cursor

    def commit(self) -> None:
        if self._draft.is_changed:
            lineage = {"source": self._name, "format": "airbyte"}
            record = commit(self._draft, MAIN, f"Sync {self._name} from Airbyte", None, lineage)
            self._draft = Draft.on(self._repository, record)

    def abandon(self) -> None:
        assert self._draft.writer
        self._draft.writer.abandon()

    def _declare(self, properties: Mapping[str, Any]) -> dict[str, str]:
        """Adds the columns that the schema needs, and returns the column for each field."""
        rows = self._draft.samples
        fields: dict[str, str] = {}
        wanted = {field: _column(schema) for field, schema in properties.items()}
        id_column = self._id_column(wanted)
        for field, column in (wanted | {_TIME: "int", _EXTRA: "json"}).items():
            name = id_column if field.lower() == "id" else field
            with suppress(DatasetError):
                if name not in rows.columns:
                    rows.add_column(name, column)
                is_free = name not in ("id", _EXTRA, *fields.values())
                if field in wanted and is_free and rows.columns[name].type in _INLINE:
                    fields[field] = name
        return fields

    def _id_column(self, fields: Collection[str]) -> str:
        """The column for the field `id`, or "id" if the field cannot have one.

        That happens when the stream has a `source_id` too, and an existing dataset has no second
        column.
        """
        if SOURCE_ID not in fields:
            return SOURCE_ID
        name = free_source_id(fields)
        return name if self._draft.base is None or name in self._draft.samples.columns else "id"

    def _key_fields(self, primary_key: list[list[str]] | None) -> list[str]:
        if not primary_key or any(
            len(path) != 1 or path[0] not in self._fields for path in primary_key
        ):
            message = f"the stream {shown(self._name)} has no primary key of top-level fields"
            raise DatasetError(message, "choose one, or use the mode append")
        return [self._fields[path[0]] for path in primary_key]

    def _check_key(self, values: Mapping[str, Any], extra: Mapping[str, Any]) -> None:
        """Refuses a record whose primary key is missing or does not fit its columns.

        Two such keys could pass for one.
        """
        is_whole = not any(self._fields.get(field) in self._keys for field in extra)
        if not is_whole or all(values[name] is None for name in self._keys):
            message = f"a record of {shown(self._name)} has no valid primary key"
            raise DatasetError(message, "correct the source, or use the mode append")

    def _key(self, values: Mapping[str, Any]) -> tuple[Any, ...]:
        columns = self._draft.samples.types
        return tuple(
            json.dumps(values[name], sort_keys=True)
            if columns[name].type == "json"
            else values[name]
            for name in self._keys
        )

    def _is_older(self, cursor: Any, known: Any) -> bool:
        try:
            return cursor is not None and known is not None and bool(cursor < known)
        except TypeError:
            cursors = f"{shown(cursor)} and {shown(known)}"
            message = f"the cursors {cursors} of {shown(self._name)} cannot be compared"
            raise DatasetError(message, "choose another cursor, or use the mode append") from None

    def _known_keys(self) -> dict[tuple[Any, ...], tuple[Any, Any]]:
        """The sample id and the cursor of each primary key that the dataset has."""
        index, cursor = self._draft.contents().samples, self._cursor_column
        columns = index.only(["id", *self._keys, *filter(None, [cursor])])
        rows = (
            {name: decode_cell(columns[name], cell) for name, cell in row.items()}
            for table in index.tables(columns)
            for row in table.to_pylist()
        )
        return {self._key(row): (row["id"], row.get(cursor)) for row in rows}


def _column(schema: Any) -> str:
    declared = schema.get("type") if isinstance(schema, dict) else None
    allowed = declared if isinstance(declared, list) else [declared]
    types = [each for each in allowed if each != "null"]
    if types == ["number"] and schema.get("airbyte_type") == "integer":
        return "int"
    return _TYPES.get(str(types[0]), "json") if len(types) == 1 else "json"


def _fits(column: Column, value: Any) -> bool:
    try:
        if column.type == "float" and isinstance(value, int) and float(value) != value:
            return False
        encode(column, value)
    except (BadValue, OverflowError):
        return False
    return True
