import os
import pickle
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from amlio.datasets.stores import open_store
from amlio.datasets.stores.cached import BLOCK_BYTES, CachedStore
from amlio.datasets.stores.disk_cache import DiskCache
from benchmarks.bucket import requests_so_far, serving

MB = 2**20
FILE_BYTES = 30_000
# One rank's epoch, in a process of its own. It waits for a line on stdin once it is ready.
RANK = """
import sys
from amlio import datasets
url, rank, world_size, size = sys.argv[1:]
loader = datasets.open(url).loader(
    8, shuffle=True, shuffle_window="1MB", cache="cache", cache_size=size,
    rank=int(rank), world_size=int(world_size),
)
print("ready", flush=True)
input()
print(sum(len(batch["file"]) for batch in loader))
"""


class Bucket:
    """Datasets are written to a folder, and read from it through an S3 server on loopback."""

    def __init__(self, address):
        self.address, self._counted = address, requests_so_far(address)

    def make(self, name, rows, fill=0):
        ds = datasets.create(f"served/bucket/{name}", {"n": "int", "file": "file", "pair": "array"})
        for n in range(rows):
            ds.append(n=n + fill, file=content(n + fill), pair=np.array([n + fill, 0]))
        ds.commit("Add samples")
        return self.open(name)

    def open(self, name):
        ds = datasets.open(f"s3://bucket/{name}")
        self.requests()
        return ds

    def requests(self):
        """Since the last call."""
        before, self._counted = self._counted, requests_so_far(self.address)
        return self._counted - before


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    with serving(root, 0) as address:
        yield root, address


@pytest.fixture
def bucket(server, monkeypatch):
    root, address = server
    Path("served").symlink_to(root)
    monkeypatch.setenv("AWS_ENDPOINT_URL", address)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    yield Bucket(address)
    shutil.rmtree(root / "bucket")


def content(n):
    return random.Random(n).randbytes(FILE_BYTES)


def loader_of(view, **options):
    return view.loader(8, **{"shuffle": True, "shuffle_window": "1MB", "cache": "cache"} | options)


def epoch(loader):
    """The samples' numbers in order, once their files are found to be right."""
    samples = [each for batch in loader for each in zip(batch["n"], batch["file"], strict=True)]
    assert all(file == content(int(n)) for n, file in samples)
    return [n for n, _ in samples]


def cached_files():
    return [path for path in Path("cache").rglob("*") if path.is_file()]


def cached_bytes():
    total = 0
    for path in cached_files():
        with suppress(FileNotFoundError):  # A thread's last call may end after its process stops.
            total += path.stat().st_size
    return total


def start_ranks(url, count, size):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    ranks = [
        subprocess.Popen([sys.executable, "-c", RANK, url, str(rank), str(count), size], **pipes)
        for rank in range(count)
    ]
    assert [rank.stdout.readline() for rank in ranks] == ["ready\n"] * count
    return ranks


def is_still(process):
    if process.poll() is not None:
        return True
    return psutil.Process(process.pid).status() in ("stopped", "zombie")


def let_go(ranks):
    for rank in ranks:
        rank.stdin.write("\n")
        rank.stdin.flush()


@pytest.mark.parametrize("step", [1, 9])
def test_a_second_epoch_fetches_nothing_and_the_first_no_more(bucket, step):
    view = bucket.make("ds", 150)[::step]
    order = epoch(loader_of(view, cache=None))
    without = bucket.requests()
    loader = loader_of(view)
    assert epoch(loader) == order and 0 < bucket.requests() <= without
    assert epoch(loader) != order
    epoch(loader_of(view, shuffle=False, shuffle_window="64MB"))
    epoch(pickle.loads(pickle.dumps(loader)))
    assert bucket.requests() == 0


def test_a_few_scattered_samples_take_no_more_room_than_their_own(bucket):
    assert len(epoch(loader_of(bucket.make("ds", 150)[::15], columns=["n", "file"]))) == 10
    assert cached_bytes() < 11 * FILE_BYTES


@pytest.mark.parametrize("size", [MB, 8 * MB])
def test_any_range_is_the_stores_own_bytes(size):
    chance, store = random.Random(0), open_store("store")
    store.write("chunks/a.tar", data := chance.randbytes(6 * BLOCK_BYTES + 5))
    cached = CachedStore(store, DiskCache(Path("cache"), size))
    edges = [n * BLOCK_BYTES + off for n in range(8) for off in (0, 1, 5, 99_000, BLOCK_BYTES - 1)]
    for _ in range(150):
        start, stop = sorted(chance.sample(edges, 2))
        stop = min(stop, start + chance.choice([1, BLOCK_BYTES, 9 * BLOCK_BYTES]))
        assert cached.read("chunks/a.tar", start, stop - start) == data[start:stop]
    assert cached.read("chunks/a.tar", 3) == data[3:] and cached_bytes() <= size


def test_tokens_mixes_computed_columns_and_uncommitted_samples(bucket):
    words = datasets.create("served/bucket/words", {"tokens": "tokens"})
    words.extend(
        {"tokens": row} for row in np.random.RandomState(0).randint(2**30, size=(90, 4000))
    )
    words.commit("Add more tokens than are fetched in one request")
    files, words = bucket.make("ds", 20), bucket.open("words")
    local = datasets.open("served/bucket/ds")
    local.update(local[0]["id"], file=b"not committed")
    computed = files.query("SELECT id, pair[:1] AS first FROM dataset")
    for view in (words, datasets.mix([files, datasets.mix([words, local])], [1, 2]), computed):
        expected = repr(list(view.loader(cache=None)))
        assert repr(list(view.loader(cache="cache"))) == expected
        bucket.requests()
        assert repr(list(pickle.loads(pickle.dumps(view.loader(cache="cache"))))) == expected
        assert bucket.requests() == 0
    local.reset()


@pytest.mark.parametrize("elastic", [False, True])
@pytest.mark.parametrize("options", [{"pad": 0}, {"pack": 512}], ids=str)
def test_a_second_epoch_of_tokens_fetches_nothing(bucket, options, elastic):
    words = datasets.create("served/bucket/words", {"tokens": "tokens"})
    rows = np.random.RandomState(0).randint(2**30, size=(90, 4000))
    words.extend({"tokens": row} for row in rows)
    words.commit("Add more tokens than are fetched in one request")
    words = bucket.open("words")
    for view in (words, datasets.mix([words, words[:5]], [3, 1])):
        loader = loader_of(view, elastic=elastic, columns=["tokens"], **options)
        assert len(list(loader)) == len(loader)
        bucket.requests()
        assert len(list(loader)) == len(loader) and bucket.requests() == 0


def test_the_cache_goes_on_if_it_is_emptied_while_an_entry_is_written(capfd):
    cache = DiskCache(Path("cache"), MB)
    entry = cache.name("owner", "entry")
    cache.update(entry, lambda _: shutil.rmtree("cache") or b"lost")
    cache.put(entry, b"kept")
    assert cache.get(entry) == b"kept" and capfd.readouterr().err == ""


def test_a_dataset_made_anew_shares_no_linked_file_with_the_old(bucket):
    Path("served/bucket").mkdir(parents=True)
    for content in (b"old", b"new"):
        Path("served/bucket/linked").write_bytes(content)
        shutil.rmtree("ds", ignore_errors=True)
        ds = datasets.create("ds", {"file": "link:file"})
        ds.append(file=f"{bucket.address}/bucket/linked")
        ds.commit("Link a file")
        for view in (ds, datasets.mix([ds])):
            assert next(iter(view.loader(cache="cache")))["file"] == [content]


def test_linked_files_are_kept_and_a_local_one_that_changes_is_read_again(bucket):
    Path("served/bucket").mkdir(parents=True)
    Path("served/bucket/secret-name").write_bytes(b"remote")
    Path("near").write_bytes(b"old")
    ds = datasets.create("ds", {"file": "link:file"})
    ds.extend([{"file": f"{bucket.address}/bucket/secret-name"}, {"file": os.path.abspath("near")}])
    ds.commit("Link files")
    assert next(iter(ds.loader(cache="cache")))["file"] == [b"remote", b"old"]
    assert bucket.requests() == 1
    Path("near").write_bytes(b"newer")
    assert next(iter(ds.loader(cache="cache")))["file"] == [b"remote", b"newer"]
    assert bucket.requests() == 0
    everything = [Path("cache"), *Path("cache").rglob("*")]
    assert not any(path.stat().st_mode & 0o077 or "secret" in path.name for path in everything)


def test_links_in_computed_columns_are_kept_until_the_next_commit(bucket):
    Path("served/bucket").mkdir(parents=True)
    ds = datasets.create("ds", {"pair": "link:array"})
    for number in range(2):
        np.save("served/bucket/pair.npy", [number, 0])
        ds.append(pair=f"{bucket.address}/bucket/pair.npy")
        ds.commit("Link a file")
        view = ds.query("SELECT pair[:1] AS first FROM dataset LIMIT 1")
        for expected_requests in (1, 0):
            bucket.requests()
            assert next(iter(view.loader(cache="cache")))["first"].tolist() == [[number]]
            assert bucket.requests() == expected_requests


def test_data_that_is_too_large_still_hits_and_another_dataset_takes_over(bucket):
    large, other = bucket.make("large", 150), bucket.make("other", 50, fill=1000)
    Path("cache", f"amlio-{os.getuid()}").mkdir(parents=True)
    mine = [Path("cache/notes"), Path("cache", f"amlio-{os.getuid()}", "notes")]
    for path in mine:
        path.write_text("")
    options = {"shuffle": False, "cache_size": "3MB", "memory": "16MB"}
    epoch(loader_of(large, **options | {"cache": None}))
    without = bucket.requests()
    loader = loader_of(large, **options)
    epoch(loader)
    for again in (loader, loader_of(large, **options)):
        bucket.requests()
        epoch(again)
        assert 0 < bucket.requests() < 0.7 * without and 2 * MB < cached_bytes() <= 3 * MB
    epoch(loader := loader_of(other, **options))
    bucket.requests()
    epoch(loader)
    assert bucket.requests() == 0 and cached_bytes() <= 3 * MB
    epoch(loader_of(other, cache_size="1MB"))
    assert cached_bytes() <= MB and all(path.exists() for path in mine)


def test_damaged_entries_are_fetched_again(bucket):
    loader = loader_of(bucket.make("ds", 60))
    epoch(loader)
    files = cached_files()
    for path, swapped in zip(files, files[1:] + files[:1], strict=True):
        data = path.read_bytes()
        flipped = data[:-1] + bytes([data[-1] ^ 1])
        spoilt = [b"", data[: len(data) // 2], flipped, bytes(len(data)), swapped.read_bytes()]
        path.write_bytes(spoilt[files.index(path) % 5] or b"x")
    assert len(epoch(loader)) == 60
    bucket.requests()
    assert len(epoch(loader)) == 60 and bucket.requests() == 0
    shutil.rmtree("cache")
    assert len(epoch(loader)) == 60 and cached_bytes() > MB


def test_a_dataset_made_anew_or_restored_is_read_as_it_is_now(bucket):
    epoch(loader_of(bucket.make("ds", 9)))
    shutil.rmtree("served/bucket/ds")
    ds = bucket.make("ds", 9, fill=100)
    assert sorted(epoch(loader_of(ds))) == list(range(100, 109))
    (index,) = Path("served/bucket/ds/index").iterdir()
    chunk = max(Path("served/bucket/ds/chunks").iterdir(), key=os.path.getsize)
    for path in (index, chunk):
        whole = path.read_bytes()
        start = whole[: len(whole) // 2]
        for damaged in (start, start.ljust(len(whole), b"x")):
            shutil.rmtree("cache")
            path.write_bytes(damaged)
            with pytest.raises(DatasetError, match="damaged"):
                epoch(loader_of(ds))
            path.write_bytes(whole)
            assert sorted(epoch(loader_of(ds))) == list(range(100, 109))


def test_ranks_share_what_they_fetch(bucket):
    ds = bucket.make("ds", 100)
    for rank in range(2):
        epoch(loader_of(ds, cache=None, rank=rank, world_size=2))
    without = bucket.requests()
    ranks = start_ranks("s3://bucket/ds", 2, "64MB")
    bucket.requests()
    let_go(ranks)
    assert [rank.communicate()[0] for rank in ranks] == ["50\n"] * 2
    assert bucket.requests() < without
    assert len(epoch(loader_of(ds, seed=5))) == 100 and bucket.requests() == 0


def test_the_bound_holds_at_every_moment_and_kills_leave_nothing_in_the_way(bucket):
    ds = bucket.make("ds", 200)
    ranks = start_ranks("s3://bucket/ds", 2, "2MB")
    let_go(ranks)
    victim, survivor = ranks
    while survivor.poll() is None:
        for rank in ranks:  # So that what is measured is one moment.
            rank.send_signal(signal.SIGSTOP)
        while not all(map(is_still, ranks)):
            time.sleep(0.001)
        used = cached_bytes()
        if used > MB / 2:  # It is in the middle of fetching, with more to come.
            victim.kill()
        for rank in ranks:
            rank.send_signal(signal.SIGCONT)
        assert used <= 2 * MB
        time.sleep(0.01)
    victim.communicate()
    assert survivor.communicate()[0] == "100\n"
    loader = loader_of(ds)
    assert len(epoch(loader)) == 200 and not any(path.suffix for path in cached_files())
    bucket.requests()
    assert len(epoch(loader)) == 200 and bucket.requests() == 0


def test_a_cache_that_cannot_be_written_is_noted_once(bucket, capfd):
    ds = bucket.make("ds", 30)
    Path("cache").write_text("a file")
    loader = loader_of(ds)
    assert len(epoch(loader)) == len(epoch(loader)) == 30
    assert capfd.readouterr().err.count("cannot grow") == 1
    Path("cache").unlink()
    # With this limit, a write fails half way, as it does on a full disk.
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, usual[1]))
    try:
        assert len(epoch(loader_of(ds, columns=["n", "file"]))) == 30
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert capfd.readouterr().err.count("cannot grow") == 1
    assert cached_bytes() < 20_000


@pytest.mark.parametrize(
    "options", [{"cache": True}, {"cache": ""}, {"cache": "s3://b/c"}, {"cache_size": "lots"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(DatasetError, match=r"cache(_size)? cannot be"):
        loader_of(datasets.create("ds", {"n": "int"}), **options)


def test_a_size_without_a_folder_gets_a_note(capfd):
    empty = datasets.create("empty.ds", {"x": "int"})
    empty.loader()
    empty.loader(cache="cache", cache_size="1GB")
    assert capfd.readouterr().err == ""
    empty.loader(cache_size="1GB")
    assert "cache_size has no effect without cache" in capfd.readouterr().err
