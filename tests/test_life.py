"""list, status, logs, cancel, download and clean, the same here and on Azure."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.cli import AMLIO, amlio, amlio_process, job_file, tree, wait_until, write
from tests.support.components import REPOSITORY
from tests.support.workspace import DROP, FLAGS, Fault


def status(name, *flags):
    return amlio("status", name, *flags, "--format", "json").json["status"]


def detached(*arguments):
    return amlio_process("submit", "job.yml", "--local", "--detach", "--format", "json", *arguments)


class Here:
    flags = ("--local",)

    def finished(self, name):
        job_file(
            "echo one; echo 1 > ${{outputs.model}}/weights", name=name, outputs={"model": None}
        )
        amlio("submit", "job.yml", "--local")

    def running(self, name):
        job_file("sleep 300", name=name)
        detached()


class OnAzure:
    flags = FLAGS

    def __init__(self, workspace):
        self.workspace = workspace

    def finished(self, name):
        self.running(name)
        self.workspace.status, self.workspace.story = "Completed", [("Completed", b"one\n")]
        self.workspace.blobs.upload_blob(f"azureml/{name}/model/weights", b"1\n")

    def running(self, name):
        job_file(name=name)
        amlio("submit", "job.yml", *FLAGS)


@pytest.fixture(params=["here", "azure"])
def place(request):
    return Here() if request.param == "here" else OnAzure(request.getfixturevalue("workspace"))


def test_a_finished_job(place):
    place.finished("train")
    assert status("train", *place.flags) == "Completed"
    assert amlio("logs", "train", *place.flags).stdout == "one\n"
    assert amlio("download", "train", *place.flags).status == 0
    assert tree("train")["artifacts/user_logs/std_log.txt"] == b"one\n"
    assert amlio("download", "train", *place.flags, "--output", "model", "--out", "m").status == 0
    assert tree("m") == {"named-outputs/model/weights": b"1\n"}
    assert amlio("download", "train", *place.flags, "--output", "nope").status == 1
    assert amlio("cancel", "train", *place.flags).stdout.startswith("train Completed")


def test_a_running_job(place):
    place.running("train")
    refused = amlio("download", "train", *place.flags)
    assert amlio("cancel", "train", *place.flags, "--format", "json").json["status"] == "Canceled"
    assert refused.status == 1 and "logs --follow" in refused.stderr


def test_list_is_newest_first_over_all_pages_and_an_unknown_name_gets_the_nearest(place):
    for name in ("alpha", "beta", "gamma", "delta", "omega"):
        place.finished(name)

    def names(*arguments):
        return [
            job["name"]
            for job in amlio("list", *place.flags, *arguments, "--format", "json").json["jobs"]
        ]

    assert names() == ["omega", "delta", "gamma", "beta", "alpha"]
    assert names("--limit", "1") == ["omega"]
    for command in ("status", "logs", "cancel", "download", "diagnose"):
        result = amlio(command, "alhpa", *place.flags)
        assert result.status == 1 and "did you mean 'alpha'?" in result.stderr


def test_a_local_name_needs_no_flag_even_with_a_default_workspace(monkeypatch):
    Here().finished("train")
    for name in ("AZURE_SUBSCRIPTION_ID", "AZURE_DEFAULTS_GROUP", "AZURE_DEFAULTS_WORKSPACE"):
        monkeypatch.setenv(name, "unreachable")
    assert status("train") == "Completed"


def test_following_on_azure_survives_outages_and_ctrl_c_leaves_the_job(workspace):
    OnAzure(workspace).running("j")
    workspace.story = [("Running", b"one\n"), ("Running", b"two\n"), ("Running", b"")]
    workspace.faults = [Fault("GET /history", DROP, times=5, spared=1)]
    with subprocess.Popen(
        [*AMLIO, "logs", "j", "--follow", *FLAGS],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert [process.stdout.readline() for _ in range(2)] == [b"one\n", b"two\n"]
        process.send_signal(signal.SIGINT)
        rest, said = process.communicate()
    assert rest == b"" and b"amlio cancel j -g group" in said
    assert not any("cancel" in request for request in workspace.requests)


def test_following_a_detached_job_to_its_end(tmp_path):
    job_file(f"echo one; until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo two")
    name = detached().json["name"]
    with subprocess.Popen([*AMLIO, "logs", name, "-f"], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"one\n" and status(name) == "Running"
        write(tmp_path / "go")
        assert process.stdout.read() == b"two\n"
    assert status(name) == "Completed"


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_a_job_ends_whole_and_alone(ending, home, tmp_path):
    job_file(f"(setsid sleep 300 & echo $! > {tmp_path}/$AZUREML_RUN_ID); sleep 300")
    ours, other = (detached().json["name"] for _ in range(2))
    children = [
        psutil.Process(int(wait_until(lambda p=tmp_path / name: p.exists() and p.read_text())))
        for name in (ours, other)
    ]
    if ending == "cancel":
        amlio("cancel", ours)
    else:
        os.kill(
            json.loads((home / f"jobs/{ours}/job.json").read_text())["runner"]["pid"],
            signal.SIGKILL,
        )
    wait_until(lambda: status(ours) == ("Canceled" if ending == "cancel" else "Failed"))
    alive = [each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in children]
    assert (alive, status(other)) == ([False, True], "Running")
    amlio("cancel", other)


def test_cancelling_a_pipeline_ends_its_step_and_starts_no_other():
    step = "{command: sleep 300, environment: 'azureml:e:1'}"
    write("job.yml", f"type: pipeline\nname: p\njobs: {{a: {step}, b: {step}}}\n")
    detached()
    wait_until(lambda: amlio("status", "p", "--format", "json").json["children"])
    result = amlio("cancel", "p", "--format", "json").json
    assert [job["status"] for job in (result, *result["children"])] == ["Canceled"] * 2


def test_jobs_started_together_get_their_own_names_and_versions(home):
    job_file("echo $AZUREML_RUN_ID > ${{outputs.o}}/by", outputs={"o": {"name": "a"}})
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: amlio_process("submit", "job.yml", "--local"), range(6)))
    assert [result.status for result in results] == [0] * 6
    records = [json.loads(path.read_text()) for path in home.glob("assets/data/a/*.json")]
    assert {each["version"] for each in records} == set("123456")
    assert all((home / each["path"] / "by").read_text().strip() == each["job"] for each in records)


def test_clean_keeps_assets_and_running_jobs(home):
    job_file("echo 1 > ${{outputs.o}}/a", name="done", outputs={"o": {"name": "kept"}})
    amlio("submit", "job.yml", "--local")
    Here().running("busy")
    assert "would remove 1 job" in amlio("clean", "--dry-run").stdout
    assert "0 jobs" in amlio("clean", "--older-than", "1h").stdout
    assert sorted(os.listdir(home / "jobs")) == ["busy", "done"]
    assert "done" in amlio("clean").stdout and os.listdir(home / "jobs") == ["busy"]
    amlio("cancel", "busy")
    job_file("cat ${{inputs.a}}/a", inputs={"a": {"path": "azureml:kept:1"}})
    assert amlio("submit", "job.yml", "--local").stdout == "1\n"


@pytest.mark.usefixtures("delivery")
def test_an_eviction_keeps_what_rw_mount_outputs_held_and_nothing_else():
    places = "${{outputs.kept}} ${{outputs.lost}} . outputs"
    command = f"for d in {places}; do echo $(ls $d); done; [ -e ${{{{outputs.kept}}}}/a ] && exit; "
    command += "trap 'touch ${{outputs.kept}}/warned' TERM; "
    command += f"for d in {places}; do touch $d/a; done; sleep 300"
    job_file(command, outputs={"kept": None, "lost": {"mode": "upload"}})
    result = amlio("submit", "job.yml", "--local", "--preempt-after", "1.5s")
    assert (result.status, result.stdout.split("\n")[4:8]) == (0, ["a", "", "logs outputs", ""])


@pytest.mark.usefixtures("delivery")
def test_the_sample_resumes_from_its_checkpoint():
    job = REPOSITORY / "samples/spot-checkpoints/job.yml"
    first, second, last = amlio(
        "submit", job, "--local", "--preempt-after", "2s"
    ).stdout.splitlines()
    assert first == "starting at step 0" != second and last == "pi is about 3.1416"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("amlio ca", "cancel"),
        ("amlio init multi-e", "multi-epoch"),
        ("amlio compile job.yml --profile sp", "sparse-seek"),
        ("amlio logs tr", "train"),
    ],
)
def test_completion(line, expected):
    Here().finished("train")
    program = Path(AMLIO[0]).with_name("amlio")
    variables = {
        "_AMLIO_COMPLETE": "bash_complete",
        "COMP_WORDS": line,
        "COMP_CWORD": str(line.count(" ")),
    }
    assert (
        subprocess.check_output([program], env=os.environ | variables, text=True)
        == f"plain,{expected}\n"
    )


class TestDownload:
    MODEL = "named-outputs/model/weights"

    def download(self, place, *flags):
        result = amlio("download", "train", *place.flags, "--out", "d", "--output", "model", *flags)
        assert result.status == 0, result.stderr
        return result

    def test_a_file_in_the_way_is_kept_unless_it_is_the_same_or_may_go(self, place):
        place.finished("train")
        write(f"d/{self.MODEL}", "mine")
        assert "is kept as d/amlio-kept/" in self.download(place).stderr
        expected = {self.MODEL: b"1\n", f"amlio-kept/{self.MODEL}.~1~": b"mine"}
        assert self.download(place).stderr == "" and tree("d") == expected
        write(f"d/{self.MODEL}", "again")
        assert self.download(place, "--overwrite").stderr == "" and tree("d") == expected

    @pytest.mark.parametrize("flags", [(), ("--overwrite",)])
    @pytest.mark.parametrize("kind", ["file", "folder", "hard"])
    def test_no_link_is_written_through(self, place, kind, flags):
        place.finished("train")
        mine = write("outside/weights", "mine").absolute()
        link = Path("d", self.MODEL).parent if kind == "folder" else Path("d", self.MODEL)
        link.parent.mkdir(parents=True)
        (os.link if kind == "hard" else os.symlink)(mine.parent if kind == "folder" else mine, link)
        self.download(place, *flags)
        assert (tree("outside"), tree("d")[self.MODEL]) == ({"weights": b"mine"}, b"1\n")

    def test_an_old_download_does_not_pass_for_a_missing_output(self, place):
        place.finished("train")
        write("d/named-outputs/other/a", "1")
        result = amlio("download", "train", *place.flags, "--out", "d", "--output", "other")
        assert result.status == 1 and os.listdir("d") == ["named-outputs"]


class TestDamagedRecords:
    SOUND = '{"format_version": 1, "status": "Completed", "outputs": {}'

    @pytest.mark.parametrize(
        "content",
        ["", "[]", b"\xff\0", SOUND + ', "ended": "today"}', SOUND + ', "children": [""]}'],
    )
    def test_one_stops_no_work_on_other_jobs(self, content, home):
        for name in ("bad", "good"):
            Here().finished(name)
        write(home / "jobs/bad/job.json", content)
        write(home / "running/bad")
        Here().finished("later")
        listed = amlio("list", "--local", "--format", "json")
        assert [job["name"] for job in listed.json["jobs"]] == ["later", "good"]
        cleaned = amlio("clean")
        assert cleaned.status == 0 and "`amlio clean bad` removes it" in cleaned.stderr
        assert os.listdir(home / "jobs") == ["bad"]
        assert amlio("clean", "bad").status == 0 and os.listdir(home / "jobs") == []

    def test_a_newer_record_and_the_folder_of_all_jobs_are_never_removed(self, home):
        write(home / "jobs/new/job.json", '{"format_version": 2}')
        assert [amlio("clean", *name).status for name in ([], ["new"], ["."], [""])] == [0, 1, 1, 1]
        assert os.listdir(home / "jobs") == ["new"]

    @pytest.mark.parametrize(("damaged", "left"), [("p_a", []), ("p", ["p"])])
    def test_in_a_pipeline(self, damaged, left, home):
        step = "{command: ls, environment: 'azureml:e:1'}"
        write("job.yml", f"type: pipeline\nname: p\njobs: {{a: {step}}}\n")
        amlio("submit", "job.yml", "--local")
        write(home / f"jobs/{damaged}/job.json", "{")
        assert amlio("clean").status == 0 and os.listdir(home / "jobs") == left

    def test_an_unusual_name_is_no_damage(self, home):
        step = "{command: ls, environment: 'azureml:e:1'}"
        write("job.yml", f"type: pipeline\nname: v1.2\ndisplay_name: 2024\njobs: {{a: {step}}}\n")
        assert amlio("submit", "job.yml", "--local").status == 0
        assert "v1.2  Completed" in amlio("list", "--local").stdout

    def test_a_running_job_without_a_runner_has_failed(self, home):
        write(home / "jobs/j/job.json", self.SOUND.replace("Completed", "Running") + "}")
        assert status("j") == "Failed"


class TestStalledOnAzure:
    @pytest.mark.parametrize("stalled", ["NotResponding", "Paused"])
    def test_it_is_canceled(self, workspace, stalled):
        OnAzure(workspace).running("j")
        workspace.status = stalled
        assert amlio("cancel", "j", *FLAGS).stdout.startswith("j Canceled\n")

    @pytest.mark.parametrize(("before", "exit_status"), [("Failed", 0), ("Paused", 3)])
    def test_a_refused_cancel_counts_unless_the_job_has_ended(self, workspace, before, exit_status):
        OnAzure(workspace).running("j")
        workspace.status, workspace.faults = before, [Fault("POST /jobs/j/cancel", 400)]
        assert amlio("cancel", "j", *FLAGS).status == exit_status
        assert "POST /jobs/j/cancel" in workspace.requests

    def test_it_is_waited_for(self, workspace):
        workspace.story = [("NotResponding", b"one\n"), ("Paused", b""), ("Completed", b"two\n")]
        job_file(name="j")
        result = amlio("submit", "job.yml", *FLAGS, "--stream")
        assert (result.status, result.stdout) == (0, "one\ntwo\n")
        assert "j is NotResponding; it may recover" in result.stderr


def test_a_status_is_printed_as_azures_word(workspace):
    job_file(name="j")
    assert amlio("submit", "job.yml", *FLAGS).stdout.startswith("j Starting\n")


def test_an_empty_output_is_downloaded_as_an_empty_folder():
    job_file("ls ${{outputs.o}}", name="j", outputs={"o": {"mode": "upload"}})
    amlio("submit", "job.yml", "--local")
    assert amlio("download", "j", "--output", "o").status == 0
    assert os.listdir("j/named-outputs/o") == []
