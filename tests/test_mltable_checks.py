"""What `validate` says of an MLTable, held against the real mltable package."""

import copy
import random
from pathlib import Path

import pytest
import yaml

from amlio.checks.files import check_paths
from amlio.diagnostics import Severity
from amlio.spec import table_uses
from tests.support.cli import ENVIRONMENT, amlio, job_file, write
from tests.support.components import outside
from tests.support.table_reader import ask_mltable

FAULTY = "paths:\n  - folder: .\ntransformations:\n  - take: many\n"
TABLE = {"type": "mltable", "path": "t"}
COMMAND = {"command": "ls ${{inputs.t}}", "environment": ENVIRONMENT}
COMPONENT = {**COMMAND, "inputs": {"t": {"type": "mltable"}}}
AUTOML = {"type": "automl", "task": "classification", "primary_metric": "accuracy"}


def pipeline(*steps, **fields):
    jobs = {f"step{index}": step for index, step in enumerate(steps)}
    settings = {"default_compute": "azureml:cpu"}
    return {"type": "pipeline", "settings": settings, "jobs": jobs, **fields}


USERS = {
    "command": {**COMMAND, "inputs": {"t": TABLE}},
    "replica": {**COMMAND, "inputs": {"t": {"type": "mltable", "replicas": ["t"]}}},
    "sweep": {
        "type": "sweep",
        "trial": {**COMMAND, "command": "ls ${{inputs.t}} ${{search_space.n}}"},
        "inputs": {"t": TABLE},
        "sampling_algorithm": "grid",
        "search_space": {"n": {"type": "choice", "values": [1, 2]}},
        "objective": {"goal": "minimize", "primary_metric": "loss"},
        "limits": {"max_total_trials": 2},
    },
    "pipeline's input": pipeline(
        {**COMMAND, "inputs": {"t": "${{parent.inputs.t}}"}}, inputs={"t": TABLE}
    ),
    "step typed by its component": pipeline(
        {"component": COMPONENT, "inputs": {"t": {"path": "t"}}}
    ),
    "parallel step": pipeline(
        {"type": "parallel", "component": "azureml:score:1", "inputs": {"t": TABLE}}
    ),
    "AutoML step": pipeline({**AUTOML, "validation_data": TABLE}),
    "AutoML": {**AUTOML, "training_data": TABLE},
    "data asset": {"name": "rows", **TABLE},
}


def found(*paths):
    findings = amlio("validate", *paths, "--format", "json").json["findings"]
    return [(each["file"], each["line"], each["rule"]) for each in findings]


def write_job(fields, file="job.yml"):
    return write(file, yaml.safe_dump(fields, sort_keys=False).encode())


@pytest.mark.parametrize("user", USERS)
def test_the_finding_is_in_the_table_whatever_names_it(user):
    write("jobs/t/MLTable", FAULTY)
    write_job(USERS[user], "jobs/job.yml")
    assert found("jobs/job.yml") == [("jobs/t/MLTable", 4, "wrong-type")]
    write("jobs/t/MLTable", FAULTY.replace("many", "3"))
    assert found("jobs/job.yml") == []
    Path("jobs/t/MLTable").unlink()
    assert {(file, rule) for file, _, rule in found("jobs/job.yml")} == {
        ("jobs/job.yml", "mltable-folder")
    }


@pytest.mark.parametrize("is_bound", [False, True])
@pytest.mark.parametrize(("mode", "status"), [("ro_mount", 0), ("direct", 1), ("eval_mount", 1)])
def test_a_parallel_step_may_read_a_list_of_files_without_a_table(is_bound, mode, status):
    write("t/a.png")
    table = {**TABLE, "mode": mode}
    given = "${{parent.inputs.t}}" if is_bound else table
    step = {"type": "parallel", "component": "azureml:score:1", "inputs": {"t": given}}
    result = amlio("validate", write_job(pipeline(step, inputs={"t": table} if is_bound else {})))
    assert result.status == status and "[mltable-folder]" in result.stdout


def test_a_step_in_another_folder_names_its_own_table():
    write("steps/t/MLTable", FAULTY)
    write_job(USERS["command"], "steps/step.yml")
    write_job(pipeline("file:steps/step.yml"))
    assert found("job.yml") == [
        ("steps/step.yml", 6, "unloadable"),
        ("steps/t/MLTable", 4, "wrong-type"),
    ]


def test_a_table_is_read_once_for_all_steps(monkeypatch):
    write("t/MLTable", FAULTY)
    write_job(pipeline(*(copy.deepcopy(USERS["command"]) for _ in range(5))))
    reads, load = [], table_uses.load_table
    monkeypatch.setattr(table_uses, "load_table", lambda *a: reads.append(a) or load(*a))
    assert len(found("job.yml")) == len(reads) == 1


@pytest.mark.parametrize("flags", [(), ("--skip-unrelated",)])
@pytest.mark.parametrize(
    ("table", "rule"), [(FAULTY, "wrong-type"), ("", "mltable-folder"), ("a: [", "yaml-syntax")]
)
def test_a_named_table_is_checked(table, rule, flags):
    result = amlio("validate", write("t/MLTable", table), *flags)
    assert result.status == 1 and f"[{rule}]" in result.stdout
    assert "1 MLTable: 1 error" in result.stderr


def test_fix_mends_a_named_table():
    write("t/a.csv")
    table = write("t/MLTable", 'paths:\n  - file: ./*.csv  # All.\ntransformations: [take: "3"]\n')
    assert amlio("validate", table, "--fix", "--strict").status == 0
    assert table.read_text() == "paths:\n  - pattern: ./*.csv  # All.\ntransformations: [take: 3]\n"


def test_a_comment_in_the_table_silences_even_for_compile():
    write("t/MLTable", FAULTY.replace("many", "many  # amlio: ignore[wrong-type]"))
    write_job(USERS["command"])
    assert found("job.yml") == [] and amlio("compile", "job.yml").status == 0


@pytest.mark.parametrize(
    ("table", "rule"), [("paths: [file: no.csv]", "mltable-entry"), ("a: [", "mltable-folder")]
)
def test_a_comment_on_the_path_to_the_table_silences_too(table, rule):
    write("t/MLTable", table)
    job = write_job(USERS["command"])
    assert [(file, name) for file, _, name in found(job)] == [("t/MLTable", rule)]
    write(job, job.read_text().replace("path: t", f"path: t  # amlio: ignore[{rule}]"))
    assert found(job) == []


BLOB = "wasbs://c@a.blob.core.windows.net"


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("paths: []", "error mltable-folder"),
        ("paths:", "error mltable-folder"),
        ("path: [file: a.csv]", "error misspelt-key"),
        ("paths: [a.csv]", "error wrong-type"),
        ("paths: [path: a.csv]", "error misplaced-key"),
        ("paths: [{file: a.csv, folder: .}]", "error mltable-contents"),
        ("paths: [file: ./*.csv]", "error mltable-wildcard"),
        (f"paths: [folder: '{BLOB}/2024-*/']", "error mltable-wildcard"),
        (f"paths: [pattern: '{BLOB}/[ab]*.csv']", "warning mltable-wildcard"),
        (f"paths: [pattern: '{BLOB}/*.csv?sig=x']", "warning secret"),
        ("paths: [file: '?.csv']", "warning mltable-entry"),
        ("paths: [file: .]", "warning mltable-entry"),
        ("paths: [folder: ..]", "warning mltable-entry"),
        ('paths: [pattern: "\\0/*", file: "\\0"]', "warning mltable-entry warning mltable-entry"),
        ("paths: [file: 'azureml://datastores/d/a.csv']", "error malformed-path"),
        ("{paths: [file: a.csv], transformations: [shuffle: 1]}", "warning unknown-transformation"),
        ("{paths: [file: a.csv], transformations: [take]}", "error mltable-contents"),
        (
            "paths: [folder: .]\ntransformations: [read_delta_lake: {timestamp_as_of: 2024-01-31}]",
            "warning mltable-schema",
        ),
        ("{paths: [file: a.csv], type: MLTable}", "warning mltable-schema"),
    ],
)
def test_one_mistake_gives_one_finding(table, said):
    write("t/a.csv")
    write("t/MLTable", table)
    findings = amlio("validate", write_job(USERS["command"]), "--format", "json").json["findings"]
    assert " ".join(f"{each['severity']} {each['rule']}" for each in findings) == said


@pytest.mark.parametrize("entry", [{"file": "t/*.csv"}, {"folder": f"{BLOB}/2024-*"}])
def test_a_wildcard_in_an_inputs_paths_is_told_to_be_a_pattern(entry):
    write("t/a.csv")
    job_file("ls ${{inputs.t}}", inputs={"t": {"paths": [entry]}})
    result = amlio("validate", "job.yml")
    assert "1 error, 0 warnings" in result.stderr and "write `pattern:`" in result.stdout


SOUND = [
    """
    $schema: https://azuremlschemas.azureedge.net/latest/MLTable.schema.json
    type: mltable
    paths: [file: ./a.csv, folder: ., pattern: ./*.csv]
    metadata: {owner: me}
    traits: {index_columns: [a], timestamp_column: b}
    transformations:
      - read_delimited:
          delimiter: ";"
          encoding: utf8
          header: no_header
          empty_as_string: false
          support_multi_line: true
          include_path_column: true
          path_column: Path
          partition_size: 1000
          infer_column_types:
            sample_size: 10
            column_type_overrides: [{columns: a, column_type: int}]
      - keep_columns: [a, b]
      - drop_columns: {pattern: "x.*", ignore_case: true, invert: false}
      - filter: col('a') > 1
    """,
    """
    paths: [file: ./a.csv]
    transformations:
      - read_json_lines: {encoding: utf8, invalid_lines: drop}
      - convert_column_types:
          - {columns: [a], column_type: float}
          - {columns: b, column_type: {datetime: {formats: ["%Y"]}}}
          - {columns: c, column_type: {stream_info: {escaped: true}}}
          - columns: d
            column_type: {boolean: {true_values: [ja], false_values: [nein], mismatch_as: error}}
    """,
    """
    paths: [folder: .]
    transformations:
      - read_parquet
      - extract_columns_from_partition_format: {partition_format: "/{year}/a.csv"}
      - take_random_sample: {probability: 0.5, seed: 1}
      - sample: {sampler: random_percent, sampler_arguments: {probability: 0.5, seed: 1}}
      - select_partitions: [0]
      - skip: 1
      - take: 2
    """,
    """
    paths: [folder: .]
    transformations:
      - read_delta_lake: {version_as_of: 1, timestamp_as_of: "2024-01-01T00:00:00Z"}
    """,
    """
    query_source:
      handler: AzureSql
      query: SELECT 1
      handler_arguments: {datastore_name: d, subscription: s, resource_group: g, workspace_name: w}
    """,
]
OTHER_VALUES = [None, True, -1, 3, 2.5, "3", "text", [], ["text"], {}, {"other": 1}]


def places(value, route=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield route, key
        if isinstance(child, dict | list):
            yield from places(child, (*route, key))


def mutants(table):
    """Each key and item dropped, misspelt, and given each other value."""
    for route, key in places(table):
        edits = [("drop", None), *(("set", value) for value in OTHER_VALUES), ("case", None)]
        for edit, value in [*edits, ("misspell", None)] if isinstance(key, str) else edits:
            holder = mutant = copy.deepcopy(table)
            for step in route:
                holder = holder[step]
            if edit == "drop":
                del holder[key]
            elif edit == "misspell":
                holder[key[0] + key[2:]] = holder.pop(key)
            elif edit == "set":
                holder[key] = value
            elif isinstance(holder[key], str):
                holder[key] = holder[key].upper()
            yield mutant


def verdicts(files):
    """Each file, with amlio's findings, and whether mltable loads it."""
    loads = ask_mltable([("load", file.parent) for file in files])
    findings = (
        [f for f in check_paths([file]).findings if f.rule != "mltable-entry"] for file in files
    )
    return list(zip(files, findings, loads, strict=True))


def has_error(findings):
    return any(finding.severity is Severity.ERROR for finding in findings)


def test_validate_flags_what_mltable_refuses_and_gives_no_error_for_what_it_loads():
    sound = [yaml.safe_load(text) for text in SOUND]
    every = [mutant for table in sound for mutant in mutants(table)]
    # An empty list loads, but selects nothing.
    chosen = [each for each in random.Random(0).sample(every, 250) if each.get("paths") != []]
    files = []
    for index, table in enumerate([*sound, *chosen]):
        write(f"{index}/a.csv")
        files.append(write(f"{index}/MLTable", yaml.safe_dump(table, sort_keys=False).encode()))
    results = verdicts(files)

    assert all(loads and not findings for _, findings, loads in results[: len(sound)])
    assert [file for file, findings, loads in results if loads and has_error(findings)] == []
    refused = [(file, findings) for file, findings, loads in results if not loads]
    missed = [file.read_text() for file, findings in refused if not findings]
    assert len(refused) > 150 and len(missed) <= 0.02 * len(refused), missed


def test_no_error_for_a_third_partys_table_that_mltable_loads():
    results = verdicts(sorted(outside("corpus").rglob("MLTable")))
    assert [file for file, findings, loads in results if loads and has_error(findings)] == []
