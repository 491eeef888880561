"""Local jobs' MLflow runs. MLflow takes seconds to import, so each use of it checks a lot."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.own_tracking import what_sets_an_address
from amlio.backends.local.tracking import start_run, why_metrics_are_unread
from amlio.backends.shown_inputs import shown_inputs
from amlio.backends.tracking import server
from amlio.backends.tracking.addresses import store_at
from amlio.backends.tracking.file_runs import open_experiment
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter
from tests.support.cli import AMLIO, ENVIRONMENT, amlio, job_file, tree, write
from tests.support.workspace import FLAGS, ROOT

RUN_FOLDER = '"$AMLIO_HOME/mlruns/$MLFLOW_EXPERIMENT_ID/$MLFLOW_RUN_ID"'
LOGGING = """
    import mlflow
    with mlflow.start_run():
        for step, value in [(0, 0.5), (7, 0.25), (3, 0.75)]:
            mlflow.log_metric("val/loss", value, step=step)
        mlflow.log_metrics({"zero": 0, "diverged": float("nan")})
        with mlflow.start_run(nested=True, run_name="fold"):
            mlflow.log_metric("inner", 1)
"""
LAST = {"diverged": "NaN", "val/loss": 0.25, "zero": 0}


def submit(command, name, **fields):
    job_file(command, name=name, **fields)
    return amlio("submit", "job.yml", "--local")


def submit_script(script, name, **fields):
    write("src/main.py", script)
    result = submit("python main.py", name, code="src", **fields)
    assert result.status == 0, result.stderr
    return result


def status(name):
    printed = amlio("status", name, "--format", "json").stdout
    return json.loads(printed, parse_constant=pytest.fail)


@contextmanager
def tracked(name="j", variables=None, **options):
    with (job := JobFolder(name)).claimed({}):
        yield start_run(job, "study", variables or {}, Reporter(), **options)


def test_mlflow_finds_every_run_and_model_after_a_clean_and_a_move(tmp_path, monkeypatch):
    monkeypatch.setenv("AMLIO_HOME", str(first := tmp_path / "first home"))
    monkeypatch.setenv("MLFLOW_RUN_ID", "0" * 32)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "another job's")
    registering = """
        mlflow.log_text("weights", "model/MLmodel")
        client = mlflow.MlflowClient()
        client.create_registered_model("m")
        client.create_model_version("m", mlflow.get_artifact_uri("model"))
    """
    submit_script(LOGGING + registering, "logs", experiment_name="study", display_name="Logs é")
    assert status("logs")["metrics"] == LAST
    records = [yaml.safe_load(meta.read_text()) for meta in first.glob("mlruns/*/*/meta.yaml")]
    runs = [record for record in records if "run_id" in record]
    assert [run["run_uuid"] == run["run_id"] for run in runs] == [True] * 2, "MLflow 2 needs it"
    assert ["metric", "val/loss", "0.25"] in map(
        str.split, amlio("status", "logs").stdout.split("\n")
    )

    submit(f": > {RUN_FOLDER}/meta.yaml; exit 1", "fails", experiment_name="study")
    submit("sleep 60", "slow", experiment_name="study", limits={"timeout": 1})
    job_file('kill -9 "$(cat "$RUNNER")"', name="killed", experiment_name="study")
    monkeypatch.setenv("RUNNER", str(tmp_path / "pid"))
    runner = ["sh", "-c", 'echo $$ > "$RUNNER"; exec "$@"', "sh", *AMLIO]
    subprocess.run([*runner, "submit", "job.yml", "--local"], capture_output=True, check=False)
    step = {"command": "true", "environment": ENVIRONMENT}
    pipeline = {"type": "pipeline", "name": "p", "experiment_name": "study", "jobs": {"s": step}}
    write("p.yml", yaml.safe_dump(pipeline | {"settings": {"default_compute": "azureml:c"}}))
    assert amlio("submit", "p.yml", "--local").status == 0
    assert amlio("clean", "logs", "fails", "slow", "killed", "p").status == 0
    assert not list(first.glob("jobs/*"))

    monkeypatch.setenv("AMLIO_HOME", str(first.rename(tmp_path / "second")))
    reading = """
        import json, os, mlflow
        client = mlflow.MlflowClient()
        runs = client.search_runs([client.get_experiment_by_name("study").experiment_id])
        names = {run.info.run_id: run.info.run_name for run in runs}
        parent = lambda run: names.get(run.data.tags.get("mlflow.parentRunId"))
        seen = {r.info.run_name: [r.info.status, bool(r.info.end_time), parent(r)] for r in runs}
        last = max(run.data.metrics.get("val/loss", 0) for run in runs)
        model = mlflow.artifacts.download_artifacts(client.get_model_version_download_uri("m", "1"))
        print(json.dumps([seen, last, os.listdir(model)]))
    """
    seen, last, model = json.loads(submit_script(reading, "reads").stdout.splitlines()[0])
    assert seen == {
        "Logs é": ["FINISHED", True, None],
        "fold": ["FINISHED", True, "Logs é"],
        "fails": ["FAILED", True, None],
        "slow": ["KILLED", True, None],
        "killed": ["FAILED", True, None],
        "p": ["FINISHED", True, None],
        "s": ["FINISHED", True, "p"],
    }
    assert (last, model) == (LAST["val/loss"], ["MLmodel"])
    assert not first.exists() and not Path("mlruns").exists()


def test_amlio_itself_never_imports_mlflow():
    job_file(f"echo 1 0.5 0 > {RUN_FOLDER}/metrics/loss", name="j")
    program = """if True:
        import sys, amlio
        print(amlio.submit("job.yml", local=True).metrics, "mlflow" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "{'loss': 0.5} False\n", done.stderr


def test_jobs_that_start_at_once_share_a_new_experiment(home):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(open_experiment, [home / "mlruns"] * 8, ["new"] * 8))
    assert len(ids) == 1


def test_a_history_is_in_order_and_has_no_half_written_value(home):
    with tracked() as run:
        assert run.history("a/b") == []
        (folder,) = home.glob(f"mlruns/*/{run.variables['MLFLOW_RUN_ID']}")
        write(folder / "metrics/a/b", "9 0.5 2\n9 0.25 1 dataset digest\n9 0.1")
        assert run.history("a/b") == [0.5, 0.25]
        assert run.history("a") == run.history("../meta.yaml") == []
        write(folder / "metrics/a/b", "nonsense\n")
        with pytest.raises(AmlioError, match="is damaged"):
            run.history("a/b")
    result = amlio("status", "j")
    assert result.status == 0 and "is damaged" in result.stderr


def test_a_reused_step_shows_the_earlier_metrics_and_leaves_its_run_alone(home):
    submit(f"echo 1 -inf 0 > {RUN_FOLDER}/metrics/loss", "earlier")
    with (job := JobFolder("later")).claimed({}):
        job.keep_reused_from(JobFolder("earlier"))
    before = tree(home / "mlruns")
    assert amlio("clean", "earlier").status == 0
    shown = status("later")
    assert (shown["reused_from"], shown["metrics"]) == ("earlier", {"loss": "-Infinity"})
    assert tree(home / "mlruns") == before


def test_a_throwaway_run_is_not_in_the_store(home):
    with tracked(is_throwaway=True) as run:
        run.end("Completed")
    assert list(home.glob(f"jobs/j/scratch/mlruns/*/{run.variables['MLFLOW_RUN_ID']}"))
    assert not (home / "mlruns").exists()


@pytest.mark.parametrize("folder", ["artifacts/home", "blocked"])
def test_a_job_runs_without_a_store_that_cannot_be_used(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("AMLIO_HOME", str(tmp_path / folder))
    write(tmp_path / "blocked/mlruns")
    result = submit('test -z "$MLFLOW_RUN_ID"', "j")
    assert result.status == 0 and "the job has no MLflow run" in result.stderr


def test_inputs_are_shown_and_stored_without_secrets(home):
    plain = {"rate": 0.1, "pad_token": 0, "flag": True, "name": "é", "sort_key": "date"}
    secret = {"api_key": "ab1", "db_password": 9173, "openai_key": "Zk39dLq0PxM7vB2nR8sT5wYc"}
    others = {"url": "postgresql://me:tr0ub4dor@db/x", "limit": float("inf")}
    data = {"data": {"type": "uri_file", "path": str(write("data.txt"))}}
    submit("true", "j", inputs=plain | secret | others | data)
    assert status("j")["inputs"] == plain | dict.fromkeys(secret, "********") | {
        "url": "postgresql://me:*********@db/x",
        "limit": "Infinity",
    }
    assert b"tr0ub4dor" not in b"".join(tree(home).values())
    assert "inputs" not in amlio("list", "--local", "--format", "json").json["jobs"][0]


class TestTheUsersAddress:
    SERVING = """if True:
        import logging, os, sys
        os.environ["_MLFLOW_SERVER_FILE_STORE"] = sys.argv[1]
        os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = os.getcwd()
        from flask import request
        from mlflow.server import app
        from werkzeug.serving import make_server
        @app.before_request
        def sign_in():
            if not request.authorization or request.authorization.password != "tr0ub4dor":
                return "who?", 401
        server = make_server("127.0.0.1", 0, app)
        print(server.port, flush=True)
        server.serve_forever()
    """

    @pytest.fixture
    def port(self, tmp_path):
        command = [sys.executable, "-c", self.SERVING, f"sqlite:///{tmp_path}/own.db"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                yield int(process.stdout.readline())
            finally:
                process.kill()

    def test_a_server_and_its_database_are_read(self, port, home, tmp_path, monkeypatch):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:tr0ub4dor@127.0.0.1:{port}")
        monkeypatch.setenv("MLFLOW_RUN_ID", "0" * 32)
        monkeypatch.setattr(server, "_PAGE_SIZE", 2)
        submit_script(LOGGING, "j")
        assert status("j")["metrics"] == LAST
        assert b"tr0ub4dor" not in b"".join(tree(home).values())
        assert not (home / "mlruns").exists()

        tag = json.loads((home / "jobs/j/mlflow.json").read_text())["tag"]
        signed_in = {"MLFLOW_TRACKING_URI": f"http://me:tr0ub4dor@127.0.0.1:{port}"}
        for address in (f"http://127.0.0.1:{port}", f"sqlite:///{tmp_path}/own.db"):
            store = store_at(address, signed_in)
            run_id = store.first_run_tagged(tag)
            assert store.history(run_id, "val/loss") == [0.5, 0.25, 0.75]
            assert str(sorted(store.last_metrics(run_id).items())) == str(
                [(name, float(value)) for name, value in LAST.items()]
            )
            assert store.first_run_tagged("another") is None

        monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:tr0ub4dor@localhost:9")
        assert "status 401" in amlio("status", "j").stderr, "a password went to another server"

    def test_a_job_does_not_wait_for_a_server(self, monkeypatch):
        monkeypatch.setattr(server, "_TIMEOUT_SECONDS", 0.1)
        with socket.create_server(("127.0.0.1", 0)) as silent:
            address = f"http://127.0.0.1:{silent.getsockname()[1]}"
            result = submit("true", "j", environment_variables={"MLFLOW_TRACKING_URI": address})
            silent.setblocking(False)
            with pytest.raises(BlockingIOError):
                silent.accept()
            shown = amlio("status", "j")
        assert (result.status, shown.status) == (0, 0)
        assert f"{address} does not answer" in shown.stderr

    def test_a_script_may_set_one_or_leave_it(self, tmp_path):
        script = f"""
            import mlflow
            ours = mlflow.get_tracking_uri()
            mlflow.set_tracking_uri("{tmp_path}/own")
            with mlflow.start_run():
                mlflow.log_metric("there", 1)
            mlflow.set_tracking_uri(ours)
            mlflow.log_metric("here", 2)
        """
        assert "main.py may set an MLflow tracking address" in submit_script(script, "j").stderr
        assert list(tmp_path.glob("own/*/*/metrics/there"))
        assert status("j")["metrics"] == {"here": 2}

    @pytest.mark.parametrize(
        ("line", "does"),
        [
            ("mlflow.set_tracking_uri(MLFLOW_TRACKING_URI)", True),
            ("os.environ['MLFLOW_TRACKING_URI'] = address", True),
            ("export MLFLOW_TRACKING_URI=http://own", True),
            ("# mlflow.set_tracking_uri('http://own')", False),
            ("mlflow.set_tracking_uri(os.environ.get('MLFLOW_TRACKING_URI', 'own'))", False),
            ("mlflow.set_tracking_uri(\n  mlflow.get_tracking_uri())", False),
            ("set_tracking_uri(uri=os.getenv('MLFLOW_TRACKING_URI'))", False),
            ("if u := os.getenv('MLFLOW_TRACKING_URI', None):\n  set_tracking_uri(u)", False),
            ("\ufeffu = os.environ['MLFLOW_TRACKING_URI']\nset_tracking_uri(u)", False),
            ("u = os.getenv('MLFLOW_TRACKING_URI')\nu = own\nset_tracking_uri(u)", True),
            ("u = os.getenv('MLFLOW_TRACKING_URI')\ndef f(u): set_tracking_uri(u)", True),
            ("print(f'MLFLOW_TRACKING_URI={os.environ[name]}')", False),
            ("if own: set_tracking_uri(own)\nprint(os.environ['MLFLOW_RUN_ID'])", False),
        ],
    )
    def test_what_sets_one(self, line, does):
        write("src/tools/log.py", line)
        assert what_sets_an_address("", Path("src")) == ("tools/log.py" if does else None)
        assert what_sets_an_address(line, Path("none")) == ("the command" if does else None)

    def test_only_a_script_that_the_command_may_reach_counts(self):
        write("src/submit.py", "mlflow.set_tracking_uri(workspace_address)")
        write("src/tools/__init__.py", "mlflow.set_tracking_uri(own)")
        write("src/train-it.py", "import mlflow")
        assert what_sets_an_address("python train-it.py", Path("src")) is None
        write("src/train-it.py", "from tools import log")
        assert what_sets_an_address("python train-it.py", Path("src")) == "tools/__init__.py"

    @pytest.mark.parametrize(
        ("address", "why"),
        [
            (
                "postgresql://me:tr0ub4dor@db/x",
                "cannot read the tracking address 'postgresql://db/x'",
            ),
            ("databricks", "cannot read the tracking address 'databricks'"),
            ("sqlite:///mlflow.db", "lies in the job's working folder"),
            ("./mlruns", "lies in the job's working folder"),
        ],
    )
    def test_one_that_cannot_be_read_is_named(self, address, why):
        assert why in why_metrics_are_unread({"MLFLOW_TRACKING_URI": address})
        assert why_metrics_are_unread({}) is None


def test_a_job_on_azure_shows_its_inputs_and_metrics(workspace, monkeypatch):
    plain_answer, asked = workspace.answer, []
    address = f"eastus.api.azureml.ms/mlflow/v1.0{ROOT}"
    metrics = [{"key": "loss", "value": 0.25}, {"key": "diverged", "value": "NaN"}]
    replies = [(200, {"run": {"data": {"metrics": metrics}}}), (403, {})]

    def answer(method, target, headers, body):
        if target.startswith("/mlflow/"):
            asked.append((target, headers["Authorization"].split()[0]))
            return replies.pop(0)
        code, document = plain_answer(method, target, headers, body)
        if document.get("id") == ROOT:
            document["properties"]["mlFlowTrackingUri"] = f"azureml://{address}"
        return code, document

    data = {"type": "uri_file", "path": "https://a.example/data"}
    job_file(name="j", inputs={"rate": 0.1, "api_key": "ab1", "data": data})
    assert amlio("submit", "job.yml", *FLAGS).status == 0
    monkeypatch.setattr(workspace, "answer", answer)
    shown = amlio("status", "j", *FLAGS, "--format", "json").json
    assert shown["inputs"] == {"rate": "0.1", "api_key": "********"}
    assert shown["metrics"] == {"diverged": "NaN", "loss": 0.25}
    assert asked == [(f"/mlflow/v2.0{ROOT}/api/2.0/mlflow/runs/get?run_id=j", "Bearer")]
    refused = amlio("status", "j", *FLAGS)
    assert refused.status == 0 and "no metrics are shown" in refused.stderr


def test_an_input_that_may_be_a_password_is_starred():
    hidden = dict.fromkeys(("pwd", "openai_key", "credentials", "pat"), "Zx81kqpw1")
    plain = {"sort_key": "column_2024", "key": "date", "model": "resnet50v2", "pat": "a/b1/*.csv"}
    assert set(shown_inputs(hidden).values()) == {"********"} and shown_inputs(plain) == plain
