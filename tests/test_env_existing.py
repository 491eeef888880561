"""A local job in an environment that exists: the current one, or that of `--env PATH`."""

import os
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from amlio.backends.local.pythons import Pythons
from amlio.prepare import prepare_file
from amlio.spec import Target
from tests.support.cli import amlio, job_file, write

SITE = f"lib/python{sysconfig.get_python_version()}/site-packages"
PREFIX = "python -c 'import sys; print(sys.prefix)'"


@pytest.fixture
def other(tmp_path):
    venv.create(tmp_path / "other env", symlinks=True)
    return tmp_path / "other env"


def first_line(*flags, file="job.yml"):
    result = amlio("submit", file, "--local", *flags)
    assert result.status == 0, result.stderr
    return result.stdout.splitlines()[0]


def test_a_path_gives_that_environment_and_nothing_of_ours(other, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{sys.prefix}/lib:/kept")
    monkeypatch.setenv("CONDA_PREFIX", sys.prefix)
    show = f"echo $({PREFIX}),$PYTHONPATH$CONDA_PREFIX,$LD_LIBRARY_PATH; ! pip --version"
    job_file(show)
    for path in (other, other / "bin/python", os.path.relpath(other / "bin")):
        assert first_line("--env", path) == f"{other},,/kept"

    program = other / "bin/python3.99"
    program.symlink_to(Path(sys.executable).resolve())
    (other / "bin/python").unlink()
    write(other / "bin/python", "#!/bin/sh\necho another\n").chmod(0o755)
    assert first_line("--env", program) == f"{other},,/kept"


def test_a_conda_prefix_is_activated(other):
    write(other / "conda-meta/state", '{"env_vars": {"STATED": "yes"}}')
    write(other / "etc/conda/activate.d/a.sh", 'echo noise; export DATA="$CONDA_PREFIX/data"')
    job_file('echo "$STATED $DATA"')
    assert first_line("--env", other) == f"yes {other}/data"


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent", "does not exist"),
        (".", "has no bin/python"),
        ("job.yml", "is not a Python interpreter"),
        ("/bin/true", "does not start as a Python"),
        ("", "is empty"),
    ],
)
def test_a_bad_path_is_wrong_usage(path, message):
    result = amlio("submit", job_file(), "--local", "--env", path)
    assert result.status == 2 and message in result.stderr


def test_a_projects_default_starts_at_its_file_and_yields_to_the_flag(other):
    write("pyproject.toml", '[tool.amlio]\nenv = "../other env"\n')
    job_file(PREFIX, file="jobs/job.yml")
    assert first_line(file="jobs/job.yml") == str(other)
    assert first_line("--env", sys.executable, file="jobs/job.yml") == sys.prefix
    assert amlio("submit", "jobs/job.yml", "--dry-run", "--set", "compute=gpu").status == 0
    write("pyproject.toml", "[tool.amlio]\nenv = 3\n")
    assert "pyproject.toml:2:1: error: `env` cannot be" in amlio("validate", "jobs/job.yml").stdout


def test_the_default_is_the_activated_environment(other, monkeypatch, tmp_path):
    job_file(PREFIX)
    monkeypatch.setenv("CONDA_PREFIX", str(other))
    assert first_line() == str(other)
    with monkeypatch.context() as notebook:
        notebook.setitem(sys.modules, "ipykernel", sys)
        assert first_line() == sys.prefix
    (other / "condabin").mkdir()  # It is conda's `base`.
    assert first_line() == sys.prefix

    monkeypatch.setattr(sys, "prefix", str(write(tmp_path / "tool/uv-receipt.toml").parent))
    assert first_line() == str(other)
    monkeypatch.delenv("CONDA_PREFIX")
    monkeypatch.setenv("PATH", f"{other}/bin:{os.environ['PATH']}")
    assert f"current Python environment ({other})" in amlio("submit", "job.yml", "--local").stderr


def test_env_job_is_mentioned_where_it_can_build():
    def is_mentioned(environment):
        return "--env job" in amlio("submit", job_file(environment=environment), "--local").stderr

    write("env.yml", "name: mine\nimage: x\nconda_file: {dependencies: [pip]}\n")
    assert is_mentioned("file:env.yml") and is_mentioned("azureml:mine@latest")
    assert not is_mentioned({"image": "x"}) and not is_mentioned("azureml:absent:1")


def test_the_fingerprint_follows_what_can_be_imported(other, monkeypatch, tmp_path):
    monkeypatch.setenv("VIRTUAL_ENV", str(other))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "path"))
    plan, _ = prepare_file(job_file(), Target.LOCAL)

    def fingerprint():
        return Pythons(None, None).for_job(plan.source).fingerprint()

    seen = [fingerprint()]
    for file, text in (
        (other / SITE / "a-1.dist-info/METADATA", ""),
        (other / SITE / "a.pth", str(write(tmp_path / "editable/a/__init__.py").parents[1])),
        (tmp_path / "editable/a/__init__.py", "changed = True"),
        (tmp_path / "editable/a/settings.json", "{}"),
        (tmp_path / "path/space/module.py", ""),
    ):
        write(file, text)
        seen.append(fingerprint())
    assert len(set(seen)) == len(seen)
    write(tmp_path / "editable/a/__pycache__/x.pyc")
    write(tmp_path / "editable/results/scores.csv")
    assert fingerprint() == seen[-1]
