"""Read rate from one account and from four, and what the prologue costs."""

import json
import os
import re
import statistics
import subprocess
from pathlib import Path

import yaml

from benchmarks.timing import AMLIO, measure, verdict
from tests.support.azurite import Azurite
from tests.support.proxy import Certificates, Proxy

RANKS, FILES, FILE_BYTES, ACCOUNT_BYTES_PER_SECOND = 8, 32, 2 * 2**20, 4 * 2**20
READER = """
import json, os, sys, time, requests
url, out, files = sys.argv[1:]
rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
open(f"{out}/{rank}.ready", "w").close()
while len([name for name in os.listdir(out) if name.endswith(".ready")]) < size:
    time.sleep(0.01)
start, session = time.time(), requests.Session()
read = sum(len(session.get(f"{url}/{n}").content) for n in range(rank, int(files), size))
json.dump([start, time.time(), read], open(f"{out}/{rank}.json", "w"))
"""


def run(folder: Path) -> None:
    certificates = Certificates(folder)
    azurite = Azurite(certificates)
    proxy = Proxy(certificates, azurite.port, bytes_per_second=ACCOUNT_BYTES_PER_SECOND)
    try:
        files = {f"data/{n}": os.urandom(FILE_BYTES) for n in range(FILES)}
        urls = []
        for account in ("east1", "east2", "east3", "east4"):
            azurite.container(account, files, name="bench", public=True)
            urls.append(f"https://{account}.blob.core.windows.net/bench/data")
        (folder / "src").mkdir()
        (folder / "src/read.py").write_text(READER)
        rates = {
            count: statistics.median(_read_rate(folder, proxy, urls[:count]) for _ in range(3))
            for count in (1, 4)
        }
    finally:
        proxy.stop()
        azurite.stop()
    gain = rates[4] / rates[1]
    figures = f"1 replica {rates[1] / 2**20:.2f} MB/s, 4 replicas {rates[4] / 2**20:.2f} MB/s"
    print(f"{figures}, {gain:.2f}x (3.6x: {verdict(gain >= 3.6)})")
    _prologue(folder)


def _job(folder: Path, command: str, data: dict[str, object], **fields: object) -> Path:
    job = {"command": command, "environment": "azureml:e:1", "inputs": {"data": data}, **fields}
    job["distribution"] = {"type": "pytorch", "process_count_per_instance": RANKS}
    (folder / "job.yml").write_text(yaml.safe_dump(job))
    return folder / "job.yml"


def _read_rate(folder: Path, proxy: Proxy, urls: list[str]) -> float:
    command = f"python read.py ${{{{inputs.data}}}} ${{{{outputs.out}}}} {FILES}"
    data = {"replicas": urls, "mode": "direct"}
    job = _job(folder, command, data, code="src", outputs={"out": None})
    arguments = [AMLIO, "submit", job, "--local", "--format", "json"]
    done = subprocess.run(arguments, env=os.environ | proxy.environment, capture_output=True)
    reports = Path(json.loads(done.stdout)["outputs"]["out"]).glob("*.json")
    starts, ends, sizes = zip(*(json.loads(path.read_text()) for path in reports), strict=True)
    assert sum(sizes) == FILES * FILE_BYTES
    return sum(sizes) / (max(ends) - min(starts))


def _prologue(folder: Path) -> None:
    crowded = folder / "crowded"
    crowded.mkdir()
    for number in range(100_000):
        (crowded / str(number)).touch()
    replicas = [f"azureml://datastores/east{n}/paths/data/" for n in range(4)]
    job = _job(folder, "true ${{inputs.data}}", {"replicas": replicas})
    compiled = yaml.safe_load(subprocess.check_output([AMLIO, "compile", job]))["command"]
    command = re.sub(r"\$\{\{[^}]*\}\}", str(crowded), compiled)
    for shell in ("bash", "dash"):
        start = ["env", "RANK=5", f"WORLD_SIZE={RANKS}", shell, "-c"]
        bare, full = measure([[*start, f"true {crowded}"], [*start, command]], 41)
        added = (full.seconds - bare.seconds) * 1000
        print(
            f"prologue of {compiled.rindex('; true')} bytes under {shell}: {added:.1f} ms more "
            f"than the bare command's {bare.seconds * 1000:.1f} ms (50 ms: {verdict(added <= 50)})"
        )
