"""`tune --write` with values files: the job file gets the winner, and nothing else."""

from pathlib import Path

import pytest
import yaml

from amlio.advise.tune.saving import write_winner
from amlio.advise.tune.search import Tuner
from amlio.advise.tune.variants import Variants
from amlio.diagnostics import AmlioError
from amlio.prepare import prepare_file
from amlio.spec import Overrides, Target
from tests.support.cli import job_file, write
from tests.support.tuning import LISTED, GivenTimes, downloads_win


def tune_and_write(values, **fields):
    write("data/a", "1")
    job_file("ls ${{inputs.d}}", inputs={"d": {"path": "data", **fields}})
    overrides = Overrides(values=[write("prod.yml", values)])
    variants = Variants(*prepare_file(Path("job.yml"), Target.LOCAL, overrides))
    tuned = Tuner(variants, GivenTimes(downloads_win, {"d": LISTED}), 600, print).tune()
    write_winner(Path("job.yml"), variants.job, tuned.best.candidate)


def job_as_written():
    return yaml.safe_load(Path("job.yml").read_text())


def test_the_values_stay_out_of_the_job_file():
    write("big/a", "1")
    tune_and_write("inputs: {d: {path: big}}\ncompute: azureml:gpu")
    job = job_as_written()
    assert job["inputs"]["d"] == {"path": "data", "mode": "download", "profile": "download-many"}
    assert "compute" not in job


@pytest.mark.parametrize(
    ("values", "fields"),
    [
        ("inputs: {d: {mode: ro_mount}}", {}),
        ("inputs: {d: {mode: null}}", {"mode": "download", "profile": "download-many"}),
    ],
)
def test_a_winner_that_a_values_file_would_hide_is_not_written(values, fields):
    with pytest.raises(AmlioError, match=r"(?s)prod.yml.*set inputs.d.mode to download"):
        tune_and_write(values, **fields)
    assert job_as_written()["inputs"]["d"] == {"path": "data", **fields}
