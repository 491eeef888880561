"""`--fix` and `tune --write` change what was meant, and nothing else that the file says."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from amlio.syntax.editing import edit_file
from tests.support.cli import amlio, job_file, write


def fixed():
    amlio("validate", "job.yml", "--fix")
    return yaml.safe_load(Path("job.yml").read_text())


@pytest.mark.parametrize(
    ("command", "after"),
    [
        ("""run '{"a":${inputs.x}}'""", """run '{"a":${{inputs.x}}}'"""),
        ("""run '{"a":{"b":${inputs.x}}}'""", """run '{"a":{"b":${{inputs.x}}}}'"""),
        ("{ run ${inputs.x} ; }", "{ run ${{inputs.x}} ; }"),
        ("run ${A:-${inputs.x}} ${inputs.x}}", "run ${A:-${{inputs.x}}} ${{inputs.x}}"),
        ("run ${{inputs.x} {{ inputs.x }}", "run ${{inputs.x}} ${{inputs.x}}"),
    ],
)
def test_a_reference_gets_its_own_braces_only(command, after):
    job_file(command, inputs={"x": 1})
    assert fixed()["command"] == after


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_an_edited_file_keeps_its_encoding_byte_order_and_line_ends(encoding, mark):
    text = f"{mark}comand: ls  # café\r\nenvironment: azureml:e:1\r\ndisplay_name: old\r\n"
    path = write("job.yml", text.encode(encoding))
    amlio("validate", "job.yml", "--fix")
    edit_file(path, {("display_name",): "new"})
    expected = text.replace("comand", "command").replace("old", "new")
    assert path.read_bytes() == expected.encode(encoding)


def data(path):
    return f"command: ls ${{{{inputs.d}}}}\ninputs:\n  d:\n    {path}\n"


@pytest.mark.parametrize(
    "text",
    [
        "command: run '{{inputs.x}}'\ninputs: {x: 1}\n",
        "command: run \\${inputs.x}\ninputs: {x: 1}\n",
        "command: run ${inputs.x-default}\ninputs: {x: 1}\n",
        "command: run '{\"a\":${inputs.x}'\ninputs: {x: 1}\n",
        "command: ls\ninputs: {x: 1}\nenvironment_variables:\n  A: '{{inputs.x}}'\n",
        "command: &c run ${inputs.x}\ninputs: {x: 1}\ndescription: *c\n",
        "command: ls\ntags: {n: &n 2}\nresources: {instance_count: *n}\n",
        data("path: azureml://datastores/paths/images/"),
        data("path: azureml://datastores/s/path/images/"),
        data("path: azureml://datastores/s/pahts/images/"),
        data("path: azureml://datastores/s/container/paths/images/"),
        data("path: azureml:a:1\n    model: resnet"),
        data("path: azureml:a:1\n    pathh: azureml:b:1"),
        "command: ls\nlimits: {timeout_m: 90}\n",
        *(f"command: ls\nlimits: {{timeout: {each}}}\n" for each in ("1.5", "2M", "1500ms")),
        "command: ls\namlio:\n  settings: {read_threads: 1, Read-Threads: 2}\n",
    ],
)
def test_what_has_two_readings_is_left_and_still_reported(text):
    before = write("job.yml", f"environment: azureml:e:1\n{text}").read_text()
    assert "can correct" not in amlio("validate", "job.yml").stderr
    assert amlio("validate", "job.yml", "--fix").status == 1
    assert Path("job.yml").read_text() == before


@pytest.mark.parametrize("template", ["'{{inputs.x}}'", "'cache=${inputs.x}/c'", "\\${inputs.x}"])
def test_a_template_beside_a_sound_reference_is_only_a_warning(template):
    job_file(command := f"run {template} ${{{{inputs.x}}}}", inputs={"x": 1})
    assert fixed()["command"] == command and amlio("compile", "job.yml").status == 0


def test_one_unsafe_fix_holds_up_no_other_and_json_stays_json():
    write("job.yml", "comand: ls\nenvironment: azureml:e:1\ntags: {a: &n 2}\nx: *n\n")
    assert (fixed()["command"], fixed()["x"]) == ("ls", 2)
    write("job.yml", '{"comand": "ls", "environment": "azureml:e:1"}')
    assert fixed() == json.loads(Path("job.yml").read_text()) and "command" in fixed()


AROUND = [
    "@",
    "--x=@",
    "'@'",
    '"a @"',
    """'{"a": @}'""",
    """'{"a":{"b":@}}'""",
    "${A:-@}",
    "{ a @ }",
]
BYSTANDERS = ["awk '{print $1}'", "'{{ item }}'", "${HOME}", "'{inputs.x}'", "é", "${{inputs.d}}"]
# Where each stands, what was meant, and how it is mistyped.
VALUES = [
    (("limits", "timeout"), 7200, "2h"),
    (("tags", "year"), "2024", 2024),
    (("inputs", "d", "path"), "azureml://datastores/s/paths/a b/", "azureml://datastores/s/a b/"),
    (("inputs", "d", "mode"), "ro_mount", "ro-mount"),
]
KEYS = {"command": "comand", "limits": "limts", "description": "descripton"}


def test_a_quoted_mistake_is_mended_with_its_bare_twin():
    job_file("run ${inputs.x} '${inputs.x}'", inputs={"x": 1})
    assert fixed()["command"] == "run ${{inputs.x}} '${{inputs.x}}'"


@settings(max_examples=150)
@given(
    pieces=st.lists(st.sampled_from(AROUND + BYSTANDERS), max_size=4),
    typo=st.sampled_from(["${inputs.x}", "${ inputs.x }"]),
    wrong_values=st.sets(st.sampled_from(VALUES)),
    wrong_keys=st.sets(st.sampled_from(list(KEYS))),
    style=st.sampled_from([None, "'", '"', "|", ">"]),
    flow=st.booleans(),
    width=st.sampled_from([20, 1000]),
    shared=st.booleans(),
)
def test_each_value_ends_as_it_was_meant_or_as_it_was(
    pieces, typo, wrong_values, wrong_keys, style, flow, width, shared
):
    def job(reference, wrong):
        command = " ".join(["run", "${{inputs.d}}", *pieces]).replace("@", reference)
        made = {
            "command": command,
            "environment": "azureml:e:1",
            "description": "comand ${inputs.x} 2h",
            "inputs": {"x": 1, "d": {}},
            "limits": {},
            "tags": {},
        }
        for entry in VALUES:
            (*parents, key), holder = entry[0], made
            for parent in parents:
                holder = holder[parent]
            holder[key] = entry[2] if entry in wrong else entry[1]
        return made

    meant, typed = job("${{inputs.x}}", ()), job(typo, wrong_values)
    typed = {KEYS[key] if key in wrong_keys else key: value for key, value in typed.items()}
    if shared:  # An alias under a key that amlio does not know, whose value must stay.
        meant["future"] = typed["future"] = typed["inputs"]["d"]
    options = {"default_style": style, "default_flow_style": flow, "width": width}
    write("job.yml", yaml.safe_dump(typed, sort_keys=False, allow_unicode=True, **options).encode())
    after = {next((k for k in KEYS if KEYS[k] == key), key): v for key, v in fixed().items()}
    was = {next((k for k in KEYS if KEYS[k] == key), key): v for key, v in typed.items()}
    assert list(after) == list(meant)
    for key, value in after.items():
        if key == "command":
            # Each of its mistakes is mended whole, or not at all.
            assert value.replace(typo, "${{inputs.x}}") == meant[key]
        elif key == "inputs":
            assert value["x"] == 1
            assert all(v in (meant[key]["d"][k], was[key]["d"][k]) for k, v in value["d"].items())
        else:
            assert value in (meant[key], was[key])
    if style is None and not flow and width == 1000 and not shared:
        assert after == meant


@pytest.mark.parametrize("end", ["", "\n", "\n\n", "\n# c\n", "  "])
@pytest.mark.parametrize("block", ["|", "|-", "|+", ">"])
@pytest.mark.parametrize("start", ["command: ", "a: 1\ncommand: ", "amlio:\n  note: "])
def test_a_key_is_added_to_a_file_that_ends_in_a_block_of_text(start, block, end):
    before = yaml.safe_load(write("job.yml", f"{start}{block}\n    ls{end}".encode()).read_text())
    edit_file(Path("job.yml"), {("amlio", "profile"): "sequential"})
    expected = before | {"amlio": before.get("amlio", {}) | {"profile": "sequential"}}
    assert yaml.safe_load(Path("job.yml").read_text()) == expected
