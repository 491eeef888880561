"""`submit()` on a component's step, and on the SDK's other jobs."""

import azure.ai.ml as sdk
import pytest
from azure.ai.ml import load_component
from azure.ai.ml.entities import Command, CommandComponent
from azure.ai.ml.sweep import Choice

import amlio
from amlio import Input, InvalidJob, Output
from tests.support.cli import tree, write
from tests.support.workspace import ROOT
from tests.test_python_api import DATA, WHERE

pytestmark = pytest.mark.filterwarnings("error::amlio.JobWarning")

TRAIN = """
type: command
name: train
version: 1
code: ./src
command: >-
  sh run.sh ${{inputs.d}} ${{outputs.o}} ${{inputs.n}} ${{inputs.fast}}
  $[[--tag=${{inputs.tag}}]] $[[--more=${{inputs.more}}]]
environment: azureml:env:1
environment_variables: {A: component, B: component}
inputs:
  d: {type: uri_folder, mode: download}
  n: {type: integer, default: 3}
  fast: {type: boolean, default: false}
  tag: {type: string, optional: true}
  more: {type: uri_folder, optional: true}
outputs:
  o: {type: uri_file, mode: upload}
"""
PARALLEL = """
type: parallel
name: score
inputs: {d: {type: uri_folder}}
input_data: ${{inputs.d}}
task: {type: run_function, code: ./src, entry_script: run.py, environment: "azureml:env:1"}
"""


def load(text=TRAIN):
    write("parts/src/run.sh", 'd=$1 o=$2; shift 2; echo $(cat "$d/a") $A $B "$@" > "$o"\n')
    write("parts/src/run.py")
    write("parts/c.yml", text)
    return sdk.load_component("parts/c.yml")


def written(result):
    assert result.status == "Completed"
    with open(result.outputs["o"]) as file:
        return file.read().strip()


def test_a_step_runs_here_with_its_components_code_and_defaults():
    write("data/a", "1")
    train = load()
    assert written(amlio.submit(train(d="data"), local=True)) == "1 component component 3 False"
    step = train(d=Input(path=DATA), tag="x")
    step.inputs.d, step.inputs["n"] = Input(path="data"), 0
    step.environment_variables = {"B": "step"}
    assert written(amlio.submit(step, local=True)) == "1 component step 0 False --tag=x"


@pytest.mark.usefixtures("store")
def test_a_step_reaches_azure_with_all_that_its_component_says(workspace):
    more = (
        "distribution: {type: mpi, process_count_per_instance: 2}\nresources: {instance_count: 4}"
    )
    step = load(TRAIN + more)(d=Input(path=DATA), tag="x")
    step.compute = "cpu-cluster"
    amlio.submit(step, **WHERE)
    job = workspace.only_job
    assert job["command"].endswith("${{inputs.fast}} --tag=${{inputs.tag}} ")
    (code,) = workspace.code.values()
    assert sorted(code.list_blob_names()) == ["src/run.py", "src/run.sh"]
    assert job["environmentId"].endswith("/environments/env/versions/1")
    assert job["environmentVariables"] == {"A": "component", "B": "component"}
    assert job["inputs"].pop("d") == {"jobInputType": "uri_folder", "uri": DATA, "mode": "Download"}
    values = {name: each["value"] for name, each in job["inputs"].items()}
    assert values == {"n": "3", "fast": "False", "tag": "x"}
    assert job["outputs"] == {"o": {"jobOutputType": "uri_file", "mode": "Upload"}}
    assert job["distribution"] == {"distributionType": "Mpi", "processCountPerInstance": 2}
    assert job["resources"]["instanceCount"] == 4


@pytest.mark.usefixtures("store")
def test_what_the_step_says_wins(workspace):
    more = (
        "distribution: {type: mpi, process_count_per_instance: 2}\nresources: {instance_count: 4}"
    )
    step = load(TRAIN + more)(d=Input(path=DATA, mode="ro_mount"))
    step.compute, step.environment = "gpu-cluster", "other:2"
    step.distribution = {"type": "pytorch", "process_count_per_instance": 8}
    step.resources = {"shm_size": "2g"}
    step.set_limits(timeout=60)
    step.outputs.o.path = f"{DATA}o.txt"
    amlio.submit(step, **WHERE)
    job = workspace.only_job
    assert job["computeId"].endswith("/gpu-cluster") and job["limits"]["timeout"] == "PT1M"
    assert job["environmentId"].endswith("/environments/other/versions/2")
    assert job["distribution"] == {"distributionType": "PyTorch", "processCountPerInstance": 8}
    assert (job["resources"]["instanceCount"], job["resources"]["shmSize"]) == (4, "2g")
    assert job["inputs"]["d"]["mode"] == "ReadOnlyMount"
    output = {"jobOutputType": "uri_file", "mode": "Upload", "uri": f"{DATA}o.txt"}
    assert job["outputs"]["o"] == output


@pytest.mark.parametrize(
    ("environment", "sent"),
    [
        ("{image: condaforge/miniforge3, conda_file: conda.yml}", "condaFile"),
        ("{build: {path: image}}", "build"),
    ],
)
@pytest.mark.usefixtures("store")
def test_an_inline_environment_starts_at_the_components_file(workspace, environment, sent):
    write("parts/conda.yml", "dependencies: [python=3.11]")
    write("parts/image/Dockerfile", "FROM python")
    step = load(TRAIN.replace("azureml:env:1", environment))(d=DATA)
    step.compute = "cpu-cluster"
    amlio.submit(step, **WHERE)
    registered = workspace.assets[workspace.only_job["environmentId"].removeprefix(f"{ROOT}/")]
    assert registered["properties"][sent]


@pytest.mark.usefixtures("store")
def test_a_registered_components_step_uses_the_code_in_the_workspace(workspace, client):
    client.components.create_or_update(load())
    step = client.components.get("train", "1")(d=Input(path=DATA))
    step.compute = "cpu-cluster"
    amlio.submit(step, **WHERE)
    (code,) = workspace.code
    job = workspace.only_job
    assert f"/codes/{code}/" in job["codeId"] and job["inputs"]["n"]["value"] == "3"
    write("data/a")
    step.inputs.d = Input(path="data")
    with pytest.raises(InvalidJob, match="needs the code in a local folder"):
        amlio.submit(step, local=True)


def test_a_step_that_cannot_stand_alone_is_told_why():
    train = load()

    @sdk.dsl.pipeline
    def pipeline(data):
        first = train(d=data)
        second = train(d=first.outputs.o)  # noqa: F841

    steps = pipeline(Input(path=DATA)).jobs
    causes = {
        "the required input 'd' has no value": train(),
        "input 'n' is a Choice": train(d=DATA, n=Choice([1])),
        "input 'd' is a PipelineInput": steps["first"],
        "input 'd' is a NodeOutput": steps["second"],
        "only names its component, 'train:1'": Command(component="train:1"),
        "`additional_includes` cannot be added.*gone": load(TRAIN + "additional_includes: [gone]")(
            d=DATA
        ),
    }
    for cause, step in causes.items():
        with pytest.raises(InvalidJob, match=cause):
            amlio.submit(step, local=True)


def test_other_objects_are_told_where_they_go():
    train = load()

    @sdk.dsl.pipeline
    def pipeline():
        train(d=DATA)

    cases = [
        (pipeline, "function.*\n.*call it"),
        ({"command": "ls"}, "dict.*\n.*a Command, a Sweep"),
        (load(PARALLEL)(d=DATA), "Parallel.*\n.*as a step"),
        (train, "CommandComponent.*\n.*call the component"),
    ]
    for job, said in cases:
        with pytest.raises(TypeError, match=f"not a {said}") as raised:
            amlio.submit(job, local=True)
        assert isinstance(raised.value, InvalidJob)


def test_a_component_built_in_python_runs_here():
    component = CommandComponent(
        command="echo ${{inputs.n}} > ${{outputs.o}}/a",
        inputs={"n": Input(type="integer", default=2)},
        outputs={"o": Output()},
    )
    assert tree(amlio.submit(component(), local=True).outputs["o"]) == {"a": b"2\n"}


def test_the_options_in_a_loaded_components_file_are_applied():
    command = "command: python -c 'import amlio_runtime'\nenvironment: azureml:e:1\n"
    write("c.yml", "name: c\namlio: {helpers: true}\n" + command)
    assert amlio.submit(load_component("c.yml")(), local=True).status == "Completed"
