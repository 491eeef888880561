"""How `status` prints a job for people."""

from amlio.backends import JobResult
from amlio.cli.jobs import summarise


def test_a_metric_has_six_digits_unless_it_is_a_count(capsys):
    metrics = {"loss": 0.123456789, "steps": 1234567.0, "diverged": float("inf")}
    job = JobResult(name="j", status="Completed", metrics=metrics)
    summarise(job, to_stderr=False, in_detail=True)
    values = [line.split()[-1] for line in capsys.readouterr().out.splitlines()[1:]]
    assert values == ["0.123457", "1234567", "inf"]
