"""The names under which built environments are cached. A change would rebuild every user's."""

import os
import platform
import sys

import pytest

from amlio.environments.building.from_conda_file import from_conda_file
from amlio.environments.building.from_dockerfile import from_dockerfile
from tests.support.environments import contents, docker_job, packages_job

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="the system is in the name"
)

DOCKERFILE = """\
FROM python:3.11-slim
ENV PIP_NO_CACHE_DIR=1
COPY . /src
RUN pip install --no-deps -r /src/requirements.txt -c /src/constraints.txt -e /src/pkg[all]
RUN pip install fast || pip install slow
"""
FILES = {"requirements.txt": "tqdm\n", "constraints.txt": "tqdm<5\n", "pkg/setup.py": "pass\n"}


@pytest.fixture(autouse=True)
def no_registry_settings(monkeypatch, tmp_path):
    """The user's mirrors are part of the name."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "CONDA", "MAMBA", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_CONFIG_FILE", os.devnull)
    monkeypatch.setattr("amlio.environments.solving.channels.SYSTEM_FOLDERS", ())


def test_a_conda_file_keeps_its_name():
    job = packages_job(["tqdm==4.66.5"], ["python=3.11", "numpy"])
    assert from_conda_file(contents(job)).key == "d33bcda3110cadb6af15"


def test_a_dockerfile_keeps_its_name():
    assert from_dockerfile(contents(docker_job(DOCKERFILE, FILES))).key == "e5b885a73a92c4ba90c8"
