"""Full chunks are written on threads. Nothing is lost if that fails, and nothing stray is kept."""

import pickle
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from amlio.datasets.stores.folder import Folder


class FullDisk(Folder):
    is_full = False

    def write(self, name, data):
        if self.is_full and name.startswith("chunks/"):
            raise DatasetError("the disk is full", "free some space")
        super().write(name, data)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("amlio.datasets.format.chunks.CHUNK_BYTES", 3000)


def value(number):
    return bytes([number + 1]) * (37 * number)


def test_chunks_that_could_not_be_written_are_written_by_the_next_commit():
    store = FullDisk(Path("ds"))
    ds = datasets.create(store, {"file": "file"})
    store.is_full, kept = True, []
    with pytest.raises(DatasetError, match="the disk is full"):
        for number in range(200):
            ds.append(file=value(number))
            kept.append(value(number))
    with pytest.raises(DatasetError, match="the disk is full"):
        ds.commit("Add")
    assert ds["file"] == pickle.loads(pickle.dumps(ds))["file"] == kept
    store.is_full = False
    ds.commit("Add")
    assert datasets.open("ds")["file"] == kept and not ds.verify()


def test_a_chunk_is_the_tar_file_of_its_members_and_holds_no_stray_memory():
    ds = datasets.create("ds", {"file": "file"})
    ds.extend({"file": value(number)} for number in range(120))
    ds.commit("Add")
    for chunk in Path("ds/chunks").iterdir():
        with tarfile.open(chunk) as tar:
            members = [(each, tar.extractfile(each).read()) for each in tar]
        blocks = [
            each.tobuf(tarfile.GNU_FORMAT) + data + bytes(-len(data) % 512)
            for each, data in members
        ]
        assert chunk.read_bytes() == b"".join(blocks) + bytes(1024)
    assert datasets.open("ds")["file"] == list(map(value, range(120)))


def test_a_thread_that_outlives_the_main_one_can_still_write():
    script = """
import threading
from amlio import datasets
from amlio.datasets.format import chunks

chunks.CHUNK_BYTES = 2000
ds = datasets.create("late.ds", {"blob": "file"})

def write():
    threading.main_thread().join()
    ds.extend({"blob": bytes(1500)} for _ in range(3))
    ds.commit("Late")

threading.Thread(target=write).start()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert datasets.open("late.ds")["blob"] == [bytes(1500)] * 3
