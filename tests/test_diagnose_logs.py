"""How `amlio diagnose` reads a job's own logs: what is a failure, whose, and in which forms."""

import json
import random
import tracemalloc

import pytest

from amlio.advise.diagnose.diagnosis import Diagnosis
from amlio.backends import Log
from tests.support.cli import amlio, job_file, write
from tests.support.job_logs import (
    build,
    findings,
    findings_in,
    only_finding,
    prefixed,
    progress,
    quoted,
    traceback,
)

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
NO_CV2 = "ModuleNotFoundError: No module named 'cv2'"
PEER_GONE = traceback("RuntimeError: [gloo/pair.cc:553] Connection closed by peer [a]:1")
TIMED_OUT = (
    "[E301 10:30:00.1 ProcessGroupNCCL.cpp:607] [Rank {0}] Watchdog caught collective operation "
    "timeout: WorkNCCL(SeqNum=8, OpType=ALLREDUCE) ran for 600060 milliseconds before timing out.\n"
    "terminate called after throwing an instance of 'c10::DistBackendError'\n"
    + "frame #0: c10::Error::Error(c10::SourceLocation) + 0x96 (in libc10.so)\n"
    * 6
)


def bar(*steps):
    return "".join(f"\r {step}%|##   | {step}/100 [00:01<00:09,  9.5it/s]" for step in steps)


def torchrun_report(first, status, stopped=()):
    def entry(rank, code):
        return f"[0]:\n  host      : a\n  rank      : {rank} (local_rank: {rank % 8})\n" + (
            f"  exitcode  : {code} (pid: 7)\n  error_file: <N/A>\n"
        )

    return (
        f"E0301 10:31:00.1 5 api.py:9] failed (exitcode: {status}) local_rank: {first % 8}\n"
        + traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ")
        + "==========\ntrain.py FAILED\n----------\nFailures:\n"
        + "".join(entry(rank, -15) for rank in stopped)
        + f"----------\nRoot Cause (first observed failure):\n{entry(first, status)}==========\n"
    )


def folder_of(**logs):
    for name, text in logs.items():
        write(f"job/artifacts/user_logs/std_log_process_{name[4:]}.txt", text.encode())
    return findings("job")


HEALTHY = {
    "progress": progress(),
    "warnings": f"{progress()}a.py:3: UserWarning: No module named 'apex'\n  warn(text)\n"
    "2026-03-01 10:00:00,1 WARNING CUDA out of memory is likely at this size\n",
    "caught at the top": traceback(NO_CV2) + progress(2),
    "caught, and then bars": traceback(NO_CV2) + bar(*range(9)),
    "caught, and then done": traceback(NO_CV2) + progress(1) + "Training complete\n",
    "retried batch": f"{progress()}{traceback(OOM, top='step')}Retrying with batch size 16\n",
    "logged without a traceback": f"ERROR: CUDA out of memory, skipping the batch\n{progress(1)}",
    "announced": f"{progress()}WARNING upload failed, will retry\n{traceback(OOM, top='send')}",
    "in a finalizer": f"{progress()}Exception ignored in: <function f>\n{traceback(OOM, top='f')}",
    "prose": f"{progress()}Tip: if you see 'CUDA out of memory', lower the batch size.\n"
    "Note: an Image build failed last week with No space left on device\n"
    "Checked for ModuleNotFoundError: No module named 'x' and found none\n",
    "a configuration": progress() + '{"on_error": "stop", "retry_on": "CUDA out of memory"}\n',
    "an earlier run": f"{progress()}The previous job exited with status 137\n",
    "caught, and then plain work": traceback(NO_CV2) + "Loading data\nFitting it\nRMSE: 0.3\n",
    "a thread at exit": "Training complete\nException in thread Thread-3:\n"
    + traceback("BrokenPipeError: [Errno 32] Broken pipe", top="_bootstrap_inner"),
    "inside a warning": "a.py:5: FitFailedWarning: \n5 fits failed with the following error:\n"
    + traceback("ValueError: bad solver\n\n  warnings.warn(message)", top="_fit_and_score"),
    "metrics called errors": f"{progress()}Mean Absolute Error: 0.3\nError: 0.12\nerror rate 2%\n",
    "a rank caught it": prefixed("[1,1]<stderr>:", traceback(OOM, top="step"))
    + progress(2, "[1,1]<stdout>:"),
    "restarted ranks": prefixed("[rank1]: ", traceback(OOM)) + torchrun_report(1, 1) + progress(),
    "a harmless failed install": "Collecting x\nERROR: No matching distribution found for x\n"
    + progress(),
    "a build": "Step 8/9 : RUN conda env create\nSolving environment: ...working... \ndone\n"
    "ERROR: pip's dependency resolver does not currently take into account all the packages\n"
    "  ERROR: Failed building wheel for x\nSuccessfully installed x\nStep 9/9 : CMD bash\n",
}


@pytest.mark.parametrize("name", HEALTHY)
@pytest.mark.parametrize("file", ["std_log.txt", "any name"])
def test_a_healthy_log_has_no_finding(name, file):
    assert findings_in(HEALTHY[name], file) == []


def test_an_exception_that_was_passed_over_is_pointed_at():
    result = amlio("diagnose", write("std_log.txt", HEALTHY["caught at the top"]))
    assert "No findings" in result.stdout and "std_log.txt:4" in result.stderr


FORMS = {
    "colours": lambda log: prefixed("\x1b[1;31m", log).replace("'\n", "'\x1b[0m\n").encode(),
    "CRLF": lambda log: log.replace("\n", "\r\n").encode(),
    "UTF-16": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "time stamps": lambda log: prefixed("2026-03-01T10:00:00.1234567Z ", log).encode(),
    "a logger's margin": lambda log: prefixed("2026-03-01 10:00:00,1 INFO [7] | ", log).encode(),
    "torch's ranks": lambda log: prefixed("[rank3]: ", log).encode(),
    "MPI's ranks": lambda log: prefixed("[1,3]<stderr>:", log).encode(),
    "a bar before": lambda log: log.replace("Traceback", bar(1, 2, 3) + "Traceback").encode(),
    "a bar after": lambda log: (log + bar(3, 3) + "\n").encode(),
    "a long bar before": lambda log: log.replace("Trace", bar(7) * 9999 + "Trace").encode(),
    "farewells": lambda log: (
        f"{log}wandb: Run summary:\nwandb: loss 0.3\nwandb: Synced 5 files, done\n"
        "[W301 10:00:00.1 ProcessGroupNCCL.cpp:1] Warning: destroy_process_group() was not called\n"
        "Cleaning up all outstanding Run operations\nCleanup took 0.1 seconds\n"
    ).encode(),
    "a talkative exit": lambda log: (log + "INFO:azure.core:Request sent\n" * 40).encode(),
    "noise after": lambda log: log.encode() + random.Random(1).randbytes(200_000),
    "a huge line after": lambda log: log.encode() + b"x" * 20_000_000,
    "a huge message": lambda log: log[:-1].encode() + b"; " + b"x " * 10_000_000 + b"\n",
    "no last newline": lambda log: log[:-1].encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_log_changes_nothing(form):
    finding = only_finding(FORMS[form](progress() + traceback(NO_CV2)))
    quote = finding["evidence"][0]
    assert (finding["kind"], quote["line"]) == ("missing-module", 9) and NO_CV2 in quote["text"]
    assert "\x1b" not in quote["text"] and len(quote["text"]) < 500


def test_azures_error_as_the_sdk_prints_it():
    message = "Execution failed. User process 'python' exited with status code 1. Error: "
    error = {"error": {"code": "UserError", "message": message + traceback(NO_CV2)}, "time": "0"}
    finding = only_finding("JobException: Exception : \n" + json.dumps(error, indent=4))
    assert (finding["kind"], finding["evidence"][0]["line"]) == ("missing-module", 5)


def test_an_unknown_failure_shows_the_last_traceback():
    finding = only_finding(traceback(OOM, top="step") + progress() + traceback("shop.Closed: no"))
    assert (finding["kind"], finding["message"]) == ("unknown-failure", "shop.Closed: no")
    assert (
        quoted(finding) + "\n" == traceback("shop.Closed: no") and "train.py:12" in finding["fix"]
    )


@pytest.mark.parametrize(
    "end",
    [
        "ERROR: 3 rows have no label, exiting",
        "Validation failed: too few rows",
        "Error in f(x) : bad\nExecution halted",
    ],
)
def test_without_a_traceback_it_shows_the_last_lines(end):
    finding = only_finding(f"{progress()}{end}\n")
    assert finding["kind"] == "unknown-failure" and quoted(finding).startswith("epoch 1")
    assert end.partition("\n")[0] in quoted(finding)


def test_what_was_caught_long_ago_is_not_the_cause():
    caught = traceback(OOM, top="step") + progress()
    assert only_finding(caught + "Killed\n")["kind"] == "out-of-memory"
    assert only_finding(caught + torchrun_report(0, 3))["kind"] == "unknown-failure"


@pytest.mark.parametrize(
    ("first", "link", "kind"),
    [
        (NO_CV2, "The above exception was the direct cause of the", "missing-module"),
        (NO_CV2, "During handling of the above exception, another", "unknown-failure"),
        (OOM, "During handling of the above exception, another", "gpu-out-of-memory"),
    ],
)
def test_a_chain_of_exceptions_is_one_finding(first, link, kind):
    log = f"{traceback(first, top='load')}\n{link} exception:\n\n{traceback('ValueError: no')}"
    assert only_finding(log)["kind"] == kind


def test_a_script_that_ran_another_gives_way_to_it():
    log = traceback(NO_CV2) + traceback("subprocess.CalledProcessError: Command 'a' returned 1.")
    assert only_finding(log)["kind"] == "missing-module"


class TestRanks:
    def test_the_first_is_named_among_files(self):
        (finding,) = folder_of(
            rank0=progress() + TIMED_OUT.format(0),
            rank1=progress() + PEER_GONE,
            rank2=progress() + "Terminated\n",
            rank11=progress() + traceback(OOM),
        )
        assert finding["message"].startswith("rank 11 failed first: the batch")
        assert {each["file"][-14:] for each in finding["evidence"]} == {"process_11.txt"}

    def test_the_first_is_named_in_one_file_however_much_follows(self):
        log = (
            progress()
            + prefixed("[rank5]: ", traceback(OOM))
            + progress(300_000)
            + "".join(TIMED_OUT.format(rank) for rank in range(64) if rank != 5)
            + torchrun_report(0, -6, stopped=[1, 2])
        )
        finding = only_finding(log)
        assert finding["message"].startswith("rank 5 failed first")
        assert (finding["kind"], finding["evidence"][0]["line"]) == ("gpu-out-of-memory", 9)

    def test_lines_of_several_ranks_may_alternate(self):
        logs = prefixed("[1,0]<stderr>:", PEER_GONE), prefixed("[1,3]<stderr>:", traceback(NO_CV2))
        pairs = zip(*(log.splitlines(keepends=True) for log in logs), strict=True)
        finding = only_finding("".join(map("".join, pairs)) + progress(9, "[1,2]<stdout>:"))
        assert finding["message"].startswith("rank 3 failed first") and "[1,0]" not in quoted(
            finding
        )

    def test_a_little_progress_of_the_others_hides_nothing(self):
        finding = only_finding(prefixed("[rank1]: ", traceback(OOM)) + progress())
        assert finding["message"].startswith("rank 1 failed: ")

    def test_one_that_was_killed_is_named_by_its_launcher(self):
        finding = only_finding(prefixed("[rank8]: ", PEER_GONE) + torchrun_report(10, -9, [8, 9]))
        assert (finding["kind"], finding["count"]) == ("out-of-memory", 1)
        assert finding["message"].startswith("rank 10 failed first: ")

    def test_one_that_was_killed_afterwards_is_not_the_first(self):
        (finding,) = folder_of(rank0=PEER_GONE + "Killed\n", rank1="Killed\n", rank2=traceback(OOM))
        assert finding["message"].startswith("rank 2 failed first")

    def test_the_silent_one_is_the_one_that_the_others_waited_for(self):
        (finding,) = folder_of(
            rank0=TIMED_OUT.format(0), rank1=progress(), rank2=TIMED_OUT.format(2)
        )
        assert finding["kind"] == "silent-rank" and finding["message"].startswith("rank 1 probably")
        assert finding["evidence"][0]["file"].endswith("process_1.txt")

    def test_a_broken_connection_gives_way_to_another_ranks_reason(self):
        reset = traceback("ConnectionResetError: [Errno 104] Connection reset by peer")
        assert only_finding(reset)["kind"] == "unknown-failure"
        (finding,) = folder_of(rank0=reset, rank1="Killed\n")
        assert finding["message"].startswith("rank 1 failed first")

    def test_the_one_whose_network_broke_is_not_one_that_waited(self):
        broken = traceback("RuntimeError: NCCL error in: x.cpp:1, unhandled system error")
        (finding,) = folder_of(rank0=TIMED_OUT.format(0), rank1=broken, rank2=progress())
        assert finding["message"].startswith("rank 1 failed first: NCCL failed")

    def test_a_spawned_process_is_named_by_its_parent(self):
        parent = traceback("torch.multiprocessing.spawn.ProcessRaisedException: ")
        told = "\n-- Process 1 terminated with the following error:\n"
        finding = only_finding(parent + told + traceback(OOM, top="_wrap"))
        assert finding["message"].startswith("rank 1 failed: the batch")

    def test_clocks_decide_between_two_causes(self):
        (finding,) = folder_of(
            rank0=prefixed("2026-03-01 10:00:09 ", traceback(NO_CV2)),
            rank1=prefixed("2026-03-01 10:00:02 ", traceback("ValueError: bad shard")),
        )
        assert finding["message"] == "rank 1 failed first: ValueError: bad shard"

    def test_without_clocks_no_order_is_claimed(self):
        found = folder_of(rank0=traceback("ValueError: bad shard"), rank1=traceback(OOM))
        assert [each["kind"] for each in found] == ["gpu-out-of-memory", "unknown-failure"]
        assert not any("failed first" in each["message"] for each in found)

    def test_the_same_failure_on_all_is_one_finding(self):
        (finding,) = folder_of(**{f"rank{rank}": traceback(NO_CV2) for rank in range(4)})
        assert finding["count"] == 4 and "failed first" not in finding["message"]


class TestFolders:
    def test_only_the_last_attempt_counts(self):
        write("job/user_logs/std_log.txt", traceback(OOM))
        write("job/user_logs/retry_001/std_log.txt", progress())
        assert findings("job") == []
        write("job/user_logs/retry_002/std_log.txt", traceback(NO_CV2))
        assert [each["kind"] for each in findings("job")] == ["missing-module"]

    def test_what_a_job_saved_is_not_its_log(self):
        write("job/artifacts/user_logs/std_log.txt", progress())
        for name in ("artifacts/outputs/std_log.txt", "artifacts/logs/debug.log", "notes.txt"):
            write(f"job/{name}", traceback(OOM))
        assert findings("job") == []

    def test_nodes_are_one_job_and_steps_are_several(self):
        write("a/node0/user_logs/std_log.txt", PEER_GONE)
        write("a/node1/user_logs/std_log.txt", traceback(OOM))
        assert [each["message"][:19] for each in findings("a")] == ["node 1 failed first"]
        write("b/prep/user_logs/std_log.txt", progress())
        write("b/train/user_logs/std_log.txt", traceback(OOM))
        assert [each["message"][:10] for each in findings("b")] == ["in 'train'"]

    def test_a_failed_build_gives_way_to_its_error(self):
        write("job/error.txt", "Image build failed. For more details, check the log.")
        write("job/azureml-logs/20_image_build_log.txt", build("/bin/sh: 1: conda: not found"))
        assert [each["kind"] for each in findings("job")] == ["no-conda"]

    @pytest.mark.parametrize(
        ("said", "kind"),
        [
            ("DataAccessError(NotFound)", "not-found"),
            ("ScriptExecution.WriteStreams.Authentication", "write-denied"),
            ("requires 'Content-Length' header to be returned by the web server", "cannot-mount"),
        ],
    )
    def test_the_runtime_and_the_error_field_give_one_finding(self, said, kind):
        line = f"ERROR 2026-03-01 10:00:00,001 session.py:1 [7] - {said}\n"
        write("job/system_logs/data_capability/data-capability.log", line)
        write("job/error.txt", f"Failed to mount: {said}")
        (finding,) = findings("job")
        assert (finding["kind"], len(finding["evidence"])) == (kind, 2)

    def test_a_job_file_is_no_log(self):
        result = amlio("diagnose", job_file())
        assert result.status == 1 and "is not a log" in result.stderr


class TestTheJobsTerms:
    @pytest.fixture(autouse=True)
    def job(self):
        write("env/conda.yml", "dependencies:\n  - pip:\n    - six=1.2\n    - Pillow\n")
        write("code/tools/io.py"), write("code/lib/vendored/__init__.py"), write("beside/a.py")
        job_file(
            "python jobs/train.py --batch ${{inputs.batch_size}} --num-workers 12",
            code="code",
            environment={"image": "python", "conda_file": "env/conda.yml"},
            inputs={"batch_size": 64},
            resources={"shm_size": "16g"},
            distribution={"type": "pytorch"},
        )

    @pytest.mark.parametrize(
        ("error", "fix"),
        [
            (NO_CV2, "add opencv-python-headless to env/conda.yml"),
            ("ModuleNotFoundError: No module named 'PIL'", "env/conda.yml:4 lists pillow"),
            ("ModuleNotFoundError: No module named 'tools'", "`python -m jobs.train`"),
            ("ModuleNotFoundError: No module named 'vendored'", "`PYTHONPATH=lib`"),
            ("ModuleNotFoundError: No module named 'beside'", "is not uploaded"),
            ("OSError: killed by signal: Bus error", "shm_size` in job.yml from 16g to 32g"),
            ("MemoryError", "(`--num-workers` is 12)"),
            (OOM, "(`inputs.batch_size` is 64)"),
            ("KeyError: 'OMPI_COMM_WORLD_RANK'", "read RANK"),
            ("OSError: Invalid requirement: 'six=1.2'", "write 'six==1.2' in env/conda.yml:3"),
        ],
    )
    def test_the_fix_names_its_files_and_values(self, error, fix):
        assert fix in only_finding(traceback(error, script="jobs/train.py"))["fix"]

    def test_a_namespace_is_resolved_by_the_import_that_failed(self):
        error = "ModuleNotFoundError: No module named 'azure'"
        log = traceback(error, source="from azure.identity import DefaultAzureCredential")
        assert only_finding(log)["fix"] == "add azure-identity to env/conda.yml"

    def test_a_guess_is_owned_up_to_and_not_made_for_another_script(self):
        log = write("a.log", traceback(NO_CV2))
        assert "fixes assume the job of job.yml" in amlio("diagnose", log).stderr
        assert amlio("diagnose", log, "--job-file", "job.yml").stderr == ""
        assert "env/conda.yml" not in only_finding(traceback(NO_CV2, script="other.py"))["fix"]


def test_secrets_stay_hidden_and_text_stays_text():
    url = "https://a.blob.core.windows.net/c/f?sv=1&sig=hunter2hunter2"
    for error in (
        f"FileNotFoundError: [Errno 2] No such file or directory: '{url}'",
        f"ValueError: ##vso[task.complete] \x07\u202e {url}",
        f"a.py: error: unrecognized arguments: --api-key hunter2hunter2 {'x' * 500}",
    ):
        log = write("a.log", traceback(error))
        for said in (amlio("diagnose", log).stdout, json.dumps(findings(log), ensure_ascii=False)):
            assert "***" in said
            assert not any(each in said for each in ("hunter2", "##vso", "\x07", "\u202e"))


def test_memory_does_not_grow_with_the_log():
    piece = (traceback(OOM, top="step") + progress(1000)).encode() * 100
    pieces = [piece] * 30 + [traceback(NO_CV2).encode()]
    tracemalloc.start()
    (finding,) = Diagnosis([Log("std_log.txt", "std_log.txt", lambda: iter(pieces))]).findings
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert finding.evidence[0].line == 30 * 100 * 1004 + 4
    assert peak < 30 * len(piece) / 2
