"""Which work a loader starts when. Events decide, and a timeout only ends a test that fails."""

import sys
import threading
import traceback

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import wait_until
from tests.support.media import film, image, numbered, sound

TIMEOUT = 30


def masks(count, costly):
    ds = datasets.create("ds", {"mask": "mask"})
    ds.extend({"mask": np.full((1500 if n in costly else 2,) * 2, n, "u1")} for n in range(count))
    ds.commit("Fill")
    return ds


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


def test_a_costly_sample_starts_before_cheap_ones_and_keeps_its_place():
    started, has_started = [], threading.Event()

    def transform(sample):
        started.append(sample["id"])
        if sample["id"] == 17:
            has_started.set()
        assert has_started.wait(TIMEOUT)
        return sample

    batches = masks(20, costly={17}).loader(2, transform=transform, workers=2)
    assert ids(batches) == [[n, n + 1] for n in range(0, 20, 2)]
    assert set(started[:2]) == {0, 17}


def test_the_other_workers_go_on_while_one_is_stuck():
    far_ahead = threading.Event()

    def transform(sample):
        if sample["id"] == 200:
            far_ahead.set()
        assert sample["id"] or far_ahead.wait(TIMEOUT)
        return sample

    batches = numbered(300).loader(4, transform=transform, workers=2)
    assert np.ravel(ids(batches)).tolist() == list(range(300))


@pytest.mark.parametrize("kind", ["mask", "video"])
def test_a_batch_of_costly_samples_is_shared_among_the_workers(kind):
    ds = masks(3, costly=range(3)) if kind == "mask" else datasets.create("ds", {"video": "video"})
    if kind == "video":
        ds.extend([{"video": film(3)}] * 3)
        ds.commit("Three clips")
    together = threading.Barrier(3)

    def transform(sample, rng):
        together.wait(TIMEOUT)
        return sample[kind], rng.random()

    (shared,) = ds.loader(3, transform=transform, workers=3)
    together = threading.Barrier(1)
    (alone,) = ds.loader(3, transform=transform, workers=1)
    assert isinstance(shared[0], np.ndarray) and all(map(np.array_equal, shared, alone))


def test_a_shared_batch_names_and_skips_as_a_whole_one_does():
    ds = datasets.create("ds", {"image": "image"})
    large = image(format="PNG", shape=(900, 900, 3))
    ds.extend({"image": each} for each in (image(), large, large[:60] + large[100:], image()))
    ds.commit("The third is corrupt")
    skipping = ds.loader(4, workers=2, skip_corrupt=True)
    assert ids(skipping) == [[0, 1, 3]] and skipping.skipped == [2]
    with pytest.raises(DatasetError, match="sample 2, column 'image'"):
        list(ds.loader(4, workers=2))
    with pytest.raises(DatasetError, match="sample 3: TypeError: it returned other keys"):
        list(ds.loader(4, workers=2, skip_corrupt=True, transform=lambda s: {s["id"] // 3: 0}))


def test_what_a_transform_returns_counts_against_the_budget():
    made = []

    def enlarge(sample):
        made.append(sample["id"])
        return {"large": np.zeros(2**20, np.uint8)}

    def are_at_rest():
        frames = map(sys._current_frames().get, (t.ident for t in threading.enumerate()))
        return not any(f.name == "_work" for each in frames for f in traceback.extract_stack(each))

    batches = iter(numbered(60).loader(1, transform=enlarge, memory="16MB", workers=2))
    next(batches)
    wait_until(are_at_rest)
    assert len(made) <= 1 + 4 + 2  # The one that was read, a quarter of the budget, and a worker's.
    assert len(list(batches)) == 59


@pytest.mark.parametrize("transform", [None, dict, lambda s: (s["audio"], s["images"])])
def test_what_must_not_stack_does_not_when_a_batch_is_shared(transform):
    ds = datasets.create("ds", {"audio": "audio", "images": "images", "video": "video"})
    for rate, depth in ((8000, "uint8"), (16000, "uint16")):
        ds.append(audio=sound(800 / rate, rate), images=[np.ones((2, 2), depth)], video=film(1))
    ds.commit("Two kinds")
    for workers in (1, 2):
        (batch,) = ds.loader(transform=transform, workers=workers)
        audio, images = batch if isinstance(batch, tuple) else (batch["audio"], batch["images"])
        assert isinstance(audio, list) and isinstance(images, list)
        assert audio[0].shape == audio[1].shape and images[0].shape == images[1].shape


@pytest.mark.parametrize("options", [{"frames": 0}, {"frames": slice(2)}, {"decode": False}])
def test_only_what_is_decoded_of_a_video_counts_against_the_budget(options):
    ds = datasets.create("ds", {"video": "video"})
    ds.extend([{"video": film(30)}] * 2)  # Decoded whole, one would fill the budget for batches.
    ds.commit("Two clips")
    together = threading.Barrier(2)

    def transform(sample):
        together.wait(TIMEOUT)
        return sample

    assert ids(ds.loader(1, transform=transform, workers=2, memory="1MB", **options)) == [[0], [1]]
