"""Writes and reads the same rows of tokens in each format. Each run is a process: see `tokens.py`.

A reader gives shuffled batches, each one array that is padded with zeros.
"""

import sys
import time
from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.runs import WORKERS, import_reader, report

BATCH, VOCABULARY, SHORTEST, LONGEST = 64, 50_000, 32, 256
_GROUP = 10_000


def group_of_rows(number):
    """The lengths, and all the tokens. Uniform ones are the worst case for a format's size."""
    random = np.random.default_rng(number)
    lengths = random.integers(SHORTEST, LONGEST + 1, _GROUP)
    return lengths, random.integers(1, VOCABULARY, lengths.sum(), dtype=np.uint16)


def groups(count):
    return range(count // _GROUP)


def _rows(number):
    lengths, tokens = group_of_rows(number)
    yield from np.split(tokens, np.cumsum(lengths)[:-1])


def _padded(rows):
    batch = np.zeros((len(rows), max(map(len, rows))), np.uint16)
    for place, row in enumerate(rows):
        batch[place, : len(row)] = row
    return batch


def _padded_column(samples):
    return _padded([sample["tokens"] for sample in samples])


def write_amlio(place, count):
    import pyarrow as pa

    datasets = import_module("amlio.datasets")
    ds = datasets.create(place, {"tokens": datasets.Column("tokens", dtype="uint16")})

    def batch(number):
        lengths, tokens = group_of_rows(number)
        offsets = np.r_[0, np.cumsum(lengths)].astype(np.int32)
        return pa.record_batch({"tokens": pa.ListArray.from_arrays(offsets, tokens)})

    ds.extend(pa.Table.from_batches(map(batch, groups(count))))
    ds.commit("Add tokens")


def read_amlio(place):
    loader = import_module("amlio.datasets").open(place).loader(BATCH, shuffle=True, pad=0)
    return (batch["tokens"] for batch in loader)


def write_mosaic(place, count):
    import streaming

    with streaming.MDSWriter(out=place, columns={"tokens": "ndarray:uint16"}) as shards:
        for number in groups(count):
            for row in _rows(number):
                shards.write({"tokens": row})


def read_mosaic(place):
    import streaming
    from torch.utils.data import DataLoader

    rows = streaming.StreamingDataset(local=place, shuffle=True, batch_size=BATCH)
    return DataLoader(rows, BATCH, num_workers=WORKERS, collate_fn=_padded_column)


def write_litdata(place, count):
    import litdata

    options = {"chunk_bytes": "16MB", "start_method": "fork", "reorder_files": False}
    litdata.optimize(_rows, list(groups(count)), place, num_workers=1, **options)


def read_litdata(place):
    import litdata

    rows = litdata.StreamingDataset(place, shuffle=True)
    loader = partial(litdata.StreamingDataLoader, num_workers=WORKERS, collate_fn=_padded)
    return loader(rows, batch_size=BATCH)


def main(action, name, place, count):
    """The clock starts after the imports, and covers opening the data and one whole epoch."""
    import_reader(name)
    start, rows, total = time.perf_counter(), 0, 0
    if action == "write":
        globals()[f"write_{name}"](place, int(count))
    for batch in globals()[f"read_{name}"](place) if action == "read" else ():
        rows += len(batch)
        total += int(batch.sum())
    report(seconds=time.perf_counter() - start, rows=rows, checksum=total)


if __name__ == "__main__":
    main(*sys.argv[1:])
