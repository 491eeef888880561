"""`download` of an Azure job claims no more than it fetched."""

from pathlib import Path

import pytest

from tests.support.cli import amlio, job_file, tree
from tests.support.pipelines import inline, pipeline
from tests.support.workspace import FLAGS


@pytest.mark.parametrize("is_pipeline", [False, True])
def test_a_job_without_files_is_not_said_to_be_downloaded(workspace, is_pipeline):
    if is_pipeline:
        pipeline({"a": inline("ls")})
    else:
        job_file()
    assert amlio("submit", "job.yml", *FLAGS, "-n", "train").status == 0
    workspace.status = "Completed"
    result = amlio("download", "train", *FLAGS)
    assert (result.status, result.stdout) == (1, "") and not Path("train").exists()
    assert "has no logs or outputs" in result.stderr
    assert ("--parent-job-name train" in result.stderr) == is_pipeline

    workspace.end("train", "Completed", logs={"logs/run.txt": "done"})
    result = amlio("download", "train", *FLAGS)
    assert result.status == 0 and tree("train") == {"artifacts/logs/run.txt": b"done"}
    assert ("steps' logs and outputs are not included" in result.stderr) == is_pipeline
