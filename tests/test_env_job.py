"""`--env job`, with the real rattler and pip against registries on loopback."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
import yaml

from amlio.backends.local.catalog import Catalog
from amlio.backends.local.pythons import Pythons
from amlio.diagnostics.reporter import QuietReporter
from amlio.environments.building.blueprints import PipRun
from amlio.environments.building.builds import Build
from amlio.environments.building.pip import _reason, _with_lines
from amlio.prepare import prepare_file
from amlio.spec import Target
from tests.support.cli import AMLIO, amlio, job_file, tree, wait_until, write
from tests.support.components import require
from tests.support.registries import BUILD_SYSTEM
from tests.support.solving import (  # noqa: F401 (a fixture)
    CONDA_IMAGE,
    conda_job,
    docker_job,
    registries,
)

SITE = f"lib/python{sysconfig.get_python_version()}/site-packages"
PYTHON = "python=3.11"


@pytest.fixture(scope="module")
def only_pip(tmp_path_factory):
    """A folder from which pip can be imported, and nothing else."""
    require(find_spec("pip"), "pip")
    folder = tmp_path_factory.mktemp("pip")
    (folder / "pip").symlink_to(Path(find_spec("pip").origin).parent)
    return folder


@pytest.fixture
def server(registries, only_pip, monkeypatch):  # noqa: F811
    """Its `python` is a venv of the one that runs the tests."""
    real = Path(sys.executable).resolve()
    link = f'for name in python python3; do ln -s {real} "$PREFIX/bin/$name"; done'
    settings = f"home = {real.parent}\ninclude-system-site-packages = false\n"
    python = {"bin/.python-post-link.sh": link, "pyvenv.cfg": settings}
    library = {
        f"{SITE}/library.py": "VALUE = 'from conda'\n",
        "etc/conda/activate.d/library.sh": 'export LIBRARY_HOME="$CONDA_PREFIX/share"\n',
    }
    for channel in ("main", "conda-forge"):
        registries.conda("python", "3.11.0", channel=channel, files=python)
        pip = {f"{SITE}/pip.pth": str(only_pip)}
        registries.conda("pip", "25.0", "python", channel=channel, files=pip)
        registries.conda("library", "1.0", "python", channel=channel, files=library)
    registries.wheel("tool", "1.0", files={"tool.py": "VALUE = 'from pip'\n"})
    monkeypatch.setenv("PIP_RETRIES", "0")
    return registries


def run(*flags, file="job.yml"):
    return amlio("submit", file, "--local", "--env", "job", *flags)


def error_of(result):
    assert result.status == 1, result.stderr
    return result.json["error"]


def builds(home):
    return [path.parent for path in home.glob("environments/*/*/built.json")]


def fingerprint():
    plan, _ = prepare_file(Path("job.yml"), Target.LOCAL)
    return Pythons("job", None).for_job(plan.source).fingerprint()


def test_a_job_gets_its_own_packages_and_nothing_of_ours(server, home, monkeypatch, tmp_path):
    server.wheel("tool", "2.0", index="team", files={"tool.py": "VALUE = 'from the team'\n"})
    server.logins["/team"] = server.logins["/main"] = "me:hunter2secret"
    private = server.url.replace("//", "//me:hunter2secret@")
    write(tmp_path / "leak/leaked.py")
    monkeypatch.setenv("PYTHONPATH", f"{os.environ['PYTHONPATH']}:{tmp_path / 'leak'}")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "elsewhere"))
    write(
        "src/report.py",
        """
        import importlib.util, json, os, shutil, sys
        import amlio_runtime, library, tool
        print(json.dumps({
            "values": [library.VALUE, tool.VALUE, os.environ["STAGE"], os.environ["MINE"]],
            "leaks": [name for name in ("leaked", "click") if importlib.util.find_spec(name)],
            "places": [sys.prefix, os.environ["LIBRARY_HOME"], shutil.which("python3")],
            "pytest": shutil.which("pytest", path=os.environ["PATH"].partition(":/usr/")[0]),
        }))
        """,
    )
    fields = {"code": "src", "amlio": {"helpers": True}}
    fields["environment_variables"] = {"MINE": "job's"}
    pip = ["tool", f"--extra-index-url {private}/team"]
    channels = [f"{private}/main"]
    conda_job(PYTHON, "library", pip=pip, channels=channels, command="python report.py", **fields)
    text = Path("conda.yml").read_text() + "variables: {STAGE: 1, MINE: lost}\n"
    write("conda.yml", text)
    before = fingerprint()
    first = run()
    assert first.status == 0, first.stderr
    prefix = builds(home)[0] / "env"
    assert json.loads(first.stdout.splitlines()[0]) == {
        "values": ["from conda", "from the team", "1", "job's"],
        "leaks": [],
        "places": [str(prefix), f"{prefix}/share", f"{prefix}/bin/python3"],
        "pytest": None,
    }
    assert "building the environment of conda.yml" in first.stderr
    log = next(home.glob("jobs/*/system_logs/environment_build_log.txt")).read_text()
    assert "library 1.0" in log and "Successfully installed tool-2.0" in log
    assert [name for name, content in tree(home).items() if b"hunter2secret" in content] == []

    write("conda.yml", f"# A comment\nname: other\n{text}".replace("\n", "\r\n").encode())
    server.requests.clear()
    again = run()
    assert again.status == 0 and "building" not in again.stderr and server.requests == []
    assert fingerprint() == before
    write("conda.yml", text.replace("- tool", "- tool==1.0"))
    assert fingerprint() != before


def test_what_a_job_changes_does_not_reach_the_next(server, home):
    show = "python -c 'import library; print(library.VALUE)'"
    conda_job(PYTHON, "library", command=f"{show}; echo VALUE=0 >> $CONDA_PREFIX/{SITE}/library.py")
    assert run().stdout.startswith("from conda\n")
    before = fingerprint()
    conda_job(PYTHON, "library=1.0", command=show, name="2")  # It shares the download.
    assert run(file="job2.yml").stdout.startswith("from conda\n")
    (untouched,) = (build for build in map(Build, builds(home)) if build.load())
    for name in ("lib/left.so", "share/left"):
        write(untouched.prefix / name)
        assert not untouched.load()
        (untouched.prefix / name).unlink()
        assert untouched.load()
    second = run()
    assert second.stdout.startswith("from conda\n") and "has changed since" in second.stderr
    assert len(builds(home)) == 2 and fingerprint() == before

    assert amlio("clean", "--older-than", "1d", "--format", "json").json["environments"] == []
    assert "2 environments" in amlio("clean", "--dry-run").stdout and len(builds(home)) == 2
    assert len(amlio("clean", "--format", "json").json["environments"]) == 2
    assert list((home / "environments").iterdir()) == []
    assert fingerprint() != before


def test_conda_fails_with_its_reason_and_says_what_it_cannot_reach(server, home):
    conda_job(PYTHON, "library=2")
    result = run("--format", "json")
    assert "conda cannot install its packages: no channel has library 2.*" in error_of(result)
    assert "unknown-failure" not in result.stderr
    conda_job(PYTHON, channels=["conda-frog", "defaults"])
    assert f"cannot be reached: {server.url}/conda-frog" in error_of(run("--format", "json"))
    assert os.listdir(home / "environments") == ["downloads"]

    server.statuses["/main"] = 403
    server.logins["/conda-forge"] = "me:hunter2secret"
    mirror = server.url.replace("//", "//me:hunter2secret@")
    write(Path.home() / ".condarc", f"custom_channels: {{conda-forge: '{mirror}'}}")
    conda_job(PYTHON, "defaults::library")
    for _ in range(2):  # Also when it comes from the cache.
        result = run()
        assert result.status == 0 and result.stderr.count("conda-forge stood in") == 1
        assert "when this environment was built" in result.stderr and "amlio clean" in result.stderr
    assert [name for name, content in tree(home).items() if b"hunter2secret" in content] == []
    result = run("--set", "command=python -c 'import yaml'", "--format", "json")
    assert result.json["diagnosis"][0]["fix"].lower() == "add pyyaml to conda.yml"


@pytest.mark.parametrize(
    ("status", "reason"),
    [(404, "pip cannot install its packages: they conflict"), (403, "pip cannot reach a registry")],
)
def test_pip_fails_with_its_reason(server, status, reason):
    server.wheel("needy", "1.0", "tool>1")
    # Without `defaults`, uv is asked too, and must not hide a real conflict.
    server.statuses["/simple" if status == 403 else "/main"] = status
    conda_job(PYTHON, pip=["tool==1.0", "needy"])
    assert reason in error_of(run("--format", "json"))


def test_a_dockerfile_gives_its_packages_and_names_the_rest(server):
    server.wheel("tool", "2.0", files={"tool.py": "VALUE = 'too new'\n"})
    write("context/requirements.txt", "-c limits.txt\ntool\n")
    write("context/limits.txt", "tool<2\n")
    wheel = server.wheel("mine", "1.0", index="unused", files={"mine.py": "VALUE = 'mine'\n"})
    write("context/dist/mine-1.0-py3-none-any.whl", server.files[wheel.removeprefix(server.url)])
    docker_job(
        "FROM python:3.11-slim",
        "RUN apt-get update && apt-get install -y libgl1",
        "ENV STAGE=test DATA=/data",
        "WORKDIR /app",
        "COPY . .",
        "RUN pip install --no-cache-dir -r requirements.txt dist/*.whl",
        command="python -c 'import mine, tool; print(mine.VALUE, tool.VALUE)'; echo $STAGE$DATA",
    )
    result = run()
    assert result.stdout.startswith("mine from pip\ntest\n"), result.stderr
    assert "'apt-get install -y libgl1' on line 2" in result.stderr and "ENV DATA" in result.stderr
    before = fingerprint()
    write("context/unrelated.txt")
    assert fingerprint() == before
    write("context/limits.txt", "tool<3\n")
    assert fingerprint() != before


def test_what_would_stop_docker_stops_only_a_run_in_the_jobs_environment(home):
    docker_job("FROM python:3.11-slim", "COPY missing.txt .")
    result = run()
    assert result.status == 1 and "[missing-in-build]" in result.stderr and not home.exists()
    assert amlio("submit", "job.yml", "--local").status == 0
    assert "[missing-in-build]" in amlio("tune", "job.yml", "--env", "job").stderr


def blueprint_of(*lines):
    plan, _ = prepare_file(docker_job(*lines), Target.LOCAL)
    return Pythons("job", None).for_job(plan.source)._blueprint


def test_the_blueprints_of_dockerfiles(registries):  # noqa: F811
    write("context/pkg/pyproject.toml", BUILD_SYSTEM)
    local = "FROM python:3.9", "COPY pkg /src", "RUN cd /src && pip install -e .[all]"
    first = blueprint_of(*local)
    assert (first.conda, first.pip[0].lines) == (["python=3.9", "pip"], ["-e ./src[all]"])
    key = first.key
    write("context/pkg/module.py")
    assert blueprint_of(*local).key != key

    def key_of(login, repository):
        address = f"git+https://{login}@git.example/{repository}@main"
        return blueprint_of("FROM python:3.9", f"RUN pip install {address}").key

    assert key_of("me:old", "a") == key_of("me:new", "a") != key_of("me:new", "b")

    torch = blueprint_of("FROM pytorch/pytorch:2.1.0", "RUN pip install timm || true")
    assert not torch.pip[0].is_essential
    assert "the packages of the base image" in str(torch.notes) and "3.10 is" in str(torch.notes)

    staged = blueprint_of(
        "FROM python:3.12 AS first",
        "RUN pip install build && python -m venv /opt/venv && /opt/venv/bin/pip install a",
        "FROM python:3.12-slim",
        "COPY --from=first /opt/venv /opt/venv",
        "ENV PATH=/opt/venv/bin:$PATH",
        "RUN pip uninstall -y c && pip install --no-deps b",
    )
    assert [each[:2] for each in staged.pip] == [(["a"], []), (["b"], ["--no-deps"])]
    assert "'pip uninstall -y c' on line 6" in str(staged.notes)

    conda = blueprint_of(
        f"FROM {CONDA_IMAGE}",
        "ENV ENV_PATH /envs/x",
        "RUN conda create -p $ENV_PATH python=3.8 pip=21 -c conda-forge",
        "ENV PATH $ENV_PATH/bin:$PATH",
        "RUN pip install 'a>=1'",
    )
    assert (conda.conda, conda.channels) == (["python=3.8", "pip=21"], ["conda-forge"])
    assert conda.pip[0].lines == ["a>=1"]


@pytest.mark.parametrize(
    ("script", "runs", "note"),
    [  # A run is its requirement, the failures that it waits for, and `!` if it must succeed.
        ("PIP a || PIP b || PIP c", "a0 b1 c2!", ""),
        ("PIP a || (PIP b && PIP c) && PIP d", "a0 b1! c1! d0!", ""),
        ("PIP a || exit 1", "a0!", ""),
        ("PIP a || { echo no; exit 1; }; PIP b", "a0! b0!", ""),
        ("PIP a || (PIP b || exit 1)", "a0 b1!", ""),
        ("PIP a || (echo no && false); PIP b || false", "a0 b0!", ""),
        ("PIP a || exit 0", "a0", ""),
        ("(rm x || true) && PIP a; PIP b", "a0 b0!", ""),
        ("(rm x || true) && PIP a && PIP b", "a0! b0!", ""),
        ("set -e; PIP a; PIP b | cat; PIP c || true", "a0! b0 c0", ""),
        ("set -x -e; PIP a; ls", "a0!", ""),
        ("set -o pipefail -o errexit; PIP a; ls", "a0!", ""),
        ("PIP a; set -x; set -Eeuo pipefail; PIP b; set +e; PIP c; ls", "a0 b0! c0", ""),
        ("set -e; set +o errexit; PIP a; ls", "a0", ""),
        ("set -o noexec -- -e; PIP a; ls", "a0", ""),
        ("(set -e; ls); PIP a; ls", "a0", ""),
        ("if x; then set -e; fi; PIP a; ls", "a0", ""),
        ("bash -ec 'PIP a; ls'", "a0!", ""),
        ("set -e; sh -c 'PIP a; ls'", "a0", ""),
        ("<<END\n#!/bin/bash\n# Stop early.\nset -e\nPIP a\nls\nEND", "a0!", ""),
        ("<<END\n#!/bin/bash -e\nPIP a\nls\nEND", "a0!", ""),
        ("<<END bash -ex\nPIP a\nls\nEND", "a0!", ""),
        ('ls\nSHELL ["/bin/bash", "-eo", "pipefail", "-c"]\nRUN PIP a; ls', "a0!", ""),
        ("sh -c 'PIP a || PIP b'", "a0 b1!", ""),
        ("PIP /absent.whl || PIP b", "b0!", "'/absent.whl', which is not copied"),
        ("which a || PIP a", "a0", "cannot tell whether Docker runs 'pip install a'"),
        ("conda install a || PIP a", "", "left out of context/Dockerfile: 'pip install a'"),
        ("PIP a || conda install a", "a0", "Dockerfile: 'conda install a'"),
        ("if x; then PIP a; else PIP b; fi; PIP c", "a0 c0!", "Dockerfile: 'pip install b'"),
        ("case $X in x) PIP a;; *) PIP b;; esac", "a0", "whether Docker runs 'pip install a'"),
        (". ./install.sh && . /v/bin/activate", "", "'. ./install.sh' on line 2"),
        ("PIP --prefix /usr/local a && PIP --prefix /x b", "a0!", "'pip install --prefix /x b'"),
        ("PIP --target /x a", "", "'pip install --target /x a' on line 2"),
    ],
)
def test_which_installs_of_a_script_count(script, runs, note):
    blueprint = blueprint_of("FROM python:3.11", "RUN " + script.replace("PIP", "pip install"))
    found = [f"{each.lines[0]}{each.attempt}{'!' * each.is_essential}" for each in blueprint.pip]
    assert " ".join(found) == runs
    assert note in "\n".join(blueprint.notes)


@pytest.mark.parametrize(
    ("lines", "python", "is_a_guess"),
    [
        ("ARG V=3.12|ENV UV_PYTHON=${V}|RUN uv python install ${V}|RUN uv venv /v", "3.12", False),
        ("ENV UV_PYTHON=3.12|RUN uv venv --python=3.9.2 /v", "3.9", False),
        ("RUN uv python install cpython@3.13 && uv tool install -p 3.8 ruff", "3.13", False),
        ("COPY .python-version .|RUN uv sync", "3.11", False),
        ("RUN pyenv install 3.9.1 && pyenv global 3.9.1", "3.9", False),
        ("RUN tar xf Python-3.8.18.tgz", "3.8", True),
        ("RUN uv venv /v", "3.12", True),
        ("FROM ghcr.io/astral-sh/uv:python3.13-bookworm", "3.13", True),
    ],
)
def test_a_dockerfiles_python(lines, python, is_a_guess):
    write("context/.python-version", b"\xef\xbb\xbf3.11\r\n")
    blueprint = blueprint_of("FROM ubuntu:noble", *lines.split("|"))
    notes = "\n".join(blueprint.notes)
    assert blueprint.conda == [f"python={python}", "pip"]
    assert (f"so {python} is used; for another" in notes) == is_a_guess
    assert "uv python install" not in notes and "pyenv" not in notes


def test_a_dockerfiles_variables():
    write("context/c.txt", "a<2\n")
    write("context/r.txt", "a==${V}\n")
    blueprint = blueprint_of(
        "FROM python:3.11",
        "ENV PATH_TO_DATA=data PYTHONPATH=/x PIP_USER=1 PIP_CONSTRAINT=c.txt V=1",
        "COPY . .",
        "RUN pip install --target /x -r r.txt",
    )
    assert blueprint.variables["PATH_TO_DATA"] == "data"
    assert blueprint.pip[0][:4] == (["a==${V}"], [], ["a<2"], {"PATH_TO_DATA": "data", "V": "1"})


def test_a_fallback_runs_only_after_a_failure(server, monkeypatch):
    server.wheel("tool", "2.0", files={"tool.py": "VALUE = 'fallback'\n"})
    monkeypatch.setenv("V", "1.0")  # Azure's build would not have it.
    write("context/r.txt", "tool==${V}\n")
    docker_job(
        "FROM python:3.11",
        "COPY r.txt .",
        "RUN pip install -r r.txt || pip install tool==2.0 || pip install tool==1.0",
        command="python -c 'import tool; print(tool.VALUE)'",
    )
    result = run()
    assert result.stdout.startswith("fallback\n"), result.stderr
    assert "${V} stays as it is" in result.stderr and "of /dev/stdin" not in result.stderr


def test_pip_gets_uvs_versions_after_it_gives_up(server):
    # This pip gives up unless a constraint chooses for it, as an old one may on a hard set.
    giving_up = (
        "import sys; 'tool==1.0' in open(sys.argv[-1].partition('=')[2]).read() "
        "or sys.exit('ERROR: ResolutionImpossible')"
    )
    server.conda(
        "pip", "26.0", "python", channel="conda-forge", files={f"{SITE}/pip.py": giving_up}
    )
    docker_job("FROM python:3.11", "RUN pip install tool")
    result = run()
    assert result.status == 0 and "the versions that uv found" in result.stderr, result.stderr


def test_pips_reason_names_a_requirement_and_not_its_line():
    said = "ERROR: Cannot install -r /dev/stdin (line 3) and a==1 because they conflict"
    pip_run = PipRun(["a==1\nb", "needy>1"], [], [], {})
    assert "Cannot install needy>1 and a==1" in _reason(_with_lines(said, pip_run))


def test_the_users_registries_are_in_the_key_and_their_logins_are_not(server, monkeypatch):
    def key_with(variable, address):
        monkeypatch.setenv(variable, address)
        return blueprint_of("FROM python:3.11", "RUN pip install a").key

    for variable in ("PIP_EXTRA_INDEX_URL", "CONDA_CHANNEL_ALIAS"):
        first = key_with(variable, "http://me:old@127.0.0.1/a")
        assert first == key_with(variable, "http://me:new@127.0.0.1/a")
        assert first != key_with(variable, "http://me:new@127.0.0.1/b")


def test_a_named_conda_file_has_a_short_name_and_no_local_wheels():
    pip = ["--no-index -f /wheels", "-f http://127.0.0.1/w", "--extra-index-url file:///i", "a"]
    write("env/conda.yml", yaml.safe_dump({"dependencies": [{"pip": pip}]}))
    write("env/named.yml", "name: named\nimage: x\nconda_file: conda.yml\n")
    write("env/broken.yml", "name: named\nx: [\n")
    plan, _ = prepare_file(job_file("true", environment="azureml:named@latest"), Target.LOCAL)
    catalog = Catalog(plan.base, {}, lambda: None, QuietReporter())
    blueprint = Pythons("job", catalog).for_job(plan.source)._blueprint
    assert blueprint.source == "env/conda.yml"
    assert blueprint.pip[0].lines == ["--no-index", pip[1], "", "a"]
    assert "left out --find-links '/wheels'" in blueprint.notes[0]
    assert "broken.yml" not in amlio("submit", "job.yml", "--local").stderr


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"image": "python:3.11"}, "it is only the image 'python:3.11'"),
        ("azureml://registries/azureml/environments/sklearn-1.5/labels/latest", "Microsoft's"),
        ("azureml:AzureML-sklearn-1.0@latest", "--asset AzureML-sklearn-1.0=FILE"),
        ("azureml:absent@latest", "--asset absent=FILE"),
        ({"image": "python:3.11", "conda_file": {"dependencies": ["pip"]}}, "has no conda"),
        ({"image": "x", "conda_file": {"dependencies": [{"pip": ["-r a.txt"]}]}}, "a local path"),
        ({"image": "x", "conda_file": {"dependencies": [{"pip": ["-i /a"]}]}}, "a local path"),
        ({"image": "x", "conda_file": {"dependencies": "pip"}}, "must be a list"),
    ],
)
def test_what_cannot_be_built_is_refused_before_anything_starts(environment, message, home):
    job_file(environment=environment)
    result = run()
    assert result.status == 1 and message in result.stderr and "job.yml:" in result.stderr
    assert not home.exists()


@pytest.mark.parametrize(
    "environment",
    ["azureml:AzureML-x@latest", "azureml://registries/azureml/environments/x/labels/latest"],
)
def test_the_fix_for_a_curated_environment_works(environment):
    job_file(environment=environment)
    write("conda.yml", "{channels: [conda-forge], dependencies: [python=3.11]}")
    asset = run("--dry-run").stderr.partition("`--asset ")[2].partition("=FILE`")[0]
    assert run("--dry-run", "--asset", f"{asset}=conda.yml").status == 0


def test_each_step_gets_its_own_and_equal_ones_are_built_once(server, home):
    conda = {"channels": ["defaults"], "dependencies": [PYTHON, "library"]}
    write("env/named.yml", yaml.safe_dump({"name": "named", "image": "x", "conda_file": conda}))
    bare = {"image": "x", "conda_file": {"dependencies": [PYTHON]}}
    has_library = "python -c 'import library'"
    steps = {
        "named": {"command": has_library, "environment": "azureml:named@latest"},
        "filed": {"command": has_library, "environment": "file:env/named.yml"},
        "bare": {"command": f"! {has_library}", "environment": bare},
    }
    write("job.yml", yaml.safe_dump({"type": "pipeline", "jobs": steps}))
    write("pyproject.toml", '[tool.amlio]\nenv = "job"\n')
    result = amlio("submit", "job.yml", "--local", "--parallel", "3")
    assert result.status == 0, result.stderr
    assert result.stderr.count("building the environment of") == len(builds(home)) == 2


def test_a_killed_or_canceled_build_harms_nothing_and_clean_spares_a_job(server, home):
    conda_job(PYTHON, "library", command="python -c 'import library' && touch $UP && sleep 60")
    stalled = "/main/linux-64/library"
    server.statuses[stalled] = None

    def started(name):
        server.requests.clear()
        flags = ("--local", "--env", "job", "--set", f"name={name}")
        variables = {**os.environ, "UP": str(home / "up")}
        return subprocess.Popen([*AMLIO, "submit", "job.yml", *flags], env=variables)

    def stalled_builder(process):
        wait_until(lambda: any(each.startswith(stalled) for each in server.requests))
        return psutil.Process(process.pid).children()[0]

    with started("canceled") as process:
        builder = stalled_builder(process)
        assert amlio("cancel", "canceled").status == 0
    assert not builder.is_running()
    assert amlio("status", "canceled", "--format", "json").json["status"] == "Canceled"

    with started("killed") as process:
        orphan = stalled_builder(process)
        process.kill()
    del server.statuses[stalled]
    with started("last") as process:
        try:
            wait_until((home / "up").exists)
            assert "a job is using it" in amlio("clean").stderr and len(builds(home)) == 1
            assert len(list(builds(home)[0].parent.glob("*/env"))) == 1
        finally:
            process.send_signal(signal.SIGTERM)
    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE


def test_tune_builds_once_before_its_trials(server, mounts):
    write("data/a", "1")
    inputs = {"d": {"path": "azureml:rows@latest", "mode": "download"}}
    conda_job(PYTHON, "library", command="python -c 'import library' ${{inputs.d}}", inputs=inputs)
    result = amlio("tune", "job.yml", "--env", "job", "--budget", "0", "--asset", "rows=data")
    assert result.status == 0 and "failed" not in result.stdout, result.stdout
    assert result.stderr.count("building the environment") == 1
