"""Samples to and from Arrow tables and pandas."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from amlio.datasets.reading.index import Index
from amlio.datasets.versions.draft import Rows


def to_arrow(index: Index, names: Sequence[str] | None) -> pa.Table:
    raise NotImplementedError


def to_pandas(index: Index, names: Sequence[str] | None) -> Any:
    raise NotImplementedError


def is_table(samples: object) -> bool:
    return isinstance(samples, pa.Table)


def append_table(rows: Rows, table: Any) -> list[int]:
    raise NotImplementedError
