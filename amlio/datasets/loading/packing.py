"""Joins rows of tokens, and cuts them into blocks of one length.

The rows are joined in an order that is the same on every rank, so a block is known by its number.
The commit counts each part's tokens, and a rank reads only the groups that hold its blocks.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa

from amlio.datasets.errors import DatasetError, sample_name, some
from amlio.datasets.loading.elastic import own_windows, shuffled_in_parts
from amlio.datasets.loading.options import checked_int
from amlio.datasets.loading.order import Group, Order, Seed
from amlio.datasets.loading.reordering import Run
from amlio.datasets.loading.rounding import divide_up
from amlio.datasets.loading.steps import GlobalSteps, ShareSteps, Steps
from amlio.datasets.loading.tokens import ATTENTION, POSITIONS, flattened
from amlio.datasets.loading.windows import Window, arranged, read_windows
from amlio.datasets.reading.index import Index
from amlio.datasets.threads import in_order
from amlio.datasets.values.columns import Column, Columns
from amlio.datasets.values.encoded import Array
from amlio.diagnostics import count, shown
from amlio.diagnostics.reporter import Reporter

_UNEQUAL = "pack one of them with columns=[...], or give each sample as many in both"
Tokens = dict[str, Array]
"""For each column, the same stretch of the joined rows."""


class Packer:
    def __init__(
        self, index: Index, names: Sequence[str] | None, length: int, *, keep_rest: bool
    ) -> None:
        """With `keep_rest`, the tokens that fill no block make a shorter one."""
        if isinstance(length, bool):  # True would make blocks of one token.
            raise DatasetError(f"pack cannot be {length}", "give a block's length, such as 2048")
        self.length, self.keep_rest = checked_int("pack", length, 1), keep_rest
        self.index, self.packed = index, _packed_columns(index, names)
        others = [] if names else [name for name in index.columns if name not in self.packed]
        self._unasked = [name for name in others if name != "id"]
        self._noted: set[str] = set()
        self.columns = {name: replace(column, shape=None) for name, column in self.packed.items()}
        """Those of a block."""
        self.columns.setdefault(POSITIONS, Column("tokens", dtype="int32"))

    @cached_property
    def part_tokens(self) -> list[int]:
        first, *others = self.packed
        counts = self._counts(first)
        for name in others:
            if self._counts(name) != counts:
                message = f"columns {shown(first)} and {shown(name)} differ in length"
                raise DatasetError(message, _UNEQUAL)
        return counts

    @cached_property
    def tokens(self) -> int:
        return sum(self.part_tokens)

    @property
    def blocks(self) -> int:
        if self.keep_rest:
            return divide_up(self.tokens, self.length)
        return self.tokens // self.length

    def tokens_in(self, blocks: int) -> int:
        """The number of tokens in the epoch's first `blocks` blocks."""
        return min(blocks * self.length, self.tokens)

    def note_what_is_left_out(self, steps: Steps) -> None:
        """Names the columns, blocks and tokens that are left out: once, and only on rank 0."""
        notes = []
        if self._unasked:
            notes.append(f"pack leaves out the columns that hold no tokens: {some(self._unasked)}")
        if blocks := steps.left_out():
            what = f"{count(blocks, 'block')} of {self.blocks:,}"
            notes.append(f"pack leaves out {what}, too few for one more step on every rank")
        if rest := self.tokens - self.tokens_in(self.blocks):
            what = f"an epoch's last {count(rest, 'token')}"
            notes.append(f"pack leaves out {what}, too few for a block; pad would keep them")
        for note in notes:
            if steps.place.rank == 0 and note not in self._noted:
                self._noted.add(note)
                Reporter().note(note)

    def windows(
        self, order: Order, steps: GlobalSteps | ShareSteps, seed: Seed | None
    ) -> Iterator[Window]:
        """This rank's blocks. `order` must be that of a job with one rank."""
        if isinstance(steps, GlobalSteps):
            return self._elastic(order, steps, seed)
        return self._share(order, steps, seed)

    def _share(self, order: Order, steps: ShareSteps, seed: Seed | None) -> Iterator[Window]:
        """Yields this rank's blocks, which are consecutive."""
        joined = _Joined(self, list(order.grouped_parts(seed)), lambda p: order.group(p, seed))
        start = steps.share.start
        first, stop = steps.taken(steps.done), steps.taken(steps.done + len(steps))
        for number, table in joined.blocks(start + first, start + stop):
            yield Window(table, np.arange(number, number + len(table)))

    def _elastic(self, order: Order, steps: GlobalSteps, seed: Seed | None) -> Iterator[Window]:
        """Yields this rank's blocks in an elastic run.

        Rows are joined part after part, so that the blocks of a lane lie in few parts.
        """

        def rows_of(parts: list[int]) -> Group:
            rows = shuffled_in_parts(order, parts, seed) if seed else order.positions(parts)
            return Group([rows], order.row_bytes(parts))

        groups = list(order.grouped_parts(seed))
        joined = _Joined(self, [[part] for parts in groups for part in parts], rows_of)
        if not seed:
            for number, table in joined.blocks(steps.done, self.blocks):
                for own in own_windows([np.arange(len(table))], number, steps, None):
                    yield Window(table.take(own), number + own)
            return
        widths = (np.dtype(column.dtype).itemsize for column in self.columns.values())
        block_bytes = self.length * sum(widths)
        start = 0
        sizes = (sum(self.part_tokens[part] for part in parts) for parts in groups)
        for end in accumulate(sizes):
            # A block belongs to the group in which it begins.
            stop = min(divide_up(end, self.length), self.blocks)
            if stop > max(start, steps.done):
                for own in own_windows([np.arange(start, stop)], start, steps, (*seed, start)):
                    runs = joined.blocks(int(own.min()), int(own.max()) + 1)
                    yield from arranged(runs, Group([own], block_bytes), keep_whole=False)
            start = stop

    def _counts(self, name: str) -> list[int]:
        column = self.packed[name]
        return list(in_order(lambda part: part.token_count(name, column), self.index.parts, 2))


class _Joined:
    """An epoch's rows, end to end."""

    def __init__(
        self, packer: Packer, groups: list[list[int]], rows_of: Callable[[list[int]], Group]
    ) -> None:
        """`groups` holds numbers of parts, and `rows_of` puts a group's rows in order."""
        self._packer, self._groups, self._rows_of = packer, groups, rows_of
        sizes = (sum(packer.part_tokens[part] for part in parts) for parts in groups)
        self._starts = list(accumulate(sizes, initial=0))

    def blocks(self, first: int, stop: int) -> Iterator[Run]:
        length, rest = self._packer.length, None
        for tokens in self._tokens(first * length, self._packer.tokens_in(stop)):
            if rest:
                tokens = {name: np.concatenate([rest[name], tokens[name]]) for name in tokens}
            size = len(tokens[POSITIONS]) // length
            if size:
                yield Run(first, self._table(_cut(tokens, 0, size * length)))
            first, rest = first + size, _cut(tokens, size * length, None)
        if rest and len(rest[POSITIONS]):
            yield Run(first, self._table(rest))

    def _tokens(self, start: int, stop: int) -> Iterator[Tokens]:
        index, packed = self._packer.index, self._packer.packed
        for number in range(bisect_right(self._starts, start) - 1, len(self._groups)):
            at, end = self._starts[number : number + 2]
            if max(at, start) >= stop:
                return
            if at == end:
                continue
            group = self._rows_of(self._groups[number])
            for window in read_windows(index, [group], index.only_named(packed)):
                tokens, lengths = _end_to_end(window.table, packed)
                size = int(lengths.sum())
                if at + size > start:
                    if POSITIONS not in tokens:
                        tokens[POSITIONS] = _positions(lengths, at, self._packer.length)
                    yield _cut(tokens, max(start - at, 0), stop - at)
                at += size
                if at >= stop and stop < end:
                    return
            if at != end:
                message = "the index and the commit disagree on the number of tokens"
                raise DatasetError(message, "`amlio dataset verify` lists all damage")

    def _table(self, tokens: Tokens) -> pa.Table:
        """A row for each block. Only the epoch's last can be short."""
        size = len(tokens[POSITIONS])
        offsets = np.append(np.arange(0, size, self._packer.length), size)
        return pa.table({name: pa.ListArray.from_arrays(offsets, tokens[name]) for name in tokens})


def _packed_columns(index: Index, names: Sequence[str] | None) -> Columns:
    columns = index.only(names or index.columns)
    packed = {name: column for name, column in columns.items() if column.type == "tokens"}
    if not names:  # A tokenizer's output is often stored whole, with this mask.
        packed.pop(ATTENTION, None)
    if not packed:
        message = "pack needs a stored column of tokens, and comes before the transform"
        hint = 'store what a transform or a query computes in a column of the type "tokens"'
        raise DatasetError(message, hint)
    if others := [name for name in names or () if name not in packed]:
        message = f"column {shown(others[0])} holds no tokens, and a block joins many samples"
        raise DatasetError(message, "leave it out of columns, or do without pack")
    return packed


def _end_to_end(rows: pa.Table, packed: Columns) -> tuple[Tokens, Array]:
    """Joins the rows of each column, and returns them with the length of each row."""
    first, *others = packed
    values, lengths = flattened(rows[first])
    tokens = {first: values}
    for name in others:
        tokens[name], other_lengths = flattened(rows[name])
        if len(unequal := np.flatnonzero(lengths != other_lengths)):
            sample = sample_name(rows.slice(unequal[0], 1).to_pylist()[0])
            message = f"{sample}: columns {shown(first)} and {shown(name)} differ in length"
            raise DatasetError(message, _UNEQUAL)
    return tokens, lengths


def _positions(row_lengths: Array, tokens_before: int, block_length: int) -> Array:
    """How far each token is from the start of its row, or from that of its block if nearer."""
    size = int(row_lengths.sum())
    row_starts = np.cumsum(row_lengths) - row_lengths
    block_starts = np.arange(-tokens_before % block_length, size, block_length)
    starts = np.sort(np.concatenate([row_starts, block_starts])).astype(np.int32)
    positions = np.arange(size, dtype=np.int32)
    positions -= np.repeat(starts, np.diff(starts, append=size))
    return positions


def _cut(tokens: Tokens, start: int, stop: int | None) -> Tokens:
    return {name: values[start:stop] for name, values in tokens.items()}
