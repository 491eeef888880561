"""`amlio tune`: its judgement on given costs, and its trials on the real data runtime."""

import os
from pathlib import Path

import pytest

from amlio.advise.tune.saving import write_winner
from amlio.advise.tune.search import Tuner
from amlio.advise.tune.trials import TrialFailed
from amlio.backends.local.run import Cost
from amlio.prepare import prepare_file
from amlio.spec import Target
from amlio.vocabulary.settings import PROFILES
from tests.support.cli import amlio, job_file, tree, write

BLOCKS = "DATASET_MOUNT_BLOCK_BASED_CACHE_ENABLED"
THREADS = "DATASET_MOUNT_READ_THREADS"


def judged(seconds_of, budget=600):
    """The tuner's verdict if runs took the given times."""
    plan, _ = prepare_file(Path("job.yml"), Target.LOCAL)
    tuned = Tuner(
        plan, lambda variables, _: Cost(seconds_of(variables), 1, 1), budget, print
    ).tune()
    return plan, tuned


def plain_job(**fields):
    write("data/a", "1")
    job_file("ls ${{inputs.d}}", inputs={"d": {"path": "data", **fields}})


def is_profile(name, variables):
    return PROFILES[name].variables.items() <= variables.items()


def test_the_search_builds_on_the_best_profile():
    plain_job()
    _, tuned = judged(lambda v: 9 - 4 * is_profile("sequential", v) - 3 * (v.get(THREADS) == "128"))
    assert (tuned.best.name, tuned.ties) == ("sequential +read_threads=128", [])


def test_noise_gives_no_winner_and_close_calls_are_repeated():
    plain_job(profile="multi-epoch")
    wobble = iter([1.0, 1.04, 0.97] * 100)
    _, tuned = judged(lambda _: next(wobble))
    assert tuned.best.name == "multi-epoch" and "default" in [each.name for each in tuned.ties]
    assert {len(each.runs.costs) for each in tuned.trials} == {3}


def test_a_trial_that_fails_even_once_never_wins():
    plain_job()
    runs = []

    def seconds(variables):
        if variables != PROFILES["sparse-seek"].variables:
            return 1.1
        runs.append(variables)
        if len(runs) > 1:
            raise TrialFailed("crashed")
        return 1.0

    _, tuned = judged(seconds)
    assert tuned.best.name == "default"
    assert [each.name for each in tuned.trials if each.runs.error] == ["sparse-seek"]


def test_with_no_budget_only_the_profiles_that_fit_run():
    plain_job(mode="download")
    _, tuned = judged(lambda _: 1, budget=0)
    assert [each.name for each in tuned.trials] == ["default", "download-many"]
    assert not tuned.searched_all


JOBS = {
    "block": """\
        # head
        command: ls ${{inputs.d}}  # run
        inputs:
          d:
            path: data  # where
            profile: random-seek  # how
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
        inputs: {d: {profile: multi-epoch, path: data}, e: {path: data, profile: small-files}}  # c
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


@pytest.mark.parametrize("style", JOBS)
@pytest.mark.parametrize("winner", ["default", "sequential +read_threads=128"])
def test_the_written_file_compiles_to_the_winner_and_keeps_its_comments(style, winner):
    write("data/a", "1")
    text = write("job.yml", JOBS[style]).read_text()
    path = write("job.yml", text.replace("\n", "\r\n").encode("utf-8-sig"))

    def seconds(v):
        if winner == "default":
            return len(v)
        return 9 - 4 * is_profile("sequential", v) - 3 * (v.get(THREADS) == "128")

    plan, tuned = judged(seconds)
    write_winner(path, plan, tuned.best)
    compiled = amlio("compile", path).yaml
    assert tuned.best.name == winner and compiled["command"] == plan.data["command"]
    limit = {"DATASET_MOUNT_CACHE_SIZE": "1073741824"}
    assert compiled["environment_variables"] == tuned.best.settings | limit
    after = path.read_bytes().decode()
    assert after.startswith("\ufeff") and "\n" not in after.replace("\r\n", "")
    assert all(
        f"# {line.partition('# ')[2]}" in after for line in text.splitlines() if "# " in line
    )


def test_sparse_seeks_on_the_real_runtime(mounts, home):
    write("data/big", os.urandom(48 * 2**20))
    write(
        "src/seek.py",
        """
        import sys
        with open(sys.argv[1] + "/big", "rb", buffering=0) as file:
            for megabyte in (40, 3, 25, 11):
                file.seek(megabyte << 20)
                file.read(4096)
        open(sys.argv[2] + "/result", "w").write("trial")
        """,
    )
    write(home / "datastores/real/out/result", "mine")
    output = {"path": "azureml://datastores/real/paths/out", "name": "model"}
    command = "python seek.py ${{inputs.d}} ${{outputs.o}}"
    job_file(command, name="j", code="src", inputs={"d": {"path": "data"}}, outputs={"o": output})
    flags = ("--latency-ms", "5", "--bandwidth", "20MB/s", "--budget", "0", "--write")
    result = amlio("tune", "job.yml", *flags, "--format", "json")
    trials = {each["name"]: each for each in result.json["trials"]}
    assert set(trials) == {"default", *PROFILES} - {"download-many"}
    assert trials["random-seek"]["bytes"] == 48 * 2**20
    assert trials["sparse-seek"]["bytes"] < 2**20 and trials["sparse-seek"]["requests"] >= 4
    best = trials[result.json["best"]]
    assert amlio("compile", "job.yml").yaml.get("environment_variables", {}) == best["settings"]
    assert "simulated" in result.stderr
    assert tree(home) == {"datastores/real/out/result": b"mine"}


def test_downloads_go_through_the_runtime_and_failures_are_reported(mounts):
    for number in range(20):
        write(f"data/{number}", "12345")
    command = '[ $(ls ${{inputs.d}} | wc -l) = 20 ] && [ -z "$RSLEX_THREAD_COUNT" ]'
    command += " || { echo oops; exit 4; }"
    job_file(command, inputs={"d": {"path": "data", "mode": "download"}})
    result = amlio("tune", "job.yml", "--budget", "0")
    assert "100 B" in result.stdout and "Best: default." in result.stdout
    assert "failed: download-many: the command exited with status 4: oops" in result.stdout
    job_file("false ${{inputs.d}}", inputs={"d": {"path": "data", "mode": "download"}})
    assert amlio("tune", "job.yml", "--format", "json", "--write").json["best"] is None
