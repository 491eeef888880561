"""Makes a batch from its shares, on threads or in processes, and names the sample that fails."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from PIL import Image

from amlio.datasets.errors import DatasetError, sample_name, some
from amlio.datasets.loading.augmenting import Augmenter, Draw, seed_global_generators
from amlio.datasets.loading.augmenting import Transform as Transform
from amlio.datasets.loading.collating import Collator
from amlio.datasets.loading.decoder import Decoder
from amlio.datasets.loading.loads import Piece, names_at
from amlio.datasets.loading.order import Seed
from amlio.datasets.loading.padding import Padder
from amlio.datasets.loading.processes import Processes
from amlio.datasets.loading.shares import (
    Failures,
    Preparer,
    Request,
    Share,
    TransformFailed,
    check_layouts,
    unstackable_in,
)
from amlio.datasets.values.columns import COMPUTED, Columns
from amlio.datasets.workers import pickled_for_workers
from amlio.diagnostics import shown

Batch = Any
"""A dict of columns, or the tuple that a transform asks for."""
_ENGINES = ("threads", "processes")


class Made(NamedTuple):
    """A finished batch, and the ids of the corrupt samples that it leaves out."""

    batch: Batch
    skipped: list[Any]


@dataclass(frozen=True)
class Batcher:
    """How a loader makes its batches, in every pass."""

    decoder: Decoder
    transform: Transform | None
    skip_corrupt: bool
    engine: str
    padder: Padder
    processes: Processes = field(default_factory=Processes)

    def __post_init__(self) -> None:
        if self.engine not in _ENGINES:
            message = f"a loader has no engine {shown(self.engine)}"
            raise DatasetError(message, 'choose "threads" or "processes"')

    @property
    def columns(self) -> Columns:
        return self.decoder.columns


class Pass:
    """What the threads of one pass need to make batches."""

    def __init__(self, batcher: Batcher, seed: Seed, fetchers: Executor, workers: int) -> None:
        """`seed` is the loader's, and the epoch."""
        self._batcher, self._seed, self._fetchers = batcher, seed, fetchers
        self._ended = threading.Event()
        augmenter = None if batcher.transform is None else Augmenter(batcher.transform)
        self._preparer = Preparer(batcher.columns, augmenter, batcher.skip_corrupt)
        self._pickled: bytes | None = None
        if augmenter and batcher.engine == "processes":
            # For each pass, since the user may have changed the transform after the last.
            work = _InProcess(self._decoder_for_processes, self._preparer)
            self._pickled = pickled_for_workers(work, "the transform", 'engine="threads"')
            batcher.processes.start(workers)

    def end(self) -> None:
        self._ended.set()

    def share(self, pieces: Sequence[Piece], *, is_whole_batch: bool) -> Share:
        """Decodes and transforms one worker's share of a batch."""
        draws = []
        if self._preparer.augmenter:
            draws = [(*self._seed, position) for piece in pieces for position in piece.positions()]
        request = Request(draws, is_whole_batch)
        samples: Any
        if self._pickled and self._decoder_for_processes:
            samples = [piece.detached() for piece in pieces]
        else:
            samples = self._batcher.decoder.values(pieces, self._fetchers)
        with _naming(pieces):
            if self._pickled is None:
                return self._preparer.share(samples, request)
            task = (samples, request)
            share: Share = self._batcher.processes.run(self._pickled, task, self._ended)
            return share

    def join(self, parts: list[list[Piece]], shares: list[Share]) -> Made:
        """Makes one batch of its shares. `parts` holds the pieces of each share."""
        if len(shares) == 1 and not shares[0].failures:
            return Made(self._batcher.padder(shares[0].content), [])
        pieces = [piece for part in parts for piece in part]
        failures: Failures = {}
        size = 0
        for part, share in zip(parts, shares, strict=True):
            failures |= {size + place: failure for place, failure in share.failures.items()}
            size += sum(piece.size for piece in part)
        names = names_at(pieces, sorted(failures))
        if failures and (not self._batcher.skip_corrupt or len(failures) == size):
            column, error = failures[min(failures)]
            raise error.of(sample_name(names[0]), column)
        batch = shares[0].content
        if len(shares) > 1:
            results = [result for share in shares for result in share.content]
            with _naming(pieces):
                check_layouts([place for place in range(size) if place not in failures], results)
            batch = Collator(self._batcher.columns, unstackable_in(shares)).of_results(results)
        return Made(self._batcher.padder(batch), [name.get("id") for name in names])

    @cached_property
    def _decoder_for_processes(self) -> Decoder | None:
        """A decoder for the worker processes, or None if this process must decode.

        Workers decode where they can, so that only stored bytes go to them. They cannot if the
        decoder reads from storage, which only this process is sure to reach, or if it watches for
        mixed sample rates, which needs one place that sees them all.
        """
        decoder = self._batcher.decoder
        for column in decoder.columns.values():
            is_watched = column.type == "audio" and decoder.sample_rate is None
            if column.linked or column == COMPUTED or is_watched:
                return None
        no_storage: dict[str, Any] = {"repository": None}
        return replace(decoder, **no_storage)


class _InProcess:
    """What a worker process does with a share."""

    def __init__(self, decoder: Decoder | None, preparer: Preparer) -> None:
        self._decoder, self._preparer = decoder, preparer
        self._most_pixels = Image.MAX_IMAGE_PIXELS  # Users of huge images raise it.

    def __call__(self, task: tuple[Any, Request], tell_place: Callable[[int], None]) -> Share:
        def before_sample(place: int, draw: Draw) -> None:
            tell_place(place)
            seed_global_generators(draw)

        samples, request = task
        if self._decoder:
            Image.MAX_IMAGE_PIXELS = self._most_pixels
            with ThreadPoolExecutor(1) as fetchers:
                samples = self._decoder.values(samples, fetchers)
        return self._preparer.share(samples, request, before_sample)


@contextmanager
def _naming(pieces: Sequence[Piece]) -> Iterator[None]:
    """Turns a failure at some place among the pieces into an error that names the sample."""
    try:
        yield
    except TransformFailed as failure:
        size = sum(piece.size for piece in pieces)
        names = names_at(pieces, range(size) if failure.place is None else [failure.place])
        samples = sample_name(names[0])
        if len(names) > 1:
            ids = [name["id"] for name in names if "id" in name]
            samples = f"samples {some(ids)}" if ids else f"{len(names)} samples"
        message = f"the transform failed on {samples}: {failure.message}"
        raise DatasetError(message, failure.hint) from failure.__cause__
