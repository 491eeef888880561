"""A loader as PyTorch's IterableDataset. Importing this imports PyTorch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.batches import Batch
from amlio.datasets.loading.converted import Converted, Resumable
from amlio.datasets.values.columns import Columns

_UNSIGNED_TOKENS = ("uint16", "uint32")  # Embeddings and losses take neither.


class TorchBatches(Converted, torch.utils.data.IterableDataset):  # type: ignore[misc]
    """It can be pickled, as Lightning's `ddp_spawn` and `torch.multiprocessing.spawn` require."""

    batch_sampler = None  # Lightning expects it of whatever has a `sampler`.

    def __init__(self, loader: Resumable, columns: Columns, device: Any) -> None:
        super().__init__(loader, columns, _from_numpy)
        self._device = device or "cpu"
        dtypes = {column.dtype for column in columns.values() if column.type == "tokens"}
        self._widened = [np.dtype(name) for name in _UNSIGNED_TOKENS if name in dtypes]
        if "uint16" in dtypes:
            self._widened.append(np.dtype("int32"))  # As they are when padded with -100.

    def __iter__(self) -> Iterator[Batch]:
        if torch.utils.data.get_worker_info():
            hint = "iterate over it directly, or use DataLoader(batch_size=None, num_workers=0)"
            raise DatasetError("the loader has workers of its own", hint)
        return super().__iter__()

    @property
    def sampler(self) -> Resumable:
        """Lightning calls `set_epoch` on this."""
        return self._loader

    def _tensor(self, name: Any, array: Any) -> Any:
        if not isinstance(array, torch.Tensor):
            # A transform may have cut or renamed tokens, so only another column is sure not to be.
            may_be_tokens = name not in self._columns or self._columns[name].type == "tokens"
            if may_be_tokens and array.dtype in self._widened:
                array = array.astype(np.int64)
            array = self._convert(array)
        return array.to(self._device, non_blocking=True)


def _from_numpy(array: Any) -> Any:
    """PyTorch takes no view that runs backwards, as a flipped image does, nor a read-only one."""
    is_usable = array.flags.writeable and min(array.strides, default=0) >= 0
    return torch.from_numpy(array if is_usable else array.copy())
