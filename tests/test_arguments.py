"""The rendered command is held against the script's parser, and one mistake gives one finding."""

import json

import pytest

from tests.support.arguments import findings, findings_in, parser, verdicts
from tests.support.cli import amlio, folder_input, job_file, write

FLAGS = (
    "'--epochs', '-e', type=int",
    "'--learning-rate', type=float",
    "'--layers', type=int, choices=range(1, 5)",
    "'--title'",
    "'--sizes', type=int, nargs='+'",
    "'--kind', choices=['adam', 'sgd', 'no']",
    "'--freeze', type=bool",
    "'--verbose', action='store_true'",
    "'--amp', action=argparse.BooleanOptionalAction",
    "'--config', type=json.loads",
)
SCRIPT = parser(*FLAGS)
LENIENT = parser(*FLAGS, parse="parse_known_args")
REQUIRING = parser("'--output-dir', required=True", "'--epochs', type=int")
CLICK_GROUP = """
    import click

    @click.group(context_settings={"help_option_names": ["-h"]})
    @click.option("--debug/--no-debug")
    def cli(debug): pass

    @cli.command()
    @click.argument("data")
    @click.option("--rate", type=click.FloatRange(0, 1, min_open=True), default=0.1)
    @click.option("--token", required=True, envvar="TOKEN")
    @click.option("--name", required=True, prompt=True)
    @click.option("--kind", type=click.Choice(["a", "b"], case_sensitive=False))
    def fit_model(**given): pass

    @click.command()
    def other(): pass

    cli.add_command(other, "score")
    cli()
"""
SUBCOMMANDS = """
    import argparse
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, required=True)
    commands = parser.add_subparsers(dest="command")
    commands.required = True
    fit = commands.add_parser("fit", aliases=["train"])
    source = fit.add_mutually_exclusive_group(required=True)
    source.add_argument("--data")
    source.add_argument("--table")
    parser.parse_args()
"""


@pytest.mark.parametrize(
    ("script", "arguments", "expected"),
    [
        (SCRIPT, "--learn 1e-3 -e3 --no-amp --sizes 1 2 --layers=4 --freeze True", ""),
        (SCRIPT, "--epochs $EPOCHS --title $(date) $MORE words", ""),
        (SCRIPT, "--nope --help", ""),
        (SCRIPT, "--nope 1 2 --epochs 3.0", "unknown-argument argument-type"),
        (SCRIPT, "--nope $MORE", "unknown-argument"),
        (SCRIPT, "--l 1", "unknown-argument"),
        (SCRIPT, "-epochs 3", "unknown-argument"),
        (SCRIPT, "epochs=3 title=a", "unknown-argument"),
        (SCRIPT, "--title two words more", "unknown-argument"),
        (SCRIPT, "--layers 5", "argument-choice"),
        (SCRIPT, "--sizes 1,2", "argument-type"),
        (SCRIPT, "--config '{a: 1}'", "argument-type"),
        (SCRIPT, "--title --epochs 3", "flag-without-value"),
        (SCRIPT, "--title -v2", "flag-without-value"),
        (SCRIPT, "--learning-rate -1e-3", "flag-without-value?"),
        (SCRIPT, "--verbose true --amp=False", "switch-with-value switch-with-value"),
        (SCRIPT, "--freeze 0", "false-read-as-true?"),
        (SCRIPT, "--nope || true", "unknown-argument?"),
        (SCRIPT, "\u2013epochs 3", "typographic-character?"),
        (REQUIRING, "--epochs 3\n--output-dir x", "broken-line?"),
        (REQUIRING, "--output_dir x", "unknown-argument"),
        (REQUIRING, "--outdir x", "unknown-argument"),
        (REQUIRING, "--model-dir x", "unknown-argument"),
        (REQUIRING, "x", "unknown-argument"),
        (REQUIRING, "--colour red", "missing-argument unknown-argument"),
        (REQUIRING, '"$@"', ""),
        (REQUIRING.replace("parse_args", "parse_known_args"), "--output_dir x", "unknown-argument"),
        (REQUIRING.replace("parse_args", "parse_known_args"), "--label x", "missing-argument"),
        (parser("'--a', required=True", settings="fromfile_prefix_chars='@'"), "@a.txt", ""),
        (parser("'--rate'", settings="allow_abbrev=False"), "--rat 1", "unknown-argument"),
        (parser("'+rate'", settings="prefix_chars='+'"), "+rate -x", ""),
        (parser("'data'", "'--verbose', action='count'"), "--verbose a", ""),
        (parser("'data'", "'--verbose', action='count'"), "--verbose True a", "switch-with-value"),
        (parser("'--sizes', nargs='+'", "'data'"), "--sizes 1 a", "missing-argument"),
        (LENIENT, "--label a b --verbose True", ""),
        (LENIENT, "--label a --kind Adam", "argument-choice"),
        (LENIENT, "--learning_rate 1", "ignored-argument?"),
        (LENIENT, "--learning_rate 1 --learning-rate 1", ""),
        (LENIENT, "--verbose False", "switch-with-value?"),
        (LENIENT.replace("_ =", "rest =") + "run(rest)", "--learning_rate 1", ""),
        (SUBCOMMANDS, "--seed 1 train --data a", ""),
        (SUBCOMMANDS, "--seed 1", "missing-argument"),
        (SUBCOMMANDS, "--seed 1 fitt --data a", "argument-choice"),
        (SUBCOMMANDS, "--seed 1 fit", "missing-argument"),
        (SUBCOMMANDS, "--seed 1 fit --data a --table b", "conflicting-arguments"),
        (SUBCOMMANDS, "fit --data a --seed 1", "unknown-argument"),
        (SUBCOMMANDS, "--seed 1 $COMMAND --nope", ""),
        (CLICK_GROUP, "--no-debug fit-model a --rate 1 --kind A", ""),
        (CLICK_GROUP, "score --nope -h", ""),
        (CLICK_GROUP, "fit_model a", "argument-choice"),
        (CLICK_GROUP, "fit-model", "missing-argument"),
        (CLICK_GROUP, "fit-model a --rate 0", "argument-choice"),
        (CLICK_GROUP, "fit-model a --rat 1", "unknown-argument"),
        (CLICK_GROUP, "fit-model a --kind --rate 1", "flag-without-value"),
        (CLICK_GROUP, "--debug True score", "switch-with-value"),
    ],
    ids=lambda value: "" if "import" in value else value,
)
def test_arguments(script, arguments, expected):
    assert verdicts(findings(f"python train.py {arguments}", script)) == expected.split()


@pytest.mark.parametrize(
    ("arguments", "value", "expected"),
    [
        ("--sizes {}", "64 32", ""),
        ("--epochs 1 {}", "--title 'a b' --verbose", ""),
        ("--epochs {}", "3 --verbose", ""),
        ("--verbose {}", "", ""),
        ("--epochs 1 {}", "--verbose && echo done", ""),
        ("--title {}", "'a (b)'", ""),
        ("--title {}", "$HOME/$(date +%F)", ""),
        ("--title {}", "$(basename $(pwd))", ""),
        ("--title '{}'", "'a'", ""),
        ("--title {}", "*.none", ""),
        ("--title={}", "#fff", ""),
        ("--title={}", "", ""),
        ('--title "{}"', "", ""),
        ('--title "{}"', "it's (a) b; c & d", ""),
        ("--config '{}'", '{"a": [1, 2]}', ""),
        ("--title {}", "a b", "unquoted-value?"),
        ("--title={}", "a b", "unquoted-value?"),
        ("--title {} --nope", "a (b)", "unknown-argument unquoted-value?"),
        ("--title {}", "it's", "unquoted-value?"),
        ("--title '{}'", "it's", "unquoted-value?"),
        ("--title {}", "https://a.example/?b=1&c=2", "unquoted-value?"),
        ("--title {}", "<|end|>", "unquoted-value?"),
        ("--title {}", "#fff", "unquoted-value?"),
        ("--title {}", "*.py", "unquoted-value?"),
        ("--title {}", "part-{0..9}.tar", "unquoted-value?"),
        ("--title {}", r"\d+", "unquoted-value?"),
        ("--title {} --verbose", "a\n", "unquoted-value?"),
        ('--title "{}"', "costs $5", "unquoted-value?"),
        ("--config {}", '{"a":1}', "unquoted-value?"),
        ('--config "{}"', '{"a": 1}', "unquoted-value?"),
        (
            "--title {}",
            {"type": "uri_file", "path": "https://a.example/b c.csv"},
            "unquoted-value?",
        ),
        ("--title {} --verbose", "", "empty-value?"),
        ("--title {}", "-v2", "flag-without-value"),
        ('--sizes "{}"', "64 32", "argument-type"),
        ("--epochs 1 {}", "--nope 1", "unknown-argument"),
        ("--epochs {}", 3.0, "argument-type"),
        ("--epochs {}", folder_input(), "argument-type"),
        ("--kind {}", folder_input(), "argument-choice"),
        ("--verbose {}", False, "switch-with-value"),
    ],
)
def test_values(arguments, value, expected):
    command = "python train.py " + arguments.replace("{}", "${{inputs.x}}")
    assert verdicts(findings(command, SCRIPT, x=value)) == expected.split()


@pytest.mark.parametrize(
    ("command", "value", "expected"),
    [
        ("./run --names {}", "a b", ""),
        ("{}", "cd . && ./run (b)", ""),
        ("bash -c '{}'", "ls | wc", ""),
        ("echo name={}", "a b", ""),
        ("cat <<END\n{}\nEND", "it's (a)", ""),
        ("./run --fast {}", "", ""),
        ("./run --x {}", "", "empty-value?"),
        ("./run run.title={}", "a b", "unquoted-value?"),
        ("TITLE={} ./run", "a b", "unquoted-value?"),
        ("pip install {}", "torch>=2", "unquoted-value?"),
        ("bash -c './run --title {}'", "a;b", "unquoted-value?"),
    ],
)
def test_values_where_no_parser_is_read(command, value, expected):
    found = findings(command.replace("{}", "${{inputs.x}}"), "", x=value)
    assert verdicts(found) == expected.split()


@pytest.mark.parametrize(
    ("command", "script", "expected"),
    [
        ("deepspeed train.py", SCRIPT, "unknown-argument"),
        ("deepspeed --no_local_rank train.py", SCRIPT, ""),
        ("deepspeed train.py", LENIENT, ""),
        ("deepspeed train.py", parser("'--local_rank', required=True"), ""),
        ("python -m torch.distributed.launch train.py", parser("'--local-rank'"), ""),
        ("torchrun train.py", parser("'--local_rank', required=True"), "missing-argument"),
        ("if [ -d a ]; then python train.py --nope; fi", SCRIPT, "unknown-argument?"),
    ],
    ids=lambda value: "" if "import" in value else value,
)
def test_launchers_and_branches(command, script, expected):
    assert verdicts(findings(command, script)) == expected.split()


def test_a_mistake_in_a_shell_script_is_shown_there():
    files = {"train.py": SCRIPT, "run.sh": 'set -e\npython train.py --epoch_count 3 "$@"\n'}
    found = findings("bash run.sh --layers 9", files)
    assert [(each.rule, each.position.file) for each in found] == [
        ("argument-choice", "job.yml"),
        ("unknown-argument", "src/run.sh"),
    ]


def sweep(flag, draw):
    job = f"""
        type: sweep
        trial:
          code: src
          command: python train.py {flag} ${{{{search_space.x}}}}
          environment: azureml:env:1
        sampling_algorithm: random
        search_space:
          x: {{{draw}}}
        objective: {{goal: minimize, primary_metric: loss}}
        limits: {{max_total_trials: 2}}
        compute: azureml:cpu
    """
    return findings_in(job, SCRIPT + "import mlflow\nmlflow.log_metric('loss', 1)\n")


@pytest.mark.parametrize(
    ("flag", "draw", "expected"),
    [
        ("--epochs", "type: choice, values: [1, 2]", ""),
        ("--epochs", "type: choice, values: [1, 2.5, 3.5]", "argument-type?"),
        ("--epochs", "type: choice, values: [0.1, 0.5]", "argument-type"),
        ("--epochs", "type: choice, values: [1.0, 2.0]", "argument-type?"),
        ("--epochs", "type: uniform, min_value: 1, max_value: 9", "argument-type"),
        ("--epochs", "type: quniform, min_value: 1, max_value: 9, q: 2", ""),
        ("--epochs", "type: quniform, min_value: 1, max_value: 9, q: 0.5", "argument-type?"),
        ("--layers", "type: randint, upper: 4", "argument-choice?"),
        ("--kind", "type: choice, values: [adam, adamw]", "argument-choice?"),
        ("--title", "type: choice, values: [a, b c]", "unquoted-value?"),
        ("--freeze", "type: choice, values: ['True', 'False']", "false-read-as-true?"),
        ("--freeze", "type: choice, values: [false]", "boolean-choice"),
        ("--nope", "type: choice, values: [1, 2]", "unknown-argument"),
        ("", "type: choice, values: [--amp, --no-amp]", ""),
    ],
)
def test_sweeps(flag, draw, expected):
    assert verdicts(sweep(flag, draw)) == expected.split()


def test_a_sweep_is_faulted_at_its_first_bad_value():
    (found,) = sweep("--epochs", "type: choice, values: [1, 2.5, 3.5]")
    assert found.position.source_line[found.position.column - 1 :].startswith("2.5")
    assert found.message.endswith("gets '2.5'; 1 more value does not fit either")


def component(arguments, port):
    command = "python train.py " + arguments.replace("{}", "${{inputs.x}}")
    fields = {"type": "command", "name": "fit", "code": "src", "environment": "azureml:env:1"}
    return json.dumps({**fields, "command": command, "inputs": {"x": port}}, indent=1)


OPTIONAL = {"type": "string", "optional": True}


@pytest.mark.parametrize(
    ("script", "arguments", "port", "expected"),
    [
        (SCRIPT, "--epochs {}", {"type": "number"}, ""),
        (SCRIPT, "--epochs {}", {"type": "number", "default": 3}, "argument-type?"),
        (SCRIPT, "--kind {}", {"type": "string", "enum": ["sgd", "lion"]}, "argument-choice?"),
        (SCRIPT, "--freeze {}", {"type": "boolean", "default": False}, "false-read-as-true?"),
        (SCRIPT, "--verbose {}", {"type": "boolean"}, "switch-with-value"),
        (SCRIPT, "--nope {}", {"type": "string"}, "unknown-argument"),
        (SCRIPT, "$[[--nope {}]]", OPTIONAL, "unknown-argument?"),
        (SCRIPT, "$[[--title {}]]", {**OPTIONAL, "default": ""}, ""),
        (REQUIRING, "$[[--output-dir {}]]", OPTIONAL, "missing-argument?"),
        (REQUIRING, "$[[--output-dir {}]]", {**OPTIONAL, "default": "a"}, ""),
        (SUBCOMMANDS, "--seed 1 fit $[[--data {}]] $[[--table {}]]", OPTIONAL, "missing-argument?"),
    ],
    ids=lambda value: "" if "import" in str(value) else str(value),
)
def test_components_by_themselves(script, arguments, port, expected):
    found = findings_in(component(arguments, port), script, kind="component")
    assert verdicts(found) == expected.split()


@pytest.mark.parametrize(
    ("script", "arguments", "port", "given", "expected"),
    [
        (REQUIRING, "$[[--output-dir {}]]", OPTIONAL, {"x": "a"}, ""),
        (REQUIRING, "$[[--output-dir {}]]", OPTIONAL, {}, "missing-argument"),
        (SCRIPT, "--kind {}", {"type": "string", "default": "lion"}, {}, "argument-choice"),
        (SCRIPT, "--kind {}", {"type": "string", "default": "lion"}, {"x": "sgd"}, ""),
        (SCRIPT, "--epochs {}", {"type": "integer"}, {"x": 2.5}, "value-not-allowed?"),
        (SCRIPT, '--title "{}"', {"type": "string"}, {"x": ""}, "empty-value?"),
    ],
    ids=lambda value: "" if "import" in str(value) else str(value),
)
def test_steps(script, arguments, port, given, expected):
    write("fit.yml", component(arguments, port))
    step = {"component": "fit.yml", "inputs": given}
    job = {"type": "pipeline", "compute": "azureml:cpu", "jobs": {"fit": step}}
    assert verdicts(findings_in(json.dumps(job), script)) == expected.split()


def test_a_value_that_yaml_changed_is_reported_once():
    job = """
        code: src
        command: python train.py --kind ${{inputs.kind}}
        environment: azureml:env:1
        inputs: {kind: no}
    """
    assert verdicts(findings_in(job, SCRIPT)) == ["yaml-changes-value?"]


def test_fix_respells_a_flag_only_where_that_is_certain():
    write("src/train.py", SCRIPT)
    job = job_file("python train.py --learning_rate=1 --Title a --epocs 3", code="src")
    result = amlio("validate", job, "--fix", "--format", "json")
    assert "python train.py --learning-rate=1 --title a --epocs 3" in job.read_text()
    (left,) = result.json["findings"]
    assert left["message"] == "train.py has no flag '--epocs'"
    assert left["hint"] == "did you mean '--epochs' (train.py:3)?"
