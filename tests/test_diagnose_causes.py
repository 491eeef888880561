"""Which of a log's errors `amlio diagnose` blames, and which it passes over."""

import json
import shutil

import pytest

from tests.support.cli import amlio, job_file, write
from tests.support.job_logs import findings, findings_in, only_finding, progress, traceback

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
