"""A local run says only what concerns the job, and says it once."""

import os
from pathlib import Path

import pytest

from amlio.diagnostics.reporter import Reporter
from amlio.environments.building import progress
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


def test_a_slow_build_shows_its_work_and_only_logs_a_warning(monkeypatch, capsys):
    build = progress.Progress(Path("log"), lambda: False, Reporter())
    printed = "Collecting torch\nWARNING: The script x is not on PATH.\n  Consider adding it.\n"
    build.run(["cat"], printed, Path(), os.environ)
    capsys.readouterr()
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    build._look()
    assert capsys.readouterr().err.endswith(" s: Collecting torch\n")
    assert Path("log").read_text() == printed
