"""All commands speak alike."""

import os
import pty
import re
import shlex
import subprocess
import sys
from collections import defaultdict

import click
import pytest

from amlio.diagnostics.extras import EXTRAS
from tests.support import commands
from tests.support.cli import AMLIO, amlio, amlio_process, job_file
from tests.support.workspace import FLAGS

CONTEXTS = {context.command_path: context for context in commands.contexts()}

# Where az's meaning of a flag meets an older one of amlio's, both stay.
OTHER_MEANINGS = {
    ("amlio logs", "-f"),
    ("amlio download", "--output"),
    ("amlio download", "-o"),  # The same option, without its long name.
    # It names a new job here, and chooses an existing one elsewhere.
    *((f"amlio {command}", flag) for command in ("submit", "create") for flag in ("-n", "--name")),
}


def test_a_flag_means_the_same_in_every_command():
    meanings = defaultdict(set)
    for context in CONTEXTS.values():
        for each in (each for each in context.command.params if isinstance(each, click.Option)):
            for flag in each.opts:
                if (context.command_path, flag) == ("amlio dataset expire", "--older-than"):
                    continue  # It cannot be undone, so here alone a bare number is refused.
                if (context.command_path, flag) in OTHER_MEANINGS:
                    continue
                # --query takes SQL among the dataset commands, and JMESPath among the others.
                is_sql = flag == "--query" and context.command_path.startswith("amlio dataset")
                meanings["--query SQL" if is_sql else flag].add(
                    (tuple(each.opts), each.is_flag, each.multiple, each.type.name, each.help)
                )
    assert {flag: found for flag, found in meanings.items() if len(found) > 1} == {}


@pytest.mark.parametrize("path", CONTEXTS)
def test_help_fits_80_columns_and_has_an_example_that_parses(path):
    text = CONTEXTS[path].get_help()
    assert max(map(len, text.splitlines())) <= 80 and not re.search(
        r"(?m)^  [a-z]+  .*\.\.\.$", text
    )
    examples = re.findall(r"(?m)^    (amlio .*)", text.partition("Example")[2].replace("\\\n", ""))
    assert any(example.startswith(path) for example in examples)
    for words in (shlex.split(example.partition(" > ")[0]) for example in examples):
        size = 3 if words[1] == "dataset" else 2
        context = CONTEXTS[" ".join(words[:size])]
        context.command.make_context(words[size - 1], words[size:], context.parent)


def test_piped_output_is_plain_and_fits_80_columns(mounts, tmp_path):
    for line in (*commands.tour(), "init"):
        result = amlio(*line.split(" "))
        said = result.stdout.replace(str(tmp_path), "")
        assert "\x1b" not in said + result.stderr and "\r" not in said + result.stderr
        # A path or a line of a log is never broken, nor is a job's own text.
        long = [each for each in said.splitlines() if len(each) > 80 and "/" not in each]
        assert long == [], line


def on_a_terminal(*arguments, **variables):
    leader, follower = pty.openpty()
    environment = os.environ | {"COLUMNS": "80", **variables}
    subprocess.run([*AMLIO, *arguments], stdout=follower, stderr=follower, env=environment)
    said = os.read(leader, 65536).decode()
    os.close(leader)
    os.close(follower)
    return said


def test_a_terminal_gets_colour_unless_told_otherwise_and_whole_words():
    arguments = ("dataset", "pack", "word " * 20, "ds")
    assert "\x1b[" in on_a_terminal(*arguments, NO_COLOR="")
    plain = on_a_terminal(*arguments, NO_COLOR="1")
    assert "\x1b" not in plain and max(map(len, plain.splitlines())) <= 80


@pytest.mark.parametrize(
    "line", ["sumbit", "submit", "submit job.yml --locl", "dataset info", "list --limit 0"]
)
def test_wrong_usage_is_an_error_like_any_other(line):
    result = amlio(*line.split())
    assert result.status == 2 and re.fullmatch(r"error: [a-z-].*\n  fix: .+\n", result.stderr)


@pytest.mark.parametrize("broken", ["amlio.checks.fixes", "amlio.cli.validate"])
def test_a_fault_in_amlio_itself_exits_70(broken):
    job_file(comand="ls", limts={"timeout": 60})
    program = f"import sys; sys.modules[{broken!r}] = None; from amlio.cli import main; main()"
    arguments = [sys.executable, "-c", program, "validate", "job.yml", "--fix"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 70
    assert re.fullmatch(r"error: unexpected .*\n  fix: this is a fault in amlio.*\n", done.stderr)


@pytest.mark.parametrize(
    ("extra", "line"),
    [
        ("mount", "tune job.yml"),
        ("datasets", "dataset info ds"),
        ("ingest", "dataset airbyte spec"),
        ("ingest", "dataset import a.db other"),
        ("ray", "dataset transform ds steps.py:same --engine ray"),
    ],
)
def test_a_missing_extra_is_named(extra, line, monkeypatch):
    commands.tour()
    amlio("dataset", "pack", "images", "ds")
    monkeypatch.setitem(sys.modules, EXTRAS[extra].modules[-1], None)
    result = amlio(*line.split())
    assert result.status == 1 and f'pip install ".[{extra}]"' in result.stderr
    checks = amlio("doctor", "--local", "--format", "json").json["checks"]
    assert f'pip install ".[{extra}]"' in {c["name"]: c["hint"] for c in checks}[f"extra {extra}"]


def test_the_core_does_not_import_the_dataset_layer():
    job_file()
    for line in ("--help", "dataset --help", "dataset pack --help", "submit job.yml --local"):
        result = amlio_process(*line.split(), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        assert "click" in result.stderr
        assert not re.search(r"amlio\.datasets|numpy|pyarrow|azure\.ai", result.stderr), line


def test_doctor_gives_the_fix_for_each_thing(workspace, monkeypatch):
    def doctor(*flags):
        result = amlio("doctor", *flags, "--format", "json")
        return result.status, {check["name"]: check["hint"] for check in result.json["checks"]}

    status, hints = doctor(*FLAGS)
    assert (status, hints["login"], hints["workspace"]) == (0, None, None)
    assert hints["FUSE"] == "unset AMLIO_NO_MOUNT"
    status, hints = doctor()
    assert (status, hints["login"]) == (1, None) and "az configure" in hints["workspace"]
    status, hints = doctor(*FLAGS[:-1], "other")
    assert status == 3 and "az ml workspace list" in hints["workspace"]
    monkeypatch.setenv("AZURE_CLIENT_SECRET", "wrong")
    result = amlio_process("doctor", *FLAGS)
    assert result.status == 3 and "`az login`" in result.stdout and "wrong" not in result.stdout
