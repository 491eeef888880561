"""What `pull` assumes of a workspace's description of a job.

`make test` runs this on the loopback workspace. That shows that the test works, and no more.
"""

import os

import pytest

from tests.live.conftest import live_flags
from tests.support.cli import amlio, job_file, write
from tests.support.workspace import FLAGS

pytestmark = pytest.mark.timeout(3600)


@pytest.fixture(params=["loopback", pytest.param("azure", marks=pytest.mark.live)])
def flags(request):
    if request.param == "azure":
        return live_flags()
    request.getfixturevalue("workspace")
    return FLAGS


def run_and_pull(path, flags):
    ended = amlio("submit", path, *flags, "--stream", "--format", "json")
    assert ended.json["status"] == "Completed", ended.stderr
    return amlio("pull", ended.json["name"], *flags)


def test_a_finished_job_is_pulled_whole_and_runs_again(flags):
    write("src/main.py", "import sys\nassert sys.argv[1] == '1.10', sys.argv\n")
    compute = os.environ.get("AMLIO_LIVE_COMPUTE") if flags is not FLAGS else None
    job_file(
        "python3 main.py ${{inputs.version}} ${{outputs.out}}",
        code="src",
        environment={"image": "library/python:3.12"},
        inputs={"version": "1.10"},
        outputs={"out": {"type": "uri_folder"}},
        experiment_name="amlio-live",
        limits={"timeout": 900},
        **({"compute": f"azureml:{compute}"} if compute else {}),
    )
    first = run_and_pull("job.yml", flags)
    assert first.stderr == "", "Azure adds something that pull does not know"
    assert first.yaml["outputs"] == {"out": {"type": "uri_folder", "mode": "rw_mount"}}
    assert not {"tags", "properties", "services"} & first.yaml.keys()

    second = run_and_pull(write("again/job.yml", first.stdout.encode()), flags)
    assert second.yaml == first.yaml
