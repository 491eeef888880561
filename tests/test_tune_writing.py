"""`amlio tune --write`: the file becomes the winning trial, and is otherwise as it was."""

from pathlib import Path

import pytest

from amlio.diagnostics import AmlioError
from amlio.prepare import prepare_file
from amlio.spec import Target
from amlio.vocabulary.settings import parse_size
from tests.support.cli import amlio, write
from tests.support.tuning import (
    LARGE,
    LISTED,
    SPARSE,
    downloads_win,
    judged,
    plain_job,
    prefetching_wins,
)

THREADS, LIMIT = "DATASET_MOUNT_READ_THREADS", "DATASET_MOUNT_CACHE_SIZE"
JOBS = {
    "block": """\
        # head
        command: ls ${{inputs.d}}  # run
        inputs:
          d:
            path: data  # where
            profile: random-seek  # how
            prefetch: names  # ahead
        environment_variables:
          # why
          DATASET_MOUNT_READ_THREADS: 2  # few
        environment: azureml:e:1
        amlio:
          settings:
            cache_size: 1GB  # limit
        # tail
        """,
    "flow": """\
        command: ls ${{inputs.d}} ${{inputs.e}}
        inputs: {d: {prefetch: data, path: data, mode: ro_mount},
          e: {path: data, profile: multi-epoch}}  # c
        amlio: {settings: {cache_size: 1GB, read_threads: 2}}
        environment: azureml:e:1""",
    "bare": """\
        environment: azureml:e:1
        environment_variables: {DATASET_MOUNT_CACHE_SIZE: 1073741824}
        inputs:
          d:
            path: data
        command: |
          ls ${{inputs.d}}

        """,
}
WINNERS = {
    "default": (LARGE, lambda run: len(run.variables) + bool(run.prefetch) + 9 * ("w" in run.mode)),
    "sequential +read_threads=128": (
        LARGE,
        lambda run: 9 - 4 * run.has("sequential") - 3 * (run.variables.get(THREADS) == "128"),
    ),
    "download-many +mode=download": (LISTED, downloads_win),
    "multi-epoch +prefetch=data": (
        LISTED,
        lambda run: prefetching_wins(run) + 9 * (THREADS in run.variables),
    ),
}


def inputs_written():
    plan, _ = prepare_file(Path("job.yml"), Target.LOCAL)
    return {port.name: port.fields for port in plan.source.data_inputs}


@pytest.mark.parametrize("style", JOBS)
@pytest.mark.parametrize("winner", WINNERS)
def test_the_written_file_compiles_to_the_winner_and_keeps_its_comments(style, winner):
    write("data/a", "1")
    text = write("job.yml", JOBS[style]).read_text()
    path = write("job.yml", text.replace("\n", "\r\n").encode("utf-8-sig"))
    reading, seconds_of = WINNERS[winner]
    found = judged(seconds_of, {"d": reading, "e": reading})
    found.write()
    plan, findings = prepare_file(path, Target.LOCAL)
    assert found.best == winner and findings == []
    assert plan.data | {"environment_variables": plan.job.variables} == (
        found.tuned.best.plan.data | {"environment_variables": found.tuned.best.plan.job.variables}
    )
    limit = {} if "download" in winner else {LIMIT: "1073741824"}
    assert plan.job.variables == found.trials[winner]["settings"] | limit
    after = path.read_bytes().decode()
    assert after.startswith("\ufeff") and "\n" not in after.replace("\r\n", "")
    assert all(
        f"# {line.partition('# ')[2]}" in after for line in text.splitlines() if "# " in line
    )


def test_a_cache_limit_stays_for_a_mounted_output():
    plain_job({"amlio": {"settings": {"cache_size": "1GB"}}, "outputs": {"o": {}}})
    judged(downloads_win, LISTED).write()
    assert LIMIT in amlio("compile", "job.yml").yaml["environment_variables"]


def test_of_what_set_gave_only_the_winners_part_is_written():
    plain_job()
    write("few/a", "1")
    sets = ["inputs.d.path=few", "inputs.d.mode=download", "http_retry_count=2", "thread_count=3"]
    judged(downloads_win, LISTED, sets=sets).write()
    assert inputs_written()["d"] == {"path": "data", "mode": "download", "profile": "download-many"}
    assert "amlio" not in Path("job.yml").read_text()


def test_a_profile_from_the_command_line_is_written_only_if_it_wins():
    plain_job()
    assert not judged(lambda run: 9 if run.variables else 3, SPARSE, profile="sequential").write()
    assert judged(lambda _: 3, SPARSE, profile="sequential").write()
    assert inputs_written()["d"]["profile"] == "sequential"


def test_a_winner_that_needs_a_set_value_is_not_written():
    plain_job({"amlio": {"settings": {"cache_size": 0}}})
    found = judged(lambda run: 3 if run.prefetch else 30, LISTED, sets=["cache_size=1GB"])
    with pytest.raises(AmlioError, match="without --set"):
        found.write()
    assert inputs_written()["d"] == {"path": "data"}


def test_an_input_that_another_shares_is_not_changed_with_it():
    write("data/a", "1")
    text = """\
command: ls ${{inputs.d}} ${{inputs.e}}
environment: azureml:e:1
inputs:
  d: &shared {path: data}
  e: *shared
"""
    path = write("job.yml", text)
    found = judged(downloads_win, {"d": LISTED, "e": LISTED._replace(waiting=0, passes=2)})
    with pytest.raises(AmlioError, match=r"(?s)anchor.*set inputs.d.mode to download"):
        found.write()
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("job", "fields", "gigabytes"),
    [({"amlio": {"settings": {"cache_size": "10GB"}}}, {}, 10), ({}, {"profile": "team"}, 50)],
)
def test_the_limit_of_the_cache_stays_whatever_profiles_there_are(job, fields, gigabytes):
    write("pyproject.toml", '[tool.amlio.profiles.team]\nextends="multi-epoch"\ncache_size="50GB"')
    plain_job(job, **fields)
    found = judged(
        lambda run: 3 if run.prefetch == "data" and not run.has("multi-epoch") else 30, LISTED
    )
    assert found.best == "default +prefetch=data" and found.write()
    written = amlio("compile", "job.yml").yaml["environment_variables"]
    mounts = [run.variables for run in found.runner.runs if run.mode == "ro_mount"]
    assert {each[LIMIT] for each in (written, *mounts)} == {written[LIMIT]}
    assert parse_size(written[LIMIT]) == gigabytes * 2**30


def test_what_was_removed_is_said():
    plain_job(profile="sequential")
    assert "remove inputs.d.profile" in judged(lambda run: 9 if run.variables else 3, LARGE).write()


def test_a_refusal_keeps_the_measurements_in_the_json(mounts):
    write("data/a", "1")
    text = """\
command: test -n "$RSLEX_THREAD_COUNT" && ls ${{inputs.d}}  # Only the profile can win.
environment: azureml:e:1
inputs:
  d: &shared {path: data, mode: download}
  e: *shared
amlio: &none {}
tags: *none
"""
    write("job.yml", text)
    flags = ("--profile", "download-many", "--budget", "0")
    result = amlio("tune", "job.yml", *flags, "--latency-ms", "0", "--write", "--format", "json")
    assert result.status == 1 and "as it was" in result.json["error"]["hint"]
    assert result.json["best"] in [each["name"] for each in result.json["trials"]]
