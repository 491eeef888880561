"""Erasure asks little of those who do not use it."""

import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from amlio.datasets.stores.folder import Folder
from tests.support.erasure import delete, files, people, person


class Watched(Folder):
    """Notes what is read. As for root, no permission can make a folder read-only."""

    def __init__(self, path):
        super().__init__(path)
        self.reads, self.is_read_only = [], False

    def read(self, name, start=0, length=None):
        self.reads.append(name)
        return super().read(name, start, length)

    def write(self, name, data):
        if self.is_read_only:
            raise DatasetError("the folder is read-only", "mount it for writing")
        super().write(name, data)


def test_a_read_only_dataset_can_be_changed_in_memory(tmp_path):
    _, secret = people(tmp_path / "ds", count=5)
    store = Watched(tmp_path / "ds")
    store.is_read_only = True
    ds = datasets.open(store)
    ds.delete(secret)
    ds.update(ds[0]["id"], blob=b"changed")
    assert len(ds) == 4 and ds[0]["blob"] == b"changed"
    with pytest.raises(DatasetError, match="read-only"):
        ds.commit("Too early")
    store.is_read_only = False
    ds.commit("In time")
    assert datasets.open(store)[0]["blob"] == b"changed" and not ds.verify()


def test_a_change_that_was_refused_leaves_no_lease():
    ds, _ = people(count=4)
    before = files("ds")
    with pytest.raises(DatasetError, match="no sample"):
        ds.delete(-1)
    ds.commit("Nothing")
    assert files("ds") == before


def test_a_commit_on_top_of_a_compaction_does_not_read_what_that_moved(tmp_path):
    other, secret = people(tmp_path / "ds")
    ds = datasets.open(store := Watched(tmp_path / "ds"))
    ds.append(person(50))
    delete(other, secret)
    other.compact()
    ds.commit("On top")
    assert not [name for name in store.reads if name.startswith("chunks/")]
    assert ds["blob"] == [*other["blob"], person(50)["blob"]]
