"""Files of one length and one CRC-32 are told apart."""

import zlib

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import MergeConflict
from tests.support.cli import write


def frame(content):
    """All frames of one size have the same CRC-32."""
    return content + zlib.crc32(content).to_bytes(4, "little")


OLD, NEW, OTHER = frame(b"old"), frame(b"new"), frame(b"own")


@pytest.fixture
def ds():
    assert zlib.crc32(OLD) == zlib.crc32(NEW)
    write("frames/a.bin", OLD)
    write("frames/.hidden", OLD)
    return datasets.pack("frames", "ds")


def test_a_diff_goes_by_the_bytes(ds):
    ds.update(0, file=OLD)
    assert not ds.diff()
    ds.update(0, file=NEW)
    assert ds.diff().changed == {0: ["file"]}
    ds.reset()


@pytest.mark.parametrize("ours", [None, NEW, OTHER])
def test_a_merge_takes_the_change_or_sees_the_conflict(ds, ours):
    ds.checkout("fix", create=True)
    ds.update(0, file=NEW)
    ds.commit("Fix")
    ds.checkout("main")
    ds.update(0, {"file": ours} if ours else {"path": "b.bin"})
    ds.commit("Meanwhile")
    if ours is OTHER:
        with pytest.raises(MergeConflict):
            ds.merge("fix")
    else:
        ds.merge("fix")
        assert ds["file"] == [NEW]


def test_adding_a_folder_again_takes_just_the_changed_files(ds):
    ds.add_folder("frames")
    assert ds.commit("Nothing") == ds.log()[-1].id
    write("frames/a.bin", NEW)
    write("frames/.hidden", NEW)
    ds.add_folder("frames")
    assert ds["file"] == [NEW] and ds.diff().other_files == [".hidden"]
    ds.reset()


def test_a_transform_keeps_a_new_file_and_an_array_changed_in_place(ds):
    def overwrite(sample):
        sample["array"][:] = list(NEW)
        sample["file"] = NEW
        return sample

    ds.add_column("array", "array")
    ds.update(0, array=np.frombuffer(OLD, np.uint8))
    ds.commit("An array")
    ds.transform(overwrite, workers=0)
    assert (ds[0]["file"], ds[0]["array"].tobytes()) == (NEW, NEW)
