"""`validate --resolve` gives pip's verdict, although it is uv that solves."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import amlio, job_file, write
from tests.support.registries import BUILD_SYSTEM, backend
from tests.support.solving import (  # noqa: F401 (a fixture)
    RULE,
    SOLVED,
    docker_job,
    pip_job,
    registries,
    resolve,
)


@pytest.fixture
def index(registries):  # noqa: F811
    for version in ("1.0", "1.1", "2.0"):
        registries.wheel("base", version)
    registries.wheel("tool", "1.0", "base<2")
    return registries


def test_a_conflict_is_an_error_at_its_line(index):
    pip_job("tool==1.0", "base==2.0")
    result = amlio("validate", "job.yml", "--resolve")
    assert result.status == 1
    assert result.stdout.splitlines() == [
        "context/requirements.txt:2:1: error: pip cannot install 'base==2.0':"
        f" all versions of tool depend on base<2 [{RULE}]",
        "  2 | base==2.0",
        "    | ^^^^^^^^^",
        "  fix: write 'base==1.1', which fits the rest, or change 'tool==1.0'",
    ]


def test_each_independent_mistake_is_reported(index):
    pip_job("base==1.0.7", "tool", "tol")
    verdict = resolve()
    assert verdict.lines == [("error", "base==1.0.7"), ("error", "tol")]
    assert "there is no version of base==1.0.7; fix: write 'base==1.0'" in verdict.text
    assert "tol was not found in the package registry; fix: check its spelling" in verdict.text


@pytest.mark.parametrize(
    ("wheel", "has_source", "reason"),
    [
        ({"python": ">=3.12"}, False, "depends on Python>=3.12, not 3.10"),
        ({"python": "<3.9"}, False, "is for Python <3.9, not 3.10"),
        ({"python": ">=3.12", "tag": "cp312-cp312-linux_x86_64"}, True, "for Python 3.10"),
        ({"tag": "py3-none-win_amd64"}, False, "no wheels with a matching platform tag"),
    ],
)
def test_a_package_for_another_python_or_system_is_an_error(index, wheel, has_source, reason):
    index.wheel("odd", "1.0", **wheel)
    if has_source:
        index.sdist("odd", "1.0", python=wheel["python"])
    pip_job("odd==1.0")
    verdict = resolve()
    assert verdict.lines == [("error", "odd==1.0")] and reason in verdict.text


def test_what_pip_takes_and_uv_alone_would_not_is_solved(index):
    index.wheel("base", "3.0", index="extra")  # uv would see only this one.
    index.wheel("withdrawn", "1.0", yanked=True)
    index.wheel("early", "1.0b1")
    index.wheel("user", "1.0", "withdrawn==1.0", "early>=1.0b1", "base (>=1.0.*)")
    index.wheel("gpu", "1.0+cu118", index="links")
    index.wheel("modern", "1.0", tag="cp310-cp310-manylinux_2_35_x86_64", python=">=3.10.2")
    write("uv.toml", 'override-dependencies = ["base==9"]')
    pip_job(
        f"--extra-index-url {index.url}/extra",
        f"-f {index.url}/links/files/",
        *("Base===1.0", "user[absent]", "gpu==1.0", "modern"),
        *('absent; sys_platform == "win32"', 'absent; python_version < "3.9"'),
    )
    assert resolve() == SOLVED


def test_pre_and_no_index_are_followed(index):
    index.wheel("azure-ai-ml", "1.22.0", "marshmallow", index="links")
    for version in ("3.20.0", "4.1.0b1"):
        index.wheel("marshmallow", version, index="links")
    pip_job("--no-index", "--pre", f"-f {index.url}/links/files/", "azure-ai-ml")
    assert "marshmallow 4.1.0b1" in resolve().text
    assert not any(each.startswith("/simple") for each in index.requests)


def test_each_pip_install_is_solved_by_itself(index):
    docker_job("FROM python:3.10", "RUN pip install tool base==1.0", "RUN pip install base==2.0")
    assert resolve() == SOLVED
    docker_job("FROM python:3.10", "RUN pip install --no-deps tool base==2.0")
    assert resolve() == SOLVED
    write("context/limits.txt", "base>=2")
    docker_job("FROM python:3.10", "COPY . .", "RUN pip install -c limits.txt tool")
    assert resolve().lines == [("error", "tool")]


def test_a_requirements_file_that_the_build_writes_is_named_as_unsolved(index):
    docker_job("FROM python:3.10", "RUN ./export.sh > made.txt && pip install -r made.txt")
    assert "'made.txt' was not solved" in resolve().skipped


def test_no_code_of_a_package_runs(index, tmp_path):
    trace = tmp_path / "trace"
    address = index.sdist("direct", "1.0", trace)
    index.sdist("inner", "1.0", trace)
    index.wheel("outer", "1.0", "inner", f"linked @ {index.sdist('linked', '1.0', trace)}")
    write("project/pyproject.toml", BUILD_SYSTEM)
    write("project/backend.py", backend(trace))
    project = Path("project").absolute()
    for step in ("init", "add .", "-c user.name=t -c user.email=t@example.com commit -m x"):
        subprocess.run(["git", "-C", project, *step.split()], check=True, capture_output=True)
    from_elsewhere = [f"other @ {address}", f"git+{project.as_uri()}", f"-e {project}"]
    pip_job("direct", "outer", "--no-binary :all:", *from_elsewhere)
    verdict = resolve()
    assert RULE not in verdict.rules and not trace.exists()
    assert "'direct' or 'inner' needs is unknown: there is no wheel" in verdict.skipped
    assert "'linked' needs is unknown: another package takes it from a URL" in verdict.skipped
    assert "what comes from a path or URL is unknown" in verdict.skipped
    assert not any(each.endswith(".tar.gz") for each in index.requests)
    # Left to itself, uv does run it.
    alone = ("uv", "pip", "compile", "-", "--no-cache", "--no-index", "--python", sys.executable)
    subprocess.run([sys.executable, "-m", *alone], input=address.encode(), capture_output=True)
    assert trace.exists()


def test_a_package_without_a_wheel_hides_no_impossible_pin(index):
    index.sdist("source", "1.0")
    index.wheel("source", "2.0")
    index.wheel("needy", "1.0", "source>=2")
    index.wheel("broken", "1.0", "base>=1<3 and so on")
    pip_job("source==1.0", "broken", "base==9")
    verdict = resolve()
    assert verdict.lines == [("error", "base==9")]
    assert "'source' needs is unknown: there is no wheel" in verdict.skipped
    assert "'broken' needs is unknown: only an old pip can read" in verdict.skipped
    pip_job("needy", "source==1.0")
    assert resolve().lines == [("error", "source==1.0")]


def test_an_old_wheel_is_not_taken_for_the_source_that_pip_would_build(index):
    index.sdist("grammar", "4.9")
    index.wheel("grammar", "4.13")
    index.wheel("framework", "0.1")
    index.wheel("framework", "1.3", "grammar==4.9.*")
    index.wheel("speedy", "0.3")
    index.sdist("speedy", "0.9")
    index.sdist("base", "3.0", python=">=3.12")  # pip passes over these two as well.
    index.sdist("base", "2.5", yanked=True)
    pip_job("framework", "speedy", "base")
    verdict = resolve()
    assert verdict.findings == []
    assert "what 'grammar' or 'speedy' needs is unknown: there is no wheel" in verdict.skipped


def test_on_an_unknown_image_only_what_fits_no_python_is_a_warning(index):
    index.wheel("dated", "1.0", tag="cp38-cp38-manylinux1_x86_64")
    pip_job("dated", "base==9", image="team.example.com/base")
    verdict = resolve()
    assert (verdict.status, verdict.lines) == (0, [("warning", "base==9")])
    assert "not certain: the base image may have packages" in verdict.text


def test_no_text_of_a_file_becomes_an_option_of_uv(index, tmp_path):
    stray = tmp_path / "stray"
    pip_job("base", f"--index-url=--output-file={stray}")
    assert "is not on the web" in resolve().skipped
    pip_job("base===--system", f"--trusted-host=--cache-dir={stray}", "tool")
    verdict = resolve()
    assert RULE not in verdict.rules and "uv cannot read it" in verdict.skipped
    assert not stray.exists()


def test_what_an_offline_rule_reports_is_not_reported_again(index):
    pip_job("base==1.0", "base==2.0", "pywin32==306", "tool=1.0")
    offline = amlio("validate", "job.yml", "--format", "json").json["findings"]
    assert len(offline) == 3 and resolve().findings == offline


def test_the_solved_set_decides_a_missing_import(index):
    index.wheel("trainer", "1.0", "scipy")
    index.wheel("scipy", "1.0")
    index.sdist("opaque", "1.0")
    write("src/main.py", "import scipy\nimport pandas\n")
    job = {"command": "python main.py", "code": "src"}
    pip_job("trainer", **job)
    assert amlio("validate", "job.yml", "--format", "json").json["findings"] == []
    verdict = resolve()
    assert verdict.rules == ["missing-package"] and verdict.findings[0]["line"] == 2
    pip_job("trainer", "opaque", **job)  # It may bring anything.
    assert resolve().findings == []


def test_the_solved_set_decides_a_known_clash(index):
    index.wheel("trainer", "1.0", "azure-ai-ml")
    index.wheel("azure-ai-ml", "1.22.0", "marshmallow")
    for version in ("3.20.0", "3.24.0"):
        index.wheel("marshmallow", version)
    pip_job("trainer")
    verdict = resolve()
    assert verdict.rules == ["version-clash"]
    assert "azure-ai-ml 1.22.0 does not work with marshmallow 3.24.0" in verdict.text
    index.wheel("holder", "1.0", "marshmallow<3.24")
    pip_job("azure-ai-ml==1.22.0", "holder")
    assert resolve() == SOLVED


def test_the_tag_of_the_image_gives_the_whole_version_of_python(registries):  # noqa: F811
    registries.wheel("capped", "1.0", python="<=3.10.12")
    write("docker/Dockerfile", "FROM python:3.10.4\nRUN pip install capped\n")
    job_file(environment={"build": {"path": "docker"}})
    assert resolve() == SOLVED
