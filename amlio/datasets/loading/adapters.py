"""A loader's batches as PyTorch, TensorFlow and JAX take them."""

import warnings
from importlib import import_module
from typing import Any

from amlio.datasets.loading.batches import Batch
from amlio.datasets.loading.converted import Converted, Resumable
from amlio.datasets.loading.tensorflow_batches import TensorFlowBatches
from amlio.datasets.values.columns import Columns
from amlio.diagnostics.extras import MissingExtra

_WRAPS = "JAX cuts this batch's large whole numbers to 32 bits; JAX_ENABLE_X64=1 keeps them"


def for_torch(loader: Resumable, columns: Columns, device: Any) -> Any:
    _framework("torch")
    from amlio.datasets.loading.torch_batches import TorchBatches

    return TorchBatches(loader, columns, device)


def for_jax(loader: Resumable, columns: Columns, device: Any) -> Any:
    jax = _framework("jax")

    def convert(array: Any) -> Any:
        jax_dtype = jax.dtypes.canonicalize_dtype(array.dtype)
        is_narrowed = array.dtype.kind in "iu" and jax_dtype != array.dtype
        if is_narrowed and (array.astype(jax_dtype) != array).any():
            warnings.warn(_WRAPS, stacklevel=1)
        return jax.device_put(array, device)

    return Converted(loader, columns, convert)


def for_tensorflow(loader: Resumable, columns: Columns, example: Batch, even: set[str]) -> Any:
    return TensorFlowBatches(_framework("tensorflow"), loader, columns, example, even).dataset()


def _framework(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise MissingExtra(f"{name} is not installed", f"pip install {name}") from None
