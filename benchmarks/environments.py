"""`--env job` and `validate --resolve`, cold and cached, beside `micromamba create`.

It needs micromamba, and reaches conda-forge and the package index.
"""

import json
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import yaml

from benchmarks.timing import AMLIO, measure, verdict

CONDA_FILES = {
    "conda only": ["python=3.10", "numpy", "pandas", "scikit-learn"],
    "conda and pip": ["python=3.10", "pip", {"pip": ["pandas", "scikit-learn", "mlflow-skinny"]}],
}
COLD_RUNS, CACHED_RUNS = 3, 9
MOST_SECONDS_ADDED = 0.3


def run(folder: Path) -> None:
    if shutil.which("micromamba") is None:
        print("skipped: micromamba is not installed")
        return
    for number, (name, dependencies) in enumerate(CONDA_FILES.items()):
        job, conda_file = _write_job(folder / str(number), dependencies)
        ours, theirs, solves = [], [], []
        for _ in range(COLD_RUNS):  # They take turns, so that a busy moment falls on both.
            theirs.append(_micromamba_seconds(conda_file, folder / "micromamba"))
            solves.append(_cold_solve_seconds(job))
            ours.append(_cold_build_seconds(job))
        cold, peer = statistics.median(ours), statistics.median(theirs)
        print(
            f"{name}, cold: the whole run takes {cold:.1f} s, micromamba create {peer:.1f} s, "
            f"{cold / peer:.2f}x ({verdict(cold <= peer)})"
        )
        cached, plain = measure([_submit(job, "--env", "job"), _submit(job)], CACHED_RUNS)
        added = cached.seconds - plain.seconds
        print(
            f"{name}, cached: {cached.seconds:.2f} s, without --env {plain.seconds:.2f} s, "
            f"{added:+.2f} s ({verdict(added <= MOST_SECONDS_ADDED)})"
        )
        _report_resolving(name, job, statistics.median(solves), peer)


def _report_resolving(name: str, job: Path, cold: float, build: float) -> None:
    _solve(job)  # The last cold build emptied the cache.
    cached, offline = measure([_validate(job, "--resolve"), _validate(job)], CACHED_RUNS)
    print(
        f"{name}, --resolve: {cold:.1f} s cold, {cold / build:.2f}x micromamba create; "
        f"{cached.seconds:.2f} s cached, and {offline.seconds:.2f} s without --resolve"
    )


def _write_job(folder: Path, dependencies: list[object]) -> tuple[Path, Path]:
    conda = {"channels": ["conda-forge", "nodefaults"], "dependencies": dependencies}
    image = "mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04"
    job = {"command": "python -c pass", "environment": {"image": image, "conda_file": "conda.yml"}}
    folder.mkdir()
    (folder / "conda.yml").write_text(yaml.safe_dump(conda))
    (folder / "job.yml").write_text(yaml.safe_dump(job))
    return folder / "job.yml", folder / "conda.yml"


def _submit(job: Path, *flags: str) -> list[object]:
    return [AMLIO, "submit", job, "--local", *flags]


def _validate(job: Path, *flags: str) -> list[object]:
    return [AMLIO, "validate", job, *flags]


def _solve(job: Path) -> None:
    command = _validate(job, "--resolve", "--format", "json")
    report = json.loads(subprocess.check_output(list(map(str, command))))
    # A solve that is skipped, as when a registry is down, would pass for a quick one.
    assert not report["skipped"], report["skipped"]


def _cold_solve_seconds(job: Path) -> float:
    shutil.rmtree(os.environ["AMLIO_HOME"], ignore_errors=True)
    start = time.perf_counter()
    _solve(job)
    return time.perf_counter() - start


def _cold_build_seconds(job: Path) -> float:
    shutil.rmtree(os.environ["AMLIO_HOME"], ignore_errors=True)
    return _seconds(_submit(job, "--env", "job"), {})


def _micromamba_seconds(conda_file: Path, root: Path) -> float:
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    caches = {
        "MAMBA_ROOT_PREFIX": str(root),
        "CONDA_PKGS_DIRS": str(root / "pkgs"),
        "PIP_CACHE_DIR": str(root / "pip"),
        "XDG_CACHE_HOME": str(root / "cache"),
    }
    return _seconds(["micromamba", "create", "--yes", "-p", root / "env", "-f", conda_file], caches)


def _seconds(command: list[object], variables: dict[str, str]) -> float:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return time.perf_counter() - start
