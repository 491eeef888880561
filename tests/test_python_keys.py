"""Every way by which amlio's keys can reach the SDK: they are applied or refused, never dropped."""

import copy
import pickle

import azure.ai.ml as sdk
import pytest
from azure.ai.ml import automl
from azure.ai.ml.entities import Command, CommandComponent
from azure.ai.ml.parallel import RunFunction, parallel_run_function
from azure.ai.ml.sweep import Choice

import amlio
from amlio import Input, InvalidJob
from tests.support.cli import write
from tests.test_python_api import BLOCKS, DATA, WHERE, profiled, sent
from tests.test_python_steps import PARALLEL, load

pipeline = sdk.dsl.pipeline(default_compute="cpu-cluster")

COMMAND = """
type: command
name: train
version: 1
command: cat ${{inputs.d}}/name $[[${{inputs.e}}]] # ${{inputs.lr}}
environment: azureml:env:1
inputs:
  d: {type: uri_folder}
  e: {type: uri_folder, optional: true}
  lr: {type: number, default: 0.1}
"""
SPARK = """
type: spark
name: count
code: ./src
entry: {file: run.py}
inputs: {d: {type: uri_folder, mode: direct}}
conf:
  {spark.driver.cores: 1, spark.driver.memory: 1g, spark.executor.cores: 1,
   spark.executor.memory: 1g, spark.executor.instances: 1}
"""
PIPELINE = """
type: pipeline
name: inner
inputs: {d: {type: uri_folder}}
jobs:
  one:
    command: ls ${{inputs.d}}
    environment: azureml:env:1
    compute: azureml:cpu-cluster
    inputs: {d: "${{parent.inputs.d}}"}
"""
COPY = DATA.replace("/data/", "/copy/")
KEYS = {
    "profile": {"path": DATA, "profile": "multi-epoch"},
    "prefetch": {"path": DATA, "prefetch": "data"},
    "replicas": {"replicas": [DATA, COPY]},
    "shards": {"shards": [DATA, COPY]},
    "paths": {"paths": [DATA]},
}
GOAL = {"primary_metric": "loss", "goal": "minimize"}


def tuned(profile="multi-epoch", **keywords):
    return Input(path=DATA, profile=profile, **keywords)


def around(make_step):
    """A pipeline of the one step."""

    @pipeline
    def outer():
        step = make_step()  # noqa: F841

    return outer()


def with_argument(make_step):
    @pipeline
    def inner(data: sdk.Input):
        step = make_step(d=data)  # noqa: F841

    return inner


def assigned(job, name, value):
    setattr(job.inputs, name, value)
    return job


def annotated(value):
    @pipeline
    def outer(data: value):
        step = load(COMMAND)(d=data)  # noqa: F841

    return outer(sdk.Input(path=DATA))


def declared(value):
    component = CommandComponent(command="ls", environment="env:1", inputs={"d": value})
    return around(lambda: component(d=DATA))


def parallel(value):
    write("src/run.py")
    task = RunFunction(code="src", entry_script="run.py", environment="env:1")
    return parallel_run_function(
        name="p", inputs={"d": value}, input_data="${{inputs.d}}", task=task
    )


def spark(value):
    write("src/run.py")
    sizes = {"driver_cores": 1, "driver_memory": "1g", "executor_cores": 1}
    sizes |= {"executor_memory": "1g", "executor_instances": 1}
    value.mode = "direct"
    return sdk.spark(
        code="src", entry={"file": "run.py"}, inputs={"d": value}, compute="c", **sizes
    )


def spark_step(value):
    value.mode = "direct"
    step = load(SPARK)(d=value)
    step.compute = "c"


def classification(value):
    return automl.classification(training_data=value, target_column_name="y", compute="cpu-cluster")


def stock_command(value):
    return sdk.command(command="ls ${{inputs.d}}", environment="env:1", inputs={"d": value})


def plain():
    return sdk.Input(path=DATA)


BUILDERS = {
    "command()": stock_command,
    "parallel_run_function()": lambda value: around(lambda: parallel(value)(d=plain())),
    "spark()": spark,
}
REFUSED_AT_ONCE = {
    **BUILDERS,
    "a parallel component": lambda value: around(lambda: load(PARALLEL)(d=value)),
    "a Spark component": lambda value: around(lambda: spark_step(value)),
    "a pipeline component": lambda value: around(lambda: load(PIPELINE)(d=value)),
    "a pipeline component alone": lambda value: load(PIPELINE)(d=value),
    "an argument": lambda value: with_argument(load(COMMAND))(value),
    "an argument for amlio's step": lambda value: with_argument(profiled())(value),
    "a nested argument": lambda value: around(lambda: with_argument(load(COMMAND))(value)),
    "an annotation": annotated,
    "a declared input": declared,
    "a call of amlio's job": lambda value: profiled()(d=value),
    "assigned, then swept": lambda value: assigned(profiled()(lr=Choice([1])), "d", value).sweep(
        **GOAL
    ),
}
REFUSED_WHEN_SENT = {
    "assigned to a step": lambda value: around(lambda: assigned(load(COMMAND)(), "d", value)),
    "assigned to amlio's step": lambda value: around(lambda: assigned(profiled()(), "d", value)),
    "assigned to a nested step": lambda value: around(
        lambda: around(lambda: assigned(load(COMMAND)(), "d", value))
    ),
    "assigned to a pipeline": lambda value: assigned(
        with_argument(load(COMMAND))(plain()), "data", value
    ),
    "assigned to a job": lambda value: assigned(stock_command(plain()), "d", value),
    "AutoML": classification,
    "AutoML as a step": lambda value: around(lambda: classification(value)),
}
ROADS = REFUSED_AT_ONCE | REFUSED_WHEN_SENT


@pytest.mark.parametrize("road", REFUSED_AT_ONCE)
def test_keys_are_refused_where_they_are_given(road):
    for key, fields in KEYS.items():
        with pytest.raises(InvalidJob, match=f"`{key}`") as raised:
            REFUSED_AT_ONCE[road](Input(**fields))
        (finding,) = pickle.loads(pickle.dumps(raised.value)).findings
        assert finding.position.file == __file__ and "command()" in finding.hint
        assert isinstance(raised.value, TypeError) or road not in BUILDERS


@pytest.mark.parametrize("road", REFUSED_WHEN_SENT)
def test_keys_are_refused_before_the_job_is_sent(workspace, client, road):
    for key, fields in KEYS.items():
        with pytest.raises(InvalidJob, match=f"`{key}`"):
            client.jobs.create_or_update(REFUSED_WHEN_SENT[road](Input(**fields)))
    assert workspace.jobs == {}


@pytest.mark.parametrize("road", ROADS)
def test_an_input_with_only_expect_is_the_sdks(workspace, client, road):
    workspace.computes = None
    kind = "mltable" if "AutoML" in road else "uri_folder"
    bodies = []
    for value in (
        sdk.Input(type=kind, path=DATA),
        Input(type=kind, path=DATA, expect={"files": 1}),
    ):
        client.jobs.create_or_update(ROADS[road](value))
        bodies.append(sent(workspace))
    assert bodies[0] == bodies[1]


@pytest.mark.filterwarnings("ignore:.*same-account")
@pytest.mark.parametrize("key", ["replicas", "shards", "paths"])
def test_a_command_components_step_takes_other_keys_only_through_submit(workspace, client, key):
    train = load(COMMAND)
    workspace.datastores["store"] = workspace.blobs
    for name in ("data/a", "copy/a"):
        workspace.blobs.upload_blob(name, b"1")
    with pytest.raises(InvalidJob, match=f"`{key}` of input 'd' would be lost"):
        around(lambda: train(d=Input(**KEYS[key])))
    step = train(d=Input(**KEYS[key]), e=tuned())
    step.compute = "cpu-cluster"
    step.distribution = {"type": "pytorch", "process_count_per_instance": 2}
    for skip in (False, True):
        with pytest.raises(InvalidJob, match=f"`{key}`"):
            client.jobs.create_or_update(step, skip_validation=skip)
    with pytest.raises(InvalidJob, match=f"`{key}`"):
        step.sweep(**GOAL)
    amlio.submit(step, **WHERE)
    job = workspace.only_job
    assert job["environmentVariables"] == {BLOCKS: "true"}
    if key == "paths":
        assert job["inputs"]["d"]["jobInputType"] == "mltable"
    else:
        assert job["inputs"][f"d_{key[:-1]}_1"]["uri"] == COPY


def test_prefetch_reaches_the_command_that_is_sent(workspace, client):
    job = amlio.command(
        command="ls ${{inputs.d}}",
        inputs={"d": Input(**KEYS["prefetch"])},
        environment="azureml:env:1",
    )
    client.jobs.create_or_update(job)
    command = workspace.only_job["command"]
    assert ' data d "${{inputs.d}}" ' in command and command.endswith("; ls ${{inputs.d}}")
    assert command == job.command


def test_a_profile_becomes_variables_of_a_command_components_step(workspace, client):
    train, shared = load(COMMAND), tuned()
    client.components.create_or_update(train)
    registered = client.components.get("train", "1")

    @pipeline
    def outer(data):
        first = train(d=shared)
        first.environment_variables = {"A": "b"}
        second = registered(d=shared)  # noqa: F841
        third = train(d=Input(path=data, profile="random-seek"))  # noqa: F841
        fourth = train(d=shared)
        fourth.environment_variables[BLOCKS] = "false"
        fifth = train(d=data)  # noqa: F841
        sixth = stock_command(plain())(d=shared)  # noqa: F841

    client.jobs.create_or_update(outer(plain()))
    steps = workspace.only_job["jobs"]
    assert {name: step.get("environment_variables") for name, step in steps.items()} == {
        "first": {BLOCKS: "true", "A": "b"},
        "second": {BLOCKS: "true"},
        "third": {BLOCKS: "false"},
        "fourth": {BLOCKS: "false"},
        "fifth": None,
        "sixth": {BLOCKS: "true"},
    }
    assert steps["first"]["inputs"]["d"] == {"job_input_type": "uri_folder", "uri": DATA}
    assert steps["third"]["inputs"]["d"] == steps["fifth"]["inputs"]["d"]
    assert steps["first"].keys() == {*steps["fifth"], "environment_variables"}
    assert shared.profile == "multi-epoch"


def test_a_profile_reaches_a_step_of_a_nested_pipeline(workspace, client):
    client.jobs.create_or_update(around(lambda: around(lambda: load(COMMAND)(d=tuned()))))
    specs = [each["properties"].get("componentSpec", {}) for each in workspace.assets.values()]
    (inner,) = [spec for spec in specs if "jobs" in spec]
    assert inner["jobs"]["step"]["environment_variables"] == {BLOCKS: "true"}


def test_a_non_pipeline_input_keeps_its_keys(workspace, client):
    @sdk.dsl.pipeline(default_compute="cpu-cluster", non_pipeline_inputs=["data"])
    def outer(data):
        first = load(COMMAND)(d=data)  # noqa: F841
        second = amlio.command(command="ls ${{inputs.d}}", environment="e:1", inputs={"d": data})()  # noqa: F841

    client.jobs.create_or_update(outer(tuned()))
    variables = [step["environment_variables"] for step in workspace.only_job["jobs"].values()]
    assert variables == [{BLOCKS: "true"}] * 2


@pytest.mark.usefixtures("store")
def test_a_profile_holds_outside_a_pipeline(workspace, client):
    train = load(COMMAND)
    step = train(d=tuned())
    step.compute = "cpu-cluster"
    amlio.submit(step, **WHERE)
    assert sent(workspace)["environmentVariables"] == {BLOCKS: "true"}
    client.jobs.create_or_update(stock_command(plain())(d=tuned()))
    assert sent(workspace)["environmentVariables"] == {BLOCKS: "true"}
    client.jobs.create_or_update(step(lr=Choice([0.1])).sweep(**GOAL))
    assert sent(workspace)["trial"]["environmentVariables"] == {BLOCKS: "true"}
    assert not train.environment_variables
    assert Command(component="train:1", inputs={"d": tuned()}).environment_variables[BLOCKS]


def test_a_profile_on_a_step_is_checked_like_any_other():
    train = load(COMMAND)
    downloads = load(
        COMMAND.replace("d: {type: uri_folder", "d: {mode: download, type: uri_folder")
    )
    cases = {
        "unknown-profile": lambda: train(d=tuned("multi-epic")),
        "profile-needs-mount": lambda: downloads(d=tuned()),
        "profile-conflict": lambda: train(d=tuned(), e=tuned("random-seek")),
        "sweep-step": lambda: train(d=tuned(), lr=Choice([1])).sweep(**GOAL),
        "rebinding": lambda: train(d=tuned())(d=tuned("random-seek")),
    }
    for rule, make_step in cases.items():
        with pytest.raises(InvalidJob, match=rule):
            around(make_step)


@pytest.mark.usefixtures("store")
def test_submit_applies_an_assigned_profile_unless_the_job_is_compiled(workspace):
    step = assigned(load(COMMAND)(), "d", tuned())
    step.compute = "cpu-cluster"
    assert step.inputs.d.path == DATA
    amlio.submit(step, **WHERE)
    assert workspace.only_job["environmentVariables"] == {BLOCKS: "true"}
    for compiled in (profiled(), load(COMMAND)(d=tuned())):
        with pytest.raises(InvalidJob, match="already compiled"):
            amlio.submit(assigned(compiled, "d", tuned("random-seek")), **WHERE)


def test_a_key_is_not_lost_in_a_file_or_without_validation(workspace, client):
    job = REFUSED_WHEN_SENT["assigned to a step"](tuned())
    with pytest.raises(InvalidJob, match="`profile`"):
        job.dump("job.yml")
    with pytest.raises(InvalidJob, match="`profile`"):
        client.jobs.create_or_update(job, skip_validation=True)


def test_a_component_that_declares_a_key_is_not_registered(workspace, client):
    inputs = {"d": Input(profile="multi-epoch")}
    component = CommandComponent(name="c", command="ls", environment="env:1", inputs=inputs)
    with pytest.raises(InvalidJob, match="`profile`"):
        client.components.create_or_update(component)


def test_the_sdk_takes_no_input_as_a_pipelines_default():
    for value in (plain(), tuned()):
        with pytest.raises(sdk.exceptions.UserErrorException, match="has no default value"):
            pipeline(lambda data=value: None)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)
def test_copies_keep_the_keys_and_the_guards(duplicate):
    value = duplicate(tuned())
    assert value == tuned() and (value.path, value["path"]) == (DATA, DATA)
    with pytest.raises(InvalidJob, match="`profile`"):
        load(PARALLEL)(d=value)
    try:
        duplicate(stock_command(plain()))
    except KeyError:
        return  # The SDK's own jobs cannot be copied this way.
    step = duplicate(load(COMMAND)(d=value))
    step.environment_variables = {}
    assert step.environment_variables == {BLOCKS: "true"}
    with pytest.raises(InvalidJob, match="already compiled"):
        duplicate(profiled())(d=value)
