"""A change that has no effect gets a warning, from `--set` and from a values file alike."""

import json

import pytest
import yaml

from tests.support.cli import amlio, job_file, write

COMMAND = """\
    command: export SEED=1 PATH=$PATH:.; echo ${{inputs.lr}} ${{inputs.data}}
    environment: azureml:env:1
    inputs:
      lr: 0.1
      data: {path: "azureml:data:1"}
    """
TUNED = (
    COMMAND
    + """amlio: {profile: multi-epoch}
    environment_variables: {DATASET_MOUNT_READ_BLOCK_SIZE: "1048576"}
    """
)
NO_DATA = "{command: 'echo ${{outputs.out}}', environment: 'azureml:env:1', outputs: {out: {}}}"
SWEEP = """\
    type: sweep
    trial: {command: "echo ${{search_space.rate}} ${{inputs.n}}", environment: "azureml:env:1"}
    inputs: {n: 1}
    search_space:
      rate: {type: uniform, min_value: 0, max_value: 1}
    objective: {goal: minimize, primary_metric: loss}
    limits: {max_total_trials: 2}
    """
SPARK = """\
    type: spark
    code: src
    entry: {file: main.py}
    args: --n ${{inputs.n}}
    inputs: {n: 1}
    resources: {instance_type: standard_e8s_v3, runtime_version: "3.4"}
    conf:
      spark.driver.cores: 1
      spark.driver.memory: 2g
      spark.executor.cores: 1
      spark.executor.memory: 2g
      spark.executor.instances: 1
    """
COMPONENT = """\
    command: echo ${{inputs.epochs}} ${{outputs.model}}
    environment: azureml:env:1
    inputs: {epochs: {type: integer, default: 1}, idle: {type: integer, default: 1}}
    outputs: {model: {type: uri_folder}}
    """
PIPELINE = """\
    type: pipeline
    settings: {default_compute: "azureml:cpu"}
    inputs: {rounds: 1, spare: 1, images: {path: "azureml:images:1"}}
    outputs: {report: {}}
    jobs:
      prep_job:
        command: echo ${{inputs.raw}} ${{inputs.images}} ${{outputs.report}}
        environment: azureml:env:1
        inputs:
          raw: {path: "azureml:sample:1"}
          images: {path: "${{parent.inputs.images}}", mode: ro_mount}
        outputs: {report: "${{parent.outputs.report}}"}
        amlio: {profile: sequential}
      train:
        component: ./train.yml
        compute: azureml:big
        inputs: {epochs: "${{parent.inputs.rounds}}", idle: "${{parent.inputs.spare}}"}
    """
OWN_COMPUTE = """\
    type: pipeline
    jobs:
      a:
        compute: azureml:cpu
        component: {command: ls, environment: "azureml:env:1", resources: {instance_count: 1}}
        resources: {instance_count: 1}
      b: {compute: "azureml:cpu", component: "azureml:b:1", inputs: {n: "${{parent.inputs.n}}"}}
    inputs: {n: 1}
    """
ONE_STEP = PIPELINE.partition("      train:")[0]
CHOICE = {"type": "choice", "values": [1]}
LOST = "ineffective-override"


@pytest.fixture(autouse=True)
def component(sandbox):
    write("train.yml", COMPONENT)
    write("src/main.py")


def findings(*flags, status=0):
    result = amlio("validate", "job.yml", "--format", "json", *flags)
    assert result.status == status, result.stdout
    return result.json["findings"]


def flags_for(way, key, value):
    if way == "--set":
        return [way, f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    for step in reversed(key.split(".")):
        value = {step: value}
    return [way, write("prod.yml", yaml.safe_dump(value))]


@pytest.mark.parametrize("way", ["--set", "--values"])
@pytest.mark.parametrize(
    ("job", "key", "value", "rule", "hint"),
    [
        (COMMAND, "inputs.learning_rate", 1, "unused-input", "${{inputs.learning_rate}}"),
        (COMMAND, "environment_variables.SEED", "9", LOST, "`export`"),
        (TUNED, "inputs.data.profile", "small-files", LOST, "'amlio.profile'"),
        (TUNED, "amlio.settings.read_block_size", 2097152, LOST, "READ_BLOCK_SIZE"),
        (NO_DATA, "amlio.profile", "sequential", LOST, "leave it out"),
        (SPARK, "inputs.zzz", 1, "unused-input", "${{inputs.zzz}}"),
        (SWEEP, "inputs.zzz", 1, "unused-input", "${{inputs.zzz}}"),
        (SWEEP, "inputs.rate", 0.3, LOST, "'search_space.rate'"),
        (SWEEP, "search_space.depth", CHOICE, LOST, "${{search_space.depth}}"),
        (PIPELINE, "inputs.zzz", 1, "unused-input", "${{parent.inputs.zzz}}"),
        (PIPELINE, "inputs.spare", 2, "unused-input", "a step that uses it"),
        (PIPELINE, "inputs.raw.path", "azureml:all:1", LOST, "'jobs.prep_job.inputs.raw'"),
        (PIPELINE, "inputs.epochs", 5, LOST, "'inputs.rounds'"),
        (PIPELINE, "outputs.model.mode", "upload", "unused-output", "'jobs.train.outputs.model'"),
        (PIPELINE, "jobs.prep_job.inputs.zzz", 1, "unused-input", "${{inputs.zzz}}"),
        (PIPELINE, "jobs.train.inputs.idle", 2, "unused-input", "${{inputs.idle}}"),
        (PIPELINE, "jobs.train.environment", "azureml:env:9", LOST, "'jobs.train.component'"),
        (PIPELINE, "compute", "azureml:gpu", LOST, "'settings.default_compute'"),
        (ONE_STEP, "amlio.profile", "multi-epoch", LOST, "'jobs.prep_job.amlio.profile'"),
        (OWN_COMPUTE, "settings.default_compute", "azureml:gpu", LOST, "'jobs.b.compute'"),
        (OWN_COMPUTE, "jobs.a.command", "pwd", LOST, "'jobs.a.component.command'"),
        (OWN_COMPUTE, "jobs.a.component.resources.instance_count", 2, LOST, "'jobs.a.resources."),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 45 else "",
)
def test_a_change_without_effect_says_what_to_write(way, job, key, value, rule, hint):
    write("job.yml", job)
    (found,) = findings(*flags_for(way, key, value))
    assert (found["rule"], found["severity"]) == (rule, "warning")
    assert found["file"] == ("--set" if way == "--set" else "prod.yml")
    assert hint in found["hint"]


@pytest.mark.parametrize(
    ("job", "assignments"),
    [
        (COMMAND, ["inputs.lr=1", "environment_variables.PATH=/bin", "amlio.profile=sequential"]),
        (TUNED, ["read_block_size=1048576", "amlio.profile=sequential"]),
        (SPARK, ["inputs.n=2"]),
        (SWEEP, ["inputs.n=2", "search_space.rate.max_value=2"]),
        (PIPELINE, ["inputs.rounds=2", "inputs.images.path=azureml:b:1", "outputs.report.name=r"]),
        (PIPELINE, ["compute=azureml:gpu", "settings.default_compute=azureml:gpu"]),
        (PIPELINE, ["jobs.prep_job.amlio.profile=multi-epoch", "jobs.train.inputs.epochs=3"]),
        (OWN_COMPUTE, ["inputs.n=2", "jobs.b.inputs.unknown=2", "jobs.a.compute=azureml:gpu"]),
        (COMMAND, ["inputs.lr=rate=1 name=b", "description=see inputs.lr=3", "tags.a=b, c=d"]),
        (COMMAND, ["inputs.lr=rate=1 resources.gpus=2", "tags.a=id > 1 and name=b"]),
        (COMMAND, ["inputs.lr=--override compute=gpu", "environment_variables.A=-e type=b"]),
    ],
    ids=range(11),
)
def test_a_change_that_counts_is_quiet(job, assignments):
    write("job.yml", job)
    assert findings("--set", *assignments) == []


@pytest.mark.parametrize(
    "assignment",
    [
        "inputs.lr=3,inputs.n=b",
        "tags.a=1 tags.b=2",
        "tags.a=-1, compute=azureml:gpu",
        "display_name=Nightly run,inputs.lr=3",
    ],
)
def test_two_assignments_in_one_argument(assignment):
    write("job.yml", COMMAND)
    assert LOST in [each["rule"] for each in findings("--set", assignment)]


@pytest.mark.parametrize(
    ("command", "old", "is_warned_of"),
    [
        ("if [ ${{inputs.flag}} = true ]; then echo ON; fi", False, True),
        ("if [ ${{inputs.flag}} = true ]; then echo ON; fi", "false", False),
        ('echo ${{inputs.flag}}; [ "$FLAG" = true ]', 0, True),
        ("python exact.py ${{inputs.flag}}", False, True),
        ("python tolerant.py \\\n  ${{inputs.flag}} || true", False, False),
        ("echo ${{inputs.flag}}", False, False),
        ("python tolerant.py 'a;b' \"c&d\" 2>&1 ${{inputs.flag}}", False, False),
        ("export ON=${{inputs.flag}} && python tolerant.py $ON", False, False),
        ('ON="${{inputs.flag}}"; [ $ON = true ]', False, True),
        ("bash -c 'echo a; [ ${{inputs.flag}} = true ]'", False, True),
        ("python in_ci.py ${{inputs.flag}}", False, False),
    ],
)
def test_true_is_warned_of_where_its_capital_letter_matters(command, old, is_warned_of):
    write("src/exact.py", "import sys\nprint(sys.argv[1] == 'true')")
    write("src/tolerant.py", "import sys\nprint(sys.argv[1].lower() == 'true')")
    write("src/in_ci.py", "import os\nprint(os.getenv('CI') == 'true')")
    variables = {"FLAG": "${{inputs.flag}}"}
    job_file(command, code="src", inputs={"flag": old}, environment_variables=variables)
    rules = [each["rule"] for each in findings("--set", "inputs.flag=true")]
    assert rules == (["boolean-override"] if is_warned_of else [])
    sent = amlio("compile", "job.yml", "--set", "inputs.flag=true").yaml["inputs"]["flag"]
    assert sent == ("true" if old == "false" else True)


@pytest.mark.parametrize("key", ["environment", "command", "compute"])
def test_the_short_name_of_a_step_leads_to_the_step(key):
    write("job.yml", PIPELINE)
    (found,) = findings("--set", f"jobs.prep.{key}=azureml:e:1", status=1)
    assert (found["rule"], found["hint"]) == ("misspelt-override", "did you mean 'prep_job'?")


@pytest.mark.parametrize(
    ("values", "rule"),
    [
        ("comput: &c azureml:gpu\ntags: {c: *c}", "misspelt-override"),
        ("resource: &a {instance_count: 1}", "misspelt-key"),
        ("timeout: &t 600", "unclear-override"),
        ("lr: &lr 5", "unclear-override"),
        ("lr: &lr 5\ninputs: {lr: *lr}", None),
        ("x-spare: &spare 5", None),
    ],
)
def test_a_key_with_an_anchor_does_not_vanish(values, rule):
    write("job.yml", COMMAND + "compute: azureml:cpu")
    flags = ["--format", "json", "--values", write("prod.yml", values)]
    found = amlio("validate", "job.yml", *flags).json["findings"]
    assert [each["rule"] for each in found] == ([rule] if rule else [])


def test_a_values_file_that_is_named_as_a_job_leads_to_the_option():
    write("prod.yml", "jobs: {train: {compute: 'azureml:gpu'}}")
    assert amlio("validate", "prod.yml").stdout.count("add `--values prod.yml`") == 1
    write("job.yml", "code: .\nenvironment: azureml:env:1")
    assert "--values" not in amlio("validate", "job.yml").stdout


def test_a_search_skips_a_values_file_with_an_input_for_another_job():
    write("job.yml", PIPELINE)
    write("prod.yml", "compute: azureml:gpu\ninputs: {zzz: 1, other: {path: 'azureml:b:1'}}")
    assert amlio("validate", ".", "--strict").status == 0


def test_one_job_of_a_folder_is_enough_to_use_an_input():
    write("jobs/a.yml", COMMAND)
    write("jobs/b.yml", SWEEP)
    values = write("prod.yml", "inputs: {lr: 1, zzz: 1}")
    result = amlio("validate", "jobs", "--values", values, "--format", "json")
    assert [each["message"] for each in result.json["findings"]] == [
        "nothing refers to input 'zzz'"
    ]


@pytest.mark.parametrize("way", ["--set", "--values"])
def test_a_finding_names_the_jobs_of_a_folder_that_it_is_about(way):
    write("command.yml", COMMAND)
    write("pipeline.yml", PIPELINE)
    flags = flags_for(way, "compute", "azureml:gpu")
    (found,) = amlio("validate", ".", "--format", "json", *flags).json["findings"]
    assert found["message"].endswith("overrides it (for 'pipeline.yml')")
