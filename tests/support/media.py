"""Small images, sounds and films, and datasets of them."""

import io
import wave

import av
import numpy as np
from PIL import Image

from amlio import datasets
from tests.support.cli import write


def pixels(seed=0, shape=(12, 16, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def image(seed=0, format="JPEG", shape=(12, 16, 3), mode=None):
    picture = Image.fromarray(pixels(seed, shape))
    (picture.convert(mode) if mode else picture).save(file := io.BytesIO(), format)
    return file.getvalue()


def sound(seconds=1.0, rate=8000):
    samples = (np.sin(np.arange(int(seconds * rate)) / 5) * 16384).astype("<i2")
    with wave.open(file := io.BytesIO(), "wb") as out:
        out.setparams((1, 2, rate, 0, "NONE", ""))
        out.writeframes(samples.tobytes())
    return file.getvalue()


def film(frames=30, rate=10):
    """Each frame is a little lighter than the last."""
    with av.open(file := io.BytesIO(), "w", "webm") as container:
        stream = container.add_stream("libvpx", rate, width=64, height=48)
        for number in range(frames):
            grey = np.full((48, 64, 3), number * 255 // frames, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(grey, "rgb24")))
        container.mux(stream.encode())
    return file.getvalue()


def class_folders(root="images", each=10, classes=("cat", "dog", "owl")):
    for number, name in enumerate(classes):
        for n in range(each):
            write(f"{root}/{name}/{n}.jpg", image(number * each + n))
    return root


def numbered(count, location="numbers.ds", classes=3, size=0):
    """Stored class by class; the sample at position n has the id n."""
    columns = {"n": "int", "label": "label"} | ({"blob": "file"} if size else {})
    dataset = datasets.create(location, columns)
    for n in range(count):
        blob = {"blob": n.to_bytes(4, "big") * (size // 4)} if size else {}
        dataset.append(n=n, label=f"c{n * classes // count}", **blob)
    dataset.commit("Fill")
    return dataset


def rows(view, *columns):
    return [tuple(sample[name] for name in columns) for sample in view]
