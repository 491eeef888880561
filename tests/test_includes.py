"""A step's working folder holds what the real SDK uploads for its component."""

import io
import zipfile
from pathlib import Path

import pytest
import yaml

from amlio.backends.local.code import code_files
from amlio.diagnostics import InvalidJob
from amlio.prepare import prepare_file
from amlio.spec import Target
from tests.support.cli import write
from tests.support.pipelines import pipeline

FILES = {
    "part/.gitignore": "*.tmp\n",
    "part/src/.amlignore": "*.log\nlib/private\n",
    "part/src/.gitignore": "*.py\n",
    "part/src/deep/.gitignore": "nested.txt\n",
    "lib/.gitignore": "own.txt\nbuild\n!build/kept.txt\n",
    "lib/sub/.amlignore": "nested.txt\n",
    "other/lib/a.py": "the later one wins",
}
PLAIN = """
    part/src/main.py part/src/run.log part/src/deep/nested.txt part/src/deep/kept.txt
    part/src/__pycache__/main.pyc lib/a.py lib/a.log lib/a.tmp lib/own.txt lib/private/key
    lib/build/kept.txt lib/sub/nested.txt lib/sub/b.py lib/__pycache__/a.pyc other/lib/c.py
    one.txt one.log real.zip
"""
INCLUDES = ["../lib", "../other/lib", "../one.txt", "../one.log", "../lib.zip", "../real.zip"]


def listed(**fields):
    for name, text in (FILES | {name: name for name in PLAIN.split()}).items():
        write(name, text)
    part = {"name": "part", "type": "command", "command": "ls", "environment": "azureml:env:1"}
    write("part/part.yml", yaml.safe_dump(part | fields))
    pipeline({"a": {"component": "part/part.yml"}})
    (plan,) = prepare_file(Path("job.yml"), Target.LOCAL)[0].commands()
    return code_files(plan)


def unzipped(files):
    """Zip files are compared by their members, since the SDK's have times in them."""
    if "lib.zip" not in files:
        return files
    archive = zipfile.ZipFile(io.BytesIO(files["lib.zip"]))
    return files | {"lib.zip": [(name, archive.read(name)) for name in archive.namelist()]}


@pytest.mark.parametrize(
    "fields",
    [
        {"code": "src", "additional_includes": INCLUDES},
        {"code": "src/main.py", "additional_includes": INCLUDES},
        {"additional_includes": INCLUDES},
        {"code": "src"},
    ],
    ids=["folder", "file", "no code", "no includes"],
)
def test_the_files_are_those_that_the_sdk_uploads(workspace, client, fields):
    from azure.ai.ml import load_component

    code = listed(**fields)
    client.components.create_or_update(load_component("part/part.yml"), version="1")
    (container,) = workspace.code.values()
    uploaded = {
        blob.name.partition("/")[2]: container.download_blob(blob).readall()
        for blob in container.list_blobs()
    }
    ours = {name: b"".join(tree.read(entry.name)) for name, (tree, entry) in code.files.items()}
    assert unzipped(ours) == unzipped(uploaded) and len(ours) > 3
    assert code.size == sum(map(len, ours.values()))


def test_private_files_are_named_and_left_out():
    write("lib/.env", "KEY=1")
    code = listed(code="src", additional_includes=["../lib"])
    assert code.skipped == ["skipped lib/.env: private"] and "lib/.env" not in code.files


@pytest.mark.parametrize(
    ("include", "message"),
    [
        ("../clash/deep", "the code already has 'deep'"),
        ("../clash/one.txt", "a file where another include has a folder"),
        ("https://files.example/lib", "only files and folders"),
    ],
)
def test_an_include_that_cannot_be_merged_is_refused_at_its_line(include, message):
    write("clash/deep/a")
    write("clash/one.txt/a")
    with pytest.raises(InvalidJob) as raised:
        listed(code="src", additional_includes=["../one.txt", include])
    (finding,) = raised.value.findings
    assert message in finding.message
    assert (finding.position.file, finding.position.line) == ("part/part.yml", 3)
