"""Job files as people save them, and files that are broken or built to be expensive."""

import copy
import os
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from amlio.checks import RULES
from amlio.syntax.document import parse_document
from amlio.syntax.text import Text
from amlio.syntax.trees import value_at
from tests.support.cli import amlio, write
from tests.support.components import REPOSITORY

CLEAN = """\
command: |
  echo café ${{inputs.a}}
  echo ${{inputs.b}}
environment: azureml:e:1
inputs:
  a: {path: "s3://one", mode: direct}
  b: {path: "s3://two", mode: direct}
"""
MERGED = CLEAN.replace("a: {", "a: &base {").replace(
    '"s3://two", mode: direct', '"s3://two", <<: *base'
)
FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16-without-bom": CLEAN.encode("utf-16-le"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "markers": f"---\n{CLEAN}...\n".encode(),
    "trailing-marker": f"{CLEAN}---\n".encode(),
    "merge-keys": MERGED.encode(),
    "anchor-holder": (
        "x-base: &base {mode: direct}\n" + CLEAN.replace("mode: direct", "<<: *base")
    ).encode(),
}
COMMANDS = [("validate",), ("compile",), ("submit", "--local")]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_result_as_the_clean_file(form):
    write("job.yml", FORMS[form])
    assert amlio("validate", "job.yml", "--strict").status == 0
    assert amlio("compile", "job.yml").yaml == yaml.safe_load(CLEAN)
    assert amlio("submit", "job.yml", "--local").stdout == "café s3://one\ns3://two\n"


def bomb():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["l0: &l0 x", *levels])


BROKEN = {
    "windows-1252": (CLEAN.encode("cp1252"), "2:11", "UTF-8"),
    "bad-byte-after-a-mark": (b"\xef\xbb\xbf" + CLEAN.encode("cp1252"), "2:11", "0xE9"),
    "empty": (b"# nothing\n", "1:1", "the file is empty"),
    "tabs": (CLEAN.replace("  a:", "\ta:").encode(), "6:1", "tab"),
    "documents": (f"{CLEAN}---\n{CLEAN}".encode(), "8:1", "several YAML documents"),
    "fence": (f"```yaml\n{CLEAN}```\n".encode(), "1:1", "Markdown code fence"),
    "no-break-space": (CLEAN.replace("ent: ", "ent:\xa0").encode(), "4:13", "no-break space"),
    "list": (b"- ls\n", "1:1", "holds a list"),
    "open-quote": (b'a: 1\ncommand: "ls\nb: 2\n', "2:10", "quote is never closed"),
    "windows-path": (b'code: "C:\\Users"\n', "1:", "single quotes"),
    "python-tag": (b"a: !!python/object/apply:os.system [ls]\n", "1:4", "YAML tag"),
    "bad-date": (b"a: 2024-13-45\n", "1:4", "put it in quotes"),
    "nul": (b"command: a\x00\n", "1:11", "U+0000"),
    "self-alias": (b"a: &a [*a]\n", "1:8", "no complete anchor"),
    "large": (b"#" * (10 * 2**20 + 1), "1:1", "larger than 10 MB"),
    "deep": (b"a: " + b"[" * 100_000, "1:", "more than 100 deep"),
    "deep-by-aliases": (
        "\n".join(["l0: &l0 x", *(f"l{n}: &l{n} [*l{n - 1}]" for n in range(1, 200))]).encode(),
        "101:",
        "more than 100 deep",
    ),
    "aliases": (bomb().encode(), "7:", "aliases expanded"),
    "long-aliases": (b"a: &a " + b"x" * 10**6 + b"\nb: [" + b"*a," * 100 + b"]", "2:", "aliases"),
}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_gets_a_short_message_that_names_the_cause(name, command, home):
    content, place, cause = BROKEN[name]
    write("job.yml", content)
    result = amlio(*command, "job.yml")
    said = result.stdout + result.stderr
    assert result.status == 1 and said.startswith(f"job.yml:{place}") and cause in said
    assert "fix: " in said and len(said) < 800 and not home.exists()


def test_an_error_in_json_mode_is_still_one_document():
    result = amlio("submit", "nope.yml", "--local", "--format", "json")
    assert (result.status, result.json["findings"][0]["rule"]) == (1, "unreadable-file")


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.dates(),
    st.text(max_size=12),
    st.sampled_from(
        ["${{inputs.data}}", "azureml:a:1", "wasbs://", "http://[", "download", "a\0", "."]
    ),
)
KEYS = st.sampled_from(
    ["path", "type", "mode", "replicas", "paths", "value", "amlio", "jobs", 1, None]
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
RICH = {
    "type": "command",
    "name": "j",
    "code": ".",
    "command": "ls ${{inputs.data}} ${{inputs.table}} ${{inputs.n}} ${{outputs.o}}",
    "environment": {"image": "condaforge/miniforge3", "conda_file": {"dependencies": ["pip"]}},
    "inputs": {
        "data": {
            "replicas": ["azureml:a:1", "azureml:b:1"],
            "profile": "sequential",
            "expect": {"size": 1},
        },
        "table": {"type": "mltable", "paths": [{"file": "https://a/b"}], "path_on_compute": "/t"},
        "n": 1,
    },
    "outputs": {"o": {"name": "o", "version": 1, "path": "azureml://datastores/d/paths/x"}},
    "environment_variables": {"A": "${{inputs.data}}", "DATASET_MOUNT_CACHE_SIZE": "1GB"},
    "distribution": {"type": "pytorch", "process_count_per_instance": 2},
    "resources": {"instance_count": 2},
    "identity": {"type": "managed"},
    "limits": {"timeout": 600},
    "amlio": {
        "settings": {"read_threads": 1},
        "helpers": True,
        "preflight": True,
        "ignore": ["secret"],
    },
}
TEXTS = [yaml.safe_dump(RICH), MERGED, (REPOSITORY / "templates/multi-epoch/job.yml").read_text()]
EXAMPLES = int(os.environ.get("AMLIO_TEST_EXAMPLES", 150))


def silenced(content):
    return set(value_at(yaml.safe_load(content), ("amlio", "ignore")) or ())


def survives(content):
    """`amlio` itself fails the test on an unexpected exception."""
    write("job.yml", content)
    checked = amlio("validate", "job.yml", "--format", "json")
    has_error = any(each["severity"] == "error" for each in checked.json["findings"])
    assert checked.status == has_error
    compiled = amlio("compile", "job.yml", "--explain")
    if compiled.status != has_error:
        # The compiler refuses what it could only guess at, even where that rule is silenced.
        refusal = amlio("compile", "job.yml", "--format", "json").json["findings"]
        rules = {each["rule"] for each in refusal if each["severity"] == "error"}
        assert rules and rules <= silenced(content) and all(RULES[r].essential for r in rules)
    assert amlio("validate", ".", "--fix").status in (0, 1)


def test_survives_notices_when_compile_and_validate_disagree():
    survives(yaml.safe_dump(RICH).encode())
    unknown = {"profile": "nope", "ignore": ["unknown-profile"]}
    survives(yaml.safe_dump(RICH | {"amlio": unknown}).encode())
    shutil.rmtree(home := Path(os.environ["AMLIO_HOME"]))
    home.touch()  # Now `compile` has nowhere to put its generated files.
    with pytest.raises(AssertionError):
        survives(yaml.safe_dump(RICH).encode())


STEP = {
    key: RICH[key]
    for key in ("command", "environment", "inputs", "outputs", "distribution", "amlio")
}
PIPELINE = {
    "type": "pipeline",
    "settings": {"default_compute": "azureml:c"},
    "inputs": {"data": RICH["inputs"]["data"], "n": 1},
    "outputs": {"o": {"mode": "upload"}},
    "jobs": {
        "a": STEP,
        "b": {
            "component": {
                "command": "ls ${{inputs.d}} ${{inputs.n}} ${{outputs.o}}",
                "environment": "azureml:e:1",
                "inputs": {"d": {"type": "uri_folder"}, "n": {"type": "integer", "default": 1}},
                "outputs": {"o": {"type": "uri_folder"}},
            },
            "inputs": {"d": "${{parent.jobs.a.outputs.o}}", "n": "${{parent.inputs.n}}"},
            "outputs": {"o": "${{parent.outputs.o}}"},
            "resources": {"instance_count": "${{parent.inputs.n}}"},
        },
        "c": {
            "type": "sweep",
            "trial": {"command": "ls ${{search_space.x}}", "environment": "azureml:e:1"},
            "search_space": {"x": {"type": "choice", "values": [1]}},
        },
    },
}


@pytest.mark.parametrize("valid", [RICH, PIPELINE], ids=["command", "pipeline"])
@settings(max_examples=EXAMPLES)
@given(data=st.data())
def test_any_change_of_a_value_gives_findings_or_none(valid, data):
    job = node = copy.deepcopy(valid)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 3))):
            break
        node = node[key]
    if isinstance(node, dict) and data.draw(st.booleans()):
        node[data.draw(KEYS | st.just(f"{key}x"))] = node.pop(key)
    else:
        node[key] = data.draw(VALUES)
    survives(yaml.safe_dump(job, sort_keys=False).encode())


@settings(max_examples=EXAMPLES)
@given(
    st.sampled_from(TEXTS),
    st.lists(
        st.tuples(
            st.integers(0, 999),
            st.integers(0, 9),
            st.text(" \t\n:-#'\"{}[]&*!|>$\\`(<é?,%@", max_size=3),
        ),
        max_size=3,
    ),
)
def test_any_edit_of_the_text_gives_findings_or_none(text, edits):
    for place, removed, added in edits:
        at = place * len(text) // 1000
        text = text[:at] + added + text[at + removed :]
    survives(text.encode())


@given(st.dictionaries(st.text(max_size=5), VALUES, min_size=1))
def test_values_are_read_as_the_sdk_reads_them(data):
    text = yaml.safe_dump(data, sort_keys=False)
    assert repr(parse_document(Text("job.yml", text), Path()).data) == repr(yaml.safe_load(text))
