"""The loader: its options and its passes."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading import adapters
from amlio.datasets.loading.batches import Batch, Batcher, Made, Transform
from amlio.datasets.loading.caching import through_cache
from amlio.datasets.loading.decoder import Decoder, Frames
from amlio.datasets.loading.elastic import elastic_groups
from amlio.datasets.loading.options import checked_int, checked_seed, memory_size
from amlio.datasets.loading.order import Order, Seed
from amlio.datasets.loading.packing import Packer
from amlio.datasets.loading.padding import Pad, Padder
from amlio.datasets.loading.pipeline import Budget, stream
from amlio.datasets.loading.progress import Progress
from amlio.datasets.loading.ranks import ALONE, Place, Placement, is_first_rank_under_accelerate
from amlio.datasets.loading.rates import SampleRate
from amlio.datasets.loading.states import Saved, Settings, check_settings, dump_state, read_state
from amlio.datasets.loading.steps import GlobalSteps, ShareSteps
from amlio.datasets.loading.token_batches import needs_no_workers, token_batches
from amlio.datasets.loading.windows import Window, loads, read_windows
from amlio.datasets.reading.identity import Identity
from amlio.datasets.reading.index import Index
from amlio.datasets.stores import Location
from amlio.diagnostics import count
from amlio.diagnostics.reporter import Reporter
from amlio.system.cores import cores

_MOST_WORKERS = 8  # Beyond this the interpreter lock leaves little to gain.


class Loader:
    """Yields one rank's batches. Each full pass is an epoch, and has that epoch's order."""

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
        pad: Pad | None,
        pack: int | None,
        engine: str,
        cache: Location | None,
        cache_size: int | str,
        sample_rate: SampleRate | None,
        frames: Frames | None,
    ) -> None:
        index = through_cache(index, cache, cache_size, identity.commit)
        self._index, self._identity, self._by_class = index, identity, by_class
        self._placement = Placement(rank, world_size)
        self._orders: dict[Place, Order] = {}
        names = [columns] if isinstance(columns, str) else columns
        wanted = index.only(names or index.columns)
        self._read = index.only_named(wanted)
        self._packer = None
        if pack is not None:
            self._packer = Packer(index, names, pack, keep_rest=pad is not None)
            wanted = self._packer.columns
        decoder = Decoder(index.repository, wanted, decode, sample_rate, frames)
        least_width = 0
        if pack and not transform:  # A transform may change the length of a block.
            least_width = pack
        padder = Padder(pad, wanted, least_width, is_packed=pack is not None)
        padder.check(has_transform=transform is not None)
        self._batcher = Batcher(decoder, transform, skip_corrupt, engine, padder)
        self._window = memory_size("shuffle_window", shuffle_window)
        self._budget = Budget.of(memory_size("memory", memory))
        self._workers = checked_int("workers", workers or min(cores(), _MOST_WORKERS), 1)
        self._batch_size = checked_int("batch_size", batch_size, 1)
        self._shuffle, self._drop_last = bool(shuffle), bool(drop_last)
        self._elastic = bool(elastic)
        self._seed = checked_seed(seed)
        self._progress = Progress(checked_int("epoch", epoch, 0), is_shuffled=self._shuffle)
        self._loaded_state: Mapping[str, Any] | None = None
        self._watches_trainer = False
        """After an elastic resume, a trainer's own count of steps may cut an epoch short."""
        self._noted_accelerate = False
        self.skipped: list[Any] = []
        """With `skip_corrupt`, the ids of the samples that this pass has left out."""

    def __len__(self) -> int:
        """Steps in a whole epoch, which are the same on every rank."""
        return len(self._steps(0))

    def __iter__(self) -> Iterator[Batch]:
        # The pass begins with its first batch, since Lightning sets the epoch after `iter`.
        if self._loaded_state and self._progress.done:
            # The job's ranks may have started since.
            check_settings(self._loaded_state, self._settings())
        self._loaded_state, self.skipped = None, []
        steps_left = len(self._steps(self._progress.done))
        epoch, done = self._progress.begin_pass(len(self), steps_left)
        steps = self._steps(done)
        if self._packer:
            self._packer.note_what_is_left_out(steps)
        self._note_if_under_accelerate()
        with closing(self._stream(epoch, steps)) as batches:
            for made, done in zip(batches, steps.marks(), strict=True):
                self._progress.reach(epoch, done)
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
        """Chooses the next pass's epoch. A loaded state keeps its place if it is of that epoch."""
        epoch = checked_int("epoch", epoch, 0)
        if self._watches_trainer and epoch != self.epoch and self._progress.done:
            self._watches_trainer = False
            if left := len(self._steps(self._progress.done)):
                Reporter().note(
                    f"epoch {self.epoch} was left with {count(left, 'step')} to go; a trainer that "
                    "counts steps, as Lightning does, must resume with the same batch_size x ranks"
                )
        self._progress.choose_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The loader's place, as plain JSON values. Every rank has the same after a given step."""
        saved = Saved(self._progress.epoch, self._progress.done, self._seed)
        return dump_state(saved, self._identity, self._settings())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resumes from a state: the next pass starts after the last batch that was handed out."""
        self._resume(state, stay_in_epoch=True)

    def torch(self, device: Any = None) -> Any:
        """A `torch.utils.data.IterableDataset` of batches of tensors, with labels as numbers."""
        return adapters.for_torch(self, self._batcher.columns, device)

    def tensorflow(self) -> Any:
        """A `tf.data.Dataset` of batches, with labels as numbers."""
        first = next(self._stream(self.epoch, self._steps(0)), None)
        if first is None:
            raise DatasetError("TensorFlow needs a batch to learn its types", "add samples")
        columns = self._batcher.columns
        even = columns if self._packer else self._batcher.padder.column_values()
        return adapters.for_tensorflow(self, columns, first.batch, set(even))

    def jax(self, device: Any = None) -> Any:
        """Batches of JAX arrays, with labels as numbers. `device` may be a sharding."""
        return adapters.for_jax(self, self._batcher.columns, device)

    def _resume(self, state: Mapping[str, Any], *, stay_in_epoch: bool) -> None:
        """Loads a state. Without `stay_in_epoch`, a finished epoch gives way to the next."""
        epoch, done, self._seed = read_state(state, self._identity, self._settings())
        self._progress.resume(epoch, done, stay_in_epoch=stay_in_epoch)
        self._loaded_state, self._watches_trainer = dict(state), self._elastic

    def _note_if_under_accelerate(self) -> None:
        """Says once that `elastic` cannot help a trainer that never loads the loader's state."""
        if self._elastic and not self._noted_accelerate and is_first_rank_under_accelerate():
            self._noted_accelerate = True
            Reporter().note(
                "Accelerate and Hugging Face's Trainer resume by skipping steps, even with "
                "elastic=True; keep batch_size x ranks the same, or samples are lost or repeated"
            )

    def _settings(self) -> Settings:
        packer = self._packer
        settings = {
            "elastic": self._elastic,
            "pack": packer.length if packer else None,
            "batch_size": self._batch_size,
            "shuffle": self._shuffle,
            "world_size": self._placement.now().world_size,
            "drop_last": self._drop_last,
            "shuffle_window": self._window,
        }
        if self._elastic:
            del settings["batch_size"], settings["world_size"], settings["drop_last"]
        if packer:
            settings |= {"tokens": packer.tokens, "pad": packer.keep_rest}
        return settings

    def _steps(self, done: int) -> GlobalSteps | ShareSteps:
        kind = GlobalSteps if self._elastic else ShareSteps
        return kind(
            total=self._packer.blocks if self._packer else len(self._index),
            place=self._placement.now(),
            batch_size=self._batch_size,
            drop_last=self._drop_last,
            may_repeat=not self._packer,
            done=done,
        )

    def _order(self, place: Place) -> Order:
        if place not in self._orders:
            self._orders[place] = Order(self._index, self._window, *place, by_class=self._by_class)
        return self._orders[place]

    def _windows(self, steps: GlobalSteps | ShareSteps, seed: Seed | None) -> Iterator[Window]:
        """What this rank reads in the steps that are left."""
        if self._packer:
            return self._packer.windows(self._order(ALONE), steps, seed)
        if isinstance(steps, GlobalSteps):
            groups = elastic_groups(self._order(ALONE), steps, seed)
        else:
            order = self._order(steps.place)
            groups = order.groups(seed, steps.taken(steps.done))
            if steps.taken(len(self)) > order.share:  # One sample is read twice.
                groups = chain(groups, order.groups(seed, order.share - 1))
        return read_windows(self._index, groups, self._read)

    def _stream(self, epoch: int, steps: GlobalSteps | ShareSteps) -> Generator[Made, None, None]:
        batcher, seed = self._batcher, (self._seed, epoch)
        windows = self._windows(steps, seed if self._shuffle else None)
        if needs_no_workers(batcher):
            yield from token_batches(windows, steps.sizes(), batcher.padder)
            return
        waiting = loads(windows, self._index.repository, batcher.columns, self._budget.load)
        with closing(waiting):  # It may hold a temporary file.
            yield from stream(waiting, steps.sizes(), batcher, seed, self._workers, self._budget)
