"""How a loader's state, or a transform's checkpoint, recognises the samples that it is for."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa

from amlio.datasets.reading.index import Index

MIX = "mix"
"""The step that lists a mix's sources. It is no part of an identity: their locations may change
from run to run, and what stands for the mix's commit tells all the rest."""


class Identity:
    def __init__(
        self, index: Index, commit: str, steps: tuple[dict[str, Any], ...], *, is_committed: bool
    ) -> None:
        self._index, self.commit = index, commit
        steps = tuple(step for step in steps if MIX not in step)
        self._of_lineage = hashlib.sha256(repr(((commit, steps), len(index))).encode()).hexdigest()
        # A query may call functions, or read links, that give something else the next time.
        self._lineage_suffices = is_committed and not any("query" in step for step in steps)

    @cached_property
    def digest(self) -> str:
        if self._lineage_suffices:
            return self._of_lineage[:16]
        digest = hashlib.sha256(self._of_lineage.encode())
        for table in self._index.tables(self._index.columns):
            for column in table.columns:
                for piece in _contents(column.combine_chunks()):
                    digest.update(piece)
        return digest.hexdigest()[:16]

    def is_named_by_lineage_alone(self, saved: object) -> bool:
        """Whether `saved` has the right commit and queries, but says nothing of their rows."""
        return not self._lineage_suffices and saved == self._of_lineage[:16]


def _contents(values: pa.Array) -> Iterator[bytes]:
    """The same bytes for the same values, however Arrow has laid them out."""
    yield values.is_null().to_numpy(zero_copy_only=False).tobytes()
    values, kind = values.drop_null(), values.type
    if pa.types.is_struct(kind):
        for field in values.flatten():
            yield from _contents(field)
    elif pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        yield from _contents(values.value_lengths())
        yield from _contents(values.flatten())
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
        yield values.to_numpy().tobytes()
    else:
        yield repr(values.to_pylist()).encode()
