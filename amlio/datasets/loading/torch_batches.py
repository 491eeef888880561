"""A loader as PyTorch's IterableDataset. Importing this imports PyTorch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.batches import Batch
from amlio.datasets.loading.converted import Converted, Resumable
from amlio.datasets.values.columns import Columns


class TorchBatches(Converted, torch.utils.data.IterableDataset):  # type: ignore[misc]
    """It can be pickled, as Lightning's `ddp_spawn` and `torch.multiprocessing.spawn` require."""

    batch_sampler = None  # Lightning expects it of whatever has a `sampler`.

    def __init__(self, loader: Resumable, columns: Columns, device: Any) -> None:
        super().__init__(loader, columns, partial(_tensor, device=device or "cpu"))

    def __iter__(self) -> Iterator[Batch]:
        if torch.utils.data.get_worker_info():
            hint = "iterate over it directly, or use DataLoader(batch_size=None, num_workers=0)"
            raise DatasetError("the loader has workers of its own", hint)
        return super().__iter__()

    @property
    def sampler(self) -> Resumable:
        """Lightning calls `set_epoch` on this."""
        return self._loader


def _tensor(array: Any, device: Any) -> Any:
    return torch.from_numpy(array).to(device, non_blocking=True)
