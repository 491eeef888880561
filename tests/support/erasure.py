"""For tests of erasure: a search of every file, and a store that fails or lets others go first."""

import io
from contextlib import contextmanager

import pyarrow.parquet as pq

from amlio import datasets
from amlio.datasets.stores import Store, open_store

COLUMNS = {"path": "text", "note": "text", "label": "label", "blob": "file"}


def person(n):
    """Sample 3 has the last path and note, so Parquet's statistics hold them too."""
    name = "zz-secret" if n == 3 else f"person-{n}"
    values = {"path": f"{name}.bin", "note": f"{name} note", "blob": f"{name} bytes".encode() * 9}
    return values | {"label": "ba"[n % 2]}


def people(location="ds", count=20):
    """Returns the dataset, and the id of the sample that is to be erased."""
    ds = datasets.create(location, COLUMNS)
    ids = ds.extend(map(person, range(count)))
    ds.commit("People")
    return ds, ids[3]


def delete(ds, *ids):
    ds.delete(*ids)
    return ds.commit("Delete")


def contents(view):
    return [dict(sample) for sample in view]


def files(location):
    store = open_store(location)
    return {file.name: bytes(store.read(file.name)) for file in store.files()}


def holding(location, text="secret"):
    """The names of the files in which the text can be found."""
    found = []
    for name, data in files(location).items():
        if name.endswith(".parquet"):
            file = pq.ParquetFile(io.BytesIO(data))
            data += repr((file.read().to_pylist(), file.metadata.to_dict())).encode()
        if text.encode() in data:
            found.append(name)
    return found


class Killed(BaseException):
    pass


class Interrupted(Store):
    """Calls `interrupt(location)` before the nth operation. After `Killed`, all others fail."""

    def __init__(self, location, nth, interrupt, *, counts_reads=False):
        self._store, self._left, self._interrupt = open_store(location), nth, interrupt
        self.label, self._counts_reads = self._store.label, counts_reads
        self._location = location
        self.was_interrupted = self._is_dead = False

    @contextmanager
    def paused(self):
        """Operations in the block do not count."""
        left, self._left = self._left, -1
        yield
        self._left = left

    def _step(self, is_counted=True):
        if self._is_dead:
            raise Killed
        self._left -= is_counted
        if self._left == 0 and not self.was_interrupted:
            self.was_interrupted = True
            try:
                self._interrupt(self._location)
            except Killed:
                self._is_dead = True
                raise

    def read(self, name, start=0, length=None):
        self._step(self._counts_reads and name.startswith(("commits/", "index/", "chunks/")))
        return self._store.read(name, start, length)

    def files(self, folder=""):
        self._step(self._counts_reads)
        return self._store.files(folder)

    def write(self, name, data):
        self._step()
        self._store.write(name, data)

    def create(self, name, data):
        self._step()
        return self._store.create(name, data)

    def delete(self, name):
        self._step()
        self._store.delete(name)
