"""Which of a log's errors `amlio diagnose` blames, and which it passes over."""

import json
import shutil

import pytest

from amlio.advise.diagnose.diagnosis import Diagnosis
from amlio.backends import JobLogs, Log
from tests.support.cli import amlio, job_file, write
from tests.support.job_logs import findings, findings_in, only_finding, progress, quoted, traceback

BAD = traceback("ValueError: bad shard")
NO_APEX = traceback("ModuleNotFoundError: No module named 'apex'")


@pytest.mark.parametrize(
    "after",
    [
        "Done.\n",
        "Training complete\n",
        "Job finished at 12:00\n",
        "Saving the checkpoint of step 40\nCheckpoint saved successfully\n",
        "Uploaded 1/3\nUploaded 2/3\nUploaded 3/3\n",
        "INFO tracker: Successfully stopped\n",
        "[INFO] Process 7 exits successfully.\n[ERROR] ['a'] exits with return code = 1\n",
    ],
)
def test_a_farewell_hides_no_traceback(after):
    assert only_finding(progress() + BAD + after)["message"] == "ValueError: bad shard"
    assert findings_in(BAD + progress(2) + after.partition("\n")[0]) == []


def test_output_that_was_held_back_hides_none():
    log = progress() + traceback("ValueError: bad shard", top="_run_module_as_main")
    assert only_finding(log + progress(500) + "Done\n")["message"] == "ValueError: bad shard"
    assert findings_in(log + progress(900)) == []


def test_a_local_jobs_folder_is_read_with_its_record(home):
    job_file("echo Done; exit 3", name="j")
    amlio("submit", "job.yml", "--local")
    shutil.move(home / "jobs/j", "kept")
    assert "status 3" in findings("kept")[0]["message"]
    write("kept/job.json", json.dumps({"of": "another tool"}))
    assert findings("kept") == []


def timed_out(rank):
    return f"[Rank {rank}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=2)\n"


def of_job(*texts, error=None):
    """The findings for one log, or for one of each rank."""
    names = [f"user_logs/std_log_process_{rank}.txt" for rank in range(len(texts))]
    names = names if len(texts) > 1 else ["user_logs/std_log.txt"]
    logs = [
        Log(name, name, lambda text=text: iter([text.encode()]))
        for name, text in zip(names, texts, strict=True)
    ]
    return Diagnosis(jobs=[JobLogs(logs=logs, status="Failed", error=error)]).findings


class TestASurvivedException:
    @pytest.mark.parametrize("log", [NO_APEX, BAD, BAD + "Loading the model\n"])
    def test_gives_way_to_a_signal(self, log):
        (in_field,) = of_job(log, error="the command was killed by signal 9 (Killed)")
        (in_log,) = of_job(log + "Killed\n")
        assert in_field.kind == in_log.kind == "out-of-memory"

    def test_is_not_one_that_a_crash_at_exit_follows(self):
        (found,) = of_job(BAD, error="the command was killed by signal 11 (Segmentation fault)")
        assert found.message == "ValueError: bad shard"

    def test_gives_way_to_the_scripts_own_exit(self):
        log = NO_APEX + "reading the table\nthe label is missing\n"
        (found,) = of_job(log, error="the command exited with status 1")
        assert found.kind == "unknown-failure" and "status 1" in found.message
        assert "the label is missing" in [each.text for each in found.evidence]

    @pytest.mark.parametrize("caught", [NO_APEX, BAD])
    def test_of_a_rank_that_then_waited_gives_way_to_another_rank(self, caught):
        (found,) = of_job(caught + timed_out(0), "Killed\n", timed_out(2))
        assert found.message.startswith("rank 1 failed first: the process was killed")

    def test_is_still_shown_if_no_rank_says_more(self):
        (found,) = of_job(BAD + timed_out(0), timed_out(1))
        assert found.message == "rank 0 failed first: ValueError: bad shard"


class TestARankWithoutATraceback:
    STOPPED = traceback("RuntimeError: DataLoader worker (pid 9) is killed by signal: Terminated.")

    @pytest.mark.parametrize("other", [timed_out(1), STOPPED])
    def test_is_named_by_the_error_field(self, other):
        error = "rank 2 exited with status 1"
        (found,) = of_job(progress(), other, progress() + "shard 2 is empty\n", error=error)
        assert found.message == "rank 2 failed first: it exited without a traceback"
        assert [each.text for each in found.evidence][-2:] == ["shard 2 is empty", error]

    def test_is_named_by_torchrun(self):
        report = "Root Cause (first observed failure):\n[0]:\n  rank      : 4 (local_rank: 0)\n"
        found = only_finding(f"{report}  exitcode  : 1 (pid: 7)\n=====\n{timed_out(0)}")
        assert found["message"].startswith("rank 4 failed first") and "hung" not in found["fix"]
        assert "exitcode" in quoted(found)

    def test_may_have_said_why_it_left(self):
        (found,) = of_job(timed_out(0), "shard 1 is empty\n")
        assert found.fix.startswith("its last line may say why")

    @pytest.mark.parametrize("wait", ["[E a.cpp:1] Heartbeat monitor timed out!\n", STOPPED])
    def test_is_not_one_that_waited(self, wait):
        assert of_job(wait, BAD)[0].message == "rank 1 failed first: ValueError: bad shard"
        assert of_job(wait, progress(), timed_out(2))[0].message.startswith("rank 1 probably")


@pytest.mark.parametrize("name", ["pasted.log", "std_log.txt"])
def test_an_error_of_the_data_runtime_may_span_lines(name):
    code = "Error Code: ScriptExecution.StreamAccess."
    for rest in ("Error Message: ", "Validation Error Code: InvalidInput\nNative Error: "):
        log = f"{code}Validation\n{rest}Content-Length is missing\n"
        assert only_finding(log, name)["kind"] == "cannot-mount"
    found = only_finding(f"{code}Unexpected\nThe stream\nwas closed\nby the server\n", name)
    assert found["kind"] == "unknown-failure"


def test_a_pasted_error_is_a_failure_whatever_its_words():
    said = "Failed to run ['python', 'a.py'], see the control log"
    assert only_finding(said)["message"] == said
    assert only_finding("The node went away.", "error.txt")["message"] == "The node went away."
    assert findings_in("rows: 12\nfailed: 0\nWARNING could not find a font\n") == []


@pytest.mark.parametrize(
    "line",
    [
        "OMP: Error #13: Assertion at kmp.cpp(1)",
        "[LightGBM] [Fatal] Label 7 is too large",
        '{"level":"error","msg":"no rows"}',
        "level=fatal msg=stop",
    ],
)
def test_other_marks_of_an_error(line):
    assert only_finding(f"{progress()}{line}\n")["message"] == line
    assert findings_in(f"{line}\n{progress()}") == []


HEALTHY = {
    "a metric": "MeanSquaredError: 0.31\n",
    "a failed trial": "[W 2026-03-01] Trial 3 failed with parameters: {} because of the following "
    f"error: ValueError().\n{BAD}[W 2026-03-01] Trial 3 failed with value None.\n",
    "failed fits": f"5 fits failed with the following error:\n{BAD}\n"
    "  warnings.warn(some_fits_failed_message, FitFailedWarning)\n",
    "a probe": "/usr/bin/ld: cannot find -laio: No such file or directory\n"
    "collect2: error: ld returned 1 exit status\n",
    "a sample": "Prompt: explain this\nModuleNotFoundError: No module named 'x'\nA: install it\n",
}


@pytest.mark.parametrize("name", HEALTHY)
def test_what_only_looks_like_an_error(name):
    log = progress() + HEALTHY[name]
    assert findings_in(log) == []
    assert only_finding(log + traceback("KeyError: 0.5"))["message"] == "KeyError: 0.5"


def test_another_failure_to_link_is_one():
    assert only_finding(progress() + HEALTHY["a probe"].replace("aio", "blas"))


IN_SUBPROCESS = '  File "/usr/lib/python3.11/subprocess.py", line 9, in _execute_child\n'
NO_FILE = "FileNotFoundError: [Errno 2] No such file or directory: 'ffmpeg'"
NO_NAME = "ImportError: cannot import name 'a' from 'mlflow.utils'"


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        (traceback(IN_SUBPROCESS + NO_FILE), "command-not-found"),
        (traceback(IN_SUBPROCESS + NO_FILE, source="run(['ls'], cwd=out)"), "missing-file"),
        (traceback(NO_FILE), "missing-file"),
        (traceback("KeyError: 'RANK'", source="os.environ['RANK']"), "missing-rank-variable"),
        (traceback("KeyError: 'RANK'", source="table['RANK']"), "unknown-failure"),
        (traceback(NO_NAME, library="mlflow"), "version-mismatch"),
        (traceback(NO_NAME), "unknown-failure"),
    ],
)
def test_where_an_exception_was_raised_tells_its_kind(log, kind):
    assert only_finding(log)["kind"] == kind


def test_a_program_that_the_script_ran_is_named():
    said = "subprocess.CalledProcessError: Command '['unzip']' returned non-zero exit status 9."
    (found,) = of_job(traceback(said), error="the command exited with status 1")
    assert found.message == said


def test_a_local_run_is_suggested_only_if_the_command_ran():
    for error in ("AzureMLCompute job failed.", "Error Code: ScriptExecution.Unexpected"):
        assert "--local" not in of_job("", error=error)[0].fix
    assert "--local" in of_job(progress(), error="AzureMLCompute job failed.")[0].fix


@pytest.mark.parametrize(
    ("module", "fix"),
    [
        ("torch", "add torch to image/pins.txt"),
        ("six", "image/pins.txt:2 lists six"),
        ("imp", "python<3.12 in image/Dockerfile"),
    ],
)
def test_a_dockerfile_leads_to_its_requirements(module, fix):
    steps = "ENV TORCH_HOME=/cache/torch\nCOPY pins.txt .\nRUN pip install -r pins.txt\n"
    write("image/Dockerfile", f"FROM python:3.12\n{steps}")
    write("image/pins.txt", "numpy\nsix\n")
    job_file("python train.py", environment={"build": {"path": "image"}})
    assert fix in only_finding(NO_APEX.replace("apex", module))["fix"]


def test_steps_that_failed_alike_keep_their_own_fixes():
    step = {"command": "python train.py"}
    steps = {
        name: step | {"environment": {"image": "a", "conda_file": f"{name}.yml"}} for name in "ab"
    }
    write("job.yml", json.dumps({"type": "pipeline", "jobs": steps}))
    for name in steps:
        write(f"logs/{name}/user_logs/std_log.txt", NO_APEX)
    (found,) = findings("logs")
    assert "to a.yml" in found["fix"] and "to b.yml" in found["fix"]
