"""One sample, with the types of its columns."""

from typing import Any

from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import row_of, sample_at


class ShownRow:
    def __init__(self, index: Index, position: int) -> None:
        self.repository, self.columns = index.repository, index.columns
        self.sample = sample_at(index, position)
        self.cells: dict[str, Any] = row_of(self.sample)
        """As the index has them: a file is a pointer or a link, and nothing is fetched."""
