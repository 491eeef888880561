"""Which of a log's errors `amlio diagnose` blames, and which it passes over."""

import pytest

from tests.support.job_logs import findings_in, only_finding, progress, traceback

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
