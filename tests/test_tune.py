"""`amlio tune`: its judgement on given costs, and its trials on the real data runtime."""

import os
import re
from pathlib import Path

import pytest

from amlio.advise.tune.readings import Pattern
from amlio.advise.tune.trials import TrialFailed
from amlio.vocabulary.settings import PROFILES
from tests.support.cli import amlio, job_file, tree, write
from tests.support.tuning import (
    BY_NAME,
    LARGE,
    LISTED,
    MB,
    SPARSE,
    SUBSET,
    GivenTimes,
    downloads_win,
    judged,
    plain_job,
    prefetching_wins,
)

THREADS = "DATASET_MOUNT_READ_THREADS"
DOWNLOAD, PREFETCH = "download-many +mode=download", "multi-epoch +prefetch=data"
SMALL_DISK = {"resources": {"instance_type": "tiny"}}


@pytest.fixture
def small_disk():
    write("pyproject.toml", "[tool.amlio.vms.tiny]\ncores = 2\ndisk_gib = 10\ngbps = 1\n")


class TestChoosingTrials:
    def test_small_files_by_name_get_a_download_and_prefetch_first(self):
        plain_job()
        found = judged(prefetching_wins, BY_NAME)
        assert found.tried[:3] == ["default", DOWNLOAD, PREFETCH]
        assert "default +prefetch=names" in found.tried and found.best == PREFETCH
        assert {"sequential", "sparse-seek", "read_block_size"} <= found.tuned.skipped.keys()
        assert "10.0x as fast as default" in found.said
        changes = {name: (each["mode"], each["prefetch"]) for name, each in found.trials.items()}
        assert changes["default"] == (None, None)
        assert (changes[DOWNLOAD], changes[PREFETCH]) == (("download", None), (None, "data"))

    @pytest.mark.parametrize(
        ("reading", "tried", "skipped"),
        [
            (LISTED, PREFETCH, "default +prefetch=names"),
            (LISTED._replace(passes=3), "multi-epoch", "small-files"),
            (LARGE, "sequential", PREFETCH),
            (LARGE._replace(passes=3), "multi-epoch", "sequential"),
            (SPARSE, "sparse-seek", DOWNLOAD),
            (SPARSE, "multi-epoch", "sequential"),
            (SPARSE._replace(pattern=Pattern.SEQUENTIAL), "sparse-seek", "sequential"),
            (SUBSET, DOWNLOAD, "sequential"),
            (SUBSET, PREFETCH, "sparse-seek"),
            (SUBSET._replace(files=10**5), "default +prefetch=names", PREFETCH),
            (SUBSET._replace(bytes=2000 * MB), "small-files", DOWNLOAD),
            (BY_NAME._replace(files=1001, bytes=2000 * MB), "small-files", "sparse-seek"),
        ],
    )
    def test_the_reading_chooses(self, reading, tried, skipped):
        plain_job()
        found = judged(lambda _: 5, reading, budget=0)
        assert tried in found.tried
        assert skipped in [each["name"] for each in found.json["skipped"]]

    def test_a_profile_that_beats_the_guides_takes_its_place(self):
        plain_job()
        found = judged(lambda _: 5, LARGE._replace(readers=4, shares_files=True), budget=0)
        assert "threaded-parts" in found.tried
        assert found.tuned.skipped["multi-thread"] == "threaded-parts is tried in its place"

    def test_data_read_again_that_exceeds_the_cache_is_tried_with_and_without_one(self):
        plain_job({"amlio": {"settings": {"cache_size": "1MB"}}})
        found = judged(lambda _: 5, LISTED._replace(passes=3), budget=0)
        assert {"multi-epoch", "small-files"} <= set(found.tried)

    def test_a_script_that_hardly_waits_gets_only_the_users_own_trials(self):
        write("pyproject.toml", "[tool.amlio.profiles.ours]\nattribute_cache_ttl = 5\n")
        plain_job(profile="sequential")
        found = judged(lambda _: 5, BY_NAME._replace(waiting=0.01))
        assert found.tried == ["default", "ours", "sequential"] and len(found.runner.runs) == 3
        assert found.best == "sequential" and "hardly waits" in found.said

    def test_without_a_trace_everything_is_tried(self):
        plain_job()
        found = judged(lambda _: 5, budget=0)
        assert set(PROFILES) - {"download-many"} | {DOWNLOAD, PREFETCH} <= found.trials.keys()
        assert "could not be traced" in found.said and found.json["inputs"] == {}
        assert not found.tuned.searched_all

    def test_a_run_that_tracing_slowed_is_not_counted(self):
        plain_job()
        found = judged(None, runner=GivenTimes(downloads_win, {"d": LISTED}, is_comparable=False))
        assert found.trials["default"]["seconds"] == 30

    def test_a_downloaded_input_may_be_mounted(self):
        plain_job(mode="download", profile="download-many")
        reading = SPARSE._replace(is_downloaded=True)
        found = judged(lambda run: 2 if run.has("sparse-seek") else 9, reading)
        assert found.best == "sparse-seek +mode=ro_mount"
        assert found.trials[found.best]["settings"] == PROFILES["sparse-seek"].variables

    @pytest.mark.parametrize("readings", [SPARSE._replace(is_downloaded=True, is_written=True), {}])
    def test_a_download_that_the_script_may_write_into_is_not_mounted(self, readings):
        plain_job(mode="download")
        found = judged(lambda run: 9 if run.mode == "download" else 1, readings)
        assert {run.mode for run in found.runner.runs} == {"download"}
        assert "writes into" in found.tuned.skipped["sparse-seek +mode=ro_mount"]

    def test_a_job_can_lose_its_prefetch(self):
        plain_job(prefetch="data")
        found = judged(lambda run: 5 if run.prefetch else 4, SPARSE)
        assert found.best == "default" and found.trials["default"]["prefetch"] == "none"
        assert found.trials["default +prefetch=data"]["prefetch"] is None

    def test_data_is_not_prefetched_into_no_cache(self):
        plain_job({"amlio": {"settings": {"cache_size": 0}}})
        found = judged(prefetching_wins, BY_NAME)
        assert not any(run.prefetch == "data" for run in found.runner.runs)
        assert "cache_size" in found.tuned.skipped[PREFETCH]

    def test_replicas_are_not_downloaded(self):
        write("data/a", "1")
        job_file("ls ${{inputs.d}}", inputs={"d": {"replicas": ["data"]}})
        assert "each node would fetch" in judged(downloads_win, LISTED).tuned.skipped[DOWNLOAD]

    def test_a_download_must_fit_the_real_disk(self, small_disk):
        plain_job(SMALL_DISK, expect={"size": "20GB"})
        assert "20.0 GB does not fit" in judged(downloads_win, LISTED).tuned.skipped[DOWNLOAD]

    def test_each_input_gets_what_its_own_reading_calls_for(self):
        write("data/a", "1")
        readings = {"d": BY_NAME._replace(waiting=0.3), "e": BY_NAME._replace(waiting=0.3)}
        readings |= {"big": SPARSE._replace(waiting=0.3), "idle": LISTED._replace(waiting=0)}
        command = " ".join(f"ls ${{{{inputs.{name}}}}};" for name in readings)
        job_file(command, inputs={name: {"path": "data"} for name in readings})
        found = judged(lambda run: downloads_win(run) + 9 * (not run.has("sparse-seek")), readings)
        assert found.best == "sparse-seek +download-many +d.mode=download +e.mode=download"
        best, change = found.trials[found.best], {"mode": "download", "prefetch": None}
        assert (best["mode"], best["inputs"]) == ("download", {"d": change, "e": change})
        assert all(run.modes["idle"] == run.modes["big"] == "ro_mount" for run in found.runner.runs)
        found.write()
        assert amlio("compile", "job.yml").yaml["environment_variables"] == best["settings"]


@pytest.mark.parametrize(
    ("mode", "seconds_of", "rival"),
    [
        ("eval_mount", downloads_win, "download-many +mode=eval_download"),
        ("eval_download", prefetching_wins, "multi-epoch +mode=eval_mount +prefetch=data"),
    ],
)
class TestAnotherLayout:
    @pytest.fixture(autouse=True)
    def job(self, mode):
        write("data/a", "1")
        job_file("ls ${{inputs.d}}", inputs={"d": {"paths": ["data/"], "mode": mode}})

    def test_it_may_win_if_the_script_finds_its_files(self, seconds_of, rival):
        found = judged(seconds_of, LISTED)
        assert found.best == rival and "other folders" in found.said

    @pytest.mark.parametrize(
        ("there", "said"),
        [
            ({"d": LISTED._replace(files_read=0, opened_bytes=0)}, "read 0 files"),
            ({"d": LISTED._replace(files_read=999)}, "read 999 files"),
            ({"d": LISTED._replace(opened_bytes=MB)}, "1,000 files (1.0 MB)"),
            ({}, "did not run"),
            (None, "did not run"),
        ],
    )
    def test_it_fails_unless_the_same_files_are_seen(self, mode, seconds_of, rival, there, said):
        def readings(run):
            if run.mode == mode or run.prefetch == "data":  # Prefetch opens every file.
                return {"d": LISTED}
            if there is None:
                raise TrialFailed("crashed")
            return there

        found = judged(seconds_of, readings)
        assert found.best == "default" and said in found.trials[rival]["error"]

    @pytest.mark.parametrize("readings", [{}, LISTED._replace(files_read=0)])
    def test_it_is_not_tried_with_nothing_to_compare(self, seconds_of, rival, readings):
        found = judged(seconds_of, readings)
        assert found.best == "default" and "would lie elsewhere" in found.tuned.skipped[rival]


class TestJudging:
    def test_the_search_builds_on_the_best_profile(self):
        plain_job()
        found = judged(
            lambda run: 19 - 8 * run.has("sequential") - 6 * (run.variables.get(THREADS) == "128"),
            LARGE,
        )
        assert (found.best, found.tuned.ties) == ("sequential +read_threads=128", [])

    def test_nothing_is_searched_once_the_store_is_the_limit(self):
        plain_job()
        assert "as the store allows" in judged(lambda _: 2.2, LARGE).tuned.skipped["read_threads"]

    def test_a_trial_that_has_lost_is_cut_short_and_never_passes_for_measured(self):
        plain_job(expect={"size": "16MB"})
        found = judged(downloads_win, BY_NAME)
        cut = {each["name"]: each for each in found.json["cut"]}
        assert cut[PREFETCH]["after_seconds"] < 6 and "seconds" not in cut[PREFETCH]
        assert cut.keys().isdisjoint(found.trials) and found.best == DOWNLOAD
        assert {each["seconds"] for each in found.trials.values()} == {3, 30}

    def test_a_full_search_runs_everything_to_its_end(self):
        plain_job(expect={"size": "16MB"})
        full = judged(downloads_win, BY_NAME, exhaustive=True)
        assert full.json["cut"] == full.json["skipped"] == [] and full.best == DOWNLOAD
        assert set(PROFILES) - {"download-many"} < full.trials.keys()
        assert judged(downloads_win, BY_NAME).runner.seconds < full.runner.seconds / 4

    def test_equals_leave_the_job_as_it_is_and_are_not_repeated(self):
        plain_job(profile="small-files")
        found = judged(lambda _: 5, LARGE)
        assert found.best == "small-files" and "no clear winner" in found.said
        assert {each["runs"] for each in found.trials.values()} == {1} and not found.write()

    @pytest.mark.parametrize(
        ("times", "best", "runs"), [([6, 5.1, 5], "default", 3), ([6, 6.1], DOWNLOAD, 2)]
    )
    def test_only_a_close_call_with_a_simpler_trial_is_repeated(self, times, best, runs):
        plain_job()
        defaults = iter(times)

        def seconds(run):
            if run.mode == "download":
                return 5
            return 7 if run.variables or run.prefetch else next(defaults)

        found = judged(seconds, LISTED)
        repeated = {each.name for each in found.tuned.trials if len(each.runs.costs) > 1}
        assert (found.best, found.trials["default"]["runs"]) == (best, runs)
        assert repeated == {"default", "random-seek", DOWNLOAD}

    def test_one_lucky_short_run_does_not_win_a_tie(self):
        plain_job()
        defaults = iter([0.82, 0.95, 0.95])

        def seconds(run):
            if run.mode == "download":
                return 0.79
            return 2 if run.variables or run.prefetch else next(defaults)

        assert judged(seconds, LISTED).best == DOWNLOAD

    @pytest.mark.parametrize(
        ("default", "fastest", "best"),
        [
            (49.5, 40, DOWNLOAD),
            (44, 40, DOWNLOAD),
            (41, 40, "default"),
            (2.2, 2, "default"),
            (2.4, 2, DOWNLOAD),
            (0.89, 0.76, DOWNLOAD),
            (0.14, 0.1, "default"),
        ],
    )
    def test_without_time_to_repeat_only_a_narrow_lead_is_noise(self, default, fastest, best):
        plain_job()
        found = judged(lambda run: fastest if run.mode == "download" else default, LISTED, budget=0)
        assert found.best == best

    def test_a_trial_that_fetched_far_less_than_the_script_reads_never_wins(self):
        plain_job()

        def seconds(_):  # The script keeps what it made of the data in its first run.
            runner.fetched = 16 * MB if len(runner.runs) == 1 else 0
            return 9 if runner.fetched else 1

        found = judged(None, runner=(runner := GivenTimes(seconds, {"d": LISTED})))
        assert found.best == "default" and "fetched only 0 B" in found.trials[DOWNLOAD]["error"]

    @pytest.mark.parametrize("profile", ["multi-epoch", "team"])
    def test_a_tie_keeps_the_jobs_profile(self, profile):
        write("pyproject.toml", "[tool.amlio.profiles.team]\nattribute_cache_ttl = 5\n")
        plain_job(profile=profile)
        found = judged(lambda run: 3 if run.prefetch == "data" else 30, LISTED)
        assert found.best == f"{profile} +prefetch=data"

    def test_a_trial_that_fails_even_once_never_wins(self):
        plain_job()
        failed = set()

        def seconds(run):
            if run.prefetch == "data" and not run.variables:
                return 6
            if run.mode == "ro_mount":
                return 12 if run.prefetch == "names" else 30
            if len(failed) and run.variables == PROFILES["download-many"].variables:
                raise TrialFailed("crashed")
            failed.add(run.mode)
            return 5 if run.variables == PROFILES["download-many"].variables else 30

        found = judged(seconds, BY_NAME)
        assert found.trials[DOWNLOAD]["error"] == "crashed"
        assert found.best == "default +prefetch=data"


class TestASmallSample:
    @pytest.mark.parametrize(
        ("seconds_of", "job", "size", "said"),
        [
            (downloads_win, {}, None, "it has no `expect.size`"),
            (downloads_win, {}, "2TB", "the real data has 2.0 TB, and the node's disk is not"),
            (downloads_win, {}, "16MB", None),
            (downloads_win, SMALL_DISK, "5GB", None),
            (prefetching_wins, SMALL_DISK, "20GB", "won only because the sample is small"),
            (prefetching_wins, {"amlio": {"settings": {"cache_size": "1GB"}}}, "2GB", "won only"),
            (prefetching_wins, SMALL_DISK, "1GB", None),
        ],
    )
    def test_what_may_not_fit_the_real_node(self, small_disk, seconds_of, job, size, said):
        plain_job(job, **{"expect": {"size": size}} if size else {})
        found = judged(seconds_of, LISTED)
        assert found.best in (DOWNLOAD, PREFETCH)
        assert [said in each for each in found.json["cautions"]] == ([True] if said else [])

    def test_the_best_mount_is_measured_and_named_while_a_download_may_not_fit(self):
        plain_job()
        found = judged(lambda run: min(downloads_win(run), prefetching_wins(run) + 7), LISTED)
        assert found.best == DOWNLOAD
        assert f"without that download is {PREFETCH}, at 10.00 s." in found.json["cautions"][0]
        assert {each["after_seconds"] for each in found.json["cut"] if not each["mode"]} == {16}

    def test_a_download_that_fits_no_known_disk_is_never_written(self):
        plain_job({"compute": "azureml:gpu"}, expect={"size": "500TB"})
        found = judged(downloads_win, LISTED)
        assert "fits no known VM" in found.tuned.skipped[DOWNLOAD] and not found.write()

    @pytest.mark.parametrize("seconds_of", [downloads_win, prefetching_wins])
    def test_fetching_much_that_is_not_read(self, seconds_of):
        plain_job(expect={"size": "16MB"})
        (caution,) = judged(seconds_of, SUBSET).json["cautions"]
        assert "reads only 1.0 MB of the 16.0 MB" in caution
        assert judged(lambda _: 5, SUBSET).json["cautions"] == []

    @pytest.mark.parametrize("seconds_of", [downloads_win, prefetching_wins])
    @pytest.mark.parametrize("sets", [[], ["resources.instance_count=1"]])
    def test_every_node_fetches_everything(self, seconds_of, sets):
        plain_job({"resources": {"instance_count": 4}}, expect={"size": "16MB"})
        (caution,) = judged(seconds_of, LISTED, sets=sets).json["cautions"]
        assert "each of the job's 4 nodes fetches all of input d" in caution

    def test_a_path_from_set_memory_and_start_up(self):
        plain_job()
        reading, sets = LISTED._replace(passes=3), ["inputs.d.path=./data"]
        said = judged(lambda run: downloads_win(run) / 10, reading, sets=sets).said
        assert "--set gave its path" in said and "in memory" in said and "start-up" in said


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
    trials = {each["name"]: each for each in (*result.json["trials"], *result.json["cut"])}
    assert "sequential" in {each["name"] for each in result.json["skipped"]}
    read = result.json["inputs"]["d"]
    assert (read["files_read"], read["pattern"]) == (1, "seeking") and read["bytes_read"] < MB
    assert trials["default"]["bytes"] == 48 * 2**20
    sparse = trials["sparse-seek"]  # On a busy machine, any trial but `default` may be cut short.
    assert "after_seconds" in sparse or (sparse["bytes"] < 2**20 and sparse["requests"] >= 4)
    best = trials[result.json["best"]]
    assert amlio("compile", "job.yml").yaml.get("environment_variables", {}) == best["settings"]
    assert "simulated" in result.stderr
    assert tree(home) == {"datastores/real/out/result": b"mine"}


def test_small_files_on_the_real_runtime(mounts):
    for number in range(24):
        write(f"data/{number}", "12345")
    command = "for n in $(seq 0 23); do cat ${{inputs.d}}/$n; done"
    command += '; [ -z "$RSLEX_THREAD_COUNT" ] || { echo; echo oops; exit 4; }'
    job_file(command, inputs={"d": {"path": "data"}})
    result = amlio("tune", "job.yml", "--budget", "0", "--latency-ms", "40", "--write")
    said = " ".join(result.stdout.split())
    assert "read 120 B in all 24 files" in said and "skipped " in said
    # Which trial wins, and which are cut short, depends on the machine.
    failed = f"failed: {DOWNLOAD}: the command exited with status 4: oops"
    assert failed in said or f"cut short: {DOWNLOAD}" in said
    assert f"{PREFETCH}: " in result.stderr and f"failed: {PREFETCH}" not in said
    best = re.search(r"Best: ([^,.]+)", said)[1]
    written = re.findall(r"prefetch: (\w+)", Path("job.yml").read_text())
    assert best != DOWNLOAD and written == re.findall(r"prefetch=(\w+)", best)


def test_if_every_trial_fails_none_is_best():
    plain_job()

    def fails(_):
        raise TrialFailed("crashed")

    found = judged(fails)
    assert found.best is None and "Every trial failed" in found.said
    assert found.tried == ["default"] and "traced" not in found.said
