"""Imports a source that has its samples by column."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import pyarrow as pa

from amlio.datasets.errors import BadValue, DatasetError
from amlio.datasets.exchange.arrow_rows import Batch, Checker
from amlio.datasets.exchange.pinning import Pins
from amlio.datasets.exchange.sources import PlacedSample
from amlio.datasets.values.columns import Columns
from amlio.datasets.versions.rows import Rows


def checked_tables(
    rows: Rows,
    batches: Iterable[Batch],
    columns: Columns,
    names: Mapping[str, str],
    pins: Pins,
    prepared: Callable[[PlacedSample], PlacedSample],
) -> Iterator[pa.Table]:
    """Yields the batches as tables of checked cells.

    `columns` are the source's, and `names` gives the dataset's name for each. Values that are still
    an Arrow array skip `prepared`, unless their classes are pinned.
    """
    checker = Checker(rows)
    for batch in batches:
        by_value = {
            name: columns[name]
            for name, each in batch.values.items()
            if isinstance(each, list) or pins.is_pinned(name)
        }
        values = {names[name]: each for name, each in batch.values.items()}
        if by_value:
            samples = [prepared(sample)[1] for sample in batch.rows(by_value)]
            values |= {names[name]: [each[names[name]] for each in samples] for name in by_value}
        try:
            yield from checker.tables(replace(batch, values=values))
        except BadValue as error:
            hint = f"{error.hint} (--column NAME=TYPE sets one)"
            raise DatasetError(error.message, hint) from None
