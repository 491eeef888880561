"""The Airbyte destination, as a process, held against the protocol's own models."""

import json
import subprocess
from pathlib import Path

import pytest
from airbyte_protocol.models import AirbyteMessage

from amlio import datasets
from amlio.datasets.exchange import airbyte
from tests.support.cli import AMLIO, amlio, amlio_process, tree, write
from tests.support.media import rows

WRITE = ("dataset", "airbyte", "write", "--config", "config.json", "--catalog", "catalog.json")
FIELDS = {"id": {"type": "integer"}, "name": {"type": ["null", "string"]}, "at": {"type": "number"}}


def configure(mode, fields=FIELDS, key=("id",)):
    write("config.json", json.dumps({"destination": "lake"}))
    stream = {"name": "../pets", "namespace": "shop", "json_schema": {"properties": fields}}
    configured = {
        "stream": stream | {"supported_sync_modes": ["incremental"]},
        "sync_mode": "incremental",
        "destination_sync_mode": mode,
        "primary_key": [[field] for field in key],
        "cursor_field": ["at"],
    }
    write("catalog.json", json.dumps({"streams": [configured]}))


def record(**data):
    fields = {"stream": "../pets", "namespace": "shop", "data": data, "emitted_at": 1}
    return json.dumps({"type": "RECORD", "record": fields}) + "\n"


def state(number):
    return json.dumps({"type": "STATE", "state": {"data": {"n": number}, "id": number}}) + "\n"


def messages(result):
    return [AirbyteMessage.model_validate_json(line) for line in result.stdout.splitlines()]


def pets():
    return datasets.open("lake/shop/___pets")


def test_spec_and_check():
    (spec,) = messages(amlio("dataset", "airbyte", "spec"))
    assert spec.spec.connectionSpecification["required"] == ["destination"]
    write("file")
    for settings, status in (
        ({"destination": "a"}, "SUCCEEDED"),
        ({"destination": "file/a"}, "FAILED"),
        ({}, "FAILED"),
    ):
        result = amlio(
            "dataset", "airbyte", "check", "--config", write("c.json", json.dumps(settings))
        )
        assert (result.status, messages(result)[0].connectionStatus.status.value) == (0, status)
    assert tree("a") == {}


def test_a_state_is_confirmed_only_after_its_commit():
    configure("append")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*AMLIO, *WRITE], **pipes) as process:
        for number in (1, 2):
            print(
                record(id=number), state(number), record(id=-number), file=process.stdin, flush=True
            )
            assert process.stdout.readline() == state(number)
            assert pets()["source_id"][-1] == number
        process.kill()
    assert pets()["source_id"] == [1, -1, 2]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("append", [(1, "a"), (2, "b"), (1, "new"), (2, "stale"), (3, None)]),
        ("overwrite", [(1, "new"), (2, "stale"), (3, None)]),
        ("append_dedup", [(1, "new"), (2, "b"), (3, None)]),
    ],
)
def test_sync_modes(mode, expected):
    configure(mode)
    for lines in (
        [record(id=1, name="a", at=1), "a line of a log\n", record(id=2, name="b", at=5)],
        [
            record(id=1, name="new", at=2),
            state(1),
            record(id=2, name="stale", at=4),
            record(id=3, name=7, x=[1]),
        ],
    ):
        assert amlio_process(*WRITE, input="".join(lines)).status == 0
    assert rows(pets(), "source_id", "name") == expected
    assert pets()[-1]["_airbyte_extra"] == {"name": 7, "x": [1]}


def test_a_deleted_record_goes():
    configure("append_dedup")
    lines = record(id=1) + record(id=2) + state(1) + record(id=1, _ab_cdc_deleted_at="2026-01-02")
    assert amlio_process(*WRITE, input=lines).status == 0 and pets()["source_id"] == [2]


@pytest.mark.parametrize(
    "bad", ['{"type": "REC\n', record().replace("shop", "other"), '{"type": "RECORD"}\n']
)
def test_a_failure_is_a_trace_and_confirms_nothing_further(bad):
    configure("append")
    result = amlio_process(*WRITE, input=record(id=1) + state(1) + record(id=2) + bad + state(2))
    assert result.status == 1 and [m.type.value for m in messages(result)] == ["STATE", "TRACE"]
    assert pets()["source_id"] == [1]


def sync(*lines):
    """In this process, which is quicker."""
    return list(airbyte.write(Path("config.json"), Path("catalog.json"), map(str.encode, lines)))


def test_every_value_is_in_its_column_or_among_the_extras():
    integer = {"type": "integer"}
    others = {"ID": integer, "source_id": integer, "Name": integer, "_airbyte_extra": {}, "any": {}}
    configure("append_dedup", FIELDS | others)
    kept = {"source_id": 3, "name": "007", "any": {"a": [10**30, None]}}
    extra = {"ID": 2, "Name": 4, "_airbyte_extra": [5], "at": 2**53 + 1}
    for _ in range(2):
        sync(record(id=1, **kept, **extra))
    assert rows(pets(), "source_id_2", *kept, "_airbyte_extra") == [(1, *kept.values(), extra)]


@pytest.mark.parametrize(
    ("number", "extra"),
    [
        ("99999999999999.99", {"at": "99999999999999.99", "any": [1.5, "99999999999999.99"]}),
        ("1e999", {"at": "1e999", "any": [1.5, "1e999"]}),
        ("0.10000000000000001", None),
        ("1.500000000000000000", None),
    ],
)
def test_digits_that_a_float_drops_are_kept(number, extra):
    configure("append", FIELDS | {"any": {}})
    sync(record(at="N", any=[1.5, "N"]).replace('"N"', number))
    assert rows(pets(), "at", "_airbyte_extra") == [(float(number), extra)]


def test_keys_and_cursors_without_a_type_are_known_in_the_next_sync():
    configure("append_dedup", FIELDS | {"id": {}, "at": {}})
    sync(record(id="a", at=9, name="old"), record(id=1, at=10, name="kept"))
    sync(record(id="a", at=10, name="new"), record(id=1, at=9, name="stale"))
    assert rows(pets(), "source_id", "name") == [("a", "new"), (1, "kept")]
    with pytest.raises(datasets.DatasetError, match="cannot be compared"):
        sync(record(id=1, at="x"))


def test_a_key_that_fits_only_in_part_is_refused():
    configure("append_dedup", key=("id", "name"))
    with pytest.raises(datasets.DatasetError, match="no valid primary key"):
        sync(record(id=1, name=7), record(id=1, name=8))
