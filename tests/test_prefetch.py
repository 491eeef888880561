"""`prefetch` as a node runs it, under each shell, and on a real mount."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
import yaml

from amlio.vocabulary.settings import SETTINGS, cache_under
from tests.support.cli import amlio, folder_input, job_file, wait_until, write
from tests.support.nodes import filled, folders, on_node, programs, tf_config

KB = 1024
UNTIL_TOLD = "read -r _ || true"
"""A command that goes on until its stdin is closed."""
ODD_NAMES = (
    *(
        "plain",
        "-n",
        " a b ",
        "new\nline",
        "ends\n",
        "\n",
        "a\n/12 b",
        "d/\n7 e",
        "*",
        "$(touch x)",
    ),
    *("q'\"`", "back\\n", "%s", "é", os.fsdecode(b"\x81\x88\xff"), ".hidden/deep/er/file"),
)


def compiled(command=UNTIL_TOLD, prefetch="data", settings=None, data=None, **fields):
    port = {**(data or folder_input()), "prefetch": prefetch}
    options = {"settings": settings or {}, "ignore": ["unused-input", "same-account"]}
    job_file(command, inputs={"d": port}, amlio=options, **fields)
    return amlio("compile", "job.yml").yaml["command"]


def data_folder(sizes):
    for name, size in sizes.items():
        write(f"data/{name}", b"x" * size)
    return Path("data").absolute()


def stand_in(program, script):
    """Puts a program in front of the node's own. `$REAL` is the one that it hides."""
    path = write(f"bin/{program}", f"#!/bin/sh\nREAL={shutil.which(program)}\n{script}\n")
    path.chmod(0o755)


def started(shell, command, paths, **variables):
    for folder in ("tmp", "bin"):
        Path(folder).mkdir(exist_ok=True)
    if not Path("bin/sh").exists():
        Path("bin/sh").symlink_to(shell)  # On some images, `sh` is bash.
    environment = {"PATH": f"{Path('bin').absolute()}:{programs(shell)}", "TMPDIR": "tmp"}
    environment |= {"TEST_FOLDER": os.getcwd(), **{k: str(v) for k, v in variables.items()}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    arguments = [shell, "-c", filled(command, paths)]
    return subprocess.Popen(arguments, env=environment, start_new_session=True, **pipes)


def last_line(shell, command, *paths, **variables):
    """What prefetch says when it is left to finish. It must say nothing else."""
    process = started(shell, command, paths, **variables)
    line = process.stderr.readline().decode()
    assert process.communicate() == (b"", b"") and process.returncode == 0
    assert not os.listdir("tmp")
    return re.sub(r"in \d+ s", "in N s", line.removeprefix("amlio: prefetch of d ").rstrip("\n"))


def note_reads():
    """Each file that is read is noted in a file of its own, since any name may come."""
    Path("reads").mkdir()
    script = 'case $1 in "$TEST_FOLDER"/*) printf %s "$1" >reads/$$ ;; esac\nexec $REAL "$@"'
    stand_in("cat", script)


def noted_reads():
    paths = (os.fsdecode(note.read_bytes()) for note in Path("reads").iterdir())
    return sorted(os.path.relpath(path, "data") for path in paths)


def processes_left():
    return [
        each.info["cmdline"]
        for each in psutil.process_iter(["environ", "cmdline"])
        if (each.info["environ"] or {}).get("TEST_FOLDER") == os.getcwd()
    ]


def test_data_reads_each_file_once_whatever_its_name(shell):
    sizes = {name: index * 1000 for index, name in enumerate(ODD_NAMES)}
    sizes |= {f"many/{index}": 1 for index in range(70)}
    note_reads()
    line = last_line(shell, compiled(), data_folder(sizes))
    assert line == f"read {len(sizes)} files, {sum(sizes.values())} bytes, in N s"
    assert noted_reads() == sorted(sizes) and not Path("x").exists()


def test_names_lists_and_reads_nothing(shell):
    note_reads()
    line = last_line(shell, compiled(prefetch="names"), data_folder(dict.fromkeys(ODD_NAMES, 10)))
    assert line == f"listed {len(ODD_NAMES)} files, {10 * len(ODD_NAMES)} bytes, in N s"
    assert noted_reads() == []


def test_the_input_may_be_a_file_a_link_or_empty(shell):
    folder, command = data_folder({"a": 5, "b": 7}), compiled()
    Path("link").symlink_to(folder)
    Path("empty").mkdir()
    assert last_line(shell, command, folder / "a") == "read 1 files, 5 bytes, in N s"
    assert last_line(shell, command, Path("link").absolute()) == "read 2 files, 12 bytes, in N s"
    assert last_line(shell, command, Path("empty").absolute()) == "read 0 files, 0 bytes, in N s"


class TestRoom:
    @pytest.mark.parametrize(
        ("settings", "files"),
        [
            ({"cache_size": "500KB"}, 50),
            ({"cache_size": "480KB"}, 12),
            ({"cache_size": "500KB", "file_cache_prune_threshold": 0.5}, 7),
            (
                {
                    "block_based_cache_enabled": True,
                    "block_file_cache_enabled": False,
                    "memory_cache_size": "200KB",
                },
                5,
            ),
        ],
    )
    def test_all_that_fits_the_cache_or_a_part_as_plan_expects(self, shell, settings, files):
        folder = data_folder(dict.fromkeys(map(str, range(50)), 8 * KB))
        remark = "" if files == 50 else "; there is no room for all 50"
        line = last_line(shell, compiled(settings=settings), folder)
        assert line == f"read {files} files, {files * 8 * KB} bytes, in N s{remark}"
        cache = cache_under({SETTINGS[name].variable: value for name, value in settings.items()})
        assert cache.read_ahead(50 * 8 * KB, free_disk=2**40) // (8 * KB) == files

    def test_a_file_too_large_for_the_cache_is_passed_over(self, shell):
        note_reads()
        folder = data_folder({"a": 10, "large": 200 * KB, "z": 10})
        last_line(shell, compiled(settings={"cache_size": "100KB"}), folder)
        assert noted_reads() == ["a", "z"]

    def test_the_list_takes_a_tenth_of_its_disk_at_most(self, shell):
        stand_in("df", '[ "$2" = . ] && exec $REAL "$@"; echo "tmpfs 99 1 10 50% /tmp"')
        line = last_line(shell, compiled(), data_folder(dict.fromkeys(map(str, range(50)), 1)))
        assert 0 < int(line.split()[1]) <= 1024 // len(os.getcwd()) and "no room for all 50" in line

    @pytest.mark.parametrize(
        "setting", [{"reserved_free_disk_space": "1GB"}, {"cache_size": "-1GB"}]
    )
    def test_the_disk_limits_it_too(self, shell, setting):
        stand_in("df", f"echo '/dev/a b 9999999 1 {2**20 + 200} 50% /mnt/a b'")
        folder = data_folder(dict.fromkeys(map(str, range(50)), 4 * KB))
        line = last_line(shell, compiled(settings=setting), folder)
        assert line.startswith("read 10 files") and "no room" in line

    def test_it_stops_when_something_else_fills_the_disk(self, shell):
        free = "$((1000 - 100 * $(wc -l <looks)))"
        stand_in("df", f'echo >>looks; echo "/dev/a 9999 1 {free} 50% /"')
        folder = data_folder(dict.fromkeys(map(str, range(100)), 4 * KB))
        line = last_line(shell, compiled(settings={"reserved_free_disk_space": 0}), folder)
        assert 0 < int(line.split()[1]) < 100 and "it stopped as the disk filled up" in line


class TestFailure:
    def test_a_missing_input(self, shell):
        line = last_line(shell, compiled(), "/nowhere/at/all")
        assert line.startswith("failed, as it cannot list the input")

    def test_an_unreadable_file_does_not_stop_the_rest(self, shell):
        stand_in("cat", 'case $1 in */b) echo broken >&2; exit 1 ;; esac; exec $REAL "$@"')
        line = last_line(shell, compiled(), data_folder({"a": 1, "b": 2, "c": 4}))
        assert line == "read 2 files, 5 bytes, in N s; 1 could not be read"

    def test_it_gives_up_on_a_store_that_refuses_everything(self, shell):
        stand_in("cat", 'case $1 in */data/*) exit 1 ;; esac; exec $REAL "$@"')
        line = last_line(shell, compiled(), data_folder(dict.fromkeys(map(str, range(99)), 1)))
        assert line.startswith("failed, as most files") and line.endswith("64 could not be read")

    def test_a_listing_that_breaks_off(self, shell):
        stand_in("find", '$REAL "$@"; [ "$1" = / ]')
        line = last_line(shell, compiled(), data_folder({"a": 1}))
        assert line == "read 1 files, 1 bytes, in N s; some files could not be listed"

    @pytest.mark.parametrize("program", ["df", "mktemp", "find"])
    def test_a_program_that_does_not_work(self, shell, program):
        stand_in(program, "echo noise; echo noise >&2; exit 2" if program == "df" else "exit 2")
        assert last_line(shell, compiled(), data_folder({"a": 1})).startswith("failed, as ")

    def test_an_image_with_nothing_but_a_shell(self, shell):
        Path("only").mkdir()
        Path("only/sh").symlink_to(shell)
        command = filled(compiled("echo fine"), [data_folder({"a": 1})])
        done = subprocess.run([shell, "-c", command], env={"PATH": "only"}, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"fine\n")
        assert re.fullmatch(rb"amlio: prefetch of d failed, as the image lacks .*\n", done.stderr)


class TestTheCommand:
    """Here the mount never answers, so prefetch is still at work when the command ends."""

    def hang(self, program):
        hanging = f"*{os.getcwd()}/data*) touch hanging; exec sleep 600"
        stand_in(program, f'case "$*" in {hanging} ;; esac; exec $REAL "$@"')

    @pytest.mark.parametrize("program", ["cat", "find"])
    @pytest.mark.parametrize(
        ("ending", "status"),
        [
            ("wait; trap 'exit 7' EXIT", 7),
            ("exec sh -c 'exit 3'", 3),
            ("kill -9 $$", -signal.SIGKILL),
        ],
    )
    def test_keeps_its_status_and_is_not_outlived(self, shell, program, ending, status):
        self.hang(program)
        command = compiled(f'{UNTIL_TOLD}; echo "out$!"; {ending}')
        process = started(shell, command, [data_folder({"a": 1, "b": 1})])
        wait_until(Path("hanging").exists)
        stdout, stderr = process.communicate(timeout=30)
        assert (process.returncode, stdout) == (status, b"out\n")
        assert re.fullmatch(rb"amlio: prefetch of d read 0 .*stopped with the command\n", stderr)
        wait_until(lambda: not processes_left())
        assert not os.listdir("tmp")

    def test_may_signal_its_group_or_clear_its_temporary_files(self, shell):
        stand_in("cat", 'touch hanging; until [ -e go ]; do sleep 0.02; done; exec $REAL "$@"')
        disturb = "trap : USR1 USR2; kill -USR1 0; kill -USR2 0; rm -rf tmp/*; touch go"
        command = compiled(f"until [ -e hanging ]; do sleep 0.02; done; {disturb}; {UNTIL_TOLD}")
        line = last_line(shell, command, data_folder({"a": 1, "b": 2}))
        assert line == "read 2 files, 3 bytes, in N s"

    def test_may_have_strict_options_from_its_environment(self, shell):
        options = {"SHELLOPTS": "errexit:noclobber:nounset:pipefail"}
        line = last_line(shell, compiled(), data_folder({"a": 1, "b": 2}), **options)
        assert line == "read 2 files, 3 bytes, in N s"

    def test_no_size_in_the_listing_is_taken_for_a_process(self, shell):
        bystander = subprocess.Popen(["sleep", "600"])
        endless = f"touch hanging; while :; do echo '{bystander.pid} a//'; done"
        stand_in("find", f'[ "$1" = / ] && exit; {endless}')
        process = started(shell, compiled(prefetch="names"), [data_folder({"a": 1})])
        wait_until(Path("hanging").exists)
        process.communicate(timeout=30)
        wait_until(lambda: not processes_left())
        bystander.terminate()
        assert bystander.wait() == -signal.SIGTERM

    def test_keeps_its_stdin_and_its_variables(self, shell):
        command = compiled('cat; echo "$path$name$r$n$rank$AMLIO_PREFETCH$LC_ALL$#"')
        process = started(shell, command, [data_folder({"a": 1})])
        assert process.communicate(b"in\n")[0] == b"in\n0\n"


class Node(NamedTuple):
    ranks: range
    of: int


class TestRanks:
    def prefetched(self, shell, node, paths, key="replicas", kind="pytorch"):
        """The paths that the node's ranks read ahead, in the order of the ranks."""
        copies = [folder_input(f"s{index}")["path"] for index in range(len(paths))]
        command = compiled(
            "true",
            data={key: copies} if len(paths) > 1 else None,
            distribution={"type": kind, "process_count_per_instance": len(node.ranks)},
            resources={"instance_count": node.of // len(node.ranks)},
        )
        # In place of the program, one that says which path it was given.
        command = command.replace("amlio_read_ahead='", "amlio_read_ahead='echo @$4 >&2; exit; ")
        prefix = "OMPI_COMM_WORLD_" if kind == "mpi" else ""
        size, found = f"{prefix}SIZE" if prefix else "WORLD_SIZE", []
        for local, rank in enumerate(node.ranks):
            variables = {f"{prefix}RANK": rank, f"{prefix}LOCAL_RANK": local, size: node.of}
            done = on_node(shell, command, paths * 2, **variables)
            found += re.findall(r"^@(.*)", done.stderr, re.MULTILINE)
        return [paths.index(Path(path)) for path in found]

    @pytest.mark.parametrize(
        ("node", "copies", "expected"),
        [
            (Node(range(4), 8), 1, [0]),
            (Node(range(4, 8), 8), 1, [0]),
            (Node(range(4, 8), 8), 2, [1]),
            (Node(range(4, 8), 8), 3, [1, 2]),
            (Node(range(2), 4), 4, [0, 1]),
        ],
    )
    def test_each_copy_that_a_node_picked_is_read_once(self, shell, node, copies, expected):
        assert self.prefetched(shell, node, folders(copies)) == expected

    def test_shards_under_mpi(self, shell):
        node = Node(range(4, 8), 8)
        assert self.prefetched(shell, node, folders(4), "shards", "mpi") == [2, 3]

    @pytest.mark.parametrize(
        ("node", "empty", "expected"),
        [
            (Node(range(4), 4), [0], [1, 2, 3]),
            (Node(range(4), 4), [3], [0, 1, 2]),
            (Node(range(2, 4), 4), [2, 3], [0]),
        ],
    )
    def test_ranks_that_fell_back_to_one_replica_read_it_once(self, shell, node, empty, expected):
        paths = folders(4)
        for index in empty:
            (paths[index] / "name").unlink()
        assert self.prefetched(shell, node, paths) == expected

    @pytest.mark.parametrize(
        ("role", "index", "lines"),
        [("worker", 0, 1), ("worker", 1, 0), ("worker", 2, 1), ("ps", 0, 0)],
    )
    def test_three_tensorflow_workers_on_two_nodes(self, shell, role, index, lines):
        distribution = {"type": "tensorflow", "worker_count": 3, "parameter_server_count": 1}
        command = compiled("true", distribution=distribution, resources={"instance_count": 2})
        config = tf_config(role, index, worker=3, ps=1)
        assert on_node(shell, command, folders(1), TF_CONFIG=config).stderr.count("\n") == lines

    @pytest.mark.parametrize(
        ("variables", "lines"),
        [
            ({}, 1),
            ({"RANK": "x", "WORLD_SIZE": 4, "LOCAL_RANK": 0}, 1),
            ({"RANK": 2, "WORLD_SIZE": 4}, 1),
            ({"RANK": 3, "WORLD_SIZE": 4}, 0),
            ({"LOCAL_RANK": 1}, 0),
        ],
    )
    def test_with_ranks_that_are_told_only_in_part(self, shell, variables, lines):
        distribution = {"type": "pytorch", "process_count_per_instance": 2}
        command = compiled("true", distribution=distribution, resources={"instance_count": 2})
        done = on_node(shell, command, folders(1), **variables)
        assert (done.returncode, done.stderr.count("\n")) == (0, lines)


def test_the_stock_job_has_one_line_with_nothing_for_azure_to_misread():
    prologue = compiled("ls", distribution={"type": "tensorflow"})
    assert "\n" not in prologue and len(prologue.encode()) < 7500
    assert not re.search(r"\$\{\{|\}\}|\$\[\[", prologue.replace("${{inputs.d}}", ""))
    stock = amlio("compile", "job.yml").yaml
    assert "prefetch" not in stock["inputs"]["d"]
    assert "reads the data of d ahead" in "".join(amlio("compile", "job.yml", "--explain")[1:])
    write("stock.yml", yaml.safe_dump(stock).encode())
    assert amlio("compile", "stock.yml").yaml == stock


@pytest.mark.parametrize(
    ("fields", "rules"),
    [
        ({"profile": "sequential"}, ["prefetch-needs-cache"]),
        ({"profile": "small-files", "prefetch": "names"}, []),
        ({"profile": "small-files", "settings": {"block_file_cache_enabled": True}}, []),
        ({"profile": "multi-epoch", "settings": {"cache_size": 0}}, []),
        ({"settings": {"cache_size": 0}}, ["prefetch-needs-cache"]),
        ({"settings": {"file_cache_prune_threshold": 0}}, ["prefetch-needs-cache"]),
        ({"settings": {"attribute_cache_ttl": 0}, "prefetch": "names"}, ["ineffective-prefetch"]),
        ({"mode": "direct"}, ["prefetch-needs-mount"]),
        ({"type": "mltable", "mode": "eval_download"}, ["prefetch-needs-mount"]),
        ({"type": "mltable", "mode": "eval_mount"}, []),
    ],
)
def test_what_validate_says(fields, rules):
    port = folder_input(**{"prefetch": "data", **fields})
    job_file("ls ${{inputs.d}}", amlio={"settings": port.pop("settings", {})}, inputs={"d": port})
    findings = amlio("validate", "job.yml", "--format", "json").json["findings"]
    assert [finding["rule"] for finding in findings] == rules


@pytest.mark.parametrize(
    ("change", "is_refused"),
    [
        ("amlio.settings.cache_size=2GB", False),
        ("amlio.profile=multi-epoch", False),
        ("amlio.settings.cache_size=1MB", True),
        ("amlio.profile=small-files", True),
        ("inputs.d.mode=download", True),
        ("inputs.d.prefetch=data", True),
    ],
)
def test_a_compiled_job_cannot_be_changed_from_under_its_prefetch(change, is_refused):
    compiled("ls", settings={"cache_size": "1GB"})
    stock = amlio("compile", "job.yml").yaml
    del stock["environment_variables"]
    write("stock.yml", yaml.safe_dump(stock).encode())
    result = amlio("compile", "stock.yml", "--set", change)
    assert (result.status, "stale-prefetch" in result.stderr) == (int(is_refused), is_refused)


def test_a_step_takes_it_from_its_pipeline_and_a_bound_cache_leaves_only_names():
    step = {"command": "ls ${{inputs.d}}", "environment": "azureml:e:1"}
    step["inputs"] = {"d": "${{parent.inputs.images}}"}
    bound = {"environment_variables": {"DATASET_MOUNT_CACHE_SIZE": "${{parent.inputs.room}}"}}
    inputs = {"images": folder_input(prefetch="data"), "room": "1GB"}
    jobs = {"a": step, "b": step | bound}
    settings = {"settings": {"default_compute": "azureml:serverless"}}
    write(
        "job.yml",
        yaml.safe_dump({"type": "pipeline", "inputs": inputs, "jobs": jobs} | settings).encode(),
    )
    result = amlio("compile", "job.yml")
    assert "'' data d " in result.yaml["jobs"]["a"]["command"]
    assert "'' names d " in result.yaml["jobs"]["b"]["command"]
    assert "ineffective-prefetch" in result.stderr
    assert "prefetch" not in result.yaml["inputs"]["images"]
    downloading = amlio("compile", "job.yml", "--set", "inputs.images.mode=download")
    assert downloading.status == 1 and "download in step 'a'" in downloading.stderr


def test_on_a_real_mount_the_script_then_finds_everything_in_the_cache(mounts, home):
    data_folder({f"f{index % 3}/{index}": 1000 for index in range(60)})
    # Once prefetch has ended, the files go from the store.
    script = f"""
        import pathlib, shutil, sys, time
        log = pathlib.Path({str(home / "jobs/j/user_logs")!r})
        while not any("prefetch of" in each.read_text() for each in log.iterdir()):
            time.sleep(0.02)
        shutil.rmtree({os.path.abspath("data")!r})
        print(sum(len(open(f"{{sys.argv[1]}}/f{{n % 3}}/{{n}}").read()) for n in range(60)))
    """
    write("src/main.py", script)
    inputs = {"d": {"path": "data", "prefetch": "data"}}
    job_file(f"{sys.executable} main.py ${{{{inputs.d}}}}", name="j", code="src", inputs=inputs)
    result = amlio("submit", "job.yml", "--local")
    assert (result.status, result.stdout) == (0, "60000\n"), result.stderr
    assert "read 60 files, 60000 bytes" in result.stderr and "left running" not in result.stderr
