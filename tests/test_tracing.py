"""Traced and cut trials on the real data runtime, with scripts whose reads are known."""

import os
import platform
import random
import re
import tarfile
import zipfile
from pathlib import Path

import pytest

from amlio.advise.tune import traces, trials
from amlio.advise.tune.readings import Pattern, TracedReading, sentence
from amlio.advise.tune.spans import Spans, usual_overlap
from amlio.advise.tune.trials import TrialCut, TrialFailed, run_trial, traced_run
from amlio.mounts.simulated_store import Shaping
from amlio.prepare import prepare_file
from amlio.spec import Target
from amlio.vocabulary.settings import SETTINGS
from tests.support.cli import job_file, write

MB = 2**20
SMALL = {f"small/d{number % 2}/{number}": 10_000 for number in range(16)}
PRELUDE = """
import glob, mmap, multiprocessing, os, random, sys, tarfile, threading, time, zipfile
def at(name, file=""): return os.path.join(os.environ["AZURE_ML_INPUT_" + name], file).rstrip("/")
def named(name): return [at(name, f"d{number % 2}/{number}") for number in range(16)]
def read(path, start=0, size=-1):
    with open(path, "rb", buffering=0) as file:
        file.seek(start)
        return file.read(size)
"""

needs_exact_reads = pytest.mark.skipif(
    [int(part) for part in re.findall(r"\d+", platform.release())[:2]] < [6, 6],
    reason="reads are traced to the byte only from Linux 6.6 on",
)


@pytest.fixture
def data(mounts):
    for name, size in {**SMALL, "large/file": 8 * MB}.items():
        write(name, os.urandom(size))


def trial(command, inputs, latency=0, bandwidth=None, **fields):
    job_file(command, inputs=inputs, **fields)
    plan, _ = prepare_file(Path("job.yml"), Target.LOCAL)
    return plan, plan.job.variables, {}, Shaping(latency, bandwidth), 60


def traced(script, latency=0, **paths):
    write("src/read.py", (PRELUDE + script).encode())
    inputs = {
        name: {"path": path} if isinstance(path, str) else path for name, path in paths.items()
    }
    return traced_run(*trial("python read.py", inputs, latency, code="src"))


def amounts(reading):
    return reading.files_read, reading.bytes_read, reading.pattern.value, round(reading.passes, 1)


@needs_exact_reads
def test_files_and_bytes_are_those_that_the_script_read(data):
    script = """
for path in named("some")[:5]: read(path)
for path in named("some"): os.stat(path)
for path in glob.glob(at("heads", "*/*")): read(path, 0, 64)
for path in named("epochs") * 3: read(path)
for block in random.Random(0).sample(range(0, 2000, 4), 50): read(at("seeks"), block * 4096, 4096)
"""
    one_file = {"path": "large/file", "type": "uri_file"}
    found = traced(
        script, some="small", heads="small", epochs="small", seeks=one_file, no="small"
    ).inputs
    assert {name: amounts(reading) for name, reading in found.items()} == {
        "some": (5, 50_000, "sequential", 1),
        "heads": (16, 16 * 64, "sequential", 1),
        "epochs": (16, 160_000, "sequential", 3),
        "seeks": (1, 50 * 4096, "seeking", 1),
        "no": (0, 0, "unread", 1),
    }
    assert [name for name, reading in found.items() if reading.by_name] == ["some", "epochs"]
    assert [found[name].readers for name in ("some", "heads", "seeks", "no")] == [1, 1, 1, 0]
    assert (found["some"].files, found["some"].bytes, found["no"].waiting) == (16, 160_000, 0)
    assert [each.opened_bytes for each in found.values()] == [50_000, 160_000, 160_000, 8 * MB, 0]


@needs_exact_reads
def test_readers_are_counted_in_threads_and_in_processes(data):
    script = """
def together(readers, kind, place):
    barrier = multiprocessing.Barrier(readers)
    def reader(number):
        path, start = place(number)
        barrier.wait()
        with open(path, "rb", buffering=0) as file:
            barrier.wait()
            for step in range(16):
                os.pread(file.fileno(), 500, start + step * 500)
                time.sleep(0.015)
                barrier.wait()
    everyone = [kind(target=reader, args=(number,)) for number in range(readers)]
    for each in everyone: each.start()
    for each in everyone: each.join()
Thread, Process = threading.Thread, multiprocessing.get_context("fork").Process
together(8, Thread, lambda number: (named("threads")[number], 0))
together(4, Thread, lambda number: (at("parts", "file"), number << 21))
together(4, Process, lambda number: (at("forks", "file"), 0))
os.system(f"for file in {at('turns')}/*/*; do cat $file; done > /dev/null")
"""
    found = traced(script, threads="small", parts="large", forks="large", turns="small").inputs
    assert {name: (each.readers, each.shares_files) for name, each in found.items()} == {
        "threads": (8, False),
        "parts": (4, True),
        "forks": (4, False),
        "turns": (1, False),
    }
    assert amounts(found["forks"]) == (1, 8000, "sequential", 4)


def test_mapped_files_and_archives(data):
    Path("archives").mkdir()
    with tarfile.open("archives/a.tar", "w") as tar, zipfile.ZipFile("archives/a.zip", "w") as zip:
        for number in range(40):
            member = write("member", os.urandom(50_001))
            tar.add(member, str(number))
            zip.write(member, str(number))
    script = """
def mapped(name): return mmap.mmap(os.open(at(name, "file"), os.O_RDONLY), 0, prot=mmap.PROT_READ)
mapped("whole")[:]
pages = mapped("pages")
for page in random.Random(0).sample(range(8, 2000, 64), 20): pages[page * 4096]
tarfile.open(at("index", "a.tar")).getnames()
zipfile.ZipFile(at("zipped", "a.zip")).testzip()
"""
    found = traced(script, whole="large", pages="large", index="archives", zipped="archives").inputs
    assert amounts(found["whole"]) == (1, 8 * MB, "sequential", 1)
    assert 20 * 4096 <= found["pages"].bytes_read <= 20 * 16384 and not found["pages"].is_exact
    assert found["pages"].pattern is found["index"].pattern is Pattern.SEEKING
    assert amounts(found["zipped"]) == (1, os.path.getsize("archives/a.zip"), "sequential", 1)


def test_one_column_of_a_parquet_file_is_read_once_by_seeking(mounts):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = arrow.table({name: [random.random() for _ in range(100_000)] for name in "abcd"})
    parquet.write_table(table, write("data/t.parquet"), row_group_size=5000)
    script = "import pyarrow.parquet as p; p.read_table(at('d', 't.parquet'), columns=['b'])"
    reading = traced(script, d="data").inputs["d"]
    assert reading.pattern is Pattern.SEEKING and reading.passes < 1.2
    assert 0.24 < reading.bytes_read / reading.bytes < 0.33


def test_waiting_is_the_time_in_calls_to_each_input(data, monkeypatch):
    monkeypatch.setattr(traces, "_OVERHEAD_PER_CPU_SECOND", 0)  # So shares are of `cost.seconds`.
    script = f"""
for name, files in ("slow", 4), ("quick", 1):
    start = time.monotonic()
    for path in named(name)[:files]: read(path)
    with open("{Path.cwd()}/" + name, "w") as timed: print(time.monotonic() - start, file=timed)
    time.sleep(0.1)
"""
    cost, found, _ = traced(script, 0.05, slow="small", quick="small")
    for name, requests in ("slow", 8), ("quick", 2):  # Two for each file.
        assert (
            requests * 0.05 <= found[name].waiting * cost.seconds <= float(Path(name).read_text())
        )


def test_the_tracer_keeps_names_no_longer_than_the_mount(data, monkeypatch):
    monkeypatch.setattr(trials, "_NOISE_SECONDS", 1000)
    command = "for n in $(seq 10); do stat ${{inputs.d}}/file; done"
    variables = {SETTINGS["attribute_cache_ttl"].variable: "0"}
    arguments = trial(command, {"d": {"path": "large"}}, 0.005, environment_variables=variables)
    plain, (cost, found, is_comparable) = run_trial(*arguments), traced_run(*arguments)
    assert cost.requests >= plain.requests >= 10 and not is_comparable
    while_mounting = 5
    assert found["d"].waiting * cost.seconds >= (cost.requests - while_mounting) * 0.005


def test_what_prefetch_lists_and_reads_is_not_the_scripts(data):
    script = """
(log,) = glob.glob(os.environ["AMLIO_HOME"] + "/jobs/tune_*/user_logs/*")
while b"prefetch of d" not in read(log): time.sleep(0.02)
for path in named("d")[:2]: read(path)
"""
    cost, found, _ = traced(script, d={"path": "small", "prefetch": "data"})
    assert cost.bytes == 160_000
    assert (found["d"].files_read, found["d"].by_name, found["d"].readers) == (2, True, 1)


def test_a_run_that_ends_while_prefetch_waits_for_a_file_is_traced(data):
    inputs = {"d": {"path": "large", "prefetch": "data"}}
    found = traced_run(*trial("sleep 0.5 # ${{inputs.d}}", inputs, bandwidth=100_000)).inputs
    # Prefetch waits for the whole run. A stray look-up of under a millisecond may be counted.
    assert found["d"].pattern == Pattern.UNREAD and found["d"].waiting < 0.5


def test_a_download_stays_writable_and_a_copy_is_not_taken_for_unread(data):
    for name, content in {"a b/100% é": "12", "empty": ""}.items():
        write(f"odd/{name}", content)
    Path(os.fsdecode(b"odd/new\nline\xff")).write_bytes(b"123")
    command = """set -e
find ${{inputs.odd}} -type f -exec cat {} + > /dev/null
cd ${{inputs.down}}
mkdir new; cp -p d0/0 new/a; echo 1 >> new/a; mv new newer; ln -s newer/a link; ln newer/a hard
test $(cat link hard | wc -c) = 20004
rm -r d1 link; : > hard
test ! -s hard
test "$(echo *)" = 'd0 hard newer'
"""
    inputs = {"odd": {"path": "odd"}, "down": {"path": "small", "mode": "download"}}
    found = traced_run(*trial(command, inputs, 0.02)).inputs
    assert amounts(found["odd"]) == (3, 5, "sequential", 1)
    assert amounts(found["down"]) == (1, 10_000, "sequential", 1)
    assert found["odd"].is_copy and not found["down"].is_copy
    assert found["down"].is_downloaded and found["down"].waiting > 0
    assert found["down"].is_written and not found["odd"].is_written


def test_each_way_of_writing_into_an_input_is_seen(data):
    script = """
open(at("new", "more"), "w")
open(named("updated")[0], "r+b").read()
os.mkdir(at("folder", "more"))
os.remove(named("removed")[0])
read(named("read")[0])
try: open(named("refused")[0], "w")
except OSError: pass
"""
    names = ["new", "updated", "folder", "removed"]
    downloads = {name: {"path": "small", "mode": "download"} for name in [*names, "read"]}
    found = traced(script, **downloads, refused="small").inputs
    assert [name for name, reading in found.items() if reading.is_written] == names
    assert amounts(found["updated"]) == (1, 10_000, "sequential", 1)


def test_replicas_and_shards_are_one_input_and_probes_are_no_reads(data):
    inputs = {
        "same": {"replicas": ["small/d0", "./small/d0/"]},
        "split": {"shards": ["small/d0", "small/d1"]},
        "probed": {"path": "large/file", "type": "uri_file"},
    }
    fields = {
        "distribution": {"type": "pytorch", "process_count_per_instance": 2},
        "amlio": {"preflight": True, "helpers": True},
    }
    command = "cat ${{inputs.same}}/$((RANK * 2)) ${{inputs.split}}/* > /dev/null"
    found = traced_run(*trial(command, inputs, **fields)).inputs
    assert {name: (each.files, *amounts(each)) for name, each in found.items()} == {
        "same": (8, 2, 20_000, "sequential", 1),
        "split": (16, 16, 160_000, "sequential", 1),
        "probed": (1, 0, 0, "unread", 1),
    }


@pytest.mark.parametrize("noise", [0, 1000])
def test_a_traced_run_is_a_trial_only_if_tracing_cost_less_than_noise(data, monkeypatch, noise):
    monkeypatch.setattr(trials, "_NOISE_SHARE", 0)
    monkeypatch.setattr(trials, "_NOISE_SECONDS", noise)
    arguments = trial("ls ${{inputs.d}}", {"d": {"path": "large"}})
    assert traced_run(*arguments).is_comparable == (noise > 0)


def test_a_traced_run_that_fails_says_why(data):
    inputs = {"d": {"path": "large"}}
    with pytest.raises(TrialFailed, match="Read-only file system"):
        traced_run(*trial("touch ${{inputs.d}}/new", inputs))


def test_a_failed_trial_quotes_the_script_and_not_prefetch(data, home):
    reported = f"grep -q 'prefetch of d' {home}/jobs/tune_*/user_logs/*"
    command = f"echo boom >&2; until {reported}; do sleep 0.02; done; exit 3 # ${{{{inputs.d}}}}"
    with pytest.raises(TrialFailed, match=r"exited with status 3: boom$"):
        run_trial(*trial(command, {"d": {"path": "small", "prefetch": "names"}}, 0.02))


@pytest.mark.parametrize(("part", "word"), [("tracer", "tracer_child"), ("data runtime", "runpy")])
def test_a_run_that_lost_its_mount_counts_for_nothing(data, part, word):
    script = f"""
import psutil
read(named("d")[0])
for each in psutil.Process({os.getpid()}).children():
    if each.pid not in (os.getpid(), os.getppid()) and {word!r} in " ".join(each.cmdline()):
        each.kill()
        while each.status() != psutil.STATUS_ZOMBIE or each.num_threads() > 1: time.sleep(0.01)
"""
    with pytest.raises(TrialFailed, match=f"the {part} of input 'd' ended before the job did"):
        traced(script, d="small")


@pytest.mark.parametrize("mode", ["ro_mount", "download"])
def test_a_trial_is_cut_in_the_middle_of_a_transfer(data, mode, home):
    command = f"trap 'touch {Path.cwd()}/graced' TERM; cat ${{{{inputs.d}}}}/file > /dev/null"
    arguments = trial(command, {"d": {"path": "large", "mode": mode}}, bandwidth=100_000)
    with pytest.raises(TrialCut) as cut:
        run_trial(*arguments, cut_after=0.2)
    assert cut.value.cost.seconds > 0.2 and cut.value.cost.bytes < 8 * MB
    assert not Path("graced").exists() and not list(home.glob("jobs/tune_*"))


def test_a_trial_within_its_time_is_not_cut(data):
    arguments = trial("true", {"d": {"path": "small", "mode": "download"}})
    assert run_trial(*arguments, cut_after=50).bytes == 160_000


def test_spans_hold_what_a_set_would():
    chance, spans, numbers = random.Random(0), Spans(), set()
    for _ in range(200):
        start = chance.randrange(1000)
        end = start + chance.randrange(1, 9)
        spans.add(start, end)
        numbers.update(range(start, end))
        assert [n for first, last in spans for n in range(first, last)] == sorted(numbers)
    assert usual_overlap([(0, 10), (0, 6), (0, 6), (0, 1), (50, 51)]) == 3


PLAIN = TracedReading(1000, 16 * MB, 1000, 16 * MB, Pattern.SEQUENTIAL, 1, 1, 0.97, True, False)
SEEKS = TracedReading(3, 16 * MB, 1, MB, Pattern.SEEKING, 4, 2.96, 0.5, True, True, is_exact=False)
UNREAD = TracedReading(1, MB, 0, 0, Pattern.UNREAD, 0, 1, 0, False, False)


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        (
            PLAIN,
            "read 16.0 MB in all 1,000 files of 'd' sequentially, with 1 reader, "
            "by name without listing, and waited for it 97% of the time.",
        ),
        (
            SEEKS,
            "read about 1.0 MB of 16.0 MB in 1 of the 3 files of 'd' by seeking, 3 times over, "
            "with 4 readers sharing a file, and waited for it 50% of the time.",
        ),
        (UNREAD, "opened no file of 'd' (1 file, 1.0 MB)."),
        (
            UNREAD._replace(is_downloaded=True, waiting=0.4),
            "opened no file of 'd' (1 file, 1.0 MB), and waited for its download 40% of the time.",
        ),
        (
            UNREAD._replace(is_copy=True),
            "opened no file of 'd' (1 file, 1.0 MB); "
            "that input was copied, not mounted, so waiting was not measured.",
        ),
    ],
)
def test_a_reading_is_said_in_a_sentence(reading, words):
    assert sentence("d", reading) == f"The script {words}"
