"""`amlio diagnose` on jobs that really ran here, and on jobs that the real SDK fetches."""

import sys

import pytest
import yaml

import amlio as api
from amlio.diagnostics.secrets import forget
from tests.support.cli import ENVIRONMENT, amlio, job_file, write
from tests.support.components import REPOSITORY
from tests.support.job_logs import build, findings, progress, quoted, traceback
from tests.support.workspace import FLAGS, Fault

PYTHON = f"{sys.executable} -S"
NO_CV2 = traceback("ModuleNotFoundError: No module named 'cv2'")
BUS_ERROR = traceback("RuntimeError: DataLoader worker (pid 9) is killed by signal: Bus error.")
CAUGHT = """
    import traceback
    def step():
        try:
            raise RuntimeError("CUDA out of memory")
        except RuntimeError:
            traceback.print_exc(file=sys.stdout)
    import sys
    step()
    print("epoch 2 loss 0.3")
    sys.exit(int(sys.argv[1]))
"""


def run(command, *flags, **fields):
    job_file(command, name="j", **fields)
    return amlio("submit", "job.yml", "--local", "--format", "json", *flags)


def pipeline(**commands):
    common = {"environment": ENVIRONMENT, "resources": {"shm_size": "5g"}}
    steps = {name: {"command": command, **common} for name, command in commands.items()}
    job = {"type": "pipeline", "name": "j", "settings": {"default_compute": "azureml:cpu-cluster"}}
    return write("job.yml", yaml.safe_dump(job | {"jobs": steps}).encode())


class TestHere:
    @pytest.mark.parametrize(
        ("command", "kind", "fix"),
        [
            (f"{PYTHON} flags.py --batch-size 3", "unknown-argument", "write --batch_size"),
            (f"{PYTHON} flags.py --batch_size", "empty-argument", "$[[--batch_size"),
            (f"{PYTHON} broken.py", "syntax-error", "correct that line"),
            (f"{PYTHON} app/main.py", "import-path", "`python -m app.main`"),
            (f"{PYTHON} main.py", "missing-script", "write 'app/main.py'"),
            ("bash windows.sh", "windows-line-endings", "'windows.sh'"),
            ("sh windows.sh", "windows-line-endings", "'windows.sh'"),
            ("pyhton a.py", "command-not-found", "correct its name"),
            ("kill -9 $$", "out-of-memory", "more memory"),
        ],
    )
    def test_a_failure_is_explained_unasked_and_by_name(self, command, kind, fix):
        parser = "p = argparse.ArgumentParser(); p.add_argument('--batch_size'); p.parse_args()"
        write("code/flags.py", f"import argparse; {parser}")
        write("code/broken.py", "def f(:\n")
        write("code/app/main.py", "import shop\n"), write("code/shop/__init__.py")
        write("code/windows.sh", b"cd .\r\n\r\nif true; then\r\n  ls\r\nfi\r\n")
        write("code/run", command)  # Out of sight of the checks, which would refuse the job.
        result = run('eval "$(cat run)"', code="code")
        (finding,) = result.json["diagnosis"]
        assert (result.status, finding["kind"]) == (1, kind) and fix in finding["fix"]
        assert f"{kind}: " in result.stderr and findings("j") == [finding]

    def test_the_job_is_remembered_as_it_ran(self, home):
        write("conda.yml", "dependencies: [python=3.11]\n")
        write("code/log", BUS_ERROR)
        environment = {"image": "mcr.microsoft.com/azureml/openmpi", "conda_file": "conda.yml"}
        flags = "--set", "resources.shm_size=6g"
        run("cat log; exit 1", *flags, code="code", environment=environment)
        assert "from 6g to 12g" in findings("j")[0]["fix"]
        write(home / "jobs/j/user_logs/std_log.txt", NO_CV2)
        assert "`pip install opencv-python-headless`" in findings("j")[0]["fix"]
        assert "in conda.yml" in findings("j")[0]["fix"]

    def test_its_secrets_stay_hidden_in_a_later_process(self, monkeypatch, tmp_path):
        run("echo $DB_PASSWORD; exit 1", environment_variables={"DB_PASSWORD": "sw0rdf1sh!x"})
        forget()
        monkeypatch.chdir(tmp_path)
        assert quoted(findings("j")[0]).startswith("***********\n")

    @pytest.mark.parametrize(
        "outline", ['{"format_version": 1, "shm_size": 3, "sizes": [1], "later": true}', "{"]
    )
    def test_a_damaged_outline_is_done_without(self, home, outline):
        write("code/log", BUS_ERROR)
        run("cat log; exit 1", code="code")
        write(home / "jobs/j/outline.json", outline)
        assert "resources.shm_size" in findings("j")[0]["fix"]

    def test_an_outline_of_format_version_1_is_read(self, home):
        write("code/log", BUS_ERROR)
        run("cat log; exit 1", code="code")
        stored = REPOSITORY / "tests/fixtures/outline-1.json"
        write(home / "jobs/j/outline.json", stored.read_bytes())
        fix = findings("j")[0]["fix"]
        assert "from 4g" in fix and "`--num-workers` is 12" in fix

    @pytest.mark.parametrize("command", ["seq 30; exit 7", "exit 7"])
    def test_a_failure_without_a_word_is_still_a_finding(self, command):
        (finding,) = run(command).json["diagnosis"]
        assert finding["kind"] == "unknown-failure" and "status 7" in finding["message"]
        assert ("29\n30" in quoted(finding)) == ("seq" in command)

    def test_what_was_caught_is_shown_but_not_blamed(self):
        write("code/a.py", CAUGHT)
        (finding,) = run(f"{PYTHON} a.py 3", code="code").json["diagnosis"]
        assert finding["kind"] == "unknown-failure" and "Traceback" in quoted(finding)

    def test_a_job_that_completed_has_no_failure(self):
        write("code/log", NO_CV2)
        assert run("cat log", code="code").json["diagnosis"] == findings("j") == []

    def test_the_rank_that_failed_is_named(self):
        command = f"[ $RANK = 2 ] && {PYTHON} -c '1/0' || [ $RANK != 2 ] && sleep 30"
        distribution = {"type": "pytorch", "process_count_per_instance": 3}
        (finding,) = run(command, distribution=distribution).json["diagnosis"]
        assert finding["message"] == "rank 2 failed: ZeroDivisionError: division by zero"

    def test_a_pipeline_leads_to_its_step(self):
        pipeline(prep="echo ERROR: harmless", train="pyhton a.py")
        (finding,) = amlio("submit", "job.yml", "--local", "--format", "json").json["diagnosis"]
        assert finding["message"].startswith("in 'train', there is no program")

    def test_python_shows_it_too(self, capfd):
        result = api.submit(job_file("pyhton a.py"), local=True)
        assert result.status == "Failed" and "command-not-found: " in capfd.readouterr().err


class TestOnAzure:
    def submitted(self, *flags):
        return amlio("submit", "job.yml", *FLAGS, "--format", "json", *flags)

    def test_streaming_ends_with_the_fix_in_the_files_terms(self, workspace):
        write("conda.yml", "dependencies: [python=3.11]\n")
        job_file(name="j", environment={"image": "mcr.microsoft.com/a", "conda_file": "conda.yml"})
        log = build("ERROR: No matching distribution found for six==9")
        workspace.end(
            "j", error="Image build failed.", logs={"azureml-logs/20_image_build_log.txt": log}
        )
        result = self.submitted("--stream")
        (finding,) = result.json["diagnosis"]
        assert (result.status, finding["kind"]) == (1, "no-such-package")
        assert "in conda.yml" in finding["fix"] and "no-such-package: " in result.stderr

    def test_logs_that_cannot_be_read_do_not_hide_the_result(self, workspace):
        job_file(name="j")
        workspace.end("j", error="It broke.")
        workspace.faults.append(Fault("GET .*/details", 403, spared=1))
        result = self.submitted("--stream")
        assert (result.status, result.json["error"], result.json["diagnosis"]) == (
            1,
            "It broke.",
            [],
        )
        assert "there is no diagnosis" in result.stderr

    def test_a_job_by_name(self, workspace):
        variables = {"DB_PASSWORD": "sw0rdf1sh!x"}
        job_file(name="j", resources={"shm_size": "4g"}, environment_variables=variables)
        self.submitted()
        write("job.yml").unlink()
        lost = traceback("RuntimeError: Connection closed by peer")
        logs = {
            "user_logs/std_log_process_0.txt": lost,
            "user_logs/std_log_process_1.txt": BUS_ERROR,
        }
        error = "Execution failed. User process 'Rank 0' exited with status code 1."
        workspace.end("j", error=error, logs=logs)
        (finding,) = findings("j", *FLAGS)
        assert finding["message"].startswith("rank 1 failed first") and "from 4g" in finding["fix"]

        workspace.end("j", logs=dict.fromkeys(logs, traceback("ValueError: sw0rdf1sh!x")))
        forget()  # As a new process would have.
        assert findings("j", *FLAGS)[0]["message"].endswith("ValueError: ***********")

        job_file(environment={"image": "a", "conda_file": "conda.yml"})  # Of another job.
        workspace.end("j", logs=dict.fromkeys(logs, NO_CV2))
        assert f"the environment '{ENVIRONMENT}'" in findings("j", *FLAGS)[0]["fix"]

        workspace.end("j", "Completed")
        assert findings("j", *FLAGS) == []

    def test_the_error_field_is_enough_even_if_no_log_can_be_listed(self, workspace):
        job_file(name="j")
        self.submitted()
        workspace.end("j", error="Could not find datastore: raw.")
        workspace.faults.append(Fault("GET /datastores", 403))
        result = amlio("diagnose", "j", *FLAGS, "--format", "json")
        (finding,) = result.json["findings"]
        assert (finding["kind"], finding["evidence"][0]["file"]) == (
            "no-such-datastore",
            "the job's error",
        )
        assert "could not list the job's logs" in result.stderr

    def test_a_pipeline_leads_to_its_failed_trials(self, workspace):
        pipeline(prep="ls")
        self.submitted()
        log = "user_logs/std_log.txt"
        workspace.end("j", error="Pipeline has failed child jobs.")
        workspace.end("a", "Completed", logs={log: BUS_ERROR}, parent="j", display_name="prep")
        workspace.end("b", parent="j", display_name="tune")
        for trial in ("t0", "t1"):
            workspace.end(trial, logs={log: progress() + NO_CV2}, parent="b")
        (finding,) = findings("j", *FLAGS)
        assert finding["message"].startswith("in 'tune.t0' and 1 other, ") and finding["count"] == 2
        assert finding["evidence"][0]["file"] == f"tune.t0/{log}"
        assert [each["kind"] for each in findings("t1", *FLAGS)] == ["missing-module"]

        workspace.ended["a"]["status"] = "Failed"
        write("job.yml").unlink()
        assert "from 5g to 10g" in findings("j", *FLAGS)[0]["fix"]
