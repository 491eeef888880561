"""Writes and reads the same images in each format. Each run is a process: see `streaming.py`.

A reader gives shuffled batches of decoded images, as one array, with their labels.
"""

import io
import json
import os
import random
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import simplejpeg
from PIL import Image

from benchmarks.runs import CORES, WORKERS, import_reader, report

BATCH = 64


def pillow(data):
    return np.array(Image.open(io.BytesIO(data)))


def fast(data):
    return simplejpeg.decode_jpeg(data)


def _shuffled(source):
    """Every format is written in random order, as `pack` does it."""
    paths = sorted(file.path for folder in os.scandir(source) for file in os.scandir(folder))
    random.Random(0).shuffle(paths)
    return paths


def _sample(path):
    """With no pathlib, whose time would be charged to the writer."""
    with open(path, "rb", buffering=0) as file:
        return {"image": file.readall(), "label": int(path.rsplit(os.sep, 2)[1])}


def _batch_of(files, decode):
    """simplejpeg decodes straight into the batch, as it does in amlio."""
    if decode is not fast:
        return np.stack(list(map(decode, files)))
    height, width, *_ = simplejpeg.decode_jpeg_header(files[0])
    images = np.empty((len(files), height, width, 3), np.uint8)
    for data, image in zip(files, images, strict=True):
        simplejpeg.decode_jpeg(data, buffer=image)
    return images


def _on_threads(work, items, threads):
    with ThreadPoolExecutor(threads) as pool:
        ahead = deque()
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        yield from (each.result() for each in ahead)


def _random_batches(count):
    return np.array_split(np.random.default_rng(0).permutation(count), -(-count // BATCH))


def _decoded(decode, sample):
    return decode(sample["image"]), int(sample["label"])


def write_amlio(source, place):
    import_module("amlio.datasets").pack(source, place)


def read_amlio(place, _):
    loader = import_module("amlio.datasets").open(place).loader(BATCH, shuffle=True)
    return ((batch["image"], batch["label"]) for batch in loader)


def read_limit(files, _):
    """No reader: the decoder alone on every core, from bytes in memory straight into batches."""

    def batch(start):
        return _batch_of(files[start : start + BATCH], fast), ()

    return _on_threads(batch, range(0, len(files), BATCH), CORES)


def write_files(source, place):
    os.symlink(source, place)
    names = [os.path.relpath(path, source) for path in _shuffled(source)]
    Path(f"{place}.json").write_text(json.dumps(names))


def read_files(place, decode):
    """With the list of names at hand, so that listing costs nothing, and 64 requests at once."""
    import obstore

    if "://" in place:
        store = obstore.store.from_url(place.rpartition("/")[0])
        names = json.loads(bytes(obstore.get(store, "files.json").bytes()))
        read, threads = lambda name: obstore.get(store, f"files/{name}").bytes(), 64
    else:
        names = json.loads(Path(f"{place}.json").read_text())
        read, threads = lambda name: Path(place, name).read_bytes(), CORES

    def batch(chosen):
        return _batch_of([read(names[n]) for n in chosen], decode), [names[n][:3] for n in chosen]

    return _on_threads(batch, _random_batches(len(names)), threads)


def write_webdataset(source, place):
    import webdataset

    os.mkdir(place)
    paths = _shuffled(source)
    most = -(-len(paths) // (2 * CORES))  # Equal shards, so that no worker is left idle.
    with webdataset.ShardWriter(f"{place}/%d.tar", maxcount=most, verbose=0) as shards:
        for path in paths:
            image, label = _sample(path).values()
            shards.write({"__key__": Path(path).stem, "jpg": image, "cls": label})


def read_webdataset(place, decode):
    import webdataset

    place = place.replace("s3:/", os.environ["AWS_ENDPOINT_URL"])
    shards = webdataset.WebDataset(f"{place}/{{0..{2 * CORES - 1}}}.tar", shardshuffle=100)
    samples = shards.shuffle(1000).to_tuple("jpg", "cls").map_tuple(decode, int).batched(BATCH)
    return webdataset.WebLoader(samples, batch_size=None, num_workers=WORKERS)


def write_litdata(source, place):
    import litdata

    paths = _shuffled(source)  # In equal chunks, as for webdataset.
    options = {"chunk_size": -(-len(paths) // (2 * CORES)), "start_method": "fork"}
    litdata.optimize(_sample, paths, place, num_workers=1, reorder_files=False, **options)


def read_litdata(place, decode):
    import litdata

    # Its client has no setting for plain HTTP.
    litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True
    remote = {"cache_dir": tempfile.mkdtemp()} if "://" in place else {}
    # One at a time is what it chooses for JPEGs. It cannot tell that these bytes are such.
    options = {"transform": partial(_decoded, decode), "batch_decode": 1, **remote}
    samples = litdata.StreamingDataset(place, shuffle=True, **options)
    return litdata.StreamingDataLoader(samples, batch_size=BATCH, num_workers=WORKERS)


def write_mosaic(source, place):
    import streaming

    with streaming.MDSWriter(out=place, columns={"image": "bytes", "label": "int"}) as shards:
        for path in _shuffled(source):
            shards.write(_sample(path))


def read_mosaic(place, decode):
    import streaming

    class Decoded(streaming.StreamingDataset):
        def __getitem__(self, position):
            return _decoded(decode, super().__getitem__(position))

    where = {"remote": place, "local": tempfile.mkdtemp()} if "://" in place else {"local": place}
    samples = Decoded(**where, shuffle=True, batch_size=BATCH)
    return import_module("torch.utils.data").DataLoader(samples, BATCH, num_workers=WORKERS)


def write_lance(source, place):
    import lance
    import pyarrow as pa

    paths, schema = _shuffled(source), pa.schema({"image": pa.binary(), "label": pa.int64()})
    groups = (list(map(_sample, paths[at : at + 1024])) for at in range(0, len(paths), 1024))
    lance.write_dataset((pa.RecordBatch.from_pylist(g, schema) for g in groups), place, schema)


def read_lance(place, decode):
    """Locally it takes random rows. Remotely that costs a request each, so it takes random runs."""
    import lance

    table = lance.dataset(place)
    chosen, threads = _random_batches(count := table.count_rows()), CORES
    if "://" in place:
        chosen = [np.arange(at, min(at + BATCH, count)) for at in range(0, count, BATCH)]
        random.Random(0).shuffle(chosen)
        threads = 4 * CORES

    def batch(rows):
        found = table.take(rows)
        return _batch_of(found["image"].to_pylist(), decode), found["label"].to_numpy()

    return _on_threads(batch, chosen, threads)


def write_deeplake(source, place):
    import deeplake

    table, paths = deeplake.create(place), _shuffled(source)
    table.add_column("image", deeplake.types.Image(sample_compression="jpeg"))
    table.add_column("label", deeplake.types.Int64())
    for at in range(0, len(paths), 1024):
        table.append(list(map(_sample, paths[at : at + 1024])))
    table.commit()


def read_deeplake(place, _):
    import deeplake

    names = {"aws_access_key_id": "k", "aws_secret_access_key": "s", "s3_force_path_style": "true"}
    remote = names | {"endpoint_url": os.environ["AWS_ENDPOINT_URL"], "aws_region": "us-east-1"}
    table = deeplake.open_read_only(place, remote if "://" in place else None)
    batches = table.query("SELECT * ORDER BY RANDOM()").batches(BATCH)
    return ((np.asarray(batch["image"]), batch["label"]) for batch in batches)


def main(action, name, place, argument):
    """The clock starts after the imports, and covers opening the data and one whole epoch."""
    import_reader(name)
    if name == "limit":
        place = [_sample(path)["image"] for path in _shuffled(place)]
    start, samples, distinct, total = time.perf_counter(), 0, [], 0
    if action == "write":
        globals()[f"write_{name}"](argument, place)
    batches = globals()[f"read_{name}"](place, globals()[argument]) if action == "read" else ()
    for images, labels in batches:
        samples += len(images)
        total += int(np.asarray(images)[:, 0, 0].sum())
        distinct += [len(set(np.asarray(labels).tolist()))] * (len(images) == BATCH)
    seconds = time.perf_counter() - start
    report(seconds=seconds, samples=samples, checksum=total, classes=np.mean(distinct or 0))


if __name__ == "__main__":
    main(*sys.argv[1:])
