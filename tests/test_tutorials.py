"""The README's demo and both tutorials, followed as they are written."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import holdings
from tests.support.cli import tree
from tests.support.components import REPOSITORY, require
from tests.support.installed import serve_packages, serve_python
from tests.support.pages import blocks_of, follow, run
from tests.support.solving import registries  # noqa: F401 (a fixture)
from tests.support.workspace import GROUP, NAME, SUBSCRIPTION

DEMO = REPOSITORY / "samples/misspelt-flag"


@pytest.fixture
def default_workspace(workspace, monkeypatch):
    """The workspace, chosen as by `az configure --defaults`."""
    monkeypatch.setenv("AZURE_SUBSCRIPTION_ID", SUBSCRIPTION)
    monkeypatch.setenv("AZURE_DEFAULTS_GROUP", GROUP)
    monkeypatch.setenv("AZURE_DEFAULTS_WORKSPACE", NAME)
    return workspace


@pytest.fixture
def wine_packages(registries, tmp_path):  # noqa: F811
    """All that the first tutorial's conda file asks for."""
    require(find_spec("mlflow"), "the extra `tracking`")
    serve_python(registries, "3.11.0", "conda-forge", tmp_path / "links")
    serve_packages(registries, ["scikit-learn", "mlflow-skinny", "pandas"], tmp_path / "links")
    # This one is empty. It is not among the tests' packages, and a local run never calls it.
    registries.wheel("azureml-mlflow", "1.62.0")


def test_the_demo_prints_the_finding_in_the_readme_and_then_runs_the_job():
    (finding,) = (block.text for block in blocks_of("README.md") if block.language == "console")
    before = tree(DEMO)

    done = run(f"sh {DEMO}/demo.sh")

    assert done.returncode == 0 and finding in done.stdout, done.stdout
    assert "the exponent is 1.500" in done.stdout and done.stdout.endswith(" Completed\n")
    assert tree(DEMO) == before


def test_the_sdk_submits_the_job_of_the_demo_although_it_cannot_run(client, workspace):
    from azure.ai.ml import load_job

    client.jobs.create_or_update(load_job(DEMO / "job.yml"))

    command = workspace.only_job["command"].replace("${{inputs.learning_rate}}", "0.05")
    done = run(f"cd {DEMO}/src && {command}")
    assert done.returncode == 2 and "required: --learning-rate" in done.stdout


@pytest.mark.timeout(600)
def test_the_first_tutorial(wine_packages, default_workspace, home):
    default_workspace.computes = {"cpu-cluster-1": holdings.cluster()}
    default_workspace.usages = [holdings.usage("standardDSv2Family", 100)]
    accuracies = r"\b0\.9\d+"  # Their last digits may depend on the version of scikit-learn.

    follow("docs/tutorial.md", varying=[accuracies])

    assert len(list(home.glob("environments/*/*/built.json"))) == 2  # Without and with pandas.
    assert (home / "datastores/workspaceblobstore/azureml/wine-1/model/model.joblib").exists()
    sweep = default_workspace.only_job
    assert sweep["jobType"] == "Sweep" and sweep["computeId"].endswith("/cpu-cluster-1")


@pytest.mark.timeout(600)
def test_the_data_tutorial(mounts, default_workspace, azurite):
    require(find_spec("torch"), "torch")
    default_workspace.datastores |= {name: azurite.container(name) for name in ("east1", "east2")}
    varying = (
        r"Best: .*",
        r"(?<=accuracy )0\.\d\d",
        r"(?<=starting at epoch )[1-9]\d*",
        r"\b\d{1,2}\.\d [KM]B",  # The sizes of compressed files.
    )

    steps = follow("docs/tutorial-data.md", varying)

    (evicted,) = (step for step in steps if "--preempt-after" in step.commands)
    assert_resumed(evicted.output)
    assert numbers_after("accuracy", evicted.output)[-1] >= 0.95
    assert Path("compiled/job.yml").exists()
    assert "amlio_pick" in default_workspace.only_job["command"]


def assert_resumed(output):
    """The second attempt began where the last checkpoint was saved, and not at epoch 0.

    No speed of machine changes this. The script's sleeps alone outlast the time to the eviction,
    so the job cannot end first. And the step before left a checkpoint of epoch 2, so there is one
    even if the eviction comes before the first attempt has saved any.
    """
    first_attempt, second_attempt = output.split("evicted after")
    last_saved = max(numbers_after("saved epoch", first_attempt), default=2)
    (start,) = numbers_after("starting at epoch", second_attempt)
    # The eviction may come between saving a checkpoint and saying so.
    assert start in (last_saved, last_saved + 1), output


def numbers_after(words, output):
    return [float(number) for number in re.findall(rf"{words} ([\d.]+)", output)]
