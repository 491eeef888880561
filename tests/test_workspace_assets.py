"""A local run takes what the real SDK has registered in a workspace."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from amlio.backends.local.catalog import Catalog
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter
from amlio.storage.files import remove_tree
from amlio.syntax.document import load_document
from amlio.workspace.locating import Workspace
from tests.support import holdings
from tests.support.cli import amlio, job_file, tree, write
from tests.support.pipelines import COMPONENT, NESTED, pipeline, run
from tests.support.workspace import FLAGS, GROUP, NAME, SUBSCRIPTION


@pytest.fixture
def register(workspace, client):
    """Registers a file with the SDK, and then removes all that was written under `src`."""
    import azure.ai.ml as sdk

    workspace.hold_only_what_is_registered()

    def registered(kind, text):
        asset = getattr(sdk, f"load_{kind}")(write("src/asset.yml", text))
        getattr(client, kind if kind == "data" else f"{kind}s").create_or_update(asset)
        remove_tree(Path("src"))

    return registered


def environment_file(reference):
    workspace = Workspace(SUBSCRIPTION, GROUP, NAME)
    return Catalog(Path.cwd(), {}, lambda: workspace, Reporter()).environment_file(reference)


def test_data_tables_and_models_come_from_their_datastores(workspace, register):
    write("src/rides.csv", "stored\n")
    register("data", "name: rides\nversion: 3\ntype: uri_file\npath: rides.csv")
    write("src/model/weights", "weights\n")
    register("model", "name: net\nversion: 1\npath: model\nflavors: {own: {a: b}}")
    files = {"t/MLTable": b"paths: [{file: ./a.txt}]", "t/a.txt": b"row\n", "t/b c": b"raw\n"}
    workspace.datastores["lake"] = workspace.azurite.container("main", files)
    table = holdings.data("azureml://datastores/lake/paths/t/", "mltable")
    workspace.register("data", "table", 1, table)
    inputs = {
        "d": {"type": "uri_file", "path": "azureml:rides@latest"},
        "m": {"type": "custom_model", "path": "azureml:net:1"},
        "r": {"type": "uri_file", "path": "azureml:raw@latest"},
        "t": {"type": "mltable", "path": "azureml:table:1", "mode": "eval_download"},
    }
    command = "cat ${{inputs.d}} ${{inputs.m}}/* ${{inputs.r}} $(find ${{inputs.t}} -type f)"
    job_file(command, inputs=inputs)
    write("raw.yml", "name: raw\ntype: uri_file\npath: azureml://datastores/lake/paths/t/b%20c")
    write("old.yml", "name: net\nversion: 0\ntype: custom_model\npath: .")

    result = amlio("submit", "job.yml", "--local", *FLAGS)
    assert result.stdout.split() == ["stored", "weights", "raw", "row"], result.stderr
    assert "rides@latest is taken from version 3 in workspace 'workspace'" in result.stderr
    write("lake/t/MLTable", files["t/MLTable"])
    write("lake/t/a.txt", "mine")
    write("lake/t/b%20c")
    result = amlio("submit", "job.yml", "--local", *FLAGS, "--datastore", "lake=lake")
    assert result.stdout.split()[-1] == "mine"
    result = amlio("submit", "job.yml", "--local", *FLAGS, "--set=inputs.d.path=azureml:rides:4")
    assert result.status == 1 and "no version '4' here or in workspace" in result.stderr


def test_components_run_with_their_code_and_latest_is_never_stale(register, home):
    own = "environment: {image: a/b, conda_file: {dependencies: [python=3.11]}}"
    component = COMPONENT.replace("environment: azureml:env:1", own)

    def write_code(word):
        write("src/src/copy.sh", f'echo $(cat "$1/text") {word} $3 > "$2/text$RANK"')

    write_code("nested")
    write("src/copy.yml", component)
    register("component", NESTED + "version: 1")
    write("data/text", "start")
    start = {"data": {"type": "uri_folder", "path": "data"}}
    pipeline(
        {
            "a": {"component": "azureml:copy@latest", "inputs": start},
            "b": {
                "component": "azureml:inner:1",
                "inputs": {"data": "${{parent.jobs.a.outputs.out}}"},
                "outputs": {"out": "${{parent.outputs.end}}"},
            },
        },
        outputs={"end": {"type": "uri_folder"}},
    )
    for version in (1, 2):
        write_code(f"v{version}")
        register("component", f"{component}version: {version}")
        result = run(*FLAGS)
        assert result.status == 0 and "warning" not in result.stderr, result.stderr
        written = tree(result.json["outputs"]["end"])["text1"].decode()
        assert written == f"start v{version} plain nested deep\n"

    file = next(home.glob("definitions/components/copy-*/component.yml"))
    environment = environment_file(load_document(file).data["environment"])
    assert "python=3.11" in (environment.parent / "conda.yml").read_text()
    assert amlio("validate", environment).status == 0


def test_the_services_own_spelling_and_what_it_does_not_give_out(workspace):
    ports = {
        "rate": {"type": "Number", "default": "0.10", "min": "0.0"},
        "extra": {"type": "String", "optional": "True"},
    }
    spelt = holdings.component(
        ports,
        command="echo rate=${{inputs.rate}} $[[${{inputs.extra}}]] of $WORLD_SIZE",
        is_deterministic="False",
        resources={"instance_count": "2"},
        distribution={"type": "PyTorch", "process_count_per_instance": "1"},
    )
    workspace.register("components", "spelt", 1, spelt, registry="team")
    pipeline({"a": {"component": "azureml://registries/team/components/spelt/versions/1"}})
    result = run(*FLAGS)
    assert "rate=0.10 of 2" in result.stderr and "warning" not in result.stderr, result.stderr

    workspace.register("components", "hollow", 1, holdings.component(type="pipeline"))
    code = "azureml://registries/team/codes/c/versions/1"
    workspace.register("components", "far", 1, holdings.component(code=code))
    pipeline({name: {"component": f"azureml:{name}@latest"} for name in ("hollow", "far", "spilt")})
    said = run(*FLAGS).stderr
    assert "does not give out the steps of" in said and "is not in the workspace" in said
    assert "no component named 'spilt', nor has workspace 'workspace'" in said


def test_runs_that_fetch_one_build_context_together_get_it_whole(register, home):
    files = {"docker/Own": b"FROM a/b", "requirements.txt": b"numpy"}
    for name, content in files.items():
        write(f"src/ctx/{name}", content)
    register("environment", "name: e\nversion: 1\nbuild: {path: ctx, dockerfile_path: docker/Own}")
    with ThreadPoolExecutor(3) as pool:
        (file,) = set(pool.map(environment_file, ["azureml:e@latest"] * 3))
    build = load_document(file).data["build"]
    assert tree(file.parent / build["path"]) == files and build["dockerfile_path"] == "docker/Own"
    assert list((home / "definitions/environments").iterdir()) == [file.parent]
    assert environment_file("azureml:absent@latest") is None


def test_no_token_goes_to_an_address_that_is_not_azures(workspace):
    context = {"contextUri": "https://main.blob.core.example/c/ctx"}
    workspace.register("environments", "e", 1, {"build": context})
    with pytest.raises(AmlioError, match="not at an address of Azure's storage"):
        environment_file("azureml:e:1")


def test_the_workspace_is_asked_only_for_what_this_machine_lacks(workspace, monkeypatch):
    monkeypatch.setenv("AZURE_CLIENT_SECRET", "wrong")
    write("rides.csv", "here\n")
    write("rides.yml", "name: rides\nversion: 1\ntype: uri_file\npath: rides.csv")
    job_file("cat ${{inputs.d}}", inputs={"d": {"type": "uri_file", "path": "azureml:rides:1"}})
    assert amlio("submit", "job.yml", "--local", *FLAGS).stdout == "here\n"
    result = amlio("submit", "job.yml", "--local", *FLAGS, "--set=inputs.d.path=azureml:rides:2")
    assert result.status == 3 and "--asset rides=PATH" in result.stderr
    assert "'azureml:rides:2' is not on this machine, and could not sign in" in result.stderr
