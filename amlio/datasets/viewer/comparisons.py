"""The samples that differ between two commits, and what they were before."""

import pyarrow as pa

from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import Columns
from amlio.datasets.versions.differences import changes, kept_columns
from amlio.datasets.versions.draft import State
from amlio.datasets.versions.edits import with_names
from amlio.datasets.viewer.rows import ShownRow


class Comparison:
    def __init__(self, earlier: State, later: State) -> None:
        old, new, names = earlier.samples, later.samples, kept_columns(earlier, later)
        found = changes(old, new, names)
        removed = with_names(found.removed, names, new.columns)
        tables = {"changed": found.after, "added": found.added, "removed": removed}
        self.index = Index.in_memory(new.repository, new.columns, pa.concat_tables(tables.values()))
        self.counts = {status: len(table) for status, table in tables.items()}
        self.columns_added = [name for name in new.columns if name not in names.values()]
        self.columns_removed = [name for name in old.columns if name not in names]
        self.columns_renamed = [f"{was} → {now}" for was, now in names.items() if was != now]
        self._changed, self._before, self._after = found.changed, found.before, found.after
        self._places = {
            status: {key: place for place, key in enumerate(table["id"].to_pylist())}
            for status, table in tables.items()
        }

    def status(self, sample_id: int) -> str | None:
        return next((status for status, ids in self._places.items() if sample_id in ids), None)

    def changed_columns(self, sample_id: int) -> list[str]:
        return list(self._changed[sample_id])

    def comparable_columns(self, sample_id: int, shown: ShownRow) -> list[str]:
        """The changed columns whose new value is `shown`: a query may give a name to another."""
        (after,) = self._after.slice(self._places["changed"][sample_id], 1).to_pylist()
        alike = _alike(self.index.columns, shown.columns)
        return [
            name
            for name in self._changed[sample_id]
            # As text, since NaN does not equal itself.
            if name in alike and repr(shown.cells[name]) == repr(after[name])
        ]

    def before(self, sample_id: int, shown: Columns) -> ShownRow:
        """A changed sample as it was, in the columns that changed or are `shown`."""
        wanted = {*_alike(self.index.columns, shown), *self._changed[sample_id]}
        columns = {name: column for name, column in self.index.columns.items() if name in wanted}
        table = self._before.slice(self._places["changed"][sample_id], 1)
        return ShownRow(Index.in_memory(self.index.repository, columns, table), 0)


def _alike(columns: Columns, others: Columns) -> Columns:
    """The columns that both have, with the same type."""
    return {name: each for name, each in columns.items() if str(others.get(name)) == str(each)}
