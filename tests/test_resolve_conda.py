"""`validate --resolve` on conda files: conda first, and then pip on what conda has chosen."""

import pytest

from tests.support.cli import amlio, write
from tests.support.solving import (  # noqa: F401 (a fixture)
    RULE,
    SOLVED,
    conda_job,
    docker_job,
    registries,
    resolve,
)


@pytest.fixture
def channel(registries):  # noqa: F811
    registries.conda("frames", "2.0.3", "python >=3.8", "arrays <2")
    registries.conda("frames", "2.2.0", "python >=3.9", "arrays <2")
    for version in ("1.26", "2.1"):
        registries.conda("arrays", version, "python")
    return registries


def test_a_pin_for_another_python_is_an_error_at_its_line(channel):
    conda_job("frames=2.2", "python=3.8")
    result = amlio("validate", "job.yml", "--resolve")
    assert result.status == 1
    assert result.stdout.splitlines() == [
        "conda.yml:4:3: error: conda cannot install 'frames=2.2':"
        f" frames 2.2.* has no build that goes with python=3.8 [{RULE}]",
        "  4 | - frames=2.2",
        "    |   ^^^^^^^^^^",
        "  fix: write 'frames=2.0.3', which fits the rest, or change 'python=3.8'",
    ]


def test_each_independent_mistake_is_reported(channel):
    channel.conda("from_mac", "1.0", build="h1")
    channel.conda("from_mac", "1.1", build="h1")
    channel.conda("orphan", "1.0", "gone")
    conda_job("python=3.10", "frames", "arrays=2", "framse", "from_mac=1.0=h2", "orphan")
    verdict = resolve()
    faulty = ("arrays=2", "framse", "from_mac=1.0=h2", "orphan")
    assert verdict.lines == [("error", each) for each in faulty]
    assert "would require arrays <2, which conflicts with arrays=2" in verdict.text
    assert "no channel has framse for Linux; fix: check its spelling" in verdict.text
    assert "write 'from_mac=1.0'" in verdict.text
    assert "orphan 1.0 would require gone *, which no channel has" in verdict.text


def test_channels_are_searched_as_conda_does(channel):
    channel.conda("frames", "1.0", channel="first")  # It does not hide the later channel's.
    channel.conda("private", "1.0", channel="team")
    channel.conda("labelled", "1.0", channel="team/label/dev")
    channel.conda("by_url", "1.0", channel="far")
    specs = "frames=2.2", "team::private", "team/label/dev/linux-64::labelled", "defaults::arrays"
    conda_job(*specs, "by_url", channels=["first", f"{channel.url}/far/", "nodefaults"])
    assert resolve() == SOLVED
    conda_job("first::frames=2.2")
    assert resolve().lines == [("error", "first::frames=2.2")]


def test_the_channel_that_an_image_adds_is_asked_only_before_a_refusal(channel):
    channel.conda("other", "1.0", channel="conda-forge")
    conda_job("other", channels=["conda-forge"])
    assert resolve() == SOLVED and not any("/main/" in each for each in channel.requests)
    conda_job("other", "frames", channels=["conda-forge"])
    conda_job("other", "frames", channels=(), name="-unnamed")
    assert resolve("job.yml", "job-unnamed.yml") == SOLVED
    conda_job("other", "frames", channels=["conda-forge", "nodefaults"])
    assert resolve().lines == [("error", "frames")]


def test_while_that_channel_is_down_the_file_s_own_decide(channel):
    channel.conda("other", "1.0", channel="conda-forge")
    conda_job("other=2", channels=["conda-forge"])
    channel.statuses["/main/"] = 503
    assert resolve().lines == [("error", "other=2")]
    conda_job("other", "python=3.10", channels=["conda-forge"])  # Which has no Python.
    verdict = resolve()
    assert verdict.lines == [] and verdict != SOLVED


def test_what_needs_a_gpu_to_install_is_only_a_warning(channel):
    channel.conda("trainer-gpu", "1.0", "__cuda >=12", "__glibc >=2.28,<3.0.a0", "__unix")
    conda_job("trainer-gpu")
    verdict = resolve()
    assert verdict.lines == [("warning", "trainer-gpu")] and "has a GPU" in verdict.text


def test_pip_keeps_or_replaces_what_conda_installed(channel):
    channel.conda("pytorch", "1.12", "python")
    channel.wheel("vision", "1.0", "torch==1.12", "arrays>=2")  # No index has that torch.
    channel.wheel("arrays", "2.1")
    conda_job("python=3.10", "pytorch", "arrays=1.26", pip=["vision"])
    assert resolve() == SOLVED


def test_pip_finds_a_conda_package_under_its_own_name(channel):
    channel.conda("ray-core", "2.9", "python")
    channel.wheel("tuner", "1.0", "ray==2.9")  # No index has ray.
    conda_job("python=3.10", "ray-core", pip=["tuner"])
    assert resolve() == SOLVED


def test_pip_is_solved_for_the_python_that_conda_chose(channel):
    channel.wheel("recent", "1.0", python=">=3.10.15")
    conda_job("python=3.10", pip=["recent"])
    assert resolve().lines == [("error", "recent")]
    conda_job("python>=3.8", pip=["recent"])
    verdict = resolve()
    assert verdict.lines == [("warning", "recent")] and "another Python than 3.10" in verdict.text


def test_a_conflict_does_not_stop_an_old_pip(channel):
    channel.conda("pip", "20.2.4", "python", subdir="noarch")
    channel.wheel("tool", "1.0", "base<2")
    for version in ("1.0", "2.0"):
        channel.wheel("base", version)
    conda_job("python=3.8", "pip=20.2.4", pip=["tool", "base==2.0", "absent"])
    assert resolve().lines == [("warning", "base==2.0"), ("error", "absent")]


def test_a_later_conda_install_keeps_the_python_and_its_pip(channel):
    channel.conda("pip", "20.2.4", "python", subdir="noarch")
    channel.wheel("dated", "1.0", "base<2", tag="cp38-cp38-manylinux1_x86_64")
    for version in ("1.0", "2.0"):
        channel.wheel("base", version)
    docker_job(
        "FROM condaforge/miniforge3",
        "RUN conda create -y -p /job python=3.8 pip=20.2.4 && conda install -y -p /job frames",
        "ENV PATH=/job/bin:$PATH",
        "RUN pip install dated base==2.0",
    )
    assert resolve().lines == [("warning", "base==2.0")]


def test_pips_part_is_still_tried_when_condas_channel_is_down(channel):
    channel.statuses["/main/"] = 500
    conda_job("python=3.10", pip=["absent"])
    conda_job("python=3.10", "frames", pip=["absent"], name="-more")
    verdict = resolve("job.yml", "job-more.yml")
    assert verdict.lines == [("error", "absent"), ("warning", "absent")]
    assert verdict.skipped.count("answers 500 Internal Server Error") == 2


def test_the_users_mirrors_are_followed(channel, monkeypatch, tmp_path):
    channel.conda("one", "1", channel="mirror/conda-forge")
    channel.conda("two", "1", channel="custom/pytorch")
    channel.conda("three", "1", channel="elsewhere")
    channel.conda("four", "1", channel="mirror/moved")
    channel.conda("five", "1", channel="copy/pkgs")
    monkeypatch.delenv("CONDA_CHANNEL_ALIAS")
    monkeypatch.setenv("MIRROR", channel.url)
    monkeypatch.setenv("CONDA_DEFAULT_CHANNELS", f"{channel.url}/main,{channel.url}/copy/pkgs")
    write(
        tmp_path / "user/.condarc",
        f"""
        channel_alias: ${{MIRROR}}/mirror
        default_channels: [overridden]
        custom_channels: {{pytorch: {channel.url}/custom}}
        mirrored_channels: {{nvidia: [{channel.url}/elsewhere]}}
        migrated_channel_aliases: [https://old.example.com]
        """,
    )
    named = "conda-forge", "pytorch", "nvidia", "https://old.example.com/moved", "defaults"
    conda_job("one", "two", "three", "four", "five", "frames", channels=named)
    assert resolve() == SOLVED
    write(tmp_path / "user/.condarc", "custom_channels: [pytorch]")
    assert "has the wrong form" in resolve().skipped


def test_a_step_and_an_environment_file_share_one_finding(channel):
    conda_job("absent")
    write("env.yml", "name: e\nimage: condaforge/miniforge3\nconda_file: conda.yml\n")
    write(
        "pipeline.yml",
        """
        type: pipeline
        settings: {default_compute: azureml:cpu}
        jobs:
          one: {command: ls, environment: file:env.yml}
        """,
    )
    assert resolve("pipeline.yml").lines == [("error", "absent")]
    assert resolve(".").lines == [("error", "absent")]
    write("conda.yml", f"channels: [defaults]\ndependencies:\n- absent # amlio: ignore[{RULE}]")
    assert resolve(".") == SOLVED


def test_a_script_is_held_against_the_python_that_conda_chose(channel):
    channel.conda("dated", "1.0", "python <3.9")
    write("src/main.py", "match 1:\n    case 1:\n        pass\n")
    conda_job("python", "dated", command="python main.py", code="src")
    assert amlio("validate", "job.yml", "--format", "json").json["findings"] == []
    assert resolve().rules == ["python-version"]
