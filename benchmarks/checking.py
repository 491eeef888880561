"""`validate` and `compile` beside the SDK, their growth with size, and the cost of a refusal."""

import sys
from pathlib import Path

from benchmarks.projects import write_project
from benchmarks.timing import AMLIO, measure, verdict

JOB = """\
experiment_name: images
display_name: run-NUMBER
code: ../src
command: >-
  python train.py --data ${{inputs.images}} --labels ${{inputs.labels}}
  --epochs ${{inputs.epochs}} --rate ${{inputs.rate}} --out ${{outputs.model}}
inputs:
  images:
    type: uri_folder
    path: azureml://datastores/blob/paths/images/NUMBER/
    mode: ro_mount
  labels:
    type: uri_file
    path: azureml:labels:NUMBER
  epochs: NUMBER
  rate: 0.01
outputs:
  model:
    type: uri_folder
environment:
  image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04:latest
  conda_file: ../conda.yml
environment_variables:
  DATASET_MOUNT_BLOCK_BASED_CACHE_ENABLED: "true"
compute: azureml:gpu-cluster
distribution:
  type: pytorch
  process_count_per_instance: 4
resources:
  instance_count: 2
"""
COMPONENT = """\
name: stage
type: command
code: ../src
environment:
  image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04:latest
  conda_file: ../conda.yml
command: python train.py --data ${{inputs.data}} --rate ${{inputs.rate}} --out ${{outputs.out}}
inputs:
  data: {type: uri_folder}
  rate: {type: number, default: 0.01}
outputs:
  out: {type: uri_folder}
"""
PIPELINE = """\
type: pipeline
display_name: run-NUMBER
settings: {default_compute: "azureml:cpu-cluster"}
inputs:
  data: {type: uri_folder, path: "azureml://datastores/blob/paths/images/NUMBER/"}
  rate: 0.NUMBER
jobs:
"""
STEP = """\
  step_NUMBER:
    component: ../components/stage.yml
    inputs:
      data: ${{parent.SOURCE}}
      rate: ${{parent.inputs.rate}}
"""
SDK_LOAD = "import sys; from azure.ai.ml import load_job; load_job(sys.argv[1])"
SDK_VALIDATE = """
import sys
from azure.ai.ml import load_job
assert all([load_job(path)._validate().passed for path in sys.argv[1:]])
"""


def run(folder: Path) -> None:
    write_project(folder)
    (folder / "jobs").mkdir()
    (folder / "pipelines").mkdir()
    (folder / "components").mkdir()
    (folder / "components/stage.yml").write_text(COMPONENT)
    jobs = [folder / f"jobs/{number}.yml" for number in range(1, 1001)]
    pipelines = [folder / "pipelines" / path.name for path in jobs]
    for job, pipeline in zip(jobs, pipelines, strict=True):
        job.write_text(JOB.replace("NUMBER", job.stem))
        pipeline.write_text(_pipeline(job.stem, steps=3))
    apart = [_job_with_own_files(folder / f"apart/{job.stem}", int(job.stem)) for job in jobs]
    for label, ours, theirs, runs in (
        ("compile, 1 file", ["compile", jobs[0]], [SDK_LOAD, jobs[0]], 15),
        ("validate, 1 file", ["validate", "--strict", jobs[0]], [SDK_VALIDATE, jobs[0]], 15),
        ("validate, 1,000 files", ["validate", folder / "jobs"], [SDK_VALIDATE, *jobs], 3),
        ("validate, 1,000 projects", ["validate", folder / "apart"], [SDK_VALIDATE, *apart], 3),
        ("validate, 1 pipeline", ["validate", pipelines[0]], [SDK_VALIDATE, pipelines[0]], 15),
        (
            "validate, 1,000 pipelines",
            ["validate", folder / "pipelines"],
            [SDK_VALIDATE, *pipelines],
            1,
        ),
    ):
        amlio, sdk = measure([[AMLIO, *ours], [sys.executable, "-c", *theirs]], runs)
        ratio = sdk.seconds / amlio.seconds
        figures = f"amlio {amlio.seconds:.3f} s, SDK {sdk.seconds:.2f} s, {ratio:.1f}x"
        print(f"{label}: {figures} (10x: {verdict(ratio >= 10)})")
    _large_code_folder(folder)
    _growth(folder)
    _steps(folder)
    _findings(folder)
    _refusals(folder)


def _job_with_own_files(folder: Path, number: int, other_files: int = 0) -> Path:
    write_project(folder, number, other_files)
    job = folder / "job.yml"
    job.write_text(JOB.replace("NUMBER", str(number)).replace("../", ""))
    return job


def _large_code_folder(folder: Path) -> None:
    jobs = [_job_with_own_files(folder / f"of-{size}", 1, size - 2) for size in (10, 10_000)]
    small, large = measure([[AMLIO, "validate", "--strict", job] for job in jobs], 15)
    ratio = large.seconds / small.seconds
    figures = f"{large.seconds:.3f} s against {small.seconds:.3f} s for 10, {ratio:.2f}x"
    print(f"validate, 10,000 files of code: {figures} (2x: {verdict(ratio <= 2)})")


def _pipeline(number: str, steps: int) -> str:
    """Each step reads the output of the one before it."""
    text, source = PIPELINE.replace("NUMBER", number), "inputs.data"
    for step in range(steps):
        text += STEP.replace("NUMBER", str(step)).replace("SOURCE", source)
        source = f"jobs.step_{step}.outputs.out"
    return text


def _steps(folder: Path) -> None:
    sizes = (1, 125, 250, 500)
    paths = [folder / f"pipelines/chain-{size}.yml" for size in sizes]
    for size, path in zip(sizes, paths, strict=True):
        path.write_text(_pipeline("1", size))
    for command in ("validate", "compile"):
        base, *costs = measure([[AMLIO, command, path] for path in paths], 5)
        for size, cost in zip(sizes[1:], costs, strict=True):
            each = (cost.seconds - base.seconds) / size
            print(f"{command}, {size} steps: {cost.seconds:.2f} s; each adds {each * 1e6:.0f} us")


def _growth(folder: Path) -> None:
    sizes = (1, 2500, 5000, 10_000)
    for size in sizes:
        references = "".join(f"  ${{{{inputs.d{n}}}}}\n" for n in range(size))
        inputs = "".join(
            f"  d{n}:\n    path: azureml://datastores/blob/paths/{n}/\n    profile: small-files\n"
            for n in range(size)
        )
        text = f"environment: azureml:e:1\ncommand: >-\n  ls\n{references}inputs:\n{inputs}"
        (folder / f"{size}.yml").write_text(text)
    for command in ("validate", "compile"):
        base, *costs = measure([[AMLIO, command, folder / f"{size}.yml"] for size in sizes], 5)
        for size, cost in zip(sizes[1:], costs, strict=True):
            time, memory = ((now - then) / size for now, then in zip(cost, base, strict=True))
            print(
                f"{command}, {size:,} inputs: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB; "
                f"each input adds {time * 1e6:.0f} us and {memory * 1024:.1f} KB"
            )


def _findings(folder: Path) -> None:
    sizes = (1, 5000, 20_000)
    for size in sizes:
        references = " ".join(f"${{{{inputs.d{n}}}}}" for n in range(size))
        (folder / f"{size}.yml").write_text(f"environment: azureml:e:1\ncommand: ls {references}\n")
    commands = [[AMLIO, "validate", folder / f"{size}.yml"] for size in sizes]
    base, *costs = measure(commands, 5, status=1)
    for size, cost in zip(sizes[1:], costs, strict=True):
        each = (cost.seconds - base.seconds) / size
        print(f"{size:,} undefined references: {cost.seconds:.2f} s; each adds {each * 1e6:.0f} us")


def _refusals(folder: Path) -> None:
    levels = (f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, 30))
    for label, text in {
        "100 MB": "a: b\n" * 20_000_000,
        "10 MB of list items": "a:\n" + "- 1\n" * 2_600_000,
        "10 MB of keys": "".join(f"k{n}: {n}\n" for n in range(600_000)),
        "10 MB of nesting": "a: " + "[" * 10_000_000,
        "nested aliases": "l0: &l0 x\n" + "".join(levels),
    }.items():
        (folder / "big.yml").write_text(text)
        (cost,) = measure([[AMLIO, "validate", folder / "big.yml"]], 3, status=1)
        met = verdict(cost.seconds < 5 and cost.megabytes < 500)
        print(
            f"refusing {label}: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB (5 s, 500 MB: {met})"
        )
