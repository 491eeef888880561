"""The samples and the manual's examples, run as they are written."""

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from amlio import datasets
from tests.support.cli import amlio, write
from tests.support.components import REPOSITORY, require
from tests.support.media import class_folders, image
from tests.support.pages import blocks_of, run

SAMPLES = {
    "packed-shapes": r"\[1\] epoch 14: (29\d|300) of 300 right",
    "pytorch-ddp": r"plane \[(2\.99|3\.0)",
    "spot-checkpoints": r"pi is about 3\.141",
    "weigh-planets": r"(?i)jupiter",
}


def blocks(page, language):
    return [block.text for block in blocks_of(page) if block.language == language]


def shell(script):
    done = run(script)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_every_sample_is_run():
    demo = "misspelt-flag"  # test_tutorials.py runs it.
    assert {path.name for path in REPOSITORY.glob("samples/*")} == {*SAMPLES, demo}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_runs(name):
    shutil.copytree(REPOSITORY / "samples" / name, ".", dirs_exist_ok=True)
    script = "amlio submit job.yml --local"
    if Path("README.md").exists():
        require(find_spec("torch"), "torch")
        (script,) = blocks(f"samples/{name}/README.md", "sh")
    assert re.search(SAMPLES[name], said := shell(script)), said


@pytest.mark.parametrize(
    "page",
    [
        "datasets",
        "streaming",
        "queries",
        "transforms",
        "erasure",
        "augmentation",
        "mixing",
        "disk-cache",
        "tokens",
        "tables",
    ],
)
def test_the_dataset_examples(page):
    ds = datasets.pack(class_folders(), "images.ds")
    write("photo.jpg", image())
    examples = blocks(f"docs/{page}.md", "python")
    shell(f"python {write('examples.py', ''.join(examples))}")
    for sql in "".join(blocks(f"docs/{page}.md", "sql")).split(";")[:-1]:
        assert len(ds.query(sql)) >= 10
    assert examples and amlio("dataset", "verify", "images.ds").status == 0


def test_the_rule_in_contributing_finds_its_mistake():
    preamble = """
from collections.abc import Iterator
from amlio.checks.registry import WARNING, Problem, rule
from amlio.cli import main
from amlio.spec import CommandJob
"""
    write("job.yml", "command: ls\nenvironment: azureml:e:1\nlimits: {timeout: 3600000}\n")
    write("rule.py", preamble + blocks("CONTRIBUTING.md", "python")[0] + "main()")
    assert "[long-timeout]" in shell("python rule.py validate job.yml")


def test_the_pipeline_in_the_architecture_compiles_as_told():
    component = "command: ls ${{inputs.data}}\nenvironment: azureml:e:1\n"
    write("train.yml", component + "inputs: {data: {type: uri_folder}}\n")
    write("job.yml", blocks("docs/architecture.md", "yaml")[0])
    result = amlio("compile", "job.yml", "--format", "json").json
    step = result["job"]["jobs"]["train"]
    assert result["findings"] == [] and list(step["inputs"]) == ["data_replica_0", "data_replica_1"]
    assert step["environment_variables"] and "WORLD_SIZE" in Path(step["component"]).read_text()
