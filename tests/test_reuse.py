"""`--reuse`: a step is skipped only if running it would give what an earlier job left."""

import os
import shutil
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from amlio.backends.local.reuse import steps as reuse_steps
from tests.conftest import isolate
from tests.support.cli import amlio, folder_input, tree, write
from tests.support.pipelines import LOG, copy_step, inline, pipeline, run, sweep

DATA = {"type": "uri_folder", "path": "data"}


def reused(*arguments):
    """The steps that a run with --reuse skips."""
    result = run("--reuse", *arguments)
    assert result.status == 0, result.stderr
    return [child["display_name"] for child in result.json["children"] if child["reused_from"]]


def two_steps(**fields):
    second = copy_step("${{parent.jobs.first.outputs.out}}")
    second["outputs"] = {"out": "${{parent.outputs.result}}"}
    fields.setdefault("outputs", {"result": None})
    pipeline({"first": copy_step(DATA), "second": second}, **fields)


def edit(file, old, new):
    write("edited")
    write(file, Path(file).read_text().replace(old, new).encode())


def test_unchanged_steps_are_skipped_and_named(parts):
    two_steps()
    earlier = run().json  # Without the flag too, a run leaves results.
    os.utime("data/text")
    result = run("--reuse")
    first = earlier["children"][0]["name"]
    assert f"step first is reused from {first}: nothing has changed" in result.stderr
    assert "running" not in result.stderr
    assert [child["experiment_name"] for child in result.json["children"]] == ["work", "work"]
    assert (
        f"./outputs are those of {first}"
        in amlio("download", result.json["children"][0]["name"]).stderr
    )
    assert tree(result.json["outputs"]["result"]) == {"text": b"start plain plain\n"}
    assert [child["reused_from"] for child in run().json["children"]] == [None, None]


def test_a_step_whose_input_comes_out_the_same_is_still_skipped(parts):
    two_steps()
    run()
    write("data/unread", "new")
    assert reused() == ["second"]


def test_is_deterministic_and_force_rerun(parts):
    two_steps()
    run()
    assert reused("--set", "settings.force_rerun=true") == []
    edit("parts/copy.yml", "name: copy", "name: copy\nis_deterministic: false")
    assert reused() == reused() == []
    assert "must run again: it has `is_deterministic: false`" in run("--reuse").stderr


def test_a_step_that_is_written_out_can_say_that_it_is_not_deterministic():
    pipeline({"a": inline("date", is_deterministic=False)})
    assert reused() == reused() == []


def test_the_jobs_own_python_path_counts():
    variables = {"PYTHONPATH": str(write("shared/helper.py", "V = 1").parent.absolute())}
    pipeline({"a": inline("ls", environment_variables=variables)})
    assert (reused(), reused()) == ([], ["a"])
    write("shared/helper.py", "V = 2")
    assert reused() == []


def test_a_failed_step_runs_again_after_those_before_it_are_skipped(parts):
    step = inline("test -e $FLAG # ${{inputs.d}}", inputs={"d": "${{parent.jobs.a.outputs.out}}"})
    step["environment_variables"] = {"FLAG": os.path.abspath("flag")}
    pipeline({"a": copy_step(DATA), "b": step})
    assert run("--reuse").status == 1
    write("flag")
    assert reused() == ["a"]


def test_latest_is_the_reused_result_and_not_what_came_between(parts, home):
    two_steps(outputs={"result": {"name": "made"}})
    for text in ("one", "two", "one"):
        write("data/text", text)
        skipped = reused()
    assert skipped == ["first", "second"]
    asset = {"type": "uri_folder", "path": "azureml:made@latest"}
    pipeline({"show": inline("cat ${{inputs.d}}/text", inputs={"d": asset})})
    assert amlio("submit", "job.yml", "--local").stdout == "one plain plain\n"


def test_a_sweep_is_skipped_whole_until_its_search_changes():
    step = sweep(
        LOG + "log loss ${{search_space.a}}",
        search_space={"a": {"type": "choice", "values": [2, "${{parent.inputs.low}}"]}},
    )
    pipeline({"tune": step}, inputs={"low": 1})
    best = run().json["children"][1]
    (child,) = run("--reuse").json["children"]
    assert (child["reused_from"], child["metrics"]) == (best["name"], {"loss": 1})
    assert reused("--set", "inputs.low=0") == []
    assert reused("--set", "jobs.tune.objective.goal=maximize") == []


def test_a_file_that_changes_while_its_step_runs_leaves_no_result():
    write("data/text", "before")
    command = f"echo after > {os.path.abspath('data/text')} # ${{{{inputs.d}}}}"
    pipeline({"a": inline(command, inputs={"d": DATA})})
    run("--reuse")
    write("data/text", "before")
    assert reused() == []


def test_code_that_was_empty_when_the_pipeline_began_leaves_no_result():
    empty = write("src/conf").absolute()
    first = inline(f"echo filled > {empty} # ${{{{outputs.o}}}}", outputs={"o": None})
    second = inline(
        "cat conf # ${{inputs.d}}", code="src", inputs={"d": "${{parent.jobs.a.outputs.o}}"}
    )
    pipeline({"a": first, "b": second})
    run("--reuse")
    assert reused() == ["a"]


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (folder_input(mode="direct"), "it gets only the address of its input 'd'"),
        ({"type": "mltable", "path": "table"}, "the table of its input 'd' names files elsewhere"),
    ],
)
def test_a_step_whose_data_cannot_be_seen_always_runs(data, why):
    write("table/MLTable", "paths:\n- file: https://example.com/rows.csv\n")
    pipeline({"a": inline("echo ${{inputs.d}}", inputs={"d": data})})
    run("--reuse")
    assert f"step a must run again: {why}" in run("--reuse").stderr


@pytest.mark.parametrize(
    ("table", "is_reused"),
    [
        ("$schema: https://example.com/table.json\npaths: [file: ./rows.csv] # not ../old", True),
        ("paths: [folder: ..]", False),
        (
            "paths: [file: rows.csv]\ntransformations:\n- read_delimited\n"
            "- convert_column_types: [{columns: image, column_type: stream_info}]",
            False,
        ),
    ],
)
def test_a_table_is_reused_only_if_its_folder_has_all_that_it_reads(table, is_reused):
    write("tables/one/MLTable", table)
    write("tables/one/rows.csv", "image\n")
    data = {"type": "mltable", "path": "tables/one", "mode": "download"}
    pipeline({"a": inline("echo ${{inputs.d}}", inputs={"d": data})})
    run("--reuse")
    assert reused() == (["a"] if is_reused else [])


def test_large_data_is_read_only_when_asked(parts, monkeypatch):
    monkeypatch.setattr(reuse_steps, "_BYTES_READ_UNASKED", 2)
    two_steps()
    run()
    assert (reused(), reused()) == ([], ["first", "second"])


def test_web_data_is_compared_by_content_and_fetched_once_unless_asked():
    asked = []

    class Serving(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    write("rows.csv", "1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Serving) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/rows.csv"
        write("rows.yml", f"name: rows\ntype: uri_file\npath: {url}")
        data = {"type": "uri_file", "path": "azureml:rows@latest"}
        pipeline({"a": inline("cat ${{inputs.d}}", inputs={"d": data})})
        assert (run().status, asked) == (0, ["/rows.csv"])
        assert (reused(), reused()) == ([], ["a"])
        write("rows.csv", "2")
        assert reused() == []
        server.shutdown()


def test_cleaning_and_damaged_results_mean_running_again(parts, home):
    two_steps()
    run()
    next(home.glob("jobs/*_first/result-*.json")).write_text("{")
    assert reused() == ["second"]
    amlio("clean")
    assert reused() == []


class Project:
    """Two steps whose outputs show every value that went into them."""

    FILES = ("data/a", "data/more/b", "src/tool", "shared/lib", "conda.yml")
    SETTINGS = ("word", "variable", "command", "default", "inherited")
    FIRST = (
        'cd ${{inputs.data}}; grep -r "" . | sort > ${{outputs.out}}/text; cd - >/dev/null; '
        "(cat tool shared/lib; test -x tool && echo x; echo ${{inputs.word}} ${{inputs.other}} "
        "$VARIABLE $INHERITED) >> ${{outputs.out}}/text; echo "
    )

    def __init__(self, monkeypatch, fixed_path):
        self._monkeypatch, self._fixed_path = monkeypatch, fixed_path
        self.values = dict.fromkeys((*self.FILES, *self.SETTINGS, "executable"), "0")
        for name in self.FILES:
            self.change(name, "0")

    def change(self, name, value):
        self.values[name] = value
        if name == "conda.yml":
            write(name, f"dependencies: [python=3.1{value}]")
        elif name == "executable":
            os.chmod("src/tool", 0o644 if value == "0" else 0o755)
        elif name in self.FILES:  # Its size and its time stay the same.
            os.utime(write(name, value + "\n"), (1, 1))
        self._monkeypatch.setenv("INHERITED", self.values["inherited"])
        self._write_job()

    def _write_job(self):
        values = self.values
        component = {
            "name": "first",
            "code": "src",
            "additional_includes": ["shared"],
            "environment": {"image": "python:3.11", "conda_file": "conda.yml"},
            "command": self.FIRST + values["command"] + " >> ${{outputs.out}}/text",
            "inputs": {
                "data": {"type": "uri_folder"},
                "word": {"type": "string"},
                "other": {"type": "string", "default": values["default"]},
            },
            "outputs": {"out": {"type": "uri_folder"}},
        }
        write("first.yml", yaml.safe_dump(component).encode())
        first = {
            "component": "first.yml",
            "inputs": {"data": DATA, "word": "${{parent.inputs.word}}"},
            "environment_variables": {"VARIABLE": values["variable"]},
        }
        second = inline(
            "cp ${{inputs.d}}/text ${{outputs.o}}/text",
            inputs={"d": "${{parent.jobs.first.outputs.out}}"},
            outputs={"o": "${{parent.outputs.result}}"},
        )
        result = {"path": "azureml://datastores/store/paths/result/"} if self._fixed_path else None
        fields = {"inputs": {"word": values["word"]}, "outputs": {"result": result}}
        pipeline({"first": first, "second": second}, **fields)

    def expected(self):
        v = self.values
        lines = [
            f"./a:{v['data/a']}",
            f"./more/b:{v['data/more/b']}",
            v["src/tool"],
            v["shared/lib"],
        ]
        lines += ["x"] if v["executable"] != "0" else []
        lines += [f"{v['word']} {v['default']} {v['variable']} {v['inherited']}", v["command"]]
        return "".join(f"{line}\n" for line in lines)


NAMES = (*Project.FILES, *Project.SETTINGS, "executable")
CHANGES = st.one_of(
    st.tuples(st.sampled_from(NAMES), st.sampled_from("01")),
    st.tuples(st.sampled_from(["spoil", "remove"]), st.sampled_from(["first", "second"])),
)


@settings(max_examples=6)
@given(st.lists(CHANGES, min_size=3, max_size=6), st.booleans())
@example([(name, "1") for name in NAMES], False)
@example([("word", "1"), ("word", "0"), ("spoil", "second"), ("remove", "first")], True)
def test_no_history_of_changes_makes_it_reuse_a_stale_result(changes, fixed_path):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as monkeypatch:
        isolate(Path(folder), monkeypatch)
        project = Project(monkeypatch, fixed_path)
        steps, seen = run("--reuse").json["children"], [dict(project.values)]
        for name, value in changes:
            if name in NAMES:
                project.change(name, value)
            else:
                (output,) = steps[value == "second"]["outputs"].values()
                write(f"{output}/text", "spoilt") if name == "spoil" else shutil.rmtree(output)
            result = run("--reuse").json
            steps = result["children"]
            assert Path(result["outputs"]["result"], "text").read_text() == project.expected()
            if name in NAMES:  # The environment leaves no trace in the output.
                assert bool(steps[0]["reused_from"]) == (project.values in seen)
            seen.append(dict(project.values))
