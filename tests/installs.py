"""`make test-installs`: the core, each extra and all, from a wheel and git, on each Python named.

It installs the last commit with the newest dependencies that fit, so it needs the package index.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
UV = str(Path(sys.executable).with_name("uv"))
PACK = "amlio dataset pack job/data ds && amlio dataset query ds 'SELECT COUNT(*) FROM dataset'"
TRANSFORM = "echo 'def f(s): return {\"n\": 1}' > f.py && amlio dataset transform ds f.py:f"
# Both solvers start, and say that nothing answers at this address.
NOWHERE = "http://127.0.0.1:9"
CONDA_JOB = (
    f"export CONDA_CHANNEL_ALIAS={NOWHERE} PIP_INDEX_URL={NOWHERE}/simple && "
    "echo '{command: ls, environment: {image: condaforge/miniforge3,"
    " conda_file: {dependencies: [python=3.11, pip, {pip: [six]}]}}}' > env.yml"
)
LOGGING_JOB = (
    "export MLFLOW_DISABLE_TELEMETRY=true && mkdir m && "
    "echo 'import mlflow; mlflow.log_metric(\"loss\", 2)' > m/m.py && "
    "echo '{name: m, code: m, command: python m.py, environment: azureml:e:1}' > m.yml"
)
USES = {
    "mount": "amlio tune job/job.yml --budget 0 --set inputs.epochs=1",
    "datasets": f"{PACK} && {TRANSFORM} && amlio dataset export ds shards",
    "ingest": f"{PACK} && amlio dataset airbyte spec",
    "ray": f"{PACK} && {TRANSFORM} --engine ray",
    "tracking": f"{LOGGING_JOB} && amlio submit m.yml --local && amlio status m | grep 'loss *2'",
    "envs": f"{CONDA_JOB} && amlio validate env.yml --resolve 2>&1 | grep -c 'as http' | grep 2",
}
CORE = """amlio init multi-epoch job && amlio validate job --strict && amlio doctor --local
amlio submit job/job.yml --local && amlio submit job/job.yml --dry-run"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")


def check(python, package, extra, folder):
    run(UV, "venv", "--python", python, folder / "venv")
    wanted = f"amlio[{extra}] @ {package}" if extra else f"amlio @ {package}"
    run(UV, "pip", "install", "--python", folder / "venv", wanted)
    variables = {"PATH": f"{folder}/venv/bin:{os.environ['PATH']}", "AMLIO_HOME": f"{folder}/home"}
    variables |= {"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential", "HOME": str(folder)}
    scripts = [f"rm -rf ds shards; {use}" for name, use in USES.items() if extra in (name, "all")]
    if not extra:
        scripts = ["amlio dataset info ds 2>&1 | grep 'amlio.datasets.'"]
    fence = ("sh", REPOSITORY / "tests/support/loopback-only")
    run(
        *fence,
        "sh",
        "-ec",
        "\n".join([CORE, *scripts]).replace(" && ", "\n"),
        cwd=folder,
        env=variables,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run("git", "clone", REPOSITORY, clone := Path(scratch, "clone"))
        run(UV, "build", "--wheel", "--out-dir", scratch, clone)
        (wheel,) = Path(scratch).glob("*.whl")
        for python in sys.argv[1:]:
            for source, package in {
                "wheel": wheel.as_uri(),
                "git": f"git+{clone.as_uri()}",
            }.items():
                for extra in (None, *USES, "all"):
                    with tempfile.TemporaryDirectory() as folder:
                        check(python, package, extra, Path(folder))
                    print(f"{python}, {source}, {extra or 'core'}: works", flush=True)
