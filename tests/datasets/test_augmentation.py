"""A loader's transform: its random numbers, its tuples, and what the frameworks make of them."""

import functools
import itertools
import operator
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import Column, DatasetError
from tests.support.components import require
from tests.support.media import numbered, pixels

FRAMEWORKS = ["torch", "tensorflow", "jax"]


def draw(sample, rng):
    return {"id": sample["id"], "drawn": rng.integers(2**62)}


def drawn(*passes):
    batches = itertools.chain(*passes)
    return {int(n): int(x) for b in batches for n, x in zip(b["id"], b["drawn"], strict=True)}


def adapted(loader, framework):
    require(find_spec(framework), framework)
    return getattr(loader, framework)()


def test_a_samples_draws_follow_from_the_seed_and_the_epoch_alone():
    ds = numbered(60)

    def loader(size=8, **options):
        return ds.loader(size, transform=draw, **{"shuffle": True, "seed": -4} | options)

    first = loader()
    expected, next_epoch = drawn(first), drawn(first)
    assert expected == drawn(loader(1, workers=5, memory="1MB")) == drawn(loader(shuffle=False))
    assert expected == drawn(*(loader(7, rank=rank, world_size=3) for rank in range(3)))
    assert next_epoch == drawn(loader(epoch=1))
    assert len({*expected.values(), *next_epoch.values(), *drawn(loader(seed=4)).values()}) == 180
    stopped, resumed = loader(), loader(seed=0)
    begun = list(itertools.islice(stopped, 3))
    resumed.load_state_dict(stopped.state_dict())
    assert expected == drawn(begun, resumed)


def test_each_repeat_of_a_sample_in_a_mix_has_its_own_draws():
    ds = numbered(2)
    mixed = datasets.mix([ds[:1], ds[1:]], weights=[1, 1], samples=12)

    def draws(**options):
        batches = mixed.loader(2, transform=lambda s, rng: (rng.random(),), **options)
        return {number for (numbers,) in batches for number in numbers}

    shares = [draws(shuffle=True, elastic=True, rank=rank, world_size=2) for rank in range(2)]
    assert len(draws()) == 12 and shares[0] | shares[1] == draws()


def told(second):
    return {"second": type(second).__name__}


def filling(function):
    return functools.wraps(function)(lambda *arguments: function(*arguments, 1))


class Told:
    def __call__(self, sample, rng):
        return told(rng)


@pytest.mark.parametrize(
    ("transform", "second"),
    [
        (lambda sample, rng: told(rng), "Generator"),
        (lambda sample, generator, /: told(generator), "Generator"),
        (lambda sample, *, rng: told(rng), "Generator"),
        (lambda sample, scale=1, *, rng: told(rng), "Generator"),
        (functools.partial(lambda scale, sample, rng: told(rng), 1), "Generator"),
        (Told(), "Generator"),
        (lambda sample, scale=1: told(scale), "int"),
        (lambda sample, rng=None: told(rng), "NoneType"),
        (lambda sample, *, rng=None: told(rng), "NoneType"),
        (lambda rng: told(rng), "dict"),
        (lambda *arguments: told(arguments[-1]), "dict"),
        (lambda sample, **rng: told(rng.get("rng")), "NoneType"),
        (functools.partial(Told(), rng=None), "NoneType"),
        (functools.partial(lambda sample, scale: told(scale), scale=1), "int"),
        (filling(lambda sample, rng: told(rng)), "int"),
    ],
)
def test_only_a_transform_that_asks_gets_a_generator(transform, second):
    assert list(numbered(1).loader(transform=transform)) == [{"second": [second]}]


def test_builtins_and_torch_modules_are_transforms():
    ds = numbered(2, classes=1)
    assert next(iter(ds.loader(transform=dict)))["n"].tolist() == [0, 1]
    numbers, labels = next(iter(ds.loader(transform=operator.itemgetter("n", "label"))))
    assert (numbers.tolist(), labels) == ([0, 1], ["c0", "c0"])
    require(find_spec("torch"), "torch")
    import torch

    class Drawing(torch.nn.Module):
        def forward(self, sample, rng):
            return draw(sample, rng)

    assert drawn(ds.loader(transform=Drawing())) == drawn(ds.loader(transform=draw))
    assert next(iter(ds.loader(transform=torch.nn.Identity())))["n"].tolist() == [0, 1]


@pytest.fixture
def pets():
    """Its two columns of labels number "a" and "b" in opposite ways, and a text equals one."""
    columns = {
        "image": "image",
        "label": Column("label", classes=("a", "b")),
        "other": Column("label", classes=("b", "a")),
        "caption": "text",
        "labels": Column("labels", classes=("x", "y")),
        "boxes": "boxes",
        "notes": "json",
    }
    ds = datasets.create("ds", columns)
    for n, label in enumerate(["a", "b", None, "b", None, None]):
        alike = dict.fromkeys(("label", "other", "caption"), label)
        boxed = {"boxes": [[0, 0, 1, 1]] * (1 + n // 3), "labels": ["x", "y"][: 1 + n // 3]}
        ds.append(image=pixels(n), notes={str(n): n}, **alike, **boxed)
    ds.commit("Six")
    return ds


class Example(NamedTuple):
    image: Any
    target: Any


def test_a_tuple_is_collated_part_by_part(pets):
    def transform(s):
        return Example(s["image"], {"id": s["id"], "boxes": s["boxes"]}), s["notes"], s["boxes"]

    example, notes, boxes = next(iter(pets.loader(2, transform=transform)))
    assert type(example) is Example and np.array_equal(example.image, [pixels(0), pixels(1)])
    assert example.target["id"].tolist() == [0, 1] and notes == [{"0": 0}, {"1": 1}]
    assert isinstance(example.target["boxes"], list) and isinstance(boxes, list)
    assert type(notes)(iter(notes)) == notes  # As Lightning copies it.


@pytest.mark.parametrize(
    ("transform", "said"),
    [
        (lambda s: [s["n"]], "sample 0: TypeError: it returned a list, not a dict or a tuple"),
        (lambda s: (1,) * (1 + s["n"] // 2), "sample 2: TypeError: it returned other parts"),
        (lambda s: (1, {s["n"] // 2: 1}), "sample 2: TypeError: it returned other parts"),
        (lambda s: {s["n"] // 2: 1}, "sample 2: TypeError: it returned other keys"),
    ],
)
def test_results_that_make_no_batch_are_refused(transform, said):
    with pytest.raises(DatasetError, match=said):
        list(numbered(3).loader(transform=transform))


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_labels_in_a_tuple_become_the_numbers_of_their_own_column(framework, pets):
    def transform(s):
        some_labels = [each for each in s["labels"] if each]
        parts = s["other"], s["caption"], some_labels, s["boxes"], {"label": s["label"]}
        return Example(s["image"], s["label"]), *parts

    batches = list(adapted(pets.loader(2, transform=transform), framework))
    example, _, caption, labels, boxes, _ = batches[1]
    assert type(example.image).__module__.startswith(framework)
    assert np.asarray(caption[1]).item() in ("b", b"b")
    assert np.asarray(labels[1]).tolist() == [0, 1] and np.asarray(boxes[1]).shape == (2, 4)
    for pick, numbers in (
        (lambda batch: batch[0].target, [0, 1, -1, 1, -1, -1]),
        (lambda batch: batch[1], [1, 0, -1, 0, -1, -1]),
        (lambda batch: batch[-1]["label"], [0, 1, -1, 1, -1, -1]),
    ):
        assert np.concatenate([pick(batch) for batch in batches]).tolist() == numbers


def test_a_label_that_is_replaced_in_the_sample_is_still_a_label():
    def relabel(sample):
        sample["label"] = "c2"
        return sample["label"], "c1"

    ((labels, words),) = adapted(numbered(3).loader(transform=relabel), "torch")
    assert labels.tolist() == [2] * 3 and words == ["c1"] * 3


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_transform_may_give_torch_tensors(framework):
    require(find_spec("torch"), "torch")
    import torch

    def transform(s, rng):
        ones = torch.ones(2, requires_grad=True)
        parts = ones * s["n"], ones.bfloat16(), torch.arange(s["n"]), np.arange(1 + s["n"])[::-1]
        return *parts, {"label": rng.choice(["c1"])}

    loader = numbered(3).loader(transform=transform)
    assert isinstance(next(iter(loader))[0], np.ndarray)
    ((scaled, narrow, ragged, flipped, named),) = adapted(loader, framework)
    assert all(type(each).__module__.startswith(framework) for each in (scaled, narrow, ragged[2]))
    assert np.asarray(scaled).tolist() == [[0, 0], [1, 1], [2, 2]] and narrow.shape == (3, 2)
    assert np.asarray(flipped[2]).tolist() == [2, 1, 0]
    assert np.asarray(named["label"]).tolist() == [1, 1, 1]


def texts(dtype):
    ds = datasets.create("ds", {"tokens": Column("tokens", dtype=dtype), "depth": "array"})
    for length in (2, 2, 1, 3):
        ds.append(tokens=[60_000] * length, depth=np.ones(2, dtype))
    ds.commit("Four")
    return ds


@pytest.mark.parametrize("dtype", ["uint16", "int32", "uint32"])
def test_whole_number_tokens_reach_torch_as_int64(dtype):
    ds = texts(dtype)
    stacked, ragged = adapted(ds.loader(2), "torch")
    shifted = ds.loader(2, transform=lambda s: (s["tokens"][:-1], s["tokens"][1:]))
    inputs, targets = next(iter(shifted.torch()))
    evened = ({"pad": 0}, {"pad": -100}, {"pack": 4, "columns": ["tokens"]})
    tensors = [next(iter(ds.loader(**options).torch()))["tokens"] for options in evened]
    tensors += [stacked["tokens"], ragged["tokens"][1], inputs, targets]
    assert {str(each.dtype) for each in tensors} == {"torch.int64"}
    assert targets.tolist() == [[60_000]] * 2 and str(stacked["depth"].dtype) == f"torch.{dtype}"


def test_only_tokens_are_widened_for_torch_and_none_wraps_around():
    columns = {name: Column("tokens", dtype=name) for name in ("uint8", "float32", "uint64")}
    ds = datasets.create("ds", columns | {"image": "image"})
    ds.append(uint8=[255], float32=[0.5], uint64=[2**63], image=pixels(0))
    parts = operator.itemgetter("uint8", "float32", "image")
    (batch,) = adapted(ds.loader(transform=parts), "torch")
    assert [str(each.dtype) for each in batch] == ["torch.int64", "torch.float32", "torch.uint8"]
    with pytest.raises(DatasetError, match="'uint64' are too large"):
        list(ds.loader().torch())


def test_tokens_are_ragged_in_tensorflow_even_if_the_first_have_one_length():
    batches = adapted(texts("uint16").loader(2), "tensorflow")
    assert [each["tokens"].row_lengths().numpy().tolist() for each in batches] == [[2, 2], [1, 3]]


def test_tokens_that_pad_does_not_name_stay_ragged_in_tensorflow():
    view = texts("uint16").query("SELECT tokens, tokens AS other FROM dataset")
    _, last = adapted(view.loader(2, pad={"tokens": 0}), "tensorflow")
    assert last["tokens"].shape == (2, 3) and last["other"].row_lengths().numpy().tolist() == [1, 3]


def test_padding_passes_over_tensors_of_floats():
    require(find_spec("torch"), "torch")
    import torch

    def transform(s):
        weights = torch.ones(len(s["tokens"]), requires_grad=True)
        return torch.from_numpy(s["tokens"]), weights, torch.ones(2).bfloat16()

    ((tokens, weights, narrow),) = texts("int32").loader(pad=0, transform=transform)
    assert tokens.shape == (4, 3) and len(weights[2]) == 1 and narrow.dtype == torch.bfloat16


@pytest.mark.parametrize(("options", "widths"), [({"pad": 0}, [2, 3]), ({"pack": 2}, [2, 2])])
def test_padded_or_packed_tokens_are_dense_in_tensorflow(options, widths):
    batches = adapted(texts("uint16").loader(2, columns=["tokens"], **options), "tensorflow")
    assert [each["tokens"].shape for each in batches] == [(2, width) for width in widths]
    assert type(batches.element_spec["tokens"]).__name__ == "TensorSpec"
