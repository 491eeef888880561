"""A local job that says Completed has saved all that it wrote, or has named what it skipped."""

import json
import os
import subprocess

import pytest

from tests.support.cli import AMLIO, amlio, job_file, wait_until

SUBMIT = (*AMLIO, "submit", "job.yml", "--local")


def run(*arguments):
    return amlio("submit", "job.yml", "--local", "--format", "json", *arguments)


def recorded(home, name="j"):
    path = home / f"jobs/{name}/job.json"
    return json.loads(path.read_text())["status"] if path.exists() else None


@pytest.mark.parametrize("blocking", [True, False])
def test_a_slow_reader_holds_up_neither_log_nor_record_and_gets_it_all(home, blocking):
    job_file("seq 100000; echo end", name="j")
    expected = "".join(f"{n}\n" for n in range(1, 100001)).encode() + b"end\n"
    reading, writing = os.pipe()
    os.set_blocking(writing, blocking)
    with subprocess.Popen(SUBMIT, stdout=writing) as process, open(reading, "rb") as pipe:
        os.close(writing)
        wait_until(lambda: recorded(home) == "Completed")
        assert (home / "jobs/j/user_logs/std_log.txt").read_bytes() == expected
        assert (pipe.read(), process.wait()) == (expected, 0)


def test_a_job_whose_reader_reads_nothing_can_be_ended(home):
    job_file("yes", name="j")
    log = home / "jobs/j/user_logs/std_log.txt"
    with subprocess.Popen(SUBMIT, stdout=subprocess.PIPE) as process:
        wait_until(lambda: log.exists() and log.stat().st_size > 2**22)
        process.terminate()
        assert (process.wait(30), recorded(home)) == (130, "Canceled")
    assert log.stat().st_size < 2**25
