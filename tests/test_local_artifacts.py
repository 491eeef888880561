"""A local job's logs, ./outputs and MLflow artifacts: as another job's input, and downloaded."""

import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.cli import amlio, job_file, tree, write
from tests.support.pipelines import LOG, inline, pipeline, run, sweep

# These write as MLflow 2 and MLflow 3 do, without its slow import.
TRAINING = """
    experiment="${MLFLOW_TRACKING_URI#file://}/$MLFLOW_EXPERIMENT_ID"
    mkdir -p outputs $experiment/$MLFLOW_RUN_ID/artifacts/{model,outputs}
    echo saved > outputs/both; echo trained
    cd $experiment/$MLFLOW_RUN_ID/artifacts
    echo two > model/MLmodel; echo logged | tee outputs/both > outputs/plot
    mkdir -p $experiment/models/m-1/artifacts; cd $experiment/models/m-1
    printf 'name: newer\\nsource_run_id: "%s"' $MLFLOW_RUN_ID > meta.yaml
    echo three > artifacts/MLmodel
"""


def submit(command, **fields):
    job_file(command, **fields)
    return amlio("submit", "job.yml", "--local")


def reading(path, kind="uri_folder", command="cd ${{inputs.x}} && grep -r . | sort"):
    uri = f"azureml://jobs/train/outputs/{path}"
    return submit(command, inputs={"x": {"type": kind, "path": uri}})


def test_artifacts_are_one_folder_as_on_azure():
    assert submit(TRAINING, name="train").status == 0
    assert reading("artifacts/paths/model/", "mlflow_model").stdout == "MLmodel:two\n"
    assert reading("default/paths/newer", "mlflow_model").stdout == "MLmodel:three\n"
    assert reading("artifacts/paths/outputs/plot", "uri_file", "cat ${{inputs.x}}").stdout == (
        "logged\n"
    )
    whole = reading("artifacts/paths/")
    assert whole.stdout.split() == [
        *("model/MLmodel:two", "newer/MLmodel:three", "outputs/both:saved", "outputs/plot:logged"),
        "user_logs/std_log.txt:trained",
    ]
    assert "skipped input x/outputs/both of" in whole.stderr


@pytest.mark.parametrize(
    ("path", "fix"),
    [
        ("artifacts/paths/modl/", "did you mean 'model'?"),
        ("artifacts/paths/outputs/x/y", "'outputs' has 'both', 'plot'"),
        ("artifacts/paths/job.json", "'artifacts' has 'model', 'newer', 'outputs', 'user_logs'"),
        ("artifacts/paths/../../jobs", "without `..`"),
        ("o/paths/x", "check the part of the path after `paths/`"),
    ],
)
def test_a_missing_artifact_gets_a_fix_that_can_help(path, fix):
    submit(TRAINING, name="train", outputs={"o": None})
    result = reading(path)
    assert result.status == 1 and fix in result.stderr


def test_artifacts_in_another_kind_of_store_are_said_to_be_there(tmp_path):
    address = f"sqlite:///{tmp_path}/own.db"
    submit("true", name="train", environment_variables={"MLFLOW_TRACKING_URI": address})
    assert "mlflow artifacts download" in reading("artifacts/paths/model/").stderr
    assert "mlflow artifacts download" in amlio("download", "train").stderr


class TestDownload:
    def test_it_has_what_mlflow_logged(self):
        submit(TRAINING, name="train")
        assert amlio("download", "train").status == 0
        assert tree("train")["artifacts/model/MLmodel"] == b"two\n"

    def test_a_pipeline_gives_the_logs_of_failed_and_reused_steps(self, home):
        steps = {
            "a": inline("echo one | tee ${{outputs.o}}/file", outputs={"o": None}),
            "b": inline("echo two; exit 1"),
        }
        pipeline(steps)
        run("--name", "first")
        run("--name", "p", "--reuse")
        assert "`amlio download p_b`" in amlio("download", "p").stderr
        assert tree("p") == {
            "artifacts/steps/a/user_logs/std_log.txt": b"one\n",
            "artifacts/steps/b/user_logs/std_log.txt": b"two\n",
        }
        refused = amlio("download", "p", "--output", "o")
        assert refused.status == 1 and "`amlio download p_a --output o`" in refused.stderr

        record = home / "jobs/first_a/job.json"
        sound = record.read_bytes()
        record.write_bytes(b"{")
        assert amlio("download", "p_a", "--out", "damaged").status == 0
        assert tree("damaged") == {"named-outputs/o/file": b"one\n"}
        record.write_bytes(sound)

        amlio("clean", "first")
        submit("echo another", name="first_a")
        assert "first_a, which is gone" in amlio("download", "p_a").stderr
        assert tree("p_a") == {"named-outputs/o/file": b"one\n"}

    def test_a_sweep_gives_its_best_trial_and_the_logs_of_all(self):
        command = LOG + "log loss ${{search_space.a}}; echo ${{search_space.a}} | tee outputs/a"
        space = {"a": {"type": "choice", "values": [1, 2]}}
        write("job.yml", yaml.safe_dump(sweep(command, search_space=space, name="train")))
        run()
        assert "the best is train_0" in reading("artifacts/paths/outputs/").stderr
        amlio("download", "train")
        files = tree("train")
        assert files["artifacts/outputs/a"] == b"1\n"
        assert sorted(files[name] for name in files if "/trials/" in name) == [b"1\n", b"2\n"]

    def test_nothing_to_fetch_is_an_error(self, home):
        submit("true", name="j", outputs={"o": {"type": "uri_file"}})
        shutil.rmtree(home / "jobs/j/user_logs")
        for flags, said in ((["--output", "o"], "nothing in its output"), ([], "no logs or")):
            result = amlio("download", "j", *flags)
            assert (result.status, result.stdout) == (1, "") and said in result.stderr
        assert not Path("j").exists()
