"""`amlio diagnose`, on logs that the real data runtime wrote."""

import os
import shutil
from pathlib import Path

import pytest

from amlio.advise.diagnose.diagnosis import Diagnosis
from amlio.backends import Log
from tests.support.cli import amlio, job_file, write
from tests.support.components import outside
from tests.support.runtime_logs import download_log
from tests.support.workspace import FLAGS

STAMP = "2026-01-01T00:00:00.000000Z"
RETRY = (
    f"{STAMP}  INFO rslex_http_stream::retry::retry: retrying after delay tries=1 "
    "request_uri=https://a.blob.core.windows.net/c/f?sv=1&sig=hunter2hunter2 "
    "response_status_code=503\n"
)


def diagnosed(*arguments):
    result = amlio("diagnose", *arguments, "--format", "json")
    assert result.status == 0, result.stderr
    return result.json


def kinds(*arguments):
    return [finding["kind"] for finding in diagnosed(*arguments)["findings"]]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("healthy-download", {}),
        ("healthy-block-mount", {}),
        ("healthy-whole-file-mount", {}),
        ("throttled-503-download", {"throttled": 6}),
        ("throttled-mount", {"throttled": 6}),
        ("retries-exhausted", {"throttled": 6}),
        ("denied-403", {"access-denied": 2}),
        ("missing-404", {"not-found": 1}),
        ("bad-setting", {"bad-setting": 1}),
        ("cache-full", {"disk-full": 1}),
    ],
)
def test_recorded_logs(name, expected):
    findings = diagnosed(outside("logs") / f"{name}.log")["findings"]
    assert {each["kind"]: each["count"] for each in findings} == expected


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({}, []),
        ({"failing": (503, 3)}, ["throttled"]),
        ({"failing": (403, 1)}, ["access-denied"]),
        ({"path": "nope/"}, ["not-found"]),
        ({"files": 150, "RSLEX_THREAD_COUNT": "2"}, ["low-parallelism", "small-files"]),
        ({"files": 150, "RSLEX_THREAD_COUNT": "64"}, ["small-files"]),
        ({"files": 1, "latency": 10.1, "path": "nope/*"}, ["not-found", "slow-listing"]),
        ({"action": "mount", "DATASET_MOUNT_READ_BLOCK_SIZE": "1MB"}, ["bad-setting"]),
        ({"action": "mount", "DATASET_MOUNT_READ_THREADS": "0"}, ["bad-setting"]),
    ],
    ids=str,
)
def test_fresh_logs(mounts, tmp_path, conditions, expected):
    log = download_log(tmp_path / "run", **conditions)
    findings = diagnosed(log)["findings"]
    assert [each["kind"] for each in findings] == expected
    lines = log.read_text().split("\n")
    for quote in (quote for each in findings for quote in each["evidence"]):
        assert quote["text"].strip(".") in lines[quote["line"] - 1].replace("\t", " ")


def test_a_slow_node_and_each_nodes_throughput(mounts, tmp_path):
    for node, latency in enumerate((0, 0, 0.8)):
        log = download_log(tmp_path / str(node), files=8, latency=latency, RSLEX_THREAD_COUNT="1")
        write(f"job/system_logs/data_capability/node{node}/{log.name}", log.read_bytes())
    write("job/outputs/model.bin", os.urandom(1000))
    report = diagnosed("job")
    (finding,) = report["findings"]
    assert finding["kind"] == "straggler" and "'node2'" in finding["message"]
    rows = [(r["input"], r["node"], r["files"], r["bytes"]) for r in report["throughput"]]
    assert rows == [("data", f"node{node}", 8, 8192) for node in range(3)]
    assert report["throughput"][2]["seconds"] == pytest.approx(6.4, rel=0.3)
    shutil.rmtree("job/system_logs/data_capability/node2")
    assert kinds("job") == []


@pytest.mark.parametrize("name", ["{}/data-capability.log", "data-capability_{}.log"])
def test_phases_in_data_capability_logs(name):
    line = "INFO 2026-01-01 00:00:00,001 session.py:1 [7] - ActivityCompleted: Activity=start, "
    for node, seconds in enumerate((3, 4, 60)):
        write(
            f"logs/{name.format(node)}",
            f"{line}HowEnded=Success, Duration={seconds}000.39 [ms]\n",
        )
    assert (kinds("logs"), kinds(f"logs/{name.format(0)}")) == (["straggler"], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_noise_does_no_harm_and_secrets_are_masked(encoding):
    text = f"cut off line\r\n\x00\x1b[2J\r\n{'x' * 9_000_000}\r\n" + RETRY.replace("\n", "\r\n") * 3
    write("a.log", (text + RETRY[:60]).encode(encoding))
    (finding,) = diagnosed("a.log")["findings"]
    assert (finding["count"], finding["evidence"][0]["line"]) == (3, 4)
    shown = amlio("diagnose", "a.log").stdout
    assert "a.log:4" in shown and "sig=***" in shown and "hunter2" not in shown


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " "])
def test_every_retry_is_counted_whatever_parts_the_lines(line_end):
    write("a.log", (RETRY.replace("\n", line_end) * 60).encode())
    (finding,) = diagnosed("a.log")["findings"]
    assert finding["count"] == 60


@pytest.mark.parametrize("size", [1, 7, 100, 1000])
def test_where_chunks_end_changes_nothing(size):
    data = (f"{STAMP}  INFO rslex: fine\n" * 5 + RETRY * 4).encode()
    log = Log("a", "a", lambda: (data[at : at + size] for at in range(0, len(data), size)))
    (finding,) = Diagnosis([log]).findings
    assert (finding.times, finding.evidence[0].line) == (4, 6)


@pytest.mark.parametrize(
    "content", [b"", b"epoch 1: StreamAccess.NotFound\n", bytes(range(256)) * 99]
)
def test_another_file_is_not_called_healthy(content):
    write("folder/a.log", content)
    for path, said in (("folder/a.log", "is not a log"), ("folder", "has no log")):
        result = amlio("diagnose", path)
        assert (result.status, result.stdout) == (1, "") and said in result.stderr


def test_a_local_job_by_name_and_unasked_when_it_fails(mounts):
    for number in range(120):
        write(f"data/{number}", "1")
    job_file(
        "cat ${{inputs.d}}/* > all; cat all > /dev/full", name="j", inputs={"d": {"path": "data"}}
    )
    result = amlio("submit", "job.yml", "--local", "--format", "json")
    assert "disk-full: " in result.stderr
    assert (
        [each["kind"] for each in result.json["diagnosis"]]
        == kinds("j")
        == ["disk-full", "small-files"]
    )


def test_an_azure_job_by_name_and_unasked_when_it_fails(workspace, proxy):
    folder = "ExperimentRun/dcid.j/system_logs"
    workspace.blobs.upload_blob(f"{folder}/data_capability/rslex.log.2026-01-01-00", RETRY)
    workspace.blobs.upload_blob(f"{folder}/data_capability/core.bin", b"x" * 5_000_000)
    workspace.story = [("Failed", b"oops\n")]
    job_file(name="j")
    assert "throttled: " in amlio("submit", "job.yml", *FLAGS, "--stream").stderr
    assert kinds("j", *FLAGS) == ["unknown-failure", "throttled"]  # Retries fail no job.
    assert sum(proxy.bytes_from.values()) < 1_000_000 and os.listdir(Path.cwd()) == ["job.yml"]
