"""A local run says only what concerns the job, and says it once."""

import pytest

from tests.support.cli import job_file, write
from tests.support.pipelines import inline, pipeline, run


@pytest.mark.parametrize(("mode", "notes"), [(None, 0), ("download", 0), ("ro_mount", 1)])
def test_copies_are_mentioned_only_for_a_mounted_input(mode, notes):
    write("data/a", "1")
    inputs = {"d": {"path": "data", "mode": mode}} if mode else {"rate": 1}
    job_file("touch ${{outputs.o}}/a", inputs=inputs, outputs={"o": {"mode": "rw_mount"}})
    result = run()
    assert (result.status, result.stderr.count("copies in place of mounts")) == (0, notes)
