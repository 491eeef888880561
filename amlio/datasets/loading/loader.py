"""The loader's options, its place in an epoch, and its saved state."""

import hashlib
import numbers
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, islice, repeat
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading import adapters
from amlio.datasets.loading.batches import Batch, Batcher, Transform
from amlio.datasets.loading.loads import loads
from amlio.datasets.loading.order import Order, step_sizes
from amlio.datasets.loading.pipeline import Budget, stream
from amlio.datasets.reading.index import Index
from amlio.datasets.threads import cores
from amlio.diagnostics import shown
from amlio.runtime import amlio_runtime
from amlio.settings import parse_size

_STATE_VERSION = 1
_MOST_WORKERS = 8  # Beyond this the interpreter lock leaves little to gain.
_LEAST_MEMORY = 2**20


class Loader:
    """Batches of one rank. Each full pass is an epoch, and the next pass is the next epoch."""

    def __init__(
        self,
        index: Index,
        identity: object,
        by_class: bool,
        *,
        batch_size: int,
        shuffle: bool,
        seed: int,
        epoch: int,
        rank: int | None,
        world_size: int | None,
        columns: Sequence[str] | None,
        transform: Transform | None,
        decode: bool,
        drop_last: bool,
        skip_corrupt: bool,
        workers: int | None,
        memory: int | str,
        shuffle_window: int | str,
    ) -> None:
        rank, world_size = _place(rank, world_size)
        names = [columns] if isinstance(columns, str) else columns or index.columns
        self._batcher = Batcher(
            index.repository, index.only(names), decode, transform, skip_corrupt
        )
        self._read = index.only_named(names)
        window = _size("shuffle_window", shuffle_window)
        self._order = Order(index, window, rank, world_size, by_class=by_class)
        self._budget = Budget.of(_size("memory", memory))
        self._workers = _whole("workers", workers or min(cores(), _MOST_WORKERS), 1)
        self._settings: dict[str, Any] = {
            "samples": hashlib.sha256(repr((identity, len(index))).encode()).hexdigest()[:16],
            "batch_size": _whole("batch_size", batch_size, 1),
            "shuffle": bool(shuffle),
            "seed": _whole("seed", seed, -(2**63)),
            "world_size": world_size,
            "drop_last": bool(drop_last),
            "shuffle_window": window,
        }
        self._epoch, self._step, self._is_resumed = _whole("epoch", epoch, 0), 0, False
        self.skipped: list[Any] = []
        """With `skip_corrupt`, the ids of the samples that this pass has left out."""

    def __len__(self) -> int:
        """Steps in an epoch, which are the same on every rank."""
        size: int = self._settings["batch_size"]
        if self._settings["drop_last"]:
            return self._order.shortest_share // size
        return -(-self._order.longest_share // size)

    def __iter__(self) -> Iterator[Batch]:
        if not self._is_resumed:
            self._step = 0
        self._is_resumed, self.skipped = False, []
        return self._pass(self._epoch, self._step)

    @property
    def epoch(self) -> int:
        return self._epoch

    def set_epoch(self, epoch: int) -> None:
        """Naming the epoch of a state that was just loaded keeps its place."""
        if epoch != self._epoch:
            self._epoch, self._step = _whole("epoch", epoch, 0), 0

    def state_dict(self) -> dict[str, Any]:
        """Plain JSON values, the same on every rank after the same step."""
        place = {"epoch": self._epoch, "step": self._step}
        return {"format_version": _STATE_VERSION, **place, **self._settings}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass goes on with the batch after the last that was handed out."""
        if state.get("format_version") != _STATE_VERSION or self.state_dict().keys() - state.keys():
            hint = "pass what state_dict() gave; a newer amlio's state needs an upgrade"
            raise DatasetError("this is no state of a loader of this amlio", hint)
        for key, value in self._settings.items():
            if key == "samples" and state[key] != value:
                hint = "open the commit that it was saved at, and make the same selection"
                raise DatasetError("the state was saved for other samples", hint)
            if key != "seed" and state[key] != value:
                message = f"the state was saved with {key}={state[key]}, not {value}"
                raise DatasetError(message, "make the loader as it was, or use set_epoch alone")
        self._settings["seed"] = _whole("seed", state["seed"], -(2**63))
        self._epoch, self._step = (_whole(key, state[key], 0) for key in ("epoch", "step"))
        self._is_resumed = True

    def torch(self, device: Any = None) -> Any:
        """A `torch.utils.data.IterableDataset` of batches of tensors, with labels as numbers."""
        return adapters.for_torch(self, self._batcher.columns, device)

    def tensorflow(self) -> Any:
        """A `tf.data.Dataset` of batches, with labels as numbers."""
        first = next(self._stream(self._epoch, 0), None)
        if first is None:
            raise DatasetError("TensorFlow needs a batch to learn its types", "add samples")
        return adapters.for_tensorflow(self, self._batcher.columns, first.batch)

    def jax(self, device: Any = None) -> Any:
        """Batches of JAX arrays, with labels as numbers. `device` may be a sharding."""
        return adapters.for_jax(self, self._batcher.columns, device)

    def _pass(self, epoch: int, first_step: int) -> Iterator[Batch]:
        with closing(self._stream(epoch, first_step)) as batches:
            for step, made in enumerate(batches, first_step + 1):
                self._step = step
                self.skipped += made.skipped
                yield made.batch
        self._epoch, self._step = epoch + 1, 0

    def _stream(self, epoch: int, first_step: int) -> Any:
        size, share = self._settings["batch_size"], self._order.share
        full, rest = step_sizes(share, len(self), size) if len(self) else (0, [])
        sizes = islice(chain(repeat(size, full), rest), first_step, None)
        done = min(first_step, full) * size + sum(rest[: max(first_step - full, 0)])
        seed = (self._settings["seed"], epoch) if self._settings["shuffle"] else None
        groups = self._order.groups(seed, done)
        if full * size + sum(rest) > share:  # One sample is read twice.
            groups = chain(groups, self._order.groups(seed, share - 1))
        waiting = loads(groups, self._read, self._batcher.columns, self._budget.load)
        return stream(waiting, sizes, self._batcher, self._workers, self._budget)


def _place(rank: int | None, world_size: int | None) -> tuple[int, int]:
    if world_size == 1 and rank is None:
        return 0, 1
    try:
        size = amlio_runtime.world_size() if world_size is None else world_size
        if rank is None and size != amlio_runtime.world_size():
            raise RuntimeError(f"world_size={size} is not the job's, so the rank is unknown")
        rank = amlio_runtime.rank() if rank is None else rank
    except RuntimeError as error:
        raise DatasetError(str(error), "pass both rank and world_size") from None
    if _whole("rank", rank, 0) >= _whole("world_size", size, 1):
        raise DatasetError(f"there is no rank {rank} among {size}", "ranks count from 0")
    return int(rank), int(size)


def _whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        hint = "give a whole number" + f" of at least {least}" * (least >= 0)
        raise DatasetError(f"{name} cannot be {shown(value)}", hint)
    return int(value)


def _size(name: str, value: int | str) -> int:
    try:
        size = parse_size(value)
    except ValueError:
        size = 0
    if size < _LEAST_MEMORY:
        raise DatasetError(f"{name} cannot be {shown(value)}", 'give 1MB or more, such as "2GB"')
    return size
