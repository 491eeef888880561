"""Local pipelines: what `--parallel` gains, and how soon a pipeline ends with `--reuse`."""

import os
import subprocess
from pathlib import Path

import yaml

from benchmarks.timing import AMLIO, measure, verdict

_BUSY = "total = 0\nfor number in range(100_000_000):\n    total += number\n"
_PASS_ON = """\
import shutil, sys, time
time.sleep(1)
shutil.copytree(sys.argv[1], sys.argv[2], dirs_exist_ok=True)
"""
_STEPS, _FILES, _FILE_BYTES = 10, 100, 100_000


def run(folder: Path) -> None:
    _parallel(folder / "parallel")
    _reuse(folder / "reuse")


def _submit(folder: Path, script: str, steps: dict[str, dict]) -> list[object]:
    (folder / "src").mkdir(parents=True)
    (folder / "src/step.py").write_text(script)
    shared = {"code": "src", "environment": {"image": "python:3.11"}}
    jobs = {name: shared | step for name, step in steps.items()}
    (folder / "job.yml").write_text(yaml.safe_dump({"type": "pipeline", "jobs": jobs}))
    return [AMLIO, "submit", folder / "job.yml", "--local"]


def _parallel(folder: Path) -> None:
    submit = _submit(folder, _BUSY, {name: {"command": "python step.py"} for name in "ab"})
    step = f"{Path(AMLIO).with_name('python')} {folder}/src/step.py"
    in_turn, at_once, shell_in_turn, shell_at_once = measure(
        [
            submit,
            [*submit, "--parallel", 2],
            ["sh", "-c", f"{step}; {step}"],
            ["sh", "-c", f"{step} & {step}; wait"],
        ],
        runs=5,
    )
    gain = in_turn.seconds / at_once.seconds
    print(
        f"two busy steps: {in_turn.seconds:.2f} s in turn, {at_once.seconds:.2f} s with "
        f"--parallel 2: {gain:.2f}x (at least 1.7: {verdict(gain >= 1.7)})"
    )
    print(
        f"the same from a shell: {shell_in_turn.seconds:.2f} s and {shell_at_once.seconds:.2f} s: "
        f"{shell_in_turn.seconds / shell_at_once.seconds:.2f}x"
    )


def _reuse(folder: Path) -> None:
    (folder / "data").mkdir(parents=True)
    for number in range(_FILES):
        (folder / f"data/{number}").write_bytes(os.urandom(_FILE_BYTES))
    steps, source = {}, {"type": "uri_folder", "path": "data"}
    for number in range(_STEPS):
        steps[f"step{number}"] = {
            "command": "python step.py ${{inputs.data}} ${{outputs.data}}",
            "inputs": {"data": source},
            "outputs": {"data": {"type": "uri_folder"}},
        }
        source = f"${{{{parent.jobs.step{number}.outputs.data}}}}"
    submit = _submit(folder, _PASS_ON, steps)
    (in_full,) = measure([submit], runs=1)
    said = subprocess.run([*submit, "--reuse"], capture_output=True, text=True, check=True).stderr
    assert said.count("nothing has changed") == _STEPS, said
    (reused,) = measure([[*submit, "--reuse"]], runs=9)
    print(
        f"ten steps: {in_full.seconds:.1f} s in full, {reused.seconds:.2f} s reused: "
        f"{in_full.seconds / reused.seconds:.0f}x (within 2 s: {verdict(reused.seconds <= 2)})"
    )
