"""Writes environments, and has `amlio validate --resolve` solve them against loopback."""

import os
import re
from importlib.util import find_spec
from typing import NamedTuple

import pytest
import yaml

from tests.support.cli import amlio, job_file, write
from tests.support.components import require
from tests.support.registries import Registries

CONDA_IMAGE = "mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04"
RULE = "unsolvable-requirement"


@pytest.fixture
def registries(sandbox, monkeypatch, tmp_path):
    """The user's mirrors are on loopback, and no setting of this machine's counts."""
    require(find_spec("rattler"), "the extra `envs`")
    for name in os.environ:
        if re.match(r"PIP_|UV_|CONDA|MAMBA|RATTLER_|XDG_|SSL_|NETRC|\w+_CA_BUNDLE", name):
            monkeypatch.delenv(name)
    monkeypatch.setattr("amlio.environments.solving.channels.SYSTEM_FOLDERS", ())
    monkeypatch.setattr("amlio.environments.solving.indexes.SYSTEM_FOLDER", str(tmp_path))
    server = Registries()
    variables = {
        "HOME": tmp_path / "user",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": f"{server.url}/simple",
        "CONDA_CHANNEL_ALIAS": server.url,
        "UV_HTTP_RETRIES": "0",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    for version in ("3.8.20", "3.10.14"):
        server.conda("python", version)
    server.conda("pip", "24.2", "python", subdir="noarch")
    server.wheel("pip", "24.2")
    yield server
    server.stop()


def conda_job(*conda, pip=(), channels=("defaults",), image=CONDA_IMAGE, name="", **job):
    """Without channels, the file has no such key."""
    file = {"channels": list(channels)} if channels else {}
    file["dependencies"] = [*conda, *(["pip", {"pip": list(pip)}] if pip else [])]
    write(f"conda{name}.yml", yaml.safe_dump(file).encode())
    environment = {"image": image, "conda_file": f"conda{name}.yml"}
    return job_file(file=f"job{name}.yml", environment=environment, **job)


def pip_job(*lines, image="python:3.10", **job):
    """With no conda, which makes a test much quicker."""
    write("context/requirements.txt", "\n".join(lines))
    return docker_job(
        f"FROM {image}", "COPY requirements.txt .", "RUN pip install -r requirements.txt", **job
    )


def docker_job(*lines, **job):
    write("context/Dockerfile", "\n".join(lines))
    return job_file(environment={"build": {"path": "context"}}, **job)


class Verdict(NamedTuple):
    status: int
    findings: list[dict]
    skipped: str

    @property
    def lines(self):
        """The severity of each finding, with its line from where it points."""
        return [(each["severity"], _marked(each)) for each in self.findings]

    @property
    def rules(self):
        return [each["rule"] for each in self.findings]

    @property
    def text(self):
        return "\n".join(f"{each['message']}; fix: {each['hint']}" for each in self.findings)


SOLVED = Verdict(0, [], "")


def resolve(*paths):
    result = amlio("validate", *(paths or ["job.yml"]), "--resolve", "--format", "json")
    skipped = "\n".join(each["reason"] for each in result.json["skipped"])
    return Verdict(result.status, result.json["findings"], skipped)


def _marked(finding):
    with open(finding["file"]) as file:
        return file.read().splitlines()[finding["line"] - 1][finding["column"] - 1 :]
