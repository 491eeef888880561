"""Runs `amlio` as a user does, and writes the files that tests give it."""

import json
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

import yaml
from click.testing import CliRunner

from amlio.cli import main

AMLIO = (sys.executable, "-m", "amlio")
ENVIRONMENT = "azureml:env:1"


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def yaml(self):
        assert self.status == 0, self.stderr
        return yaml.safe_load(self.stdout)


def amlio(*arguments):
    """In this process, which is quick."""
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert "fault in amlio" not in done.stderr, done.stderr
    return Result(done.exit_code, done.stdout, done.stderr)


def amlio_process(*arguments, **options):
    done = subprocess.run(
        [*AMLIO, *map(str, arguments)], capture_output=True, text=True, timeout=180, **options
    )
    assert "Traceback" not in done.stderr and "fault in amlio" not in done.stderr, done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def write(name, content=""):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return path


def job_file(command="ls", file="job.yml", **fields):
    job = {"command": command, "environment": ENVIRONMENT, **fields}
    return write(file, yaml.safe_dump(job, sort_keys=False, allow_unicode=True).encode())


def folder_input(datastore="store", **fields):
    return {"type": "uri_folder", "path": f"azureml://datastores/{datastore}/paths/data/", **fields}


def tree(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value
