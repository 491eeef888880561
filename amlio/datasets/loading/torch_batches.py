"""A loader as PyTorch's IterableDataset. Importing this imports PyTorch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.batches import Batch
from amlio.datasets.loading.converted import Converted, Resumable
from amlio.datasets.values.columns import Columns
from amlio.diagnostics import shown


class TorchBatches(Converted, torch.utils.data.IterableDataset):  # type: ignore[misc]
    """Batches of tensors. It can be pickled, as Lightning's `ddp_spawn` requires."""

    batch_sampler = None  # Lightning expects it of whatever has a `sampler`.

    def __init__(self, loader: Resumable, columns: Columns, device: Any) -> None:
        super().__init__(loader, columns, _from_numpy)
        self._device = device or "cpu"
        declared = [np.dtype(each.dtype) for each in columns.values() if each.type == "tokens"]
        whole = [dtype for dtype in declared if dtype.kind in "iu"]
        # Padding with -100 makes unsigned tokens signed, and wider.
        signed = [np.promote_types(dtype, np.int8) for dtype in whole if dtype != np.uint64]
        self._token_dtypes = {*whole, *signed}

    def __iter__(self) -> Iterator[Batch]:
        if torch.utils.data.get_worker_info():
            hint = "iterate over it directly, or use DataLoader(batch_size=None, num_workers=0)"
            raise DatasetError("the loader has workers of its own", hint)
        return super().__iter__()

    @property
    def sampler(self) -> Resumable:
        """Lightning calls `set_epoch` on this."""
        return self._loader

    def _adjusted(self, name: Any, values: Any) -> Any:
        """Whole-number tokens become int64, which PyTorch's losses need."""
        if name in self._columns and self._columns[name].type != "tokens":
            return values
        if isinstance(values, list):
            return [_as_int64(name, row) if self._are_tokens(row, 1) else row for row in values]
        return _as_int64(name, values) if self._are_tokens(values, 2) else values

    def _are_tokens(self, array: Any, most_dimensions: int) -> bool:
        """Tells tokens by dtype and shape, since a transform may have cut or renamed them."""
        if not isinstance(array, np.ndarray):
            return False
        return array.dtype in self._token_dtypes and array.ndim <= most_dimensions

    def _tensor(self, array: Any) -> Any:
        tensor = array if isinstance(array, torch.Tensor) else self._convert(array)
        return tensor.to(self._device, non_blocking=True)


def _as_int64(name: Any, tokens: Any) -> Any:
    widened = tokens.astype(np.int64, copy=False)
    if tokens.dtype == np.uint64 and (widened < 0).any():
        hint = "keep their bits with `.view('int64')` in a transform"
        raise DatasetError(f"the tokens of {shown(name)} are too large for PyTorch's int64", hint)
    return widened


def _from_numpy(array: Any) -> Any:
    """Makes a tensor. PyTorch needs a copy of a read-only array, or of a flipped view."""
    is_usable = array.flags.writeable and min(array.strides, default=0) >= 0
    return torch.from_numpy(array if is_usable else array.copy())
