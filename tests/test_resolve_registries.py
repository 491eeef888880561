"""`validate --resolve` and the world outside: mirrors, failing registries, logins, the cache."""

import os
import subprocess
import sys
import time

import pytest

from tests.support.cli import amlio, tree, write
from tests.support.registries import Registries
from tests.support.solving import (  # noqa: F401 (a fixture)
    RULE,
    SOLVED,
    conda_job,
    pip_job,
    registries,
    resolve,
)


@pytest.fixture
def server(registries):  # noqa: F811
    registries.wheel("base", "1.0")
    registries.wheel("private", "1.0", index="team")
    return registries


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        *((each, f"/team answers {each}") for each in (401, 403, 429, 503)),
        (404, "/team has none of the packages"),
        (None, "timed out"),
    ],
)
def test_a_failing_extra_index_is_skipped_and_asked_again(server, monkeypatch, status, reason):
    monkeypatch.setenv("UV_HTTP_TIMEOUT", "1" if status is None else "60")
    server.statuses["/team/"] = status
    pip_job(f"--extra-index-url {server.url}/team", "base", "private")
    verdict = resolve()
    assert (verdict.status, verdict.findings) == (0, []) and reason in verdict.skipped
    server.statuses.clear()
    monkeypatch.delenv("UV_HTTP_TIMEOUT")
    assert resolve() == SOLVED


def test_an_index_that_answers_403_for_what_it_lacks_is_not_down(server):
    server.statuses["/team/base/"] = 403
    pip_job(f"--extra-index-url {server.url}/team", "private", "base==2")
    assert resolve().lines == [("error", "base==2")]


@pytest.mark.parametrize(
    ("status", "reason"), [(401, "answers 401"), (404, "answers 404"), (None, "timed out")]
)
def test_a_failing_channel_is_skipped(server, monkeypatch, status, reason):
    monkeypatch.setenv("CONDA_REMOTE_READ_TIMEOUT_SECS", "1" if status is None else "60")
    server.statuses["/team/"] = status
    conda_job("private", channels=["defaults", "team"])
    verdict = resolve()
    assert (verdict.status, verdict.findings) == (0, []) and reason in verdict.skipped


def test_a_skip_shows_in_every_format(server):
    pip_job("--index-url http://127.0.0.1:9/simple", "base")

    def report(name):
        return amlio("validate", "job.yml", "--resolve", "--strict", "--format", name)

    said = (
        f"skipped {RULE}: in context/requirements.txt, pip's packages were not solved,"
        " as http://127.0.0.1:9/simple failed: Connection refused"
    )
    text = report("text")
    assert (text.status, text.stderr.splitlines()[0]) == (0, said)
    assert report("github").stdout == f"::notice title={RULE}::{said}\n"
    assert report("azure-pipelines").stdout.endswith(f"code={RULE};]{said}\n")
    (invocation,) = report("sarif").json["runs"][0]["invocations"]
    assert invocation["toolExecutionNotifications"][0]["message"]["text"] == said


def test_the_users_indexes_are_followed(server, monkeypatch, tmp_path):
    server.wheel("second", "1.0", index="more")
    server.wheel("third", "1.0", index="named")
    server.logins["/named/"] = "me:p@ss/word"
    for name in ("PIP_CONFIG_FILE", "PIP_INDEX_URL"):
        monkeypatch.delenv(name)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))  # Its pip.conf would win.
    write(
        tmp_path / "user/.config/pip/pip.conf",
        f"[global]\nindex_url = {server.url}/simple\n"
        f"[install]\nfind-links = {server.url}/team/files/",
    )
    write(
        tmp_path / "user/.config/uv/uv.toml",
        f'index = [{{name="my-own", url="{server.url}/named"}}]',
    )
    monkeypatch.setenv("UV_INDEX_MY_OWN_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_MY_OWN_PASSWORD", "p@ss/word")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{server.url}/more")
    monkeypatch.setenv("UV_OVERRIDE", str(write("override.txt", "base==9").absolute()))
    pip_job("base", "private", "second", "third")
    assert resolve() == SOLVED
    pip_job(f"-i {server.url}/team", "private", "base")
    assert resolve().lines == [("error", "base")]


def test_proxies_of_pip_and_conda_are_used(server, monkeypatch, tmp_path):
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "http://conda.example.com")
    monkeypatch.setenv("PIP_INDEX_URL", "http://pip.example.com/simple")
    monkeypatch.setenv("PIP_PROXY", server.url)
    write(tmp_path / "user/.condarc", f"proxy_servers: {{http: '{server.url}'}}")
    conda_job("python=3.10", pip=["base"])
    assert resolve() == SOLVED


def test_certificates_of_pip_and_conda_are_used(server, certificates, monkeypatch):
    secure = Registries(certificates.context)
    secure.files = server.files
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", secure.url)
    monkeypatch.setenv("PIP_INDEX_URL", f"{secure.url}/simple")
    conda_job("python=3.10", pip=["base"])
    try:
        assert resolve().skipped.count("certificate") == 2
        for name in ("PIP_CERT", "CONDA_SSL_VERIFY"):
            monkeypatch.setenv(name, str(certificates.ca_file))
        assert resolve() == SOLVED
    finally:
        secure.stop()


def test_credentials_are_used_and_never_shown_or_stored(server, monkeypatch, home):
    server.logins["/"] = "me:EXAMPLE0pw"
    server.conda("extra", "1", channel="t/EXAMPLE0token/team")
    address = server.url.replace("//", "//me:EXAMPLE0pw@")
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", address)
    channels = ["defaults", f"{address}/t/EXAMPLE0token/team"]
    pip = [f"-i {address}/simple", "base==2"]
    conda_job("python=3.10", "extra", pip=pip, channels=channels)
    conda_job("python=3.10", channels=[f"{address}/t/EXAMPLE0token/gone"], name="-gone")
    result = amlio("validate", "job.yml", "job-gone.yml", "--resolve")
    assert "cannot install 'base==2'" in result.stdout and "/gone answers 404" in result.stderr
    assert "EXAMPLE0" not in result.stdout + result.stderr
    assert tree(home) and not any(b"EXAMPLE0" in each for each in tree(home).values())


def answers(home):
    return list(home.glob("solving/answers/*"))


def age(home, seconds):
    for path in answers(home):
        os.utime(path, (time.time() - seconds,) * 2)


def test_equal_environments_are_solved_once_and_remembered(server, home):
    jobs = [conda_job("python=3.10", pip=["base"], name=name) for name in "abc"]
    assert resolve(*jobs) == SOLVED
    assert server.requests.count("/simple/base/") == 1
    assert server.requests.count("/main/linux-64/repodata.json") == 1
    server.requests.clear()
    age(home, 3600)
    assert resolve(*jobs) == SOLVED and server.requests == []


def test_a_refusal_is_forgotten_sooner_than_a_solution(server, home):
    pip_job("base==2.0")
    assert resolve().status == 1
    server.wheel("base", "2.0")
    assert resolve().status == 1
    age(home, 3600)
    assert resolve() == SOLVED
    del server.files["/simple/base/"]
    age(home, 2 * 86_400)
    assert resolve().status == 1


def test_an_answer_holds_only_for_its_python_and_mirror(server, monkeypatch):
    server.wheel("recent", "1.0", python=">=3.10")
    pip_job("private", "recent")
    assert resolve().lines == [("error", "private")]
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{server.url}/team")
    assert resolve() == SOLVED
    pip_job("private", "recent", image="python:3.9")
    assert resolve().lines == [("error", "recent")]


def test_a_damaged_cache_changes_no_verdict(server, home, monkeypatch):
    pip_job("base==2.0")
    verdict = resolve()
    (entry,) = answers(home)
    whole = entry.read_bytes()
    for damaged in (whole[:-9], b"\xff", whole.replace(b'"culprit": 0', b'"culprit": 7')):
        entry.write_bytes(damaged)
        assert resolve() == verdict
    monkeypatch.setenv("AMLIO_HOME", str(write("a-file").absolute()))
    assert resolve() == verdict


def test_clean_frees_the_cache(server, home):
    pip_job("base")
    resolve()
    assert "solvers' cache" not in amlio("clean", "--older-than", "1d").stdout
    assert "solvers' cache" in amlio("clean", "--dry-run").stdout and answers(home)
    assert amlio("clean", "--format", "json").json["jobs"] == []
    assert not (home / "solving").exists()


def test_without_the_flag_nothing_of_solving_is_loaded_or_said(server):
    conda_job("absent", pip=["absent"])
    command = (sys.executable, "-X", "importtime", "-m", "amlio", "validate", "job.yml")
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "environments.contents" in done.stderr and server.requests == []
    assert not any(each in done.stderr for each in ("environments.solving", "rattler", "skipped"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    result = amlio("validate", pip_job("base"), "--resolve")
    assert result.status != 0 and 'pip install ".[envs]"' in result.stderr
