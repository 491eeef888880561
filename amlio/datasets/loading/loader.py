"""The loader: its options, its passes and its saved state."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading import adapters
from amlio.datasets.loading.batches import Batch, Batcher, Made, Transform
from amlio.datasets.loading.caching import through_cache
from amlio.datasets.loading.decoder import Decoder, Frames
from amlio.datasets.loading.options import checked_int, memory_size
from amlio.datasets.loading.order import Order, step_sizes
from amlio.datasets.loading.pipeline import Budget, stream
from amlio.datasets.loading.progress import Progress
from amlio.datasets.loading.ranks import Place, Placement
from amlio.datasets.loading.tokens import padded
from amlio.datasets.loading.windows import loads, read_windows
from amlio.datasets.reading.identity import Identity
from amlio.datasets.reading.index import Index
from amlio.datasets.stores import Location
from amlio.diagnostics.reporter import Reporter
from amlio.system.cores import cores

_STATE_VERSION = 1
_MOST_WORKERS = 8  # Beyond this the interpreter lock leaves little to gain.
_LEAST_SEED = -(2**63)


class Loader:
    """Batches of one rank. Each full pass is an epoch, and the next pass is the next epoch."""

    batch_sampler = None  # Lightning expects it of whatever has a `sampler`.

    def __init__(
        self,
        index: Index,
        identity: Identity,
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
        elastic: bool,
        pad: float | None,
        pack: int | None,
        engine: str,
        cache: Location | None,
        cache_size: int | str,
        sample_rate: int | None,
        frames: Frames | None,
    ) -> None:
        index, read_link = through_cache(index, cache, cache_size)
        self._index, self._identity, self._by_class = index, identity, by_class
        self._placement = Placement(rank, world_size)
        self._orders: dict[Place, Order] = {}
        names = [columns] if isinstance(columns, str) else columns or index.columns
        wanted = index.only(names)
        decoder = Decoder(index.repository, wanted, decode, read_link, sample_rate, frames)
        finish = partial(padded, columns=wanted, pad=pad)
        self._batcher = Batcher(decoder, transform, skip_corrupt, engine, finish)
        self._read = index.only_named(names)
        self._window = memory_size("shuffle_window", shuffle_window)
        self._budget = Budget.of(memory_size("memory", memory))
        self._workers = checked_int("workers", workers or min(cores(), _MOST_WORKERS), 1)
        self._batch_size = checked_int("batch_size", batch_size, 1)
        self._shuffle, self._drop_last = bool(shuffle), bool(drop_last)
        self._seed = checked_int("seed", seed, _LEAST_SEED)
        self._progress = Progress(checked_int("epoch", epoch, 0), is_shuffled=self._shuffle)
        self._loaded_state: Mapping[str, Any] | None = None
        self.skipped: list[Any] = []
        """With `skip_corrupt`, the ids of the samples that this pass has left out."""

    def __len__(self) -> int:
        """Steps in an epoch, which are the same on every rank."""
        job_batch = self._batch_size * self._placement.now().world_size
        if self._drop_last:
            return len(self._index) // job_batch
        return -(-len(self._index) // job_batch)

    def __iter__(self) -> Iterator[Batch]:
        # The pass begins with its first batch, since Lightning sets the epoch after `iter`.
        if self._loaded_state and self._progress.step:
            self._check_settings(self._loaded_state)  # The job's ranks may have started since.
        self._loaded_state, self.skipped = None, []
        epoch, first_step = self._progress.begin_pass(len(self))
        with closing(self._stream(epoch, first_step)) as batches:
            for step, made in enumerate(batches, first_step + 1):
                self._progress.reach(epoch, step)
                self.skipped += made.skipped
                yield made.batch
        self._progress.finish(epoch)

    @property
    def epoch(self) -> int:
        return self._progress.epoch

    @property
    def sampler(self) -> "Loader":
        """The loader itself. Lightning calls `set_epoch` on this."""
        return self

    def set_epoch(self, epoch: int) -> None:
        """Naming the epoch of a state that was just loaded keeps its place."""
        self._progress.choose_epoch(checked_int("epoch", epoch, 0))

    def state_dict(self) -> dict[str, Any]:
        """Plain JSON values, the same on every rank after the same step."""
        return {
            "format_version": _STATE_VERSION,
            "epoch": self._progress.epoch,
            "step": self._progress.step,
            "samples": self._identity.digest,
            "seed": self._seed,
            **self._settings(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass goes on with the batch after the last that was handed out."""
        self._resume(state, stay_in_epoch=True)

    def torch(self, device: Any = None) -> Any:
        """A `torch.utils.data.IterableDataset` of batches of tensors, with labels as numbers."""
        return adapters.for_torch(self, self._batcher.columns, device)

    def tensorflow(self) -> Any:
        """A `tf.data.Dataset` of batches, with labels as numbers."""
        first = next(self._stream(self.epoch, 0), None)
        if first is None:
            raise DatasetError("TensorFlow needs a batch to learn its types", "add samples")
        return adapters.for_tensorflow(self, self._batcher.columns, first.batch)

    def jax(self, device: Any = None) -> Any:
        """Batches of JAX arrays, with labels as numbers. `device` may be a sharding."""
        return adapters.for_jax(self, self._batcher.columns, device)

    def _resume(self, state: Mapping[str, Any], *, stay_in_epoch: bool) -> None:
        """For the adapters too. Without `stay_in_epoch`, a finished epoch gives way to the next."""
        if state.get("format_version") != _STATE_VERSION or self.state_dict().keys() - state.keys():
            hint = "pass what state_dict() gave; a newer amlio's state needs an upgrade"
            raise DatasetError("this is no state of a loader of this amlio", hint)
        is_unproven = self._identity.is_named_by_lineage_alone(state["samples"])
        if state["samples"] != self._identity.digest and not is_unproven:
            hint = "open the commit that it was saved at, and make the same selection"
            raise DatasetError("the state was saved for other samples", hint)
        self._check_settings(state)
        epoch, step = (checked_int(key, state[key], 0) for key in ("epoch", "step"))
        self._seed = checked_int("seed", state["seed"], _LEAST_SEED)
        self._progress.resume(epoch, step, stay_in_epoch=stay_in_epoch)
        self._loaded_state = dict(state)
        if is_unproven and step:
            Reporter().note(
                "this older state has no record of its rows; if the query now gives others, or "
                "another order, the rest of this epoch repeats or misses some samples"
            )

    def _settings(self) -> dict[str, Any]:
        """What gives a step its samples, so that a state must agree with it."""
        return {
            "batch_size": self._batch_size,
            "shuffle": self._shuffle,
            "world_size": self._placement.now().world_size,
            "drop_last": self._drop_last,
            "shuffle_window": self._window,
        }

    def _check_settings(self, state: Mapping[str, Any]) -> None:
        for key, value in self._settings().items():
            if state[key] != value:
                message = f"the state was saved with {key}={state[key]}, not {value}"
                raise DatasetError(message, "make the loader as it was, or use set_epoch alone")

    def _order(self) -> Order:
        place = self._placement.now()
        if place not in self._orders:
            self._orders[place] = Order(self._index, self._window, *place, by_class=self._by_class)
        return self._orders[place]

    def _stream(self, epoch: int, first_step: int) -> Generator[Made, None, None]:
        size, order = self._batch_size, self._order()
        full, rest = step_sizes(order.share, len(self), size) if len(self) else (0, [])
        sizes = islice(chain(repeat(size, full), rest), first_step, None)
        done = min(first_step, full) * size + sum(rest[: max(first_step - full, 0)])
        seed = (self._seed, epoch) if self._shuffle else None
        groups = order.groups(seed, done)
        if full * size + sum(rest) > order.share:  # One sample is read twice.
            groups = chain(groups, order.groups(seed, order.share - 1))
        windows = read_windows(self._index, groups, self._read)
        waiting = loads(windows, self._index.repository, self._batcher.columns, self._budget.load)
        batcher = replace(self._batcher, draws=(self._seed, epoch))
        return stream(waiting, sizes, batcher, self._workers, self._budget)
