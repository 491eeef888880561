"""A loader's batches as PyTorch, TensorFlow and JAX take them."""

import warnings
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.batches import Batch
from amlio.datasets.loading.converted import Converted, Resumable
from amlio.datasets.values.columns import Columns
from amlio.diagnostics import shown
from amlio.diagnostics.extras import MissingExtra

_WRAPS = "JAX cuts this batch's large whole numbers to 32 bits; JAX_ENABLE_X64=1 keeps them"


def for_torch(loader: Resumable, columns: Columns, device: Any) -> Any:
    _framework("torch")
    from amlio.datasets.loading.torch_batches import TorchBatches

    return TorchBatches(loader, columns, device)


def for_jax(loader: Resumable, columns: Columns, device: Any) -> Any:
    jax = _framework("jax")

    def convert(array: Any) -> Any:
        narrow = jax.dtypes.canonicalize_dtype(array.dtype)
        if (
            array.dtype.kind in "iu"
            and narrow != array.dtype
            and (array.astype(narrow) != array).any()
        ):
            warnings.warn(_WRAPS, stacklevel=1)
        return jax.device_put(array, device)

    return Converted(loader, columns, convert)


def for_tensorflow(loader: Resumable, columns: Columns, example: Batch) -> Any:
    """Arrays that may differ by sample keep their number of dimensions, but no fixed size."""
    tf = _framework("tensorflow")
    plain = Converted(loader, columns, lambda array: array)
    example = plain.batch(example)
    ragged = {n for n, c in columns.items() if c.type in ("boxes", "labels") and n in example}

    def tensor(name: str, values: Any) -> Any:
        if not isinstance(values, list):
            return tf.convert_to_tensor(values)
        if name in ragged:
            empty = np.empty((0, 4)) if columns[name].type == "boxes" else np.empty(0, np.int64)
            rows = [empty if each is None else each for each in values]
            return tf.RaggedTensor.from_row_lengths(np.concatenate(rows), list(map(len, rows)))
        if not all(each is None or isinstance(each, str | bytes) for each in values):
            hint = "leave it out, or give every sample the same shape in a transform"
            raise DatasetError(f"column {shown(name)} does not make one tensor", hint)
        return tf.constant([each or "" for each in values])

    def spec(name: str, value: Any) -> Any:
        if name in ragged:
            return tf.RaggedTensorSpec([None, None, *value.shape[2:]], value.dtype, ragged_rank=1)
        declared = columns[name].shape if name in columns else None
        sizes = list(value.shape[1:])
        is_declared = declared is not None and list(declared) == sizes
        return tf.TensorSpec([None, *(sizes if is_declared else [None] * len(sizes))], value.dtype)

    def batches() -> Iterator[Batch]:
        return ({name: tensor(name, values) for name, values in each.items()} for each in plain)

    signature = {name: spec(name, tensor(name, values)) for name, values in example.items()}
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False  # The state would run ahead.
    dataset = tf.data.Dataset.from_generator(batches, output_signature=signature)
    dataset = dataset.with_options(options)
    dataset.set_epoch = plain.set_epoch
    dataset.state_dict = plain.state_dict
    dataset.load_state_dict = plain.load_state_dict
    return dataset


def _framework(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise MissingExtra(f"{name} is not installed", f"pip install {name}") from None
