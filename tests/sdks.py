"""`make test-sdks`: tests with the oldest and the newest azure-ai-ml that pyproject.toml allows.

Each gets a temporary environment, so this needs the package index. The arguments go to pytest, and
the variable FENCE holds the command that keeps the tests on loopback. SDKS says which to take.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
UV = Path(sys.executable).with_name("uv")
TEST_TOOLS = ("hypothesis", "pytest", "pytest-timeout", "trustme")
SHOW_VERSION = "from importlib.metadata import version; print(version('azure-ai-ml'))"


def found_in(name, pattern):
    return re.search(pattern, (REPOSITORY / name).read_text(encoding="utf-8"), re.M)[1]


def install(sdk, folder):
    """Makes an environment with the newest dependencies that fit, and returns its Python."""
    python = folder / "bin/python"
    blobs = found_in(
        "constraints.txt", r"^(azure-storage-blob==\S+)"
    )  # The one that Azurite takes.
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    packages = ["--editable", REPOSITORY, sdk, blobs, *TEST_TOOLS]
    subprocess.run([UV, "pip", "install", "--quiet", "--python", python, *packages], check=True)
    return python


def passes_with(sdk, arguments):
    with tempfile.TemporaryDirectory() as folder:
        python = install(sdk, Path(folder))
        version = subprocess.check_output([python, "-c", SHOW_VERSION], text=True).strip()
        print(f"azure-ai-ml {version}", flush=True)
        fence = shlex.split(os.environ["FENCE"])
        done = subprocess.run([*fence, python, "-m", "pytest", "-q", *arguments], cwd=REPOSITORY)
        return done.returncode == 0


if __name__ == "__main__":
    os.environ.pop("CI", None)  # No extra is installed, so the tests that need one are skipped.
    oldest = "azure-ai-ml==" + found_in("pyproject.toml", r'"azure-ai-ml>=([\d.]+)')
    versions = {"oldest": oldest, "newest": "azure-ai-ml"}
    sdks = [versions[name] for name in os.environ["SDKS"].split()]
    failed = [sdk for sdk in sdks if not passes_with(sdk, sys.argv[1:])]
    if failed:
        sys.exit(f"tests failed with {' and '.join(failed)}")
