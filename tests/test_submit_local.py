"""`amlio submit --local`, with real processes."""

import functools
import json
import os
import pty
import signal
import subprocess
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from tests.support.cli import (
    AMLIO,
    amlio,
    amlio_process,
    folder_input,
    job_file,
    tree,
    wait_until,
    write,
)
from tests.support.components import REPOSITORY


def run(*arguments):
    return amlio("submit", "job.yml", "--local", *arguments)


def run_json(*arguments):
    return run("--format", "json", *arguments)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.usefixtures("delivery")
def test_the_demo_weighs_jupiter():
    job = REPOSITORY / "samples/weigh-planets/job.yml"
    result = amlio("submit", job, "--local", "--format", "json")
    assert result.json["status"] == "Completed"
    rows = Path(result.json["outputs"]["masses"], "masses.csv").read_text().splitlines()
    masses = dict(row.split(",") for row in rows)
    assert float(masses["jupiter"]) == pytest.approx(1.898e27, rel=0.002)
    assert result.stderr.count("current Python environment") == 1


def test_compute_local_needs_no_flag_and_stdout_is_the_jobs_own():
    job_file("echo out; echo err >&2; echo $A", compute="local", environment_variables={"A": 1})
    result = amlio("submit", "job.yml")
    assert (result.status, result.stdout) == (0, "out\n1\n")
    assert "\nerr\n" in result.stderr


def test_literals_and_optional_blocks_are_filled_in_as_azure_does():
    command = (
        "printf '[%s]' ${{inputs.a}} '${{ inputs.b }}' $[[-c ${{inputs.c}}]] $[[${{inputs.d}}]]"
    )
    job_file(command, inputs={"a": "x y", "b": "${{inputs.a}}", "c": True})
    assert run().stdout == "[x][y][${{inputs.a}}][-c][True]"


@pytest.mark.parametrize("mode", ["ro_mount", "download", "direct"])
@pytest.mark.usefixtures("delivery")
def test_nothing_that_the_job_writes_reaches_code_or_data(mode, home):
    write("src/a.py", "x")
    write("data/a", "1")
    write(home / "datastores/store/data/a", "1")
    inputs = {"near": {"path": "data", "mode": mode}, "far": folder_input()}
    command = (
        "touch new; echo y > a.py; for d in ${{inputs.near}} ${{inputs.far}}; do "
        "cat $d/a; chmod -R u+w $d; echo 2 > $d/a; touch $d/b; done"
    )
    job_file(command, code="src", inputs=inputs)
    assert run().stdout == "11"
    assert tree("src") == {"a.py": b"x"}
    assert tree("data") == tree(home / "datastores/store/data") == {"a": b"1"}


def test_ignored_files_are_absent_as_they_would_be_on_azure():
    for name in ("a.py", "big.bin", ".env"):
        write(f"src/{name}")
    write("src/.amlignore", "*.bin\r\n".encode("utf-16"))
    (Path("src") / "loop").symlink_to(".")
    job_file("find . -type f | sort", code="src")
    assert run().stdout.split() == ["./.amlignore", "./a.py"]


def test_the_jobs_name_is_filled_in():
    job_file("echo ${{name}}", name="mine")
    assert run().stdout == "mine\n"


def test_a_job_gets_the_variables_of_a_node(monkeypatch):
    def variables(*flags):
        lines = run(*flags).stdout.splitlines()
        return dict(line.split("=", 1) for line in lines if line.startswith("AZURE"))

    monkeypatch.setenv("AZUREML_PARAMETER_stale", "1")
    write("data/a")
    inputs = {"d": {"path": "data"}, "Ab": {"path": "data"}, "AB": {"path": "data"}, "rate": 0.5}
    job_file("env", experiment_name="e", inputs=inputs, outputs={"model": None})
    found = variables("--set", "name=j")
    assert found["AZURE_ML_INPUT_D"] == found["AZURE_ML_INPUT_d"]
    assert found["AZURE_ML_OUTPUT_MODEL"] == found["AZURE_ML_OUTPUT_model"]
    assert found["AZURE_ML_INPUT_AB"].endswith("/AB")
    assert {name[8:]: value for name, value in found.items() if name.startswith("AZUREML_")} == {
        "RUN_ID": "j",
        "ROOT_RUN_ID": "j",
        "PARAMETER_rate": "0.5",
        "ARM_PROJECT_NAME": "e",
        **dict.fromkeys(("ARM_SUBSCRIPTION", "ARM_RESOURCEGROUP", "ARM_WORKSPACE_NAME"), "local"),
    }
    named = variables("-g", "g", "-w", "w", "--subscription", "s")
    assert named["AZUREML_ARM_WORKSPACE_NAME"] == "w"


def test_direct_passes_the_uri_whole():
    uri = "s3://bucket/a b?x=1&y=$HOME"
    job_file("echo ${{inputs.u}}", inputs={"u": {"path": uri, "mode": "direct"}})
    assert run().stdout == uri + "\n"


@pytest.mark.parametrize(
    "command",
    [
        "cat ${{inputs.f}} > ${{outputs.o}}/copy",
        "sh -c 'cat ${{inputs.f}} > ${{outputs.o}}/copy'",
        "python -c \"open('${{outputs.o}}/copy', 'w').write(open('${{inputs.d}}/a').read())\"",
    ],
)
@pytest.mark.usefixtures("delivery")
def test_awkward_paths_stay_text(command, tmp_path, monkeypatch):
    monkeypatch.setenv("AMLIO_HOME", str(tmp_path / 'O\'Hara "$(touch owned)"'))
    name = 'it\'s a $(touch owned); "file"'
    write(name, "1")
    write("data/a", "1")
    inputs = {"f": {"type": "uri_file", "path": name}, "d": {"path": "data"}}
    job_file(command, inputs=inputs, outputs={"o": None})
    assert tree(run_json().json["outputs"]["o"]) == {"copy": b"1"}
    assert not list(tmp_path.rglob("owned"))


class TestDatastores:
    def test_a_folder_stands_for_one(self):
        write("disk/data/a", "1")
        output = {"path": "azureml://datastores/store/paths/runs/${{name}}/${{output_name}}"}
        command = "cp ${{inputs.d}}/a ${{outputs.o}}"
        job_file(command, name="j", inputs={"d": folder_input()}, outputs={"o": output})
        result = run_json("--datastore", "store=disk")
        assert result.json["outputs"] == {"o": str(Path("disk/runs/j/o").absolute())}
        assert tree("disk/runs") == {"j/o/a": b"1"}

    @pytest.mark.parametrize(
        ("path", "said"),
        [
            ("azureml://datastores/store/paths/nope", "--datastore store=DIR"),
            ("azureml://datastores/store/paths/../../../work", "would lead outside"),
            ("azureml://datastores/../paths/x", "would lead outside"),
            ("azureml:nope@latest", "no data asset named 'nope'"),
            ("azureml://registries/r/data/d/versions/1", "only Azure ML can read"),
        ],
    )
    def test_missing_data_stops_at_its_line_and_writes_nothing(self, path, said, home):
        job_file("ls ${{inputs.d}}", inputs={"d": {"path": path}}, outputs={"o": None})
        result = run()
        assert (
            result.status == 1 and said in result.stderr and "job.yml:5:11: error" in result.stderr
        )
        assert not home.exists()


@pytest.mark.usefixtures("delivery")
class TestOutputs:
    @pytest.mark.parametrize(("mode", "kept"), [("rw_mount", {"a": b"1\n"}), ("upload", {})])
    def test_a_failed_job_keeps_only_what_was_mounted_and_registers_nothing(self, mode, kept, home):
        output = folder_input(mode=mode, name="asset")
        job_file("echo 1 > ${{outputs.o}}/a; exit 1", outputs={"o": output})
        assert tree(run_json().json["outputs"]["o"]) == {"a": b"1\n"}
        assert tree(home / "datastores/store/data") == kept
        assert not (home / "assets").exists()

    @pytest.mark.parametrize(("mode", "seen"), [("rw_mount", "a\nold\n"), ("upload", "")])
    def test_only_a_mount_shows_what_is_there_and_neither_deletes_it(self, mode, seen, home):
        write(home / "datastores/store/data/old", "0")
        write(home / "datastores/store/data/a", "0\n")
        command = "ls ${{outputs.o}}; echo 1 > ${{outputs.o}}/a"
        job_file(command, outputs={"o": folder_input(mode=mode)})
        assert run().stdout == seen
        assert tree(home / "datastores/store/data") == {"old": b"0", "a": b"1\n"}

    @pytest.mark.parametrize("mode", ["rw_mount", "upload"])
    def test_a_file_output_becomes_a_file_asset(self, mode):
        output = {"type": "uri_file", "mode": mode, "name": "one"}
        job_file("echo 1 > ${{outputs.o}}", outputs={"o": output})
        assert run().status == 0
        job_file("cat ${{inputs.f}}", inputs={"f": {"type": "uri_file", "path": "azureml:one:1"}})
        assert run().stdout == "1\n"

    def test_versions(self, home, tmp_path, monkeypatch):
        job_file(
            "echo ${{inputs.n}} > ${{outputs.o}}/n", inputs={"n": 0}, outputs={"o": {"name": "a"}}
        )
        run("--set", "inputs.n=nine", "--set", "outputs.o.version=9")
        assert "registered azureml:a:10" in run("--set", "inputs.n=ten").stderr
        again = run("--set", "outputs.o.version=9")
        assert again.status == 1 and "already exists" in again.stderr
        monkeypatch.setenv("AMLIO_HOME", str(home.rename(tmp_path / "moved")))
        job_file("cat ${{inputs.a}}/n", inputs={"a": {"path": "azureml:a@latest"}})
        assert run().stdout == "ten\n"
        assert run("--set", "inputs.a.path=azureml:a:9").stdout == "nine\n"
        assert "use 10, 9 or @latest" in run("--set", "inputs.a.path=azureml:a:3").stderr

    def test_an_earlier_jobs_output_is_an_input(self):
        job_file("echo 1 > ${{outputs.o}}/a", name="first", outputs={"o": None})
        run()
        assert "already exists" in run().stderr
        job_file("cat ${{inputs.d}}/a", inputs={"d": {"path": "azureml://jobs/first/outputs/o"}})
        assert run().stdout == "1\n"

    def test_a_record_from_a_newer_amlio_is_not_guessed_at(self, home):
        write(home / "assets/data/a/1.json", '{"format_version": 2}')
        job_file("ls ${{inputs.a}}", inputs={"a": {"path": "azureml:a:1"}})
        assert "written by a newer amlio" in run().stderr


@pytest.mark.usefixtures("delivery")
class TestRemoteInputs:
    def test_https(self, certificates, monkeypatch):
        write("site/a b.csv", "1,2")
        monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
        handler = functools.partial(SimpleHTTPRequestHandler, directory="site")
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            server.socket = certificates.context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificates.ca_file))
            url = f"https://127.0.0.1:{server.server_port}/a%20b.csv?sig=hunter2hunter2"
            command = "basename ${{inputs.f}}; cat ${{inputs.f}}"
            job_file(command, inputs={"f": {"type": "uri_file", "path": url}})
            found, missing = run(), run("--set", f"inputs.f.path={url.replace('.csv', '')}")
            server.shutdown()
        assert found.stdout == "a b.csv\n1,2"
        assert missing.status == 1 and "404" in missing.stderr
        assert "hunter2" not in found.stderr + missing.stderr

    @pytest.mark.parametrize("access", ["public", "sas", "sign-in"])
    def test_blobs(self, proxy, azurite, access, monkeypatch):
        files = {"d/a": b"1", "d/sub/b #%.txt": b"2", "d2/other": b"3"}
        name = azurite.container("east1", files, public=access == "public").container_name
        query = f"?{azurite.sas('east1', 'rl')}" if access == "sas" else ""
        if access != "sign-in":
            monkeypatch.setenv("AZURE_CLIENT_SECRET", "wrong")
        host = "east1.blob.core.windows.net"
        inputs = {
            "d": {"path": f"wasbs://{name}@{host}/d{query}"},
            "f": {"type": "uri_file", "path": f"https://{host}/{name}/d2/other{query}"},
        }
        job_file(
            "cp -r ${{inputs.d}}/. ${{inputs.f}} ${{outputs.o}}", inputs=inputs, outputs={"o": None}
        )
        result = run_json()
        assert result.status == 0, result.stderr
        assert tree(result.json["outputs"]["o"]) == {"a": b"1", "sub/b #%.txt": b"2", "other": b"3"}

    def test_a_missing_blob_leaves_no_job(self, proxy, azurite, home):
        name = azurite.container("east1", public=True).container_name
        path = f"wasbs://{name}@east1.blob.core.windows.net/nope"
        job_file("ls ${{inputs.d}}", inputs={"d": {"path": path}})
        result = run()
        assert result.status == 1 and "there is nothing at" in result.stderr
        assert list((home / "jobs").iterdir()) == []


class TestEndings:
    # Children in the job's group, in a session of their own, orphaned, and deaf to SIGTERM.
    SPAWN = (
        "sleep 300 & echo $! >> $PIDS; (setsid sleep 300 & echo $! >> $PIDS); "
        "env -i /bin/sleep 300 & echo $! >> $PIDS; "
    )

    @pytest.fixture
    def pids(self, monkeypatch):
        path = write("pids").absolute()
        monkeypatch.setenv("PIDS", str(path))
        return lambda: [int(line) for line in path.read_text().split()]

    def test_a_failure_shows_its_status_and_its_output_once(self, home):
        job_file("seq 100; exit 7", name="j")
        result = run_json()
        assert (result.status, result.json["status"], result.json["exit_code"]) == (1, "Failed", 7)
        assert result.stderr.count("95\n") == 1  # The diagnosis quotes the last four lines.
        assert f"the log is {home}/jobs/j/user_logs/std_log.txt" in result.stderr
        assert "exited with status 7" in result.stderr
        record = json.loads((home / "jobs/j/job.json").read_text())
        assert (record["format_version"], record["status"], record["exit_code"]) == (1, "Failed", 7)

    def test_a_signal_is_a_failure(self):
        job_file("kill -9 $$")
        assert run_json().json["exit_code"] == 137

    def test_timeout_ends_the_whole_tree(self, pids):
        job_file(self.SPAWN + "trap '' TERM; echo $$ >> $PIDS; sleep 300", limits={"timeout": 1})
        result = run_json()
        assert (result.status, result.json["status"]) == (1, "Canceled")
        assert "timed out after 1 s" in result.stderr
        assert [is_alive(pid) for pid in pids()] == [False] * 4

    def test_what_a_finished_command_left_running_is_ended(self, pids):
        job_file(self.SPAWN)
        result = run()
        assert result.status == 0 and "what the command left running (sleep)" in result.stderr
        assert [is_alive(pid) for pid in pids()] == [False] * 3

    def test_what_still_passes_its_output_on_gets_a_moment(self):
        job_file("exec > >(sleep 0.3; cat); seq 3")
        result = run()
        assert result.stdout == "1\n2\n3\n" and "left running" not in result.stderr

    @pytest.mark.parametrize(
        "ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT]
    )
    def test_output_streams_and_an_interrupt_ends_the_whole_tree(self, pids, ending, home):
        job_file(self.SPAWN + "python -c 'import time; print(1); time.sleep(300)'", name="j")
        with subprocess.Popen(
            [*AMLIO, "submit", "job.yml", "--local"],
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
        ) as process:
            assert process.stdout.readline() == b"1\n"
            process.send_signal(ending)
            assert process.wait(30) == 130
        assert [is_alive(pid) for pid in pids()] == [False] * 3
        assert json.loads((home / "jobs/j/job.json").read_text())["status"] == "Canceled"

    @pytest.mark.parametrize("gap", [0.003, 0.03])
    @pytest.mark.usefixtures("delivery")
    def test_ctrl_c_again_and_again_still_ends_and_saves_all(self, pids, gap, home):
        command = "trap '' TERM; echo $$ >> $PIDS; echo 1 | tee outputs/a ${{outputs.o}}/a; "
        job_file(self.SPAWN + command + "echo; sleep 300", name="j", outputs={"o": None})
        with subprocess.Popen(
            [*AMLIO, "submit", "job.yml", "--local"],
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            assert [process.stdout.readline() for _ in range(2)] == [b"1\n", b"\n"]
            while process.poll() is None:
                process.send_signal(signal.SIGINT)
                time.sleep(gap)
        assert [is_alive(pid) for pid in pids()] == [False] * 4
        assert json.loads((home / "jobs/j/job.json").read_text())["status"] == "Canceled"
        assert tree(home / "jobs/j/outputs") == {"a": b"1\n"}

    def test_one_failed_rank_ends_the_rest(self, pids):
        command = "echo $$ >> $PIDS; [ $RANK = 1 ] || exec sleep 300; "
        command += "until [ $(wc -l < $PIDS) = 3 ]; do sleep 0.05; done; exit 5"
        job_file(command, distribution={"type": "pytorch", "process_count_per_instance": 3})
        result = run_json()
        assert result.json["error"] == "rank 1 exited with status 5"
        assert [is_alive(pid) for pid in pids()] == [False] * 3


class TestRanks:
    def environments(self, distribution, nodes=2):
        command = (
            "python -c 'import json, os; print(json.dumps({**os.environ, \"cwd\": os.getcwd()}))'"
        )
        job_file(command, name="j", distribution=distribution, resources={"instance_count": nodes})
        assert run().status == 0
        logs = sorted(Path(os.environ["AMLIO_HOME"], "jobs/j/user_logs").glob("*process_[0-9].txt"))
        return [json.loads(log.read_text()) for log in logs]

    def test_pytorch(self):
        found = self.environments({"type": "pytorch", "process_count_per_instance": 2})
        names = ("RANK", "LOCAL_RANK", "NODE_RANK", "WORLD_SIZE")
        assert ["".join(each[name] for name in names) for each in found] == [
            *("0004", "1104", "2014", "3114")
        ]
        assert len({(each["MASTER_ADDR"], each["MASTER_PORT"]) for each in found}) == 1
        assert found[0]["cwd"] == found[1]["cwd"] != found[2]["cwd"]

    def test_mpi(self, monkeypatch):
        monkeypatch.setenv("RANK", "9")
        found = self.environments({"type": "mpi", "process_count_per_instance": 2})
        names = [f"OMPI_COMM_WORLD_{name}" for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE")]
        assert ["".join(each[name] for name in names) for each in found] == [
            *("0402", "1412", "2402", "3412")
        ]
        assert "RANK" not in found[0]

    def test_tensorflow(self):
        found = self.environments({"type": "tensorflow", "parameter_server_count": 1})
        configs = [json.loads(each["TF_CONFIG"]) for each in found]
        assert [each["task"] for each in configs] == [
            {"type": "worker", "index": i} for i in (0, 1)
        ]
        assert {role: len(set(hosts)) for role, hosts in configs[0]["cluster"].items()} == {
            "worker": 2,
            "ps": 1,
        }

    @pytest.mark.usefixtures("delivery")
    def test_replicas_are_spread_and_an_empty_one_is_passed_over(self, home):
        write(home / "datastores/a/data/name", "a")
        write(home / "datastores/b/data/name", "b")
        (home / "datastores/c/data").mkdir(parents=True)
        replicas = [folder_input(name)["path"] for name in "abc"]
        job_file(
            "cat $DATA > ${{outputs.o}}/$RANK",
            inputs={"d": {"replicas": replicas}},
            outputs={"o": None},
            environment_variables={"DATA": "${{inputs.d}}/name"},
            distribution={"type": "pytorch", "process_count_per_instance": 3},
            resources={"instance_count": 2},
        )
        result = run_json()
        written = tree(result.json["outputs"]["o"])
        assert b"".join(written[str(rank)] for rank in range(6)) == b"aabbaa"
        assert result.stderr.count("fell back from replica 2") == 2


@pytest.mark.usefixtures("delivery")
def test_path_on_compute_exists_only_while_the_job_runs(tmp_path):
    write("data/a", "1")
    link = tmp_path / "made/for it"
    job_file(f"cat '{link}/a'", inputs={"d": {"path": "data", "path_on_compute": str(link)}})
    assert run().stdout == "1"
    assert not (tmp_path / "made").exists()
    write(link / "mine", "kept")
    assert "replaces nothing" in run().stderr
    assert tree(link) == {"mine": b"kept"}


def test_other_job_types_are_refused_by_name():
    write("src/a.py")
    write("job.yml", "type: spark\ncode: src\nentry: {file: a.py}\ncompute: azureml:spark\n")
    assert "a spark job cannot run on this machine" in run().stderr


def test_progress_shows_on_a_terminal_and_not_in_a_pipe(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    write("data/a", b"1" * 20_000_000)
    job_file("ls ${{inputs.d}}", inputs={"d": {"path": "data"}})
    assert "input d" not in amlio_process("submit", "job.yml", "--local").stderr
    ours, theirs = pty.openpty()
    with subprocess.Popen([*AMLIO, "submit", "job.yml", "--local"], stderr=theirs):
        screen = []
        wait_until(lambda: screen.append(os.read(ours, 65536)) or b"Completed" in b"".join(screen))
    assert b"input d" in b"".join(screen) and b"19.1/19.1 MiB" in b"".join(screen)


def test_text_outside_ascii_reaches_the_job_under_an_ascii_locale():
    job_file(
        "echo größe ${{inputs.drink}} $AZUREML_PARAMETER_drink $PLACE",
        inputs={"drink": "café"},
        environment_variables={"PLACE": "日本"},
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = amlio_process("submit", "job.yml", "--local", env=ascii_only, encoding="utf-8")
    assert (result.status, result.stdout) == (0, "größe café café 日本\n"), result.stderr
