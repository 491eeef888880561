"""A view over several datasets."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from amlio.datasets.dataset import Provenance, View
from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.naming import free_name
from amlio.datasets.loading.options import checked_int
from amlio.datasets.loading.order import is_stored_by_class
from amlio.datasets.reading.identity import MIX, Identity
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.mixed_columns import joined_columns
from amlio.datasets.reading.mixed_draws import Draws, shares
from amlio.datasets.reading.mixed_parts import interleaved_parts
from amlio.datasets.reading.mixed_sources import (
    IDS_OF_A_DATASET,
    MixedRepository,
    Source,
    SourcePart,
    datasets_in,
)
from amlio.datasets.reading.parts import Part, TablePart
from amlio.datasets.values.columns import Column, arrow_type, has_classes
from amlio.diagnostics import count, shown
from amlio.diagnostics.reporter import Reporter

_LEAST_SEED = -(2**63)
_MOST_SAMPLES = 10**10  # The list of a mix's parts is made at once, and grows with its length.
_SOURCE_COLUMN = Column("int")


def mix(
    sources: Sequence[View],
    weights: Sequence[float] | None = None,
    samples: int | None = None,
    *,
    seed: int = 0,
) -> View:
    """A view over several datasets or views, with no copy. Without weights it joins them in order.

    With weights, each source gives exactly its share of `samples`, and they are interleaved.
    `samples` is by default as many as the sources have together. `seed` chooses the samples of a
    source that gives only some, and the interleaving. The column `source` holds each sample's
    place in `sources`.
    """
    views = _checked_sources(sources)
    seed = checked_int("seed", seed, _LEAST_SEED)
    counts = _counts(views, weights, samples)
    indexes, schema = _in_one_repository([view._index for view in views])
    if counts is None:
        parts = [part for index in indexes for part in index.parts if len(part)]
    else:
        parts = _weighted_parts(indexes, counts, seed)
    # Even with no rows there is a part, which knows the types of a query's columns.
    parts = parts or [TablePart(schema.empty_table())]
    index = Index(indexes[0].repository, indexes[0].columns, parts)
    return View(index, _origin(views, counts, seed))


def _checked_sources(sources: Sequence[View]) -> list[View]:
    views = _listed(sources)
    hint = "pass a list of what open() or query() gives, as in mix([a, b])"
    if not views:
        raise DatasetError("the first argument of mix must be a list of one or more sources", hint)
    for number, view in enumerate(views):
        if not isinstance(view, View):
            raise DatasetError(f"source {number} is {shown(view)}, not a dataset or view", hint)
    return [view._frozen() for view in views]


def _listed(given: Any) -> list[Any]:
    """The items of a list-like value, or [] for anything else.

    A set does not count, since its order could differ from rank to rank.
    """
    is_list = isinstance(given, Iterable) and not isinstance(given, View | Mapping | Set | str)
    return list(given) if is_list and getattr(given, "ndim", 1) == 1 else []


def _counts(
    views: list[View], weights: Sequence[float] | None, samples: int | None
) -> list[int] | None:
    """How many samples each source gives, or None if they are simply joined."""
    if weights is None and samples is None:
        return None
    lengths = [len(view) for view in views]
    if weights is None and not any(lengths):
        raise DatasetError("the sources have no samples to draw", "mix some that have")
    exact = _checked_weights(lengths if weights is None else weights, lengths)
    if samples is None:
        samples = sum(length for length, weight in zip(lengths, exact, strict=True) if weight)
    counts = shares(exact, _checked_samples(samples))
    for number, weight in enumerate(exact):
        if weight and samples and not counts[number]:
            total = count(samples, "sample")
            Reporter().note(f"source {number} is left out of the mix: its share of {total} is 0")
    return counts


def _checked_samples(given: Any) -> int:
    is_whole_float = isinstance(given, float | np.floating) and float(given).is_integer()
    samples = checked_int("samples", int(given) if is_whole_float else given, 0)
    if samples > _MOST_SAMPLES:
        message = f"a weighted mix has at most {_MOST_SAMPLES:,} samples, not {samples:,}"
        raise DatasetError(message, "give fewer samples, and read the mix for several epochs")
    return samples


def _checked_weights(weights: Sequence[float], lengths: list[int]) -> list[Fraction]:
    given = _listed(weights)
    if len(given) != len(lengths):
        message = f"weights cannot be {shown(weights)} for {count(len(lengths), 'source')}"
        raise DatasetError(message, "give a list with one number for each source")
    floats = [_as_float(weight) for weight in given]
    for number, weight in enumerate(floats):
        if not 0 <= weight < math.inf:
            message = f"the weight of source {number} cannot be {shown(given[number])}"
            raise DatasetError(message, "give a number of 0 or more")
        if weight and not lengths[number]:
            message = f"source {number} has no samples, and so cannot give its share"
            raise DatasetError(message, "leave it out, or give it the weight 0")
    if not any(floats):
        raise DatasetError("all weights are 0", "give at least one source a weight above 0")
    return [Fraction(repr(weight)) for weight in floats]  # So that 0.1 is a tenth.


def _as_float(weight: Any) -> float:
    """The weight as a float, or NaN if it is not a number. A tensor's element is a number too."""
    try:
        return math.nan if isinstance(weight, str | bytes) else float(weight)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return math.nan


def _in_one_repository(indexes: list[Index]) -> tuple[list[Index], pa.Schema]:
    """Each source's rows, with the columns and the repository of the mix, and their schema."""
    indexes = list(map(_without_source_column, indexes))
    columns, schema = joined_columns(indexes)
    source_column = free_name("source", columns)
    columns[source_column] = _SOURCE_COLUMN
    schema = schema.append(pa.field(source_column, arrow_type(_SOURCE_COLUMN)))
    repository = MixedRepository([index.repository for index in indexes], source_column)
    mixed, first_id = [], 0
    for number, index in enumerate(indexes):
        source = Source(number, first_id, index.columns, source_column, schema)
        mixed.append(Index(repository, columns, (SourcePart(source, p) for p in index.parts)))
        first_id += datasets_in(index.repository) * IDS_OF_A_DATASET
    return mixed, schema


def _without_source_column(index: Index) -> Index:
    """Drops a mix's own `source` column, which the outer mix replaces."""
    repository = index.repository
    if not isinstance(repository, MixedRepository):
        return index
    replaced = (repository.source_column, _SOURCE_COLUMN)
    columns = {name: column for name, column in index.columns.items() if (name, column) != replaced}
    return Index(repository, columns, index.parts)


def _weighted_parts(indexes: list[Index], counts: list[int], seed: int) -> list[Part]:
    has_labels = any(map(has_classes, indexes[0].columns.values()))
    giving, draws = [], []
    for number, index in enumerate(indexes):
        if counts[number]:
            # NumPy promises that this generator's stream never changes.
            random = np.random.RandomState(np.frombuffer(_digest([seed, number]), "<u4"))
            giving.append(index)
            draws.append(Draws(len(index), counts[number], random, has_labels=has_labels))
    return interleaved_parts(giving, draws) if giving else []


def _origin(views: list[View], counts: list[int] | None, seed: int) -> Provenance:
    """The provenance of a mix. A digest of all that decides its rows stands for a commit."""
    drawn: dict[str, Any] = {} if counts is None else {"samples": counts, "seed": seed}
    name = _digest([list(map(_identity, views)), drawn]).hex()[:16]
    # A loader asks the record whether neighbours share their label, and then shuffles harder.
    records = [view._origin.record for view in views]
    record = next(filter(is_stored_by_class, records), records[0])._replace(id=name)
    step = {MIX: [view.lineage for view in views], **drawn}
    return Provenance(record, (step,), all(view._origin.is_committed for view in views))


def _identity(view: View) -> str:
    """What stands for a source in the mix's digest.

    A mix with uncommitted changes is known by its rows, so those need not be read now.
    """
    origin = view._origin
    if not origin.is_committed:
        return origin.record.id
    return Identity(view._index, origin.record.id, origin.steps, is_committed=True).digest


def _digest(values: list[Any]) -> bytes:
    return hashlib.sha256(repr(values).encode()).digest()
