"""Runs a step of action.yml in the way that GitHub's runner does."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.support.cli import Result
from tests.support.components import REPOSITORY

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


def run_step(name, inputs, context, **variables):
    """`context` has the expressions that are no inputs. The current folder is the workspace."""
    assert inputs.keys() <= ACTION["inputs"].keys()
    values = {key: inputs.get(key, each["default"]) for key, each in ACTION["inputs"].items()}
    context = context | {f"inputs.{key}": value for key, value in values.items()}

    def filled(text):
        return re.sub(r"\$\{\{ *(.*?) *\}\}", lambda found: str(context[found[1]]), text)

    step = STEPS[name]
    variables |= {key: filled(value) for key, value in step["env"].items()}
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "step.sh")
        script.write_text(filled(step["run"]))
        done = subprocess.run(
            [step["shell"], "--noprofile", "--norc", "-e", "-o", "pipefail", script],
            env=os.environ | {"GITHUB_WORKSPACE": os.getcwd()} | variables,
            capture_output=True,
            text=True,
        )
    return Result(done.returncode, done.stdout, done.stderr)
