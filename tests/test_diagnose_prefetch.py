"""`amlio diagnose` points to `prefetch`, and never blames it."""

import pytest

from amlio.advise.diagnose.diagnosis import Diagnosis
from amlio.backends import JobLogs
from tests.support.cli import amlio, folder_input, job_file, write
from tests.support.job_logs import findings, findings_in, progress, quoted, traceback

STAMP = "2026-01-01T00:00:00.000000Z  INFO rslex_fuse: "
DONE = "amlio: prefetch of d read 9 files, 90 bytes, in 1 s\n"
FULL = "amlio: prefetch of d read 9 files, 90 bytes, in 1 s; there is no room for all 99\n"
FAILED = "amlio: prefetch of d failed, as it cannot list the input; it read 0 files, 0 bytes\n"
FETCHED = f"{STAMP}copied file size=9 x source_resource_id=https://a/c/d/f duration=0.1\n" * 100
LOOKED_UP = f"{STAMP}request{{HEAD}} status=404\n" * 500


def mount_log(lines=FETCHED, folder="INPUT_d", mode="ReadOnly"):
    opening = f"{STAMP}mount created. mount_point=/wd/{folder} options=O {{ mount_mode: {mode} }}\n"
    write("logs/system_logs/data_capability/rslex.log", (opening + lines).encode())


def fix():
    (finding,) = findings("logs")
    return finding["fix"]


@pytest.mark.parametrize("line", [DONE, FAILED])
@pytest.mark.parametrize(
    "log",
    [
        progress(),
        progress() + traceback("ValueError: no"),
        progress() + "ERROR: it broke\n",
        progress() + "Killed\n",
        progress() + "ERROR: it broke, and the line did not end",
        progress() + "User process 'python' exited with status code 1\n",
    ],
)
def test_its_line_changes_no_finding(log, line):
    assert findings_in(log + line * 20) == findings_in(log)


def test_its_line_in_the_error_that_azure_quotes():
    error = "User process 'python' exited with status code 1. See the log for error details. Error:"
    job = JobLogs(logs=[], status="Failed", error=f"{error} {FAILED}")
    (finding,) = Diagnosis(jobs=[job]).findings
    assert finding.kind == "unknown-failure" and "prefetch" not in str(finding)


def test_its_line_within_a_traceback():
    *frames, error = traceback("StopIteration").splitlines(keepends=True)
    (finding,) = findings_in(progress() + "".join(frames) + FAILED + error)
    assert finding["message"] == "StopIteration" and "prefetch" not in quoted(finding)


@pytest.mark.parametrize(("line", "said"), [(DONE, None), (FULL, "no room"), (FAILED, "failed")])
def test_a_remark_where_it_fell_short_however_early(line, said):
    for rank in range(2):
        write(f"logs/user_logs/std_log_process_{rank}.txt", f"a\n{line}{progress(5000)}".encode())
    report = amlio("diagnose", "logs", "--format", "json").json
    assert report["findings"] == []
    notes = [said in note and "process_0.txt:2" in note for note in report["notes"]]
    assert notes == ([True] if said else [])


@pytest.mark.parametrize(("lines", "kind"), [(FETCHED, "data"), (LOOKED_UP, "names")], ids="ab")
def test_without_the_job(lines, kind):
    mount_log(lines, "INPUT_d_replica_1")
    assert fix().startswith(f"add `prefetch: {kind}` to the input 'd'")
    write("logs/user_logs/std_log.txt", DONE.encode())
    assert "prefetch" not in fix() and "profile" not in fix()


def test_not_for_an_output_or_a_download():
    mount_log(LOOKED_UP, "model", "ReadWrite")
    assert "prefetch" not in fix()
    download = f"{STAMP}copying destination_path=/wd/INPUT_d\n{FETCHED}"
    write("logs/system_logs/data_capability/rslex.log", download.encode())
    assert "prefetch" not in fix()


@pytest.mark.parametrize(
    ("data", "nodes", "kind"),
    [
        (folder_input(), 1, "data"),
        (folder_input(), 4, "names"),
        ({"shards": [folder_input(name)["path"] for name in "ab"]}, 2, "data"),
        (folder_input(profile="small-files"), 1, "names"),
        (folder_input(prefetch="data"), 1, None),
        (folder_input(mode="download"), 1, None),
    ],
)
def test_in_the_terms_of_the_job(data, nodes, kind):
    mount_log()
    more = {"resources": {"instance_count": nodes}, "distribution": {"type": "pytorch"}}
    job_file(inputs={"other": folder_input(), "d": data}, **more)
    if kind:
        assert fix().startswith(f"add `prefetch: {kind}` to the input 'd'")
    else:
        assert "prefetch" not in fix()


def test_a_local_job_before_and_after_the_fix(mounts):
    for number in range(110):
        write(f"data/{number}", "1")
    job_file("cat ${{inputs.d}}/* > all; sleep 0.3", inputs={"d": {"path": "data"}})
    amlio("submit", "job.yml", "--local", "--set", "name=before")
    assert findings("before")[0]["fix"].startswith("add `prefetch: data` to the input 'd'")

    command = "command=cat ${{inputs.d}}/* > all; sleep 0.3; echo my last words; exit 1"
    sets = ("--set", "name=after", "--set", "inputs.d.prefetch=data", "--set", command)
    assert "amlio: prefetch of d" in amlio("submit", "job.yml", "--local", *sets).stderr
    failure, small_files = findings("after")
    assert "my last words" in quoted(failure) and "prefetch" not in quoted(failure)
    assert "prefetch" not in small_files["fix"]
