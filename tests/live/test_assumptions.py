"""What amlio assumes of Azure ML. Each job fails if its assumption does not hold.

`make test-live` runs them on a real workspace, and `make test` on this machine.
"""

import os
import re
import uuid

import pytest

from tests.support.cli import amlio, job_file, tree, write

pytestmark = pytest.mark.timeout(3600)


def run(where, script, arguments, **fields):
    """The job's name, and all that was printed."""
    write("src/main.py", f"import os, sys\nfrom pathlib import Path\n{script}")
    compute = os.environ.get("AMLIO_LIVE_COMPUTE") if "--local" not in where else None
    job_file(
        f"python3 main.py {arguments}",
        code="src",
        environment={"image": "library/python:3.12"},
        experiment_name="amlio-live",
        limits={"timeout": 900},
        **({"compute": f"azureml:{compute}"} if compute else {}),
        **fields,
    )
    result = amlio("submit", "job.yml", *where, "--stream", "--format", "json")
    assert result.status == 0 and result.json["status"] == "Completed", result.stderr
    return result.json["name"], result.stderr


def test_input_modes(where):
    for name in ("data/a.txt", "data/deep/b.txt", "data/deep/left-out.bin"):
        write(name, name)
    inputs = {
        mode: {"type": "uri_folder", "path": "data", "mode": mode}
        for mode in ("ro_mount", "download")
    }
    for mode in ("eval_mount", "eval_download"):
        inputs[mode] = {"type": "mltable", "paths": ["data/a.txt", "data/deep/*.txt"], "mode": mode}
    inputs["direct"] = {"type": "uri_folder", "path": upload(where, "direct"), "mode": "direct"}
    script = """
*folders, uri = sys.argv[1:]
for folder in folders[:3]:
    assert Path(folder, "deep/b.txt").read_text() == "data/deep/b.txt", os.listdir(folder)
names = [sorted(f.name for f in Path(each).rglob("*") if f.is_file()) for each in folders]
assert names == [["a.txt", "b.txt", "left-out.bin"]] * 2 + [["a.txt", "b.txt"]] * 2, names
assert "://" in uri, uri
"""
    run(where, script, " ".join("${{inputs." + name + "}}" for name in inputs), inputs=inputs)


def test_profile(where):
    write("data/a.bin", bytes(range(256)) * 4096)
    script = """
assert os.environ["DATASET_MOUNT_BLOCK_BASED_CACHE_ENABLED"] == "true"
assert Path(sys.argv[1], "a.bin").read_bytes() == bytes(range(256)) * 4096
"""
    data = {"type": "uri_folder", "path": "data", "profile": "sequential"}
    run(where, script, "${{inputs.data}}", inputs={"data": data})


def test_prefetch(where):
    """Also that the node's shell takes so long a command, and that its line reaches the log."""
    for number in range(40):
        write(f"data/{number % 4}/file {number}", "12345")
    script = """
import time

def is_prefetching(process):
    try:
        return b"AMLIO_PREFETCH=1" in (process / "environ").read_bytes()
    except OSError:
        return False

time.sleep(0.5)
while any(map(is_prefetching, Path("/proc").glob("[0-9]*"))):
    time.sleep(0.1)
assert Path(sys.argv[1], "3/file 39").read_text() == "12345"
"""
    data = {"type": "uri_folder", "path": "data", "prefetch": "data"}
    _, printed = run(where, script, "${{inputs.data}}", inputs={"data": data})
    assert re.search(r"prefetch of data read 40 files, 200 bytes, in \d+ s$", printed, re.MULTILINE)


def test_references(where, capsys):
    """Also reports two things that the documentation leaves open."""
    write("data/a.txt", "1")
    script = """
bare, double, single = sys.argv[1:]
for folder in (bare, double, os.environ["DATA"], os.environ["AZURE_ML_INPUT_FETCHED"]):
    assert Path(folder, "a.txt").read_text() == "1", folder
print("seen: a download input's reference arrives as", "a variable" if "$" in single else "a path")
block_mode = os.environ.get("DATASET_MOUNT_BLOCK_BASED_CACHE_ENABLED", "unset")
print("seen: with no profile, DATASET_MOUNT_BLOCK_BASED_CACHE_ENABLED is", block_mode)
"""
    name, printed = run(
        where,
        script,
        """${{inputs.fetched}} "${{inputs.fetched}}" '${{inputs.fetched}}'""",
        inputs={
            "fetched": {"type": "uri_folder", "path": "data", "mode": "download"},
            "mounted": {"type": "uri_folder", "path": "data", "mode": "ro_mount"},
        },
        environment_variables={"DATA": "${{inputs.fetched}}"},
        amlio={"preflight": True, "ignore": ["unused-input"]},
    )
    seen = re.findall(r"seen: (.*)", printed)
    assert len(seen) == 2
    # The mount may have settings that the job's own process is not given.
    assert amlio("download", name, "--out", "logs", *where).status == 0
    logged = re.findall(
        rb"block_based_reading_options: (None|Some)", b"".join(tree("logs").values())
    )
    mode = {b"None": "off", b"Some": "on"}[logged[0]] if logged else "not stated"
    if "--local" not in where:
        with capsys.disabled():
            print("", *seen, f"in the data runtime's log, block mode is {mode}", sep="\n")


def test_replicas(where):
    write("data/a.txt", "same")
    script = """
import amlio_runtime
chosen = sys.argv[1]
assert amlio_runtime.world_size() == 2 and amlio_runtime.input_path("data") == chosen
assert Path(chosen, "a.txt").read_text() == "same"
Path(amlio_runtime.output_path("chosen"), str(amlio_runtime.rank())).write_text(Path(chosen).name)
"""
    name, _ = run(
        where,
        script,
        "${{inputs.data}}",
        inputs={
            "data": {"type": "uri_folder", "replicas": [upload(where, "a"), upload(where, "b")]}
        },
        outputs={"chosen": {"type": "uri_folder", "mode": "rw_mount"}},
        distribution={"type": "pytorch"},
        resources={"instance_count": 2},
        amlio={"helpers": True, "preflight": True, "ignore": ["same-account"]},
    )
    chosen = downloaded(where, name)
    assert chosen["chosen/0"] != chosen["chosen/1"]


def test_outputs(where):
    mark = uuid.uuid4().hex
    outputs = {
        "mounted": {"type": "uri_folder", "mode": "rw_mount"},
        "named": {"type": "uri_folder", "mode": "upload", "name": "amlio-live-result"},
    }
    script = f"for folder in sys.argv[1:]: Path(folder, 'mark').write_text('{mark}')"
    name, _ = run(where, script, "${{outputs.mounted}} ${{outputs.named}}", outputs=outputs)
    assert downloaded(where, name) == {f"{each}/mark": mark.encode() for each in outputs}
    latest = {"type": "uri_folder", "path": "azureml:amlio-live-result@latest"}
    script = f"assert Path(sys.argv[1], 'mark').read_text() == '{mark}'"
    run(where, script, "${{inputs.latest}}", inputs={"latest": latest})


def upload(where, name):
    uri = f"azureml://datastores/workspaceblobstore/paths/amlio-live/{uuid.uuid4().hex}/{name}/"
    result = amlio("replicate", "data", uri, *where)
    assert result.status == 0, result.stderr
    return uri


def downloaded(where, name):
    result = amlio("download", name, "--out", "fetched", *where)
    assert result.status == 0, result.stderr
    return tree("fetched/named-outputs")
