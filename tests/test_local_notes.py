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


def test_what_every_step_skips_is_named_once():
    write("src/.git/HEAD")
    write("data/.env")
    step = inline("ls ${{inputs.d}}", code="src", inputs={"d": {"path": "data"}})
    pipeline({"a": step, "b": dict(step)})
    said = run().stderr
    assert said.count("skipped code/.git") == said.count("skipped input d/.env") == 1
