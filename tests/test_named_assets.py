"""What `azureml:NAME@latest` stands for in a local run, without a workspace."""

import os
from pathlib import Path

import pytest

from amlio.backends.local.catalog import Catalog
from amlio.backends.local.cleaning import retire_definitions, unused_definitions
from amlio.backends.local.jobs import JobFolder
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter
from amlio.syntax.document import load_document
from tests.support.cli import amlio, job_file, tree, write
from tests.support.pipelines import COMPONENT, NESTED, pipeline, run, sweep

CONDA = "name: train\ndependencies: [python=3.11]\n"


def reading(*names, file="job.yml", type="uri_file", **fields):
    inputs = {f"i{n}": {"type": type, "path": name, **fields} for n, name in enumerate(names)}
    paths = " ".join(f"${{{{inputs.{key}}}}}" for key in inputs)
    return job_file(f"{'cat' if type == 'uri_file' else 'ls'} {paths}", file, inputs=inputs)


def data(folder, text, version=None, name="rides"):
    write(f"{folder}/rides.csv", f"{text}\n")
    stated = "" if version is None else f"version: {version}\n"
    write(f"{folder}/data.yml", f"name: {name}\ntype: uri_file\npath: rides.csv\n{stated}")


def local(*arguments, file="job.yml"):
    return amlio("submit", file, "--local", *arguments)


def catalog(folder=".", **overrides):
    paths = {name: Path(path) for name, path in overrides.items()}
    return Catalog(Path(folder).absolute(), paths, lambda: None, Reporter())


def test_the_flag_wins_over_a_local_job_and_that_over_the_repository():
    data("assets", "defined")
    reading("azureml:rides@latest")
    result = local()
    assert result.stdout == "defined\n"
    assert result.stderr.count("azureml:rides@latest is taken from assets/data.yml") == 1

    output = {"type": "uri_file", "name": "rides"}
    job_file("echo registered > ${{outputs.o}}", "maker.yml", outputs={"o": output})
    assert local(file="maker.yml").status == 0
    result = local()
    assert result.stdout == "registered\n" and "which a local job registered" in result.stderr

    write("mine.csv", "given\n")
    result = local("--asset", "rides=mine.csv", "--asset", "ride=mine.csv")
    assert result.stdout == "given\n" and "taken from --asset rides=mine.csv" in result.stderr
    assert "nothing in this run uses --asset 'ride'; did you mean 'rides'?" in result.stderr
    assert "--asset rides=gone names no file" in local("--asset", "rides=gone").stderr


def test_versions_and_long_forms():
    data("a", "nine", 9)
    data("b", "ten", 10)
    workspace = "/subscriptions/s/resourceGroups/g/providers/Microsoft.MachineLearningServices"
    reading(
        "azureml:rides@latest",
        "azureml:rides:9",
        f"azureml:{workspace}/workspaces/w/data/rides/versions/9",
        "azureml://registries/team/data/rides/labels/latest",
    )
    assert local().stdout.split() == ["ten", "nine", "nine", "ten"]
    assert local("--asset", "rides:9=b/data.yml").stdout.split() == ["ten"] * 4


@pytest.mark.parametrize(
    ("versions", "name", "said"),
    [
        ((1, 2), "rides:3", "no version '3' here: the repository has 0/data.yml (version 1), 1/"),
        ((1, 2), "rides@prod", "no version 'prod'"),
        ((None, None), "rides@latest", "any of 0/data.yml (no version), 1/data.yml (no version)"),
        ((1, 2, None), "rides@latest", "any of 1/data.yml (version 2), 2/data.yml (no version)"),
        ((2, 2), "rides:2", "could be any of"),
        (("red", "blue"), "rides@latest", "could be any of"),
        ((1,), "ridez@latest", "did you mean 'rides'? Otherwise, pass --asset ridez=PATH"),
    ],
)
def test_no_other_version_is_taken_in_silence(versions, name, said):
    for number, version in enumerate(versions):
        data(number, "text", version)
    reading(f"azureml:{name}")
    result = local()
    assert result.status == 1 and said in result.stderr and "job.yml:6:" in result.stderr


def test_copies_count_as_one_and_a_file_without_a_version_is_owned_up_to():
    data("a", "text")
    write("b/copy.yaml", "{name: rides, type: uri_file, path: ../a/rides.csv, description: Same}")
    write("c/broken.yml", "name: rides\npath: [")
    reading("azureml:rides:4")
    result = local()
    assert result.stdout == "text\n" and "which has no `version`" in result.stderr
    assert "skipped c/broken.yml, which cannot be read" in result.stderr


def test_models_tables_and_remote_paths():
    write("model/weights", "1")
    write("model.yml", "name: same\ntype: custom_model\npath: model")
    write("store/in/there", "1")
    write("remote.yml", "name: same\npath: azureml://datastores/lake/paths/in\ntype: uri_folder")
    write("table/MLTable", "paths: [{pattern: ./*.csv}]")
    write("table/a.csv", "1")
    write("table.yml", "name: table\ntype: mltable\npath: table")
    inputs = {
        "m": {"type": "custom_model", "path": "azureml:same@latest"},
        "d": {"type": "uri_folder", "path": "azureml:same@latest"},
        "t": {"type": "mltable", "path": "azureml:table@latest", "mode": "eval_download"},
    }
    job_file("find ${{inputs.m}} ${{inputs.d}} ${{inputs.t}} -type f", inputs=inputs)
    found = local("--datastore", "lake=store").stdout.split()
    assert list(map(os.path.basename, found)) == ["weights", "there", "a.csv"]
    Path("model/weights").unlink()
    Path("model").rmdir()
    assert "model.yml has the path 'model', which does not exist" in local().stderr


def test_a_job_that_needs_no_name_searches_nothing():
    write("broken.yml", "name: rides\npath: [")
    write("env.yml", "name: env\nimage: [")
    job_file("echo ${{inputs.d}}", inputs={"d": {"path": "azureml:rides:1", "mode": "direct"}})
    result = local()
    assert result.stdout == "azureml:rides:1\n" and "skipped" not in result.stderr


def test_where_the_repository_begins_and_what_it_leaves_out(monkeypatch):
    monkeypatch.setenv("AMLIO_HOME", str(Path("repo/state").absolute()))
    for number, folder in enumerate(("envs", "state", "venv", "conda", "old", "deep/out", "..")):
        write(f"repo/{folder}/e.yml", f"name: train\nversion: {number}\nimage: a/b:{number}")
    write("repo/conda.yml", CONDA)
    write("repo/venv/pyvenv.cfg")
    write("repo/conda/conda-meta/history")
    write("repo/.gitignore", "/old/\nenv*\n!envs\n")
    write("repo/deep/.gitignore", "out")
    write("repo/jobs/job.yml")

    def found():
        file = catalog("repo/jobs").environment_file("azureml:train@latest")
        return file and os.path.relpath(file)

    assert found() == "e.yml"  # Without git, the current folder.
    write("repo/.git/HEAD")
    assert found() == "repo/envs/e.yml"


def test_other_repositories_and_ignored_files_lose_to_the_projects_own():
    write(".git/HEAD")
    write(".gitignore", "*.local.yml\nscratch/")
    write(".gitmodules", '[submodule "a"]\n\tpath = shared parts\n[submodule "b"]\n\tpath = .\n')
    write("shared parts/.git", "gitdir: ../.git/modules/a")
    write("vendor/x/.git/HEAD")
    files = {
        "train": ("own.yml", "own.local.yml", "vendor/x/a.yml", "shared parts/a.yml"),
        "shared": ("shared parts/b.yml", "vendor/x/b.yml"),
        "foreign": ("vendor/x/c.yml",),
        "draft": ("scratch/d.yml",),
    }
    for name, paths in files.items():
        for version, path in enumerate(paths):
            write(path, f"name: {name}\nversion: {version}\nimage: a/b:{version}")

    def found(name, job_folder="."):
        file = catalog(job_folder).environment_file(f"azureml:{name}@latest")
        return file and os.path.relpath(file)

    assert list(map(found, files)) == ["own.yml", "shared parts/b.yml", None, None]
    assert found("draft", "scratch") == "scratch/d.yml"


def test_a_given_yaml_file_counts_as_what_it_is_whatever_its_name():
    data("assets", "defined")
    data("sample", "sample", name="other")
    write("conda.yml", CONDA)
    write("model.yml", "name: rides\ntype: custom_model\npath: sample")
    write("wrapped.yml", "type: uri_file\npath: conda.yml")
    expected = {
        "sample/data.yml": "sample\n",
        "conda.yml": "defined\n",
        "model.yml": "defined\n",
        "wrapped.yml": CONDA,
    }
    for number, text in enumerate(("path: a", "{name: a, type: csv, path: b}", f"{CONDA}lr: 1")):
        write(f"{number}.yml", text)
        expected[f"{number}.yml"] = text
    reading("azureml:rides@latest")
    for file, text in expected.items():
        result = local("--asset", f"rides={file}")
        assert result.stdout.strip() == text.strip()
        assert ("so it is not azureml:rides" in result.stderr) == (text == "defined\n")


def test_environment_files():
    write("envs/conda.yml", CONDA)
    write("envs/train.yml", "name: train\nversion: 2\nimage: a/b\nconda_file: conda.yml")
    write("parts/train.yml", COMPONENT.replace("copy", "train"))
    own = Path("envs/train.yml").absolute()
    assert catalog().environment_file("azureml:train:2") == own
    assert catalog(train="parts/train.yml").environment_file("azureml:train@latest") == own
    assert catalog(other="envs/train.yml").environment_file("azureml:other:7") == own
    assert catalog().environment_file("azureml:other:7") is None
    curated = "azureml://registries/azureml/environments/train/versions/2"
    assert catalog().environment_file(curated) is None
    with pytest.raises(AmlioError, match="has no version '3'"):
        catalog().environment_file("azureml:train:3")
    written = catalog(bare="envs/conda.yml").environment_file("azureml:bare@latest")
    assert Path(load_document(written).data["conda_file"]).read_text() == CONDA
    assert amlio("validate", written).status == 0


@pytest.fixture
def components(sandbox):
    write("parts/copy.yml", COMPONENT)
    write("parts/inner.yml", NESTED.replace("copy.yml", "azureml:copy@latest"))
    write("parts/src/copy.sh", 'echo $(cat "$1/text") $3 > "$2/text$RANK"')
    write("parts/hello.yml", "name: hello\ncommand: echo hello\nenvironment: azureml:env:1")
    write("data/text", "start")


START = {"type": "uri_folder", "path": "data"}


def test_steps_trials_and_nested_pipelines_use_named_components(components):
    search = {"search_space": {"word": {"type": "choice", "values": ["swept"]}}}
    pipeline(
        {
            "hello": {"component": "azureml:hello@latest"},
            "a": sweep() | search | {"trial": "azureml:copy@latest", "inputs": {"data": START}},
            "b": {
                "component": "azureml:inner@latest",
                "inputs": {"data": "${{parent.jobs.a.outputs.out}}"},
                "outputs": {"out": "${{parent.outputs.end}}"},
            },
        },
        outputs={"end": {"type": "uri_folder"}},
    )
    result = run()
    assert result.status == 0 and "warning" not in result.stderr, result.stderr
    assert tree(result.json["outputs"]["end"])["text0"] == b"start swept deep\n"
    assert result.stderr.count("azureml:copy@latest is taken from parts/copy.yml") == 1


def test_a_pipeline_jobs_own_component_and_only_for_this_machine(components):
    job = "type: pipeline\ncomponent: azureml:inner@latest\ninputs: {data: {path: data}}\n"
    write("job.yml", job + "compute: local")
    result = amlio("submit", "job.yml", "--format", "json")
    assert tree(result.json["outputs"]["out"])["text1"] == b"start deep\n"
    write("job.yml", job)
    result = amlio("submit", "job.yml", "--dry-run")
    assert result.yaml["component"] == "azureml:inner@latest" and "taken" not in result.stderr


def test_findings_are_at_the_lines_of_the_named_file(components):
    write("parts/copy.yml", COMPONENT.replace("inputs.word", "inputs.wrod"))
    write("parts/loop.yml", "name: loop\ntype: pipeline\njobs: {a: {component: azureml:loop:1}}")
    pipeline(
        {
            "a": {"component": "azureml:copy@latest", "inputs": {"data": START, "wort": 1}},
            "b": {"component": "azureml:absent:1"},
            "c": {"component": "azureml:loop@latest"},
        }
    )
    said = local().stderr
    assert "parts/copy.yml:5:" in said and "'wrod'" in said and "'wort'" in said
    assert "job.yml:13:16: error: step 'b' uses" in said and "no component named 'absent'" in said
    assert "parts/loop.yml:3:23: error: this component includes itself" in said


def test_clean_frees_written_definitions_unless_a_job_is_running(home):
    write("conda.yml", "dependencies: [python=3.11]")

    def written():
        given = {"env": Path("conda.yml")}
        found = Catalog(Path.cwd(), given, lambda: None, Reporter())
        return found.environment_file("azureml:env:1")

    file = written()
    with JobFolder("busy").claimed({}):
        assert "skipped the fetched definitions" in amlio("clean").stderr
    assert "fetched definitions" in amlio("clean", "--dry-run").stdout
    assert "fetched definitions" not in amlio("clean", "--older-than", "1h").stdout
    amlio("clean", "busy")
    assert file.exists()

    assert "fetched definitions" in amlio("clean").stdout
    assert list(home.glob("definitions/*/*")) == []
    assert written() == file and file.exists()


def test_clean_spares_the_definitions_of_a_run_that_has_no_job_yet():
    conda_file = write("conda.yml", "dependencies: [python=3.11]")

    def starting_run():
        found = Catalog(Path.cwd(), {"env": conda_file}, lambda: None, Reporter())
        return found, found.environment_file("azureml:env:1")

    starting_run()
    (listed,) = unused_definitions(0, Reporter())  # As `clean` does before it asks "Go on?".
    _still_starting, file = starting_run()
    assert retire_definitions(listed, Reporter()) == []
    assert "skipped the fetched definitions" in amlio("clean").stderr and file.exists()
