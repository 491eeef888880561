"""Local runs through the real data runtime and FUSE."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from amlio.mounts.simulated_store import SimulatedStore
from amlio.system.mount_table import mounts_under
from amlio.vocabulary.settings import SETTINGS
from tests.support.cli import AMLIO, amlio, job_file, tree, wait_until, write

DATA = {"d": {"path": "data"}}


def run(*arguments):
    return amlio("submit", "job.yml", "--local", *arguments)


def processes_of(home):
    found = psutil.process_iter(["environ", "status"])
    return [
        each
        for each in found
        if any(name.startswith("AMLIO_RUN_") for name in each.info["environ"] or ())
        and each.info["environ"].get("AMLIO_HOME") == str(home)
        and each.info["status"] != psutil.STATUS_ZOMBIE
    ]


def test_inputs_and_outputs_are_real_mounts_with_the_profile_in_force(mounts, home):
    write("data/a", "1")
    command = "stat -f -c %T ${{inputs.d}} ${{outputs.o}}; touch ${{inputs.d}}/b"
    inputs = {"d": {"path": "data", "profile": "sequential"}}
    job_file(command, name="j", inputs=inputs, outputs={"o": None})
    result = run()
    assert result.stdout == "fuseblk\nfuseblk\n" and "Read-only file system" in result.stderr
    (log,) = home.glob("jobs/j/system_logs/data_capability/d/rslex.log.*")
    assert "buffered_blocks_count: 80" in log.read_text() and "copies" not in result.stderr


def test_a_mount_shows_each_file_byte_for_byte(mounts):
    files = {f"many/{n}": b"x" for n in range(5100)}
    files |= {"a b/100% #?&<é>+.bin": os.urandom(5_000_000), "empty": b"", "many.txt": b"1"}
    for name, content in files.items():
        write(f"data/{name}", content)
    Path("data/link").symlink_to(write("outside", "2").absolute())
    command = "cd ${{inputs.d}}; ls many | wc -l; cp -r a* empty many.txt link ${{outputs.o}}"
    job_file(command, inputs=DATA, outputs={"o": {"path": "azureml://datastores/s/paths/o"}})
    for profile in ("random-seek", "sparse-seek"):
        assert run("--profile", profile, "--datastore", f"s={profile}").stdout == "5100\n"
        expected = {name: content for name, content in files.items() if "many/" not in name}
        assert tree(f"{profile}/o") == expected | {"link": b"2"}


@pytest.mark.parametrize("name", ["back\\slash", "new\nline", " padded ", "a*[b]", "dot."])
def test_a_file_with_an_odd_name_still_arrives(mounts, name):
    write(f"data/{name}", "1")
    job_file("cat ${{inputs.d}}/*", inputs=DATA)
    assert run().stdout == "1"


def test_without_the_runtime_it_copies_and_says_so_once():
    write("data/a", "1")
    job_file(
        "cat ${{inputs.d}}/a ${{inputs.e}}/a", inputs=DATA | {"e": DATA["d"]}, outputs={"o": None}
    )
    hidden = "import sys; sys.modules['mltable'] = None; from amlio.cli import main; main()"
    for arguments, status in ((["submit", "--local"], 0), (["tune"], 1)):
        done = subprocess.run(
            [sys.executable, "-c", hidden, *arguments, "job.yml"], capture_output=True
        )
        assert (done.returncode, done.stderr.count(b'pip install ".[mount]"')) == (status, 1)
        assert done.stdout == (b"" if status else b"11")


def test_when_mounting_fails_it_copies(mounts):
    write("data/a", "1")
    job_file("cp ${{inputs.d}}/a ${{outputs.o}}", inputs=DATA, outputs={"o": None})
    broken = 'mount --bind /dev/null /dev/fuse && exec "$@"'
    command = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        broken,
        "sh",
        *AMLIO,
        "submit",
        "job.yml",
        "--local",
    ]
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs the right to make a mount namespace")
    done = subprocess.run([*command, "--format", "json"], capture_output=True, text=True)
    assert done.returncode == 0 and done.stderr.count("using copies in place of mounts") == 1
    assert tree(json.loads(done.stdout)["outputs"]["o"]) == {"a": b"1"}


@pytest.mark.parametrize("ending", ["exit 0", "exit 3", "timeout", signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_behind_and_the_output_survives(mounts, home, ending):
    write("data/a", "1")
    last = ending if str(ending).startswith("exit") else "exec sleep 300"
    limits = {"timeout": 1 if ending == "timeout" else 600}
    output = {"path": "azureml://datastores/s/paths/o"}
    # After `ready` the mounts may break at any moment, so nothing more may touch them.
    command = "echo 1 > ${{outputs.o}}/kept; cd ${{inputs.d}}; exec <a; echo ready; " + last
    job_file(command, name="j", inputs=DATA, outputs={"o": output}, limits=limits)
    with subprocess.Popen(
        [*AMLIO, "submit", "job.yml", "--local"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        if isinstance(ending, signal.Signals):
            assert len(mounts_under(home)) == 2
            # A kill may take the runtime too, which leaves dead mounts.
            for each in processes_of(home) if ending == signal.SIGKILL else ():
                if "runpy" in " ".join(each.cmdline()):
                    each.kill()
            process.send_signal(ending)
    if ending == signal.SIGKILL:
        wait_until(lambda: mounts_under(home) and processes_of(home))
        job_file("true")
        assert run().status == 0
        assert json.loads((home / "jobs/j/job.json").read_text())["status"] == "Failed"
    assert (mounts_under(home), processes_of(home)) == ([], [])
    assert tree(home / "datastores/s") == {"o/kept": b"1\n"}


def test_an_input_is_unmounted_without_waiting_for_what_prefetch_asked_for(
    mounts, home, monkeypatch
):
    asked, job_is_over, paced = Path("asked").absolute(), threading.Event(), SimulatedStore.paced

    def stalled(store, chunks):
        asked.touch()
        job_is_over.wait()
        return paced(store, chunks)

    monkeypatch.setattr(SimulatedStore, "paced", stalled)
    write("data/a", "1")
    job_file(
        f"until [ -e {asked} ]; do sleep 0.02; done # ${{{{inputs.d}}}}",
        inputs={"d": {"path": "data", "prefetch": "data"}},
        environment_variables={SETTINGS["unmount_timeout_seconds"].variable: "3000"},
    )
    last_resort = threading.Timer(60, job_is_over.set)
    last_resort.start()
    try:
        assert run().status == 0 and not job_is_over.is_set()
    finally:
        last_resort.cancel()
        job_is_over.set()
    assert mounts_under(home) == []
