"""`submit()` on pipelines, sweeps and loaded jobs, and its overrides."""

import inspect
from pathlib import Path

import azure.ai.ml as sdk
import pytest
from azure.ai.ml import Input, Output, automl, dsl, load_component, load_job, sweep
from azure.ai.ml.entities import BuildContext, Environment, UserIdentityConfiguration
from azure.ai.ml.parallel import RunFunction, parallel_run_function

import amlio
from amlio import AmlioError, InvalidJob
from amlio.api.components import unchanged_file
from tests.support.cli import amlio as command_line
from tests.support.cli import tree, write
from tests.support.pipelines import BLOCKS, COMPONENT
from tests.support.python_jobs import WHERE, both_requests, request_of

pytestmark = pytest.mark.filterwarnings("error::amlio.JobWarning")

STORED = "azureml://datastores/store/paths/data/"
pipeline = dsl.pipeline(default_compute="cpu-cluster")


@pytest.fixture
def copy(parts):
    return load_component("parts/copy.yml")


def text_of(result, output="out"):
    assert result.status == "Completed", result.error
    return Path(result.outputs[output], "text").read_text().strip()


def chain(copy):
    @dsl.pipeline
    def inner(data: Input, word="1e-3"):
        deep = copy(data=data, word=word)
        return {"out": deep.outputs.out}

    @pipeline
    def outer(data, word="007", extra=None):
        first = copy(data=data, word=word, extra=extra)
        second = inner(first.outputs.out)
        return {"out": second.outputs.out}

    return outer(Input(path="data"))


@pytest.mark.usefixtures("store")
def test_a_pipeline_reaches_azure_as_the_sdk_sends_it(copy, workspace, client):
    write("image/Dockerfile", "FROM python")
    client.components.create_or_update(load_component("parts/copy.yml"), version="1")
    registered, changed = client.components.get("copy", "1"), load_component("parts/copy.yml")
    changed.command += " more"
    built = amlio.command(
        command="echo ${{inputs.data}} ${{inputs.n}}",
        environment=Environment(build=BuildContext(path="image")),
        inputs={"data": amlio.Input(path=STORED, profile="sequential"), "n": 1},
    )

    @dsl.pipeline
    def inner(data: Input):
        deep = changed(data=data)
        return {"out": deep.outputs.out}

    @dsl.pipeline(default_compute="cpu-cluster", force_rerun=True, tags={"a": "1"})
    def outer(data, nodes=2, flag=False, unset=None):
        first = copy(data=data, word=f"{nodes}-{flag}", extra=unset)
        first.compute, first.display_name = "gpu-cluster", "First"
        first.resources, first.environment_variables = {"instance_count": nodes}, {"A": "1"}
        first.inputs.data.mode = "download"
        search = copy(data=Input(path="d:1"), word=sweep.Choice(["a"]))
        search = search.sweep(primary_metric="loss", goal="Minimize", max_total_trials=2)
        fetched = registered(data=search.outputs.out)
        fetched.outputs.out = Output(path=f"{STORED}out", name="made", version="3")
        built(data=first.outputs.out, n=0)
        return inner(first.outputs.out).outputs

    job = outer(Input(path=STORED))
    job.inputs.data, job.outputs.out.mode = Input(path="data"), "upload"
    job.identity = UserIdentityConfiguration()
    ours, stock = both_requests(job, workspace, client)
    assert ours == stock and len(ours["jobs"]) == 5


@pytest.mark.usefixtures("store", "parts")
def test_steps_that_cannot_run_here_go_to_azure_whole(workspace, client):
    data = {"data": Input(type="mltable", mode="direct")}
    task = RunFunction(code="parts/src", entry_script="copy.sh", environment="env:1")
    score = parallel_run_function(inputs=data, input_data="${{inputs.data}}", task=task)
    spark = sdk.spark(
        code="parts/src",
        entry={"file": "copy.sh"},
        compute="cpu-cluster",
        inputs=data,
        driver_cores=1,
        driver_memory="2g",
        executor_instances=2,
        executor_cores=2,
        executor_memory="2g",
    )

    @pipeline
    def engines(data):
        scored = score(data=data)
        scored.max_concurrency_per_instance = 5
        spark(data=data)
        search = automl.image_classification(training_data=data, target_column_name="label")
        search.extend_search_space(automl.SearchSpace(learning_rate=sweep.Uniform(0.1, 0.2)))

    job = engines(Input(type="mltable", path=STORED))
    with pytest.raises(InvalidJob, match="cannot run here"):
        amlio.submit(job, local=True)
    ours, stock = both_requests(job, workspace, client)
    assert ours == stock and len(ours["jobs"]) == 3
    job = engines(Input(type="mltable", path=STORED))
    job.jobs["scored"].task.entry_script = "other.py"
    with pytest.raises(InvalidJob, match=r"`task\.entry_script` of step 'scored' differs"):
        amlio.submit(job, **WHERE)


@pytest.mark.usefixtures("parts")
def test_a_sweep_reaches_azure_as_the_sdk_sends_it(workspace, client):
    space = {
        "a": sweep.Choice([1, "x"]),
        "b": sweep.Randint(4),
        "c": sweep.Uniform(0, 1),
        "d": sweep.LogUniform(-3, -1),
        "e": sweep.Normal(0, 1),
        "f": sweep.QUniform(1, 5, 1),
        "g": sweep.QLogUniform(1, 2, 1),
        "h": sweep.LogNormal(0, 1),
        "i": sweep.QNormal(0, 1, 1),
        "j": sweep.QLogNormal(0, 1, 1),
    }
    trial = sdk.command(
        command="echo " + " ".join("${{inputs." + name + "}}" for name in ("data", *space)),
        code="parts/src",
        environment="env:1",
        environment_variables={"A": "1"},
        inputs={"data": Input(path="data"), **dict.fromkeys(space, 1)},
    )
    job = trial(**space).sweep(
        primary_metric="loss",
        goal="Minimize",
        sampling_algorithm=sweep.RandomSamplingAlgorithm(seed=0, rule="sobol"),
        early_termination_policy=sweep.BanditPolicy(slack_amount=0.2, delay_evaluation=2),
    )
    job.set_limits(max_total_trials=4, max_concurrent_trials=2, trial_timeout=50)
    ours, stock = both_requests(job, workspace, client)
    assert ours == stock and len(ours["searchSpace"]) == 10


LOADED = {
    "sweep": """
trial: {command: "ls ${{inputs.d}} ${{search_space.a}}", code: src, environment: {image: x}}
inputs: {d: {type: uri_folder, path: src}}
search_space: {a: {type: choice, values: [1]}}
sampling_algorithm: grid
objective: {goal: minimize, primary_metric: loss}
limits: {max_total_trials: 2}
""",
    "pipeline": """
inputs: {d: {type: uri_folder, path: src}}
jobs:
  a: {command: ls, code: src, environment: "azureml:env:1"}
  b: {type: pipeline, component: ../parts/inner.yml, inputs: {data: "${{parent.inputs.d}}"}}
""",
    "spark": """
code: src
entry: {file: a.py}
conf: {spark.driver.cores: 1, spark.driver.memory: 2g, spark.executor.cores: 2,
  spark.executor.memory: 2g, spark.executor.instances: 2}
inputs: {d: {type: uri_folder, path: src, mode: direct}}
""",
    "automl": """
task: regression
primary_metric: r2_score
target_column_name: label
training_data: {type: mltable, path: "azureml:table:1"}
""",
}


@pytest.mark.usefixtures("parts")
def test_loaded_jobs_reach_azure_as_the_sdk_sends_them(workspace, client):
    write("elsewhere/src/a.py")
    for kind, text in LOADED.items():
        write("elsewhere/job.yml", f"type: {kind}\ncompute: azureml:cpu-cluster{text}")
        ours, stock = both_requests(load_job("elsewhere/job.yml"), workspace, client)
        assert ours == stock and ours["jobType"].lower() == kind


def test_a_pipeline_runs_here_twice_and_is_left_as_it_was(copy):
    job = chain(copy)
    before = str(job)
    write("other/text", "other")
    overrides = {"inputs.data": Path("other"), "inputs.word": "1.10", "inputs.extra": "given"}
    changed = amlio.submit(job, local=True, overrides=overrides)
    assert text_of(changed) == "other 1.10 given 1e-3"
    assert text_of(amlio.submit(job, local=True)) == "start 007 1e-3"
    assert str(job) == before


@pytest.mark.usefixtures("store")
def test_amlios_keys_are_applied_and_what_is_not_sent_is_named(copy, workspace, capsys):
    named = sdk.command(
        command="ls ${{outputs.o}}",
        environment=Environment(name="mine", image="x"),
        outputs={"o": Output(description="A model.")},
    )

    @pipeline
    def one():
        first = copy(data=STORED)
        first.environment = "other:1"

    job = one()
    job.jobs["first"].inputs.data = amlio.Input(path=STORED, profile="sequential")
    amlio.submit(job, **WHERE)
    assert BLOCKS in workspace.only_job["jobs"]["first"]["environment_variables"]
    amlio.submit(named, **WHERE, check_workspace=False)
    said = capsys.readouterr().err
    assert "step 'first' runs in its component's environment" in said
    assert "the environment 'mine' is sent without its name" in said
    assert "output 'o' is sent without its description" in said


def test_a_components_step_has_its_includes_and_takes_overrides(parts):
    write("shared/word", "included")
    text = COMPONENT.replace("code: src", "code: ../parts/src\nadditional_includes: [../shared]")
    write("more/copy.yml", text.replace("${{inputs.word}}", "$(cat shared/word)-${{inputs.word}}"))
    copy = load_component("more/copy.yml")
    late = amlio.submit(copy(), local=True, overrides={"inputs.data": "data", "inputs.extra": 5})
    assert text_of(late) == "start included-plain 5"

    search = copy(data="data", extra=sweep.Choice(["x"])).sweep(
        primary_metric="loss", goal="minimize", sampling_algorithm="grid"
    )
    overrides = {"search_space.extra": sweep.Choice(["y"])}
    (trial,) = amlio.submit(search, local=True, overrides=overrides).children
    assert (
        text_of(trial) == "start included-plain y" and "${{inputs.extra}}" in search.trial.command
    )


def test_findings_name_the_steps_line_or_the_components_file(parts):
    write("more/bad.yml", "name: bad\nenvironment: azureml:env:1\ncommand: echo ${{inputs.gone}}")
    bad, copy = load_component("more/bad.yml"), load_component("parts/copy.yml")
    start = inspect.currentframe().f_lineno

    @dsl.pipeline
    def inner():
        far = copy(data=Input(path="lost"))  # noqa: F841

    @pipeline
    def outer():
        near = copy(data=Input(path="missing"))  # noqa: F841
        inner()
        bad()

    with pytest.raises(InvalidJob) as raised:
        amlio.submit(outer(), local=True)
    places = {(Path(each.position.file), each.position.line) for each in raised.value.findings}
    here, file = Path(__file__), Path("more/bad.yml").resolve()
    assert places == {(here, start + 4), (here, start + 8), (file, 3)}


def test_inputs_without_a_value_are_not_overlooked(copy):
    @pipeline
    def unfinished(word=None):
        copy(data="data", word=word)

    with pytest.raises(InvalidJob, match="required input 'word' has no value"):
        amlio.submit(unfinished(), local=True)
    for job in (chain(copy), copy(data="data")):
        with pytest.raises(InvalidJob, match=r"misspelt-override(?s:.*)mean 'inputs\.extra'"):
            amlio.submit(job, local=True, overrides={"inputs.extras": "x"})


SAY = """
name: say
code: src
command: echo $(cat word) V=$V W=$W $[[${{inputs.w}}]]
environment: {image: x}
environment_variables: {V: file}
inputs: {w: {type: string, optional: true}}
"""
SAY_INSIDE = """
name: inside
type: pipeline
inputs: {w: {type: string}}
jobs: {deep: {component: say.yml, inputs: {w: "${{parent.inputs.w}}"}}}
"""


@pytest.fixture
def say(sandbox):
    write("say/src/word", "old")
    write("say/say.yml", SAY)
    write("say/inside.yml", SAY_INSIDE)
    return load_component("say/say.yml")


def said_here(job, capfd):
    """The lines that the steps print, and amlio's notes."""
    capfd.readouterr()
    assert amlio.submit(job, local=True).status == "Completed"
    out, err = capfd.readouterr()
    return sorted(out.splitlines()), err


def test_steps_have_the_variables_and_absent_inputs_that_azure_gets(say, workspace, client, capfd):
    assigned, loaded = load_component("say/say.yml"), load_component("say/inside.yml")
    assigned.environment_variables = {"V": "object", "W": "object"}

    @dsl.pipeline
    def inner(w: str = None):  # noqa: RUF013
        deep = assigned(w=w)
        deep.environment_variables = {"W": "step"}

    @pipeline
    def outer(w: str = None):  # noqa: RUF013
        plain = say()  # noqa: F841
        inner(w=w)
        loaded(w=w)

    lines, notes = said_here(outer(), capfd)
    assert lines == ["old V= W=", "old V= W=", "old V= W=step"]
    assert "step 'plain' runs without 'V':" in notes and "step 'deep' runs without 'V':" in notes
    ours, stock = both_requests(outer(), workspace, client)
    assert ours == stock and "'V'" not in str(ours) and "{'W': 'step'}" in str(ours)
    assert "step 'plain' runs without 'V':" in capfd.readouterr().err


def test_a_changed_build_context_counts_though_the_sdk_does_not_dump_it():
    write("image/Dockerfile", "FROM python")
    write("c.yml", "{name: c, command: ls, environment: {build: {path: image}}}")
    component = load_component("c.yml")
    assert unchanged_file(component, local=False) == Path("c.yml").absolute()
    component.environment.path = Path("other").absolute()
    assert unchanged_file(component, local=False) is None


@pytest.mark.usefixtures("store")
def test_components_that_the_sdk_has_sent_still_use_the_files(say, workspace, client, capfd):
    loaded, data = load_component("say/inside.yml"), Input(path="say/src")
    say.command += " changed"

    @pipeline
    def both(data=None):
        say()
        loaded(w="deep")

    client.jobs.create_or_update(both(data))
    write("say/src/word", "new")
    lines, notes = said_here(both(), capfd)
    assert lines == ["new V= W= changed", "new V= W= deep"]
    assert "component 'say', so they are taken from say/say.yml again" in notes
    assert "earlier upload" not in notes and "component's environment" not in notes
    assert said_here(say(), capfd)[0] == ["new V=file W= changed"]
    name = amlio.submit(both(data), **WHERE, check_workspace=False).name
    assert str(request_of(name, workspace)).count("{'word': b'new") == 2
    assert "the job has an earlier upload by MLClient as input 'data'" in capfd.readouterr().err


FILE = """
command: echo ${{inputs.epochs}} ${{inputs.rate}} $(cat ${{inputs.data}}) > ${{outputs.out}}/text
inputs: {epochs: 1, rate: 0.1, data: {type: uri_file, path: old}}
outputs: {out: {}}
"""


def test_overrides_keep_pythons_values_and_paths():
    write("jobs/job.yml", FILE)
    write("jobs/beside", "beside")
    write("new", "new")
    cases = {
        "007 True new": {"inputs.epochs": "007", "inputs.rate": True, "inputs.data": Path("new")},
        "1 0.1 new": {"inputs.data": Input(type="uri_file", path="new")},
        "5 0.1 beside": ["inputs.epochs=5", "inputs.data.path=beside"],
    }
    for expected, overrides in cases.items():
        assert text_of(amlio.submit("jobs/job.yml", local=True, overrides=overrides)) == expected


def test_an_override_reaches_the_command_of_one_step(capfd):
    say = sdk.command(command="echo old", environment="env:1")

    @pipeline
    def twice():
        first, second = say(), say()  # noqa: F841

    amlio.submit(twice(), local=True, overrides={"jobs.second.command": "echo new"})
    assert [line.split()[-1] for line in capfd.readouterr().out.splitlines()] == ["old", "new"]


def test_a_mistake_in_an_override_is_reported_as_on_the_command_line():
    write("job.yml", FILE)
    write("old")
    for key, value in {"inputs.epoch": 5, "inputs.data": "new", "command.x": 1}.items():
        with pytest.raises(InvalidJob) as raised:
            amlio.submit("job.yml", local=True, overrides={key: value})
        typed = command_line("submit", "job.yml", "--local", "--set", f"{key}={value}")
        assert str(raised.value) in typed.stderr


def test_bad_options_are_refused_before_anything_runs(home):
    write("job.yml", FILE)
    cases = [
        ("overrides", "inputs.epochs=5", "takes a dict, or a list"),
        ("overrides", {"inputs.epochs": {1, 2}}, "has a set"),
        ("parallel", 0, "from 1 to 256"),
        ("parallel", True, "from 1 to 256"),
        ("reuse", "no", "True or False"),
        ("env", True, "path of an interpreter"),
        ("assets", ["a=b"], "a dict of names and paths"),
    ]
    for keyword, value, said in cases:
        with pytest.raises(AmlioError) as raised:
            amlio.submit("job.yml", local=True, **{keyword: value})
        assert said in f"{raised.value.message} {raised.value.hint}"
    assert tree(home) == {}
