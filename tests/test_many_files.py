"""Many files are checked on several cores, with the result that one core gives."""

import os
import sys

import pytest

from tests.support.cli import amlio_process, write

SECRET = "Zx9fK2mQ7pLw4Rt8Vb3N"
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)


def test_the_report_does_not_depend_on_the_cores():
    write("src/train.py", "%time\n")
    write("c.yml", "type: command\nname: c\ncommand: ls ${{inputs.x}}\nenvironment: azureml:e:1\n")
    write(
        "p.yml",
        "type: pipeline\nsettings: {default_compute: azureml:c}\njobs: {a: {component: c.yml}}",
    )
    job = "environment: azureml:e:1\ncode: src\ncommand: python train.py\n"
    for number in range(120):
        write(f"{number:03}.yml", job + f"owner: {number}\n")
    # Neighbours go to different processes, and only one of each pair shows that this is a secret.
    for name, other, secret in ("000", "001", SECRET), ("003", "002", SECRET[::-1]):
        write(f"{name}.yml", job + f"environment_variables: {{API_KEY: {secret}}}\n")
        write(f"{other}.yml", job + f"owner: {secret}\n")

    several = amlio_process("validate", ".")
    one_core = {min(os.sched_getaffinity(0))}
    one = amlio_process("validate", ".", preexec_fn=lambda: os.sched_setaffinity(0, one_core))

    assert several == one and several.stdout.count("[unknown-key]") == 118
    assert SECRET not in several.stdout and SECRET[::-1] not in several.stdout
