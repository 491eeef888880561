"""The size of a dataset of tokens, as a share of the tokens' raw bytes."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa

from amlio import datasets
from benchmarks.token_formats import VOCABULARY

CASES = ((1_000_000, 32, "uint16"), (1_000_000, 32, "int32"), (20_000, 2_048, "uint16"))
"""The number of samples, their mean length, and their dtype."""
WEIGHTS = {"uniform": np.ones(VOCABULARY), "Zipf": 1 / np.arange(1, VOCABULARY + 1)}


def run(folder: Path) -> None:
    for samples, mean_length, dtype in CASES:
        for name, weights in WEIGHTS.items():
            random = np.random.default_rng(0)
            lengths = random.integers(mean_length // 2, mean_length * 3 // 2 + 1, samples)
            tokens = random.choice(VOCABULARY, lengths.sum(), p=weights / weights.sum())
            tokens = tokens.astype(dtype)
            share = _stored_bytes(folder / "tokens.ds", lengths, tokens) / tokens.nbytes
            print(f"{samples:,} samples of about {mean_length:,} {dtype}, {name}: {share:.2f}")


def _stored_bytes(place: Path, lengths: np.ndarray, tokens: np.ndarray) -> int:
    ds = datasets.create(place, {"tokens": datasets.Column("tokens", dtype=tokens.dtype.name)})
    offsets = np.r_[0, np.cumsum(lengths)].astype(np.int32)
    ds.extend(pa.table({"tokens": pa.ListArray.from_arrays(offsets, tokens)}))
    ds.commit("Add tokens")
    size = sum(path.stat().st_size for path in place.rglob("*") if path.is_file())
    shutil.rmtree(place)
    return size
