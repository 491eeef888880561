"""A script is read as the environment's Python, or the node's shell, would read it."""

import os
import subprocess
import sys

import pytest

from tests.support.cli import amlio, job_file, write
from tests.support.scripts import image, report, rules, said


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("x = 1\n!ls\n", 2),
        ("print 'old'\n", 1),
        ("if True:\nx = 1\n", 2),
        ("x = 1\nprint(x\n", 2),
        ("import asyncio\nawait asyncio.sleep(1)\n", 2),
        ("x = 1\ndict(a=1, a=2)\n", 2),
        ("<<<<<<< HEAD\nx = 1\n", 1),
        ("x = f'{1}'\ny = = 2\n", 2),
        ("print(frame['t'] x)\n", 1),
        ("x = 'f\"{'\nif x\n    pass\n", 2),
        (b"x = 1\ny = 'caf\xe9'\n", 2),
        ("x = 1\n".encode("utf-16"), 1),
    ],
)
def test_what_no_python_reads_is_an_error(script, line):
    assert said(script) == [f"error script-syntax src/train.py:{line}"]
    assert subprocess.run([sys.executable, "src/train.py"], capture_output=True).returncode == 1


@pytest.mark.parametrize(
    "script",
    [
        b"\xef\xbb\xbfx = '\xc3\xa9'\r\nprint(x)\r\n",
        b"# coding: latin-1\nx = 'caf\xe9'\n",
        b"import re\nre.compile('\\d')\n",
        b"x = " + b"(" * 150 + b"1" + b")" * 150,
        b"if 1: pass\n" + b"elif 1: pass\n" * 1200,
        b"",
    ],
)
def test_scripts_as_people_save_them_are_quiet(script, recwarn):
    assert said(script) == [] and not recwarn


def test_a_fault_counts_by_how_sure_its_file_is_to_be_imported():
    files = {"a.py": "= 1", "b.py": "= 1", "c.py": "= 1", "never.py": "= 1"}
    files["train.py"] = (
        "import a\ndef f():\n    import b\ntry:\n    import c\nexcept Exception:\n    pass"
    )
    assert said(files) == ["error script-syntax src/a.py:1", "warning script-syntax src/b.py:1"]


NEWER = [
    ("if (n := 1):\n    pass\n", "3.8"),
    ("def f(a: list[int]): ...\n", "3.9"),
    ("import zoneinfo\n", "3.9"),
    ("match 1:\n    case 1:\n        pass\n", "3.10"),
    ("def f(a: int | None): ...\n", "3.10"),
    ("from typing import Self\n", "3.11"),
    ("import tomllib\n", "3.11"),
    ("type Pair = tuple[int, int]\n", "3.12"),
    ("def first[T](items: T): ...\n", "3.12"),
    ('print(f"{"#".join("ab")}")\nx = 1\n', "3.12"),
    ("print(f\"{'\\n'.join('ab')}\")\n", "3.12"),
    ("x = t'{1}'\n", "3.14"),
]


@pytest.mark.parametrize(("script", "since"), NEWER)
def test_newer_python_is_an_error_only_where_the_job_has_an_older_one(script, since):
    before = f"3.{int(since[2:]) - 1}"
    assert said(script, environment=image(before)) == ["error python-version src/train.py:1"]
    assert said(script, environment=image(since)) == []
    assert said(script) == []


def test_syntax_that_amlio_cannot_parse_is_named_as_skipped():
    write("src/train.py", "lazy import json\n")
    result = amlio("validate", job_file("python train.py", code="src"))
    assert result.status == 0 and "skipped script-syntax: 'train.py' may have" in result.stderr


def test_a_huge_script_is_named_as_skipped():
    (skipped,) = report("x = 1\n" * 200_000).skipped
    assert "over 1 MB" in skipped.reason


@pytest.mark.parametrize(
    "script",
    [
        "from __future__ import annotations\ndef f(a: list[int] | None): ...\n",
        "'Doc.'\n"
        + "from __future__ import division\n" * 3
        + "from __future__ import annotations\nx: list[int]",
        "import sys\nsys.modules['tomllib'] = sys\nimport tomllib\n",
        "def f():\n    x: list[int] = []\n",
        "with (open('a')) as f, (open('b')):\n    match = 1\n",
        "with (open('a')):\n    pass\n",
        "import sys\nif sys.version_info >= (3, 11):\n    import tomllib\n",
    ],
)
def test_what_python_3_8_takes(script):
    assert said(script, environment=image("3.8")) == []


def test_the_name_of_a_curated_environment_may_tell_its_python():
    curated = "azureml:AzureML-sklearn-1.0-ubuntu20.04-py38-cpu@latest"
    assert rules("import zoneinfo", environment=curated) == ["python-version"]
    assert rules("import zoneinfo", environment="azureml:mine-py38:1") == []


def test_the_command_may_choose_another_python():
    script = "match 1:\n    case 1:\n        pass\n"
    old = image("3.8")
    assert rules(script, "python3.10 train.py", environment=old) == []
    assert rules(script, "conda activate new && python train.py", environment=old) == []
    assert rules(script, "PATH=/opt/new/bin:$PATH python train.py", environment=old) == []
    assert rules("#!/opt/new/python\n" + script, "./train.py", environment=old) == []
    assert rules("print 'old'", "python2 train.py") == []
    assert rules(script, "python3.9 train.py") == ["python-version"]


@pytest.mark.parametrize(
    ("script", "python", "expected"),
    [
        ("import imp", "3.11", []),
        ("import imp", "3.12", ["error"]),
        ("from collections import Mapping", "3.10", ["error"]),
        ("from collections import OrderedDict", "3.10", []),
        ("import collections\ncollections.Set = set\nfrom collections import Set", "3.10", []),
        ("import cgi", "3.13", ["error"]),
        ("from distutils.util import strtobool", "3.11", []),
        ("from distutils.util import strtobool", "3.12", ["warning"]),
    ],
)
def test_removed_modules(script, python, expected):
    found = said(script, environment=image(python))
    assert found == [f"{each} removed-module src/train.py:1" for each in expected]


def test_a_backport_or_setuptools_puts_a_module_back():
    conda = {"dependencies": ["python=3.13", "pip", {"pip": ["legacy-cgi", "setuptools"]}]}
    environment = {"image": "condaforge/miniforge3", "conda_file": conda}
    assert said("import cgi, distutils", environment=environment) == []


@pytest.mark.parametrize(
    "script",
    [
        "python train.py\n",
        "if true; then\n  echo\nfi\n",
        "python train.py \\\n  --epochs 3\n",
        "echo hello\n\n",
        "echo all done\n",
        "python train.py --epochs 3\n",
    ],
)
def test_windows_line_ends_are_an_error_just_where_bash_fails(script):
    files = {"train.py": "", "run.sh": script.encode()}
    assert said(files, "bash run.sh") == []
    files["run.sh"] = script.replace("\n", "\r\n").encode()
    found = said(files, "bash run.sh")
    path = f"{os.path.dirname(sys.executable)}:{os.defpath}"
    done = subprocess.run(["bash", "run.sh"], cwd="src", env={"PATH": path}, capture_output=True)
    assert found == [f"{'error' if done.returncode else 'warning'} script-line-ends src/run.sh:1"]


def test_line_ends_matter_to_python_only_in_a_line_that_names_the_interpreter():
    files = {"train.py": b"#!/usr/bin/env python\r\nx = 1\r\n"}
    assert rules(files) == []
    assert said(files, "./train.py") == ["error script-line-ends src/train.py:1"]


def test_a_command_may_mend_line_ends_itself():
    assert rules({"run.sh": b"ls\r\n\r\n"}, "sed -i 's/\\r//' run.sh && bash run.sh") == []
