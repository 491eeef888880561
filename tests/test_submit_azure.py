"""`amlio submit` through the real SDK, to a loopback workspace whose storage is Azurite."""

import io
import json
import subprocess
import textwrap
import zipfile
from pathlib import Path

import pytest

from tests.support.azurite import contents
from tests.support.cli import amlio, amlio_process, job_file, tree, write
from tests.support.pulling import submit_with_the_sdk
from tests.support.workspace import DROP, FLAGS, GROUP, NAME, ROOT, SUBSCRIPTION, Fault

PUT_JOB = "PUT /jobs/"


def submit(*arguments):
    return amlio("submit", "job.yml", *FLAGS, "--format", "json", *arguments)


def uploaded_code(workspace):
    (container,) = workspace.code.values()
    return contents(container)


def test_job_arrives_with_its_code_data_and_profile(workspace):
    write("src/train.py", "print(1)")
    write("data/a b.csv", "1,2")
    data = {"type": "uri_folder", "path": "data", "profile": "multi-epoch"}
    job_file(
        "python train.py ${{inputs.data}} ${{inputs.n}}",
        code="src",
        compute="azureml:cpu-cluster",
        inputs={"data": data, "n": 1},
        environment_variables={"DEBUG": True},
    )
    result = amlio_process("submit", "job.yml", *FLAGS, "--format", "json", "--set", "inputs.n=2")
    (name,) = workspace.jobs
    assert result.status == 0
    assert (result.json["name"], result.json["status"]) == (name, "Starting")
    assert result.json["url"].startswith(f"https://ml.azure.com/runs/{name}")
    assert "\x1b" not in result.stderr and "experimental" not in result.stderr
    job = workspace.only_job
    assert job["command"] == "python train.py ${{inputs.data}} ${{inputs.n}}"
    assert job["computeId"] == f"{ROOT}/computes/cpu-cluster"
    assert job["inputs"]["n"]["value"] == "2"
    assert job["environmentVariables"] == {
        "DEBUG": "true",
        "DATASET_MOUNT_BLOCK_BASED_CACHE_ENABLED": "true",
    }
    assert uploaded_code(workspace) == {"src/train.py": b"print(1)"}
    prefix = job["inputs"]["data"]["uri"].partition("/paths/")[2]
    assert contents(workspace.blobs, prefix) == {"a b.csv": b"1,2"}


@pytest.mark.parametrize("private", [[], [".env", ".git/config", "pkg/.env"]])
def test_dry_run_lists_exactly_what_is_then_uploaded(workspace, private):
    names = ["a.py", "a.log", "keep.log", "big/x.bin", "big/keep.txt", "pkg/b.py", "pkg/c.tmp"]
    for name in [*names, *private]:
        write(f"src/{name}", "12345")
    write("src/.gitignore", "*.py\n")
    write("src/.amlignore", "*.log\n!keep.log\nbig/\n!big/keep.txt\n**/*.tmp\n")
    job_file(code="src")
    (upload,) = submit("--dry-run").json["uploads"]
    assert workspace.requests == []
    expected = {".amlignore", ".gitignore", "a.py", "keep.log", "big/keep.txt", "pkg/b.py"}
    assert set(upload["files"]) == expected
    assert {"name": "a.log", "why": ".amlignore"} in upload["ignored"]
    assert submit().status == 0
    sent = uploaded_code(workspace)
    assert set(sent) == {f"src/{name}" for name in expected}
    assert upload["bytes"] == sum(map(len, sent.values()))


def test_dry_run_needs_no_workspace_and_shows_no_secret():
    write("src/a.py", "x")
    write("src/.env", "x")
    url = "https://a.blob.core.windows.net/c/f.csv?sv=1&sig=hunter2hunter2"
    job_file(
        "cat ${{inputs.f}}",
        code="src",
        inputs={"f": {"type": "uri_file", "path": url}},
        environment_variables={"HF_TOKEN": "hunter2hunter2"},
    )
    result = amlio("submit", "job.yml", "--dry-run")
    assert result.yaml["command"] == "cat ${{inputs.f}}"
    assert "code: 1 file, 1 B" in result.stdout and "ignored: .env" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_lineage_is_that_of_the_code_and_has_no_password(workspace):
    write("src/a.py")
    git = ["git", "-C", "src", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for step in ("init", "add .", "commit -m x", "remote add origin https://u:pw@example.com/r"):
        subprocess.run([*git, *step.split()], check=True, capture_output=True)
    job_file(code="src")
    assert submit().status == 0
    properties = workspace.only_job["properties"]
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert properties["mlflow.source.git.commit"] == head
    assert properties["mlflow.source.git.repoURL"] == "https://example.com/r"


@pytest.mark.parametrize(
    "faults",
    [
        [Fault(PUT_JOB, 503, times=6)],
        [Fault(PUT_JOB, 503, after_acting=True)],
        [Fault(PUT_JOB, DROP, after_acting=True)],
        [Fault(PUT_JOB, DROP, times=1, after_acting=True), Fault(PUT_JOB, 409)],
        [Fault(PUT_JOB, 503, after_acting=True), Fault("GET /jobs/", 503, times=5, spared=1)],
        [Fault(".", 503, times=9)],
    ],
    ids=["503s", "503s-after-acting", "lost-replies", "conflict", "look-fails-too", "all-down"],
)
def test_one_submit_makes_one_job(workspace, faults):
    job_file(compute="cpu-cluster")
    workspace.faults = faults
    result = submit()
    assert result.status == 0, result.stderr
    assert list(workspace.jobs) == [result.json["name"]]


def test_an_outage_that_hides_the_outcome_names_the_job(workspace):
    job_file()
    workspace.faults = [Fault(PUT_JOB, 503, after_acting=True), Fault("GET /jobs/", 503, spared=1)]
    result = submit()
    (name,) = workspace.jobs
    assert result.status == 3
    assert f"job {name} may exist" in result.stderr


def test_taken_name_leaves_the_first_job_untouched(workspace):
    job_file("echo first", name="mine")
    assert submit().json["name"] == "mine"
    write("src/a.py")
    job_file("echo second", name="mine", code="src")
    result = submit()
    assert result.status == 1
    assert "job.yml:3:7: error: a job named 'mine' already exists" in result.stderr
    assert workspace.only_job["command"] == "echo first"
    assert workspace.code == {}


def test_a_rival_with_the_same_name_is_not_reported_as_ours(workspace):
    job_file("echo theirs", name="mine")
    submit()
    workspace.faults = [Fault("GET /jobs/", 404, times=1), Fault(PUT_JOB, 409)]
    result = submit()
    assert result.status == 1 and "already exists" in result.stderr


@pytest.mark.parametrize(
    ("fault", "said", "advice"),
    [
        (Fault(".", 403, code="AuthorizationFailed"), "403, AuthorizationFailed, request", "role"),
        (Fault(".", 401), "did not accept your sign-in", "az login"),
        (Fault(PUT_JOB, 429), "throttling", "wait"),
        (Fault(PUT_JOB, 400), "Azure refused the request: As arranged.", "correct"),
        (Fault("POST /codes", 403), "no permission", "role"),
    ],
)
def test_a_refusal_is_one_message_with_the_next_step(workspace, fault, said, advice):
    write("src/a.py")
    job_file(code="src")
    workspace.faults = [fault]
    result = submit()
    assert (result.status, workspace.jobs) == (3, {})
    assert said in result.json["error"]["message"] and advice in result.json["error"]["hint"]
    assert result.stderr.count("error:") == 1 and "may exist" not in result.stderr


def test_unknown_workspace(workspace):
    job_file(compute="cpu-cluster")
    result = submit("-w", "elsewhere")
    assert result.status == 3
    assert "there is no workspace 'elsewhere' in group 'group'" in result.stderr


def test_unknown_compute_is_found_before_the_upload(workspace):
    write("src/a.py")
    job_file(code="src", compute="azureml:gpu-clutser")
    result = submit()
    assert (result.status, workspace.jobs, workspace.code) == (3, {}, {})
    assert "no compute named 'gpu-clutser'" in result.json["error"]["message"]
    assert result.json["error"]["hint"] == "did you mean 'gpu-cluster'?"


def test_no_right_to_read_computes_does_not_stop_the_job(workspace):
    job_file(compute="cpu-cluster")
    workspace.faults = [Fault("GET /computes", 403)]
    assert submit().status == 0


@pytest.mark.parametrize(
    ("secret", "said"), [(None, "you are not signed in"), ("wrong", "AADSTS7000215")]
)
def test_no_sign_in(workspace, monkeypatch, secret, said):
    job_file()
    monkeypatch.setenv("PATH", "/nonexistent")  # No `az` to ask.
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.delenv("AZURE_CLIENT_SECRET")
    if secret:
        monkeypatch.setenv("AZURE_CLIENT_SECRET", secret)
    result = amlio_process("submit", "job.yml", *FLAGS)
    assert result.status == 3
    assert said in result.stderr and "az login" in result.stderr
    assert len(result.stderr.splitlines()) == 2


@pytest.mark.parametrize(
    ("fields", "line"),
    [({"brand_new": 1}, "3:1"), ({"inputs": {"a": {"path": "azureml:d:1", "flavour": 1}}}, "6:5")],
)
def test_a_key_that_the_sdk_refuses_stops_at_its_line(workspace, fields, line):
    job_file("ls ${{inputs.a}}" if "inputs" in fields else "ls", **fields)
    result = submit()
    assert (result.status, workspace.requests) == (1, [])
    assert f"job.yml:{line}: error: the Azure ML SDK refuses" in result.stderr


def test_a_file_given_as_a_folder_is_sent_as_the_sdk_sends_it(workspace, client):
    write("jobs/rows.csv", "1")
    inputs = {"rows": {"type": "uri_folder", "path": "rows.csv"}}
    silenced = {"ignore": ["file-or-folder"]}
    job_file("ls ${{inputs.rows}}", "jobs/plain.yml", inputs=inputs)
    job_file("ls ${{inputs.rows}}", "jobs/job.yml", inputs=inputs, amlio=silenced, name="ours")
    submit_with_the_sdk(client, "jobs/plain.yml", "theirs")
    result = amlio("submit", "jobs/job.yml", *FLAGS)
    assert result.status == 0, result.stderr
    assert workspace.jobs["ours"]["inputs"] == workspace.jobs["theirs"]["inputs"]


def test_an_invalid_job_sends_nothing(workspace):
    write("src/a.py")
    job_file("ls ${{inputs.nope}}", code="src")
    assert (submit().status, workspace.requests) == (1, [])


def test_stream_shows_each_line_once_and_fails_with_the_job(workspace):
    job_file()
    workspace.story = [
        ("Queued", b""),
        ("Running", b"one\ntw"),
        ("Running", b""),
        ("Failed", "o\nthr\u00e9e\n".encode()),
    ]
    workspace.faults = [Fault("GET /history", DROP, times=1)]
    result = amlio("submit", "job.yml", *FLAGS, "--stream")
    assert (result.status, result.stdout) == (1, "one\ntwo\nthr\u00e9e\n")
    assert "Failed: The script exited with status 7." in result.stderr


def test_stream_shows_the_log_of_a_job_that_has_already_ended(workspace):
    job_file()
    workspace.story = [("Completed", b"all done\n")]
    result = submit("--stream")
    assert (result.status, result.json["status"]) == (0, "Completed")
    assert "all done\n" in result.stderr


class TestChoosingTheWorkspace:
    def destination(self, *flags):
        job_file()
        return amlio("submit", "job.yml", "--dry-run", *flags).stdout.splitlines()[-1]

    def config(self, path, name):
        keys = {"subscription_id": SUBSCRIPTION, "resource_group": GROUP, "workspace_name": name}
        write(path, json.dumps(keys))

    def test_none_names_both_ways_forward(self):
        job_file()
        write("config.json", '{"model_type": "bert"}')
        result = amlio("submit", "job.yml")
        assert result.status == 2
        assert "-g GROUP -w WORKSPACE" in result.stderr and "--local" in result.stderr

    def test_order_of_sources(self, tmp_path, monkeypatch):
        write(tmp_path / "az/config", "[defaults]\ngroup = az-group\nworkspace = from-az\n")
        profile = {"subscriptions": [{"id": "other"}, {"id": SUBSCRIPTION, "isDefault": True}]}
        write(tmp_path / "az/azureProfile.json", json.dumps(profile).encode("utf-8-sig"))
        assert "'from-az' in group 'az-group'" in self.destination()
        self.config("../.azureml/config.json", "distant")
        assert "'distant' in group 'group'" in self.destination()
        self.config("config.json", "near")
        assert "'near'" in self.destination()
        monkeypatch.setenv("AZURE_DEFAULTS_WORKSPACE", "from-variable")
        assert "'from-variable' in group 'group'" in self.destination()
        assert "'from-flag'" in self.destination("-w", "from-flag")

    @pytest.mark.parametrize("command", [("submit", "job.yml"), ("doctor",)])
    def test_the_cloud_of_az_cloud_set_is_used(self, proxy, tmp_path, command):
        write(tmp_path / "az/config", "[cloud]\nname = AzureUSGovernment\n")
        accounts = [
            {"id": "public", "isDefault": True, "environmentName": "AzureCloud"},
            {"id": SUBSCRIPTION, "isDefault": True, "environmentName": "AzureUSGovernment"},
        ]
        write(tmp_path / "az/azureProfile.json", json.dumps({"subscriptions": accounts}))
        job_file()
        assert amlio_process(*command, "-g", GROUP, "-w", NAME).status == 0
        assert proxy.reached == {"management.usgovcloudapi.net", "login.microsoftonline.us"}

    def test_an_unknown_cloud_is_not_taken_for_the_public_one(self, proxy, tmp_path):
        write(tmp_path / "az/config", "[cloud]\nname = OurStack\n")
        job_file()
        result = submit()
        assert (result.status, proxy.reached) == (2, set()) and "'OurStack'" in result.stderr

    def test_scope_form_reaches_the_workspace(self, workspace):
        write(".azureml/config.json", json.dumps({"Scope": ROOT}))
        job_file()
        assert f"workspace '{NAME}'" in amlio("submit", "job.yml").stderr
        assert len(workspace.jobs) == 1


class TestCopiesAreChecked:
    def submit(self, workspace, *folders, key="replicas", extra=()):
        paths = list(extra)
        for index, files in enumerate(folders, start=1):
            files = {f"data/{name}": content for name, content in files.items()}
            workspace.datastores[f"east{index}"] = workspace.azurite.container(
                f"east{index}", files
            )
            paths.append(f"azureml://datastores/east{index}/paths/data/")
        distribution = {"type": "pytorch", "process_count_per_instance": 4}
        job_file("ls ${{inputs.d}}", inputs={"d": {key: paths}}, distribution=distribution)
        return submit()

    def test_replicas_that_agree_arrive_as_plain_inputs(self, workspace):
        result = self.submit(workspace, {"a": b"1"}, {"a": b"1"})
        assert "2 replicas of 'd' agree on 1 file" in result.stderr
        assert {name: each["uri"] for name, each in workspace.only_job["inputs"].items()} == {
            "d_replica_0": "azureml://datastores/east1/paths/data/",
            "d_replica_1": "azureml://datastores/east2/paths/data/",
        }

    @pytest.mark.parametrize(
        ("second", "said"),
        [
            ({}, "replica 1 of 'd' does not exist or is empty"),
            ({"a": b"1", "b": b"1"}, "only one of them has 'b'"),
            ({"a": b"12"}, "'a' has another size"),
            ({"a": b"2"}, "'a' has another checksum"),
        ],
    )
    def test_a_bad_replica_stops_the_job_at_its_line(self, workspace, second, said):
        result = self.submit(workspace, {"a": b"1"}, second)
        assert (result.status, workspace.jobs) == (1, {})
        assert said in result.stderr and "job.yml:7:7" in result.stderr

    def test_shards_may_differ(self, workspace):
        assert self.submit(workspace, {"a": b"1"}, {"b": b"22"}, key="shards").status == 0

    def test_an_unknown_datastore_stops_the_job(self, workspace):
        result = self.submit(workspace, {"a": b"1"}, extra=["azureml://datastores/no/paths/data/"])
        assert result.status == 1 and "has no datastore named 'no'" in result.stderr

    def test_what_cannot_be_checked_is_said(self, workspace):
        workspace.faults = [Fault("GET /datastores/east2", 403)]
        other = "adl://lake.azuredatalakestore.net/data"
        result = self.submit(workspace, {"a": b"1"}, {"a": b"2"}, extra=[other])
        assert result.status == 0
        assert "could not check replica 0" in result.stderr
        assert "could not check replica 2" in result.stderr


def test_helpers_travel_as_a_downloaded_input(workspace):
    job_file("python -c 'import amlio_runtime'", amlio={"helpers": True})
    assert submit().status == 0
    helpers = workspace.only_job["inputs"]["amlio_helpers"]
    assert helpers["mode"] == "Download"
    uploaded = contents(workspace.blobs, helpers["uri"].partition("/paths/")[2])
    assert list(uploaded) == ["amlio_runtime.py"]


def test_the_sdks_telemetry_is_off():
    """It would start only in a notebook, so no request in these tests would show it."""
    from amlio.backends.azure import sdk
    from amlio.workspace.locating import Workspace

    client = sdk.connect(Workspace("subscription", "group", "name"))
    assert client._operation_config.enable_telemetry is False


class TestUploadsOfOtherFiles:
    COMPONENT = """\
        type: command
        name: c
        command: ls ${{inputs.d}}
        code: src
        environment: azureml:e:1
        inputs: {d: {type: uri_folder}}
        """
    DATA = "inputs: {d: {type: uri_folder, path: 'azureml:a:1'}}"

    def check(self, workspace, step, expected, folders=("parts/src",)):
        for folder in folders:
            for name in (".env", ".git/config", "deep/.env"):
                write(f"{folder}/{name}", "private")
            write(f"{folder}/a.py", folder)
        pipeline = "type: pipeline\nsettings: {default_compute: azureml:cpu-cluster}\njobs:\n"
        write("job.yml", f"{pipeline}  a: {step}\n")
        before, dry = tree("."), submit("--dry-run")
        assert dry.status == 0, dry.stderr
        assert {each["key"] for each in dry.json["uploads"]} == expected
        for upload in dry.json["uploads"]:
            assert (
                "a.py" in upload["files"]
                and {"name": ".env", "why": "private"} in upload["ignored"]
            )
        result = submit()
        assert result.status == 0 and "not uploading .env, .git/" in result.stderr, result.stderr
        sent = {}
        for container in (*workspace.code.values(), workspace.blobs):
            sent |= contents(container)
        for name in [name for name in sent if name.endswith(".zip")]:
            with zipfile.ZipFile(io.BytesIO(sent.pop(name))) as archive:
                sent |= {f"{name}/{each}": archive.read(each) for each in archive.namelist()}
        assert {folder.encode() for folder in folders} <= set(sent.values())
        assert b"private" not in sent.values() and tree(".") == before
        return sent

    @pytest.mark.parametrize("more", ["", ", amlio: {helpers: true}"], ids=["plain", "generated"])
    def test_a_component(self, workspace, more):
        write("parts/c.yml", self.COMPONENT)
        step = f"{{component: ./parts/c.yml, {self.DATA}{more}}}"
        self.check(workspace, step, {"jobs.a.component.code"})

    def test_a_component_in_a_pipeline_component(self, workspace):
        write("parts/c.yml", self.COMPONENT)
        inner = "{component: 'file:c.yml', inputs: {d: '${{parent.inputs.d}}'}}"
        ports = "inputs: {d: {type: uri_folder}}"
        write("parts/p.yml", f"type: pipeline\nname: p\n{ports}\njobs:\n  b: {inner}\n")
        step = f"{{type: pipeline, component: ./parts/p.yml, {self.DATA}}}"
        self.check(workspace, step, {"jobs.a.component.jobs.b.component.code"})

    def test_a_step_in_a_file(self, workspace):
        write("parts/s.yml", "type: command\ncommand: ls\ncode: src\nenvironment: azureml:e:1\n")
        self.check(workspace, "file:parts/s.yml", {"jobs.a.code"})

    def test_an_environments_build_context(self, workspace):
        write("parts/src/Dockerfile", "FROM python")
        write("parts/e.yml", "build: {path: src}\n")
        step = "{command: ls, environment: 'file:parts/e.yml'}"
        self.check(workspace, step, {"jobs.a.environment.build.path"})

    def test_additional_includes(self, workspace):
        includes = "additional_includes: [../lib, ../packed.zip]\n"
        write("parts/c.yml", textwrap.dedent(self.COMPONENT) + includes)
        keys = ("code", "additional_includes.0", "additional_includes.1")
        expected = {f"jobs.a.component.{key}" for key in keys}
        step = f"{{component: ./parts/c.yml, {self.DATA}}}"
        sent = self.check(workspace, step, expected, ("parts/src", "lib", "packed"))
        names = {name.partition("/")[2] for name, content in sent.items() if content}
        assert names == {"a.py", "lib/a.py", "packed.zip/packed/a.py"}
