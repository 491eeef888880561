"""`validate` on each kind of file: telling them apart, their rules, hints and schemas."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from amlio.spec import read_job
from amlio.syntax.document import load_document
from tests.support.cli import amlio, write
from tests.support.components import REPOSITORY

SOUND = REPOSITORY / "tests/sound"
KINDS = ("command", "sweep", "pipeline", "component", "environment", "data", "schedule")
COMMAND = "command: ls\nenvironment: azureml:e:1\n"
COMPONENT = """\
name: train
command: ls ${{inputs.data}} ${{outputs.model}}
environment: azureml:e:1
inputs:
  data: {type: uri_folder}
outputs:
  model: {type: uri_folder}
"""
PIPELINE = "type: pipeline\nsettings: {default_compute: azureml:cpu}\n"
STEP = "jobs:\n  a:\n    component: train.yml\n    inputs: {data: {path: 'azureml:d:1'}}\n"


def report(*arguments):
    return amlio("validate", *arguments, "--format", "json").json


def found(text, name="file.yml"):
    write(name, text.encode())
    return [(each["rule"], each["severity"]) for each in report(name)["findings"]]


def only_hint(text):
    write("job.yml", text.encode())
    (finding,) = report("job.yml")["findings"]
    return finding["hint"]


class TestAFolder:
    def test_each_kind_is_counted(self):
        result = amlio("validate", SOUND, "--format", "json")
        files = {kind: len([*SOUND.glob(f"{kind}/*.yml")]) for kind in KINDS}
        assert result.json["findings"] == []
        assert {kind: result.json["kinds"][kind] for kind in KINDS} == files
        assert f"{files['component']} components, {files['environment']} env" in result.stderr

    def test_kinds_are_told_by_their_keys_without_a_schema(self):
        shutil.copytree(SOUND, "sound")
        for path in Path("sound").rglob("*.yml"):
            lines = path.read_text().splitlines(keepends=True)
            path.write_text("".join(line for line in lines if not line.startswith("$schema")))
        for kind in KINDS:
            for path in Path("sound", kind).glob("*.yml"):
                assert report(path)["kinds"] == {kind: 1}, path

    def test_other_yaml_is_left_alone_with_a_warning(self):
        write("conda.yml", "name: e\nchannels: [conda-forge]\ndependencies: [python]\n")
        write(
            "compose.yml", "services:\n  web: {image: nginx, command: run, environment: {A: b}}\n"
        )
        write("yolo.yml", "path: ../images\ntrain: train\nnames: [owl]\n")
        write("model.yml", "name: m\npath: model.pkl\ntype: custom_model\n")
        write("values.yml", "name: web\nimage: nginx\nreplicas: 3\n")
        result = amlio("validate", ".")
        assert (result.status, result.stdout) == (0, "")
        assert "warning: found no job, component" in result.stderr

    def test_a_component_is_checked_as_its_pipeline_uses_it(self):
        write("train.yml", COMPONENT.replace("name: train", "name: Train-Model"))
        write("job.yml", PIPELINE + STEP)
        assert [each["rule"] for each in report("train.yml")["findings"]] == ["invalid-value"]
        assert report(".") == {
            "findings": [],
            "files": 2,
            "kinds": {"pipeline": 1, "component": 1},
            "fixed": 0,
            "skipped": [],
        }

    def test_what_only_registering_needs_is_a_warning_unless_the_file_is_named(self):
        write("train.yml", COMPONENT.replace("name: train", "name: Train-Model"))
        assert amlio("validate", "train.yml").status == 1
        for arguments in (["."], ["--skip-unrelated", "train.yml"]):
            assert [each["severity"] for each in report(*arguments)["findings"]] == ["warning"]

    def test_a_mistake_in_a_component_of_two_pipelines_is_reported_once(self):
        write("train.yml", COMPONENT.replace("inputs.data", "inputs.dta"))
        write("job.yml", PIPELINE + STEP)
        write("more/job.yml", PIPELINE + STEP.replace("train.yml", "../train.yml"))
        assert [(f["file"], f["line"]) for f in report(".")["findings"]] == [("train.yml", 2)]

    def test_the_hook_covers_components_and_only_jobs_does_not(self):
        write("train.yml", COMPONENT.replace("uri_folder", "uri_fodler"))
        write("conda.yml", "dependencies: [python]\n")
        hook, _ = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
        assert amlio(*hook["entry"].split()[1:], "train.yml", "conda.yml").status == 1
        assert amlio("validate", "--only-jobs", "train.yml", "conda.yml").status == 0

    def test_fix_mends_a_component_and_a_step(self):
        write("train.yml", COMPONENT.replace("environment", "enviroment"))
        write("job.yml", PIPELINE + STEP.replace("inputs:", "inptus:"))
        assert amlio("validate", ".", "--fix").status == 0
        assert (Path("train.yml").read_text(), Path("job.yml").read_text()) == (
            COMPONENT,
            PIPELINE + STEP,
        )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (COMMAND + "compute: {target: azureml:gpu}\n", "'compute: azureml:gpu'"),
        (COMMAND + "code: {local_path: src}\n", "'code: src'"),
        (
            COMMAND.replace("ls", "ls ${{inputs.d}}") + "inputs: {d: {dataset: 'azureml:d:1'}}\n",
            "`path: azureml:NAME:VERSION`",
        ),
        (COMMAND + "timeoutInMinutes: 30\n", "limits.timeout"),
        (COMMAND + "limits: {timeoutInMinutes: 30}\n", "limits.timeout"),
        (PIPELINE + STEP + "    type: component\n", "`type: command`"),
        (PIPELINE + STEP + "    compute: {target: cpu}\n", "'compute: azureml:cpu'"),
        (PIPELINE + STEP + "    timeoutInMinutes: 30\n", "limits.timeout"),
        (PIPELINE + STEP.replace("path:", "dataset:"), "`path: azureml:NAME:VERSION`"),
        (PIPELINE + STEP.replace("train.yml", "trian.yml"), "did you mean 'train.yml'?"),
        (PIPELINE + STEP.replace("train.yml", "prep.yml"), "paths start at"),
        (PIPELINE + STEP.replace("train.yml", "train@latest"), "'azureml:train@latest'"),
        (PIPELINE + STEP + "    command: ls\n", "only the component's own"),
        (PIPELINE + STEP + "    condition: succeeded()\n", "the SDK passes over it"),
        (PIPELINE + STEP.replace("{path: 'azureml:d:1'}", "./nowhere"), "give a path"),
        (COMPONENT.replace("uri_folder}", "uri_folder, required: no}", 1), "`optional: true`"),
        (COMPONENT.replace("uri_folder", "float", 1), "write number"),
        ("command: ls\nenvironment: {image: a, conda_file: env.yml}\n", "paths start at"),
        ("command: ls\nenvironment: file:jobs.yml\n", "paths start at"),
    ],
)
def test_a_hint_names_what_to_write(text, said):
    write("train.yml", COMPONENT)
    assert said in only_hint(text)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (COMMAND + "identity: {typw: managed}\n", "misspelt-key"),
        (COMMAND + "inputs: {d: {path: [here]}}\namlio: {ignore: [unused-input]}\n", "wrong-type"),
        (COMPONENT.replace("uri_folder", "string, default: a, enum: [b, 1]", 1), "wrong-type"),
        (
            "type: sweep\ntrial: {command: 'ls ${{search_space.a}}', environment: 'azureml:e:1'}\n"
            "objective: {goal: minimize, primary_metric: m}\nlimits: {max_total_trials: 1}\n",
            "missing-key",
        ),
    ],
)
def test_one_mistake_gives_one_finding(text, rule):
    assert found(text) == [(rule, "error")]


class TestWhatAzureTakes:
    @pytest.fixture(autouse=True)
    def component(self, sandbox):
        write("train.yml", COMPONENT)

    def test_a_file_may_be_bound_to_a_folder(self):
        inputs = "inputs: {d: {type: uri_file, path: 'azureml:d:1'}}\n"
        step = STEP.replace("{path: 'azureml:d:1'}", "'${{parent.inputs.d}}'")
        assert found(PIPELINE + inputs + step) == [("binding-type", "warning")]

    def test_a_port_may_be_any_path(self):
        write("train.yml", COMPONENT.replace("uri_folder", "path"))
        second = "  b: {component: train.yml, inputs: {data: '${{parent.jobs.a.outputs.model}}'}}\n"
        assert found(PIPELINE + STEP + second) == []

    def test_a_prompt_flow_has_ports_of_its_own(self):
        write("flow.dag.yaml", "inputs: {url: {type: string}}\nnodes: [{name: fetch}]\n")
        step = "{type: parallel, component: flow.dag.yaml, inputs: {data: {path: 'azureml:d:1'}}}"
        assert found(f"{PIPELINE}jobs:\n  a: {step}\n") == []

    def test_a_pipeline_component_may_be_given_more_inputs(self):
        write("inner.yml", "type: pipeline\nname: inner\n" + STEP)
        step = "{type: pipeline, component: inner.yml, inputs: {extra: 1}}"
        assert found(f"{PIPELINE}jobs:\n  a: {step}\n") == [("unknown-port", "warning")]

    def test_a_misspelt_setting_is_passed_over(self):
        settings = "settings: {default_compute: azureml:cpu, default_datestore: azureml:d}\n"
        assert found("type: pipeline\n" + settings + STEP) == [("misspelt-key", "warning")]

    def test_a_component_may_have_keys_of_a_job(self):
        text = COMPONENT + "version: 1\ncompute: azureml:cpu\nresources: {instance_count: -1}\n"
        assert found(text) == [("unknown-key", "warning"), ("invalid-value", "warning")]

    def test_a_component_may_have_a_word_that_is_near_a_key(self):
        assert found(COMPONENT + "node: gpu\n") == [("misspelt-key", "warning")]

    @pytest.mark.parametrize("key", ["type", "mode"])
    def test_a_type_or_mode_may_be_bound(self, key):
        step = STEP.replace("{path:", f"{{{key}: '${{{{parent.inputs.word}}}}', path:")
        assert found(PIPELINE + "inputs: {word: download}\n" + step) == []

    def test_a_step_can_silence_a_rule_for_itself(self):
        assert found(PIPELINE + STEP + "    note: x\n") == [("unknown-key", "warning")]
        assert found(PIPELINE + STEP + "    note: x\n    amlio: {ignore: [unknown-key]}\n") == []


@pytest.mark.parametrize(
    ("step", "rules"),
    [
        ("{component: flow.dag.yaml}", ["lost-key", "component-type"]),
        ("{type: pipeline, component: 'azureml:inner:1'}", ["lost-key"]),
    ],
)
def test_options_that_reach_no_command_are_refused(step, rules):
    write("flow.dag.yaml", "nodes: [{name: fetch}]\n")
    text = f"{PIPELINE}amlio: {{preflight: true}}\njobs:\n  a: {step}\n"
    assert found(text) == [(rule, "error") for rule in rules]


@pytest.mark.parametrize(
    "written",
    [
        "${{inputs.d}}",
        "${parent.inputs.d}",
        "${{parent.inputs.d}",
        "{{parent.inputs.d}}",
        "parent.inputs.d",
    ],
)
def test_a_mistyped_binding_is_mended(written):
    write("train.yml", COMPONENT)
    text = (
        PIPELINE
        + "inputs: {d: {path: 'azureml:d:1'}}\n"
        + STEP.replace("{path: 'azureml:d:1'}", "'WRITTEN'")
    )
    assert found(text.replace("WRITTEN", written)) == [("malformed-reference", "error")]
    assert amlio("validate", "file.yml", "--fix").status == 0
    assert Path("file.yml").read_text() == text.replace("WRITTEN", "${{parent.inputs.d}}")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (
            "$schema: https://azuremlschemas.azureedge.net/latest/asset.schema.json\n"
            "name: d\ntype: uri_file\npath: .\n",
            "data",
        ),
        ("name: e\nimage: python\ncondafile: conda.yml\n", "environment"),
        (
            "name: s\ntrigger: {type: cron, expression: 0 2 * * *}\ncreatejob: azureml:j\n",
            "schedule",
        ),
        ("$schema: amlio/commandComponent.schema.json\ncompute: cpu\n" + COMPONENT, "component"),
    ],
)
def test_a_file_is_recognised_in_spite_of_its_mistake(text, kind):
    write("file.yml", text)
    assert report(".")["kinds"] == {kind: 1} and report(".")["findings"]


@pytest.mark.parametrize(
    ("key", "most", "value", "severity"),
    [
        ("tags", 50, "x", "error"),
        ("properties", 50, "x", "error"),
        ("inputs", 200, {"path": "azureml:d:1"}, "warning"),
        ("outputs", 20, None, "warning"),
    ],
)
def test_a_documented_limit_may_be_reached_but_not_passed(key, most, value, severity):
    def job(size):
        given = {key: {f"n{number}": value for number in range(size)}}
        return COMMAND + "amlio: {ignore: [unused-input, unused-output]}\n" + yaml.safe_dump(given)

    assert found(job(most)) == []
    assert found(job(most + 1)) == [("service-limit", severity)]


class TestBindings:
    def command_of(self, text):
        write("train.yml", COMPONENT)
        job = read_job(load_document(write("job.yml", text.encode())))
        return job.steps[job.graph.steps["a"]]

    DISTRIBUTED = (
        "    resources: {instance_count: '${{parent.inputs.n}}'}\n"
        "    distribution: {type: mpi, process_count_per_instance: '${{parent.inputs.n}}'}\n"
    )

    @pytest.mark.parametrize("given", ["3", "'3'", "{value: 3}", "{type: integer, default: 3}"])
    def test_a_bound_count_is_its_literal(self, given):
        job = self.command_of(f"{PIPELINE}inputs: {{n: {given}}}\n{STEP}{self.DISTRIBUTED}")
        assert (job.distribution.type, job.nodes, job.ranks) == ("mpi", 3, 9)

    def test_a_count_from_another_step_is_unknown_and_keeps_its_distribution(self):
        bound = self.DISTRIBUTED.replace("inputs.n", "jobs.b.outputs.n")
        text = f"{PIPELINE}{STEP}{bound}  b: {{component: 'azureml:count:1'}}\n"
        shards = "shards: ['azureml:a:1', 'azureml:b:1']"
        job = self.command_of(text.replace("path: 'azureml:d:1'", shards))
        assert job.distribution.type == "mpi" and job.is_uncertain("distribution")
        assert report("job.yml")["findings"] == []

    def test_a_bound_word_is_reported_where_it_is_given(self):
        self.command_of(f"{PIPELINE}inputs: {{n: many}}\n{STEP}{self.DISTRIBUTED}")
        assert {(f["rule"], f["line"]) for f in report("job.yml")["findings"]} == {
            ("wrong-type", 3)
        }

    def test_a_long_chain_of_inputs_is_followed(self):
        def step(given):
            return {
                "command": "ls ${{inputs.n}}",
                "environment": "azureml:e:1",
                "inputs": {"n": given},
            }

        steps = {f"s{n}": step(f"${{{{parent.jobs.s{n + 1}.inputs.n}}}}") for n in range(1200)}
        text = PIPELINE + yaml.safe_dump({"jobs": steps | {"s1200": step(7)}}, sort_keys=False)
        job = read_job(load_document(write("job.yml", text.encode())))
        assert {each.inputs["n"].value for each in job.steps.values()} == {7}


class TestOutsideFacts:
    JOB = PIPELINE + "jobs:\n  a: {component: 'azureml:train:1', inputs: {rate: 1}}\n"

    def test_without_them_a_rule_is_reported_as_skipped(self):
        result = amlio("validate", write("job.yml", self.JOB), "--format", "json")
        assert [each["rule"] for each in result.json["skipped"]] == [
            "unknown-port",
            "unbound-input",
        ]
        assert result.status == 0 and "skipped unknown-port, unbound-input: " in result.stderr


class TestSchedules:
    SCHEDULE = "name: s\ntrigger: {type: cron, expression: 0 2 * * *}\ncreate_job: JOB\n"

    def test_a_job_with_amlios_keys_must_be_compiled_first(self):
        write("train.yml", COMPONENT + "amlio: {profile: sequential}\n")
        write("job.yml", PIPELINE + STEP)
        write("s.yml", self.SCHEDULE.replace("JOB", "job.yml"))
        (finding,) = report("s.yml")["findings"]
        assert "train.yml:8" in finding["message"] and "amlio compile job.yml" in finding["hint"]
        assert amlio("compile", "job.yml", "--out", "stock").status == 0
        assert found(self.SCHEDULE.replace("JOB", "stock/job.yml")) == []

    def test_a_mistake_in_the_job_is_reported_there(self):
        write("job.yml", COMMAND.replace("ls", "ls ${{inputs.x}}"))
        write("s.yml", self.SCHEDULE.replace("JOB", "{type: command, job: job.yml}"))
        assert [(f["file"], f["rule"]) for f in report("s.yml")["findings"]] == [
            ("job.yml", "undefined-input")
        ]

    def test_its_job_is_still_checked_by_itself(self):
        write("job.yml", "command: ls\ncompute: azureml:cpu\n")
        write("s.yml", self.SCHEDULE.replace("JOB", "{type: command, job: job.yml, compute: gpu}"))
        assert [each["rule"] for each in report("job.yml", "s.yml")["findings"]] == ["missing-key"]

    def test_times_in_two_zones_are_not_compared_as_texts(self):
        times = "start_time: '2026-01-31T09:00:00+09:00', end_time: '2026-01-31T08:00:00-08:00'"
        text = self.SCHEDULE.replace("JOB", "azureml:earlier").replace("cron,", f"cron, {times},")
        assert found(text) == []

    def test_a_misspelt_input_and_a_file_that_is_no_job(self):
        write("job.yml", COMMAND + "inputs: {rate: 1}\n")
        given = "{type: command, job: job.yml, inputs: {ratte: 2}}"
        assert found(self.SCHEDULE.replace("JOB", given)) == [("unknown-port", "warning")]
        write("train.yml", COMPONENT)
        assert found(self.SCHEDULE.replace("JOB", "train.yml")) == [("not-a-job", "error")]

    def test_the_schedule_may_give_the_compute(self):
        write("train.yml", COMPONENT)
        write("job.yml", "type: pipeline\n" + STEP)
        given = "{type: pipeline, job: job.yml, settings: {default_compute: 'azureml:cpu'}}"
        assert found(self.SCHEDULE.replace("JOB", given)) == []
        assert found(self.SCHEDULE.replace("JOB", "job.yml")) == [("missing-compute", "error")]


@pytest.mark.parametrize("kind", KINDS)
def test_a_schema_takes_sound_files_and_refuses_a_misspelt_key(kind):
    names = [kind, "job"] if kind in ("command", "sweep", "pipeline") else [kind]
    for name in names:
        schema = json.loads(amlio("schema", name).stdout)
        jsonschema.Draft7Validator.check_schema(schema)
        validator = jsonschema.Draft7Validator(schema)
        for path in SOUND.glob(f"{kind}/*.yml"):
            data = yaml.safe_load(path.read_text())
            validator.validate(data)
            assert not validator.is_valid(data | {"descripton": "x"}), path
