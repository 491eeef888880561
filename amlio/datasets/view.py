"""Samples to read: a whole dataset, a slice of one, or the result of a query."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast, overload

import numpy as np

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.commits import Record
from amlio.datasets.format.repository import Repository
from amlio.datasets.loading.batches import Transform
from amlio.datasets.loading.loader import Loader
from amlio.datasets.loading.order import in_stored_order, is_stored_by_class
from amlio.datasets.reading.identity import Identity
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import Sample, sample_at, samples
from amlio.datasets.stores import Location, Options, local_destination, open_store
from amlio.datasets.values.columns import Columns, Declared, has_classes
from amlio.datasets.versions.committing import new_dataset
from amlio.diagnostics import count, shown
from amlio.diagnostics.reporter import Reporter

if TYPE_CHECKING:
    from amlio.datasets.dataset import Dataset


class Origin(NamedTuple):
    record: Record
    steps: tuple[dict[str, Any], ...] = ()
    """The queries and selections that lead from the commit to the view."""
    is_committed: bool = True

    def then(self, **step: Any) -> "Origin":
        return self._replace(steps=(*self.steps, step))


class View:
    """A fixed list of samples. Later changes to its dataset do not reach it."""

    def __init__(self, index: Index, origin: Origin) -> None:
        self._index, self._origin = index, origin

    def __len__(self) -> int:
        return len(self._index)

    def __iter__(self) -> Iterator[Sample]:
        return samples(self._frozen()._index)

    def __repr__(self) -> str:
        where = shown(self._index.repository.store.label)
        return f"<{type(self).__name__} of {where}: {count(len(self), 'sample')}>"

    @overload
    def __getitem__(self, key: int) -> Sample: ...
    @overload
    def __getitem__(self, key: str) -> list[Any]: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int]) -> "View": ...
    def __getitem__(self, key: Any) -> Any:
        """A sample by position, a view by a slice or positions, or a column's values by name."""
        index = self._index
        if isinstance(key, str):
            return [sample[key] for sample in samples(index, index.only_named([key]))]
        if isinstance(key, slice):
            bounds = key.indices(len(index))
            return self._select(np.arange(*bounds), slice=list(bounds))
        if np.ndim(key):
            positions = np.array([self._position(each) for each in key], np.int64)
            return self._select(positions, positions=positions.tolist())
        return sample_at(index, self._position(key))

    @property
    def columns(self) -> Columns:
        return dict(self._index.columns)

    @property
    def lineage(self) -> dict[str, Any]:
        """The `dataset` and `commit` that the samples are from, and the `steps` that chose them."""
        record, steps, _ = self._origin
        label = self._index.repository.store.label
        return {"dataset": label, "commit": record.id, "steps": list(steps)}

    def classes(self, column: str = "label") -> list[str]:
        """In the order that numbers them. A class keeps its number once it is committed."""
        found = self._index.only([column])[column]
        if not has_classes(found):
            raise DatasetError(f"the column {shown(column)} holds no labels", "name one that does")
        return list(found.classes)

    def loader(
        self,
        batch_size: int = 32,
        *,
        shuffle: bool = False,
        seed: int = 0,
        epoch: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        columns: Sequence[str] | None = None,
        transform: Transform | None = None,
        decode: bool = True,
        drop_last: bool = False,
        skip_corrupt: bool = False,
        workers: int | None = None,
        memory: int | str = "1GB",
        shuffle_window: int | str = "128MB",
    ) -> Loader:
        """Streams batches, each a dict of columns. Rank and world size default to the job's."""
        view = self._frozen()
        index, (record, steps, is_committed) = view._index, view._origin
        if shuffle:
            index = in_stored_order(index)
        return Loader(
            index,
            Identity(index, record.id, steps, is_committed=is_committed),
            not is_committed or is_stored_by_class(record),
            batch_size=batch_size,
            shuffle=shuffle,
            seed=seed,
            epoch=epoch,
            rank=rank,
            world_size=world_size,
            columns=columns,
            transform=transform,
            decode=decode,
            drop_last=drop_last,
            skip_corrupt=skip_corrupt,
            workers=workers,
            memory=memory,
            shuffle_window=shuffle_window,
        )

    def query(
        self,
        sql: str,
        *,
        at: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        functions: Mapping[str, Callable[..., Any]] | None = None,
        seed: int = 0,
    ) -> "View":
        """The table `dataset` is these samples or, with `at`, those of that commit.

        `parameters` fill in each `$name`, and `seed` makes random choices repeatable.
        """
        from amlio.datasets.query.engine import run_query
        from amlio.datasets.query.parameters import for_lineage

        view = self._frozen() if at is None else self._at(at)
        values = for_lineage(parameters or {})
        commits = {}

        def at_revision(revision: str) -> Index:
            other = self._at(revision)
            commits[revision] = other._origin.record.id
            return other._index

        index = run_query(view._index, sql, at_revision, functions or {}, parameters or {}, seed)
        given = {"parameters": values, "functions": sorted(functions or ()), "commits": commits}
        step = {key: value for key, value in (given | {"seed": seed}).items() if value}
        return View(index, view._origin.then(query=sql, **step))

    def save(self, name: str) -> None:
        """Keeps the view in its dataset, with its query and commit, for `view(name)`."""
        from amlio.datasets.query.saved import save_view

        view = self._committed("save")
        save_view(view._index, name, view.lineage)

    def transform(
        self,
        *functions: Callable[[Any], Any],
        into: Location | None = None,
        columns: Declared | None = None,
        drop: Sequence[str] = (),
        engine: str = "processes",
        workers: int | None = None,
        message: str | None = None,
        resume: str | None = None,
        storage_options: Options = None,
    ) -> "Dataset":
        """Runs the functions in turn on each sample, and ends in one commit or none.

        Each gives None, a dict of the values that change, or several such. The result is a new
        dataset at `into`; a whole dataset can also be changed in place. A rerun of the same
        functions resumes, and so does one with the same `resume` name, even if they were edited.
        """
        from amlio.datasets.transforms.transforming import transform

        view = self._committed("transform")
        in_place = self._as_target() if into is None else None
        target = view._index.repository
        if into is not None:
            target = Repository(open_store(into, storage_options))
        record = transform(
            view._index,
            view.lineage,
            functions,
            target,
            in_place,
            columns=columns or {},
            drop=[drop] if isinstance(drop, str) else drop,
            engine=engine,
            workers=workers,
            message=message,
            resume=resume,
        )
        if not in_place:
            return _opened(target)
        dataset = cast("Dataset", self)
        dataset._start(record, dataset.branch)
        return dataset

    def export(self, destination: Location, format: str | None = None) -> None:
        """Writes a `parquet` file or a folder of `webdataset` shards; by default, as named."""
        from amlio.datasets.exchange.exporting import export

        view, reporter = self._frozen(), Reporter()
        export(view._index, local_destination(destination), format, reporter)
        record, steps, _ = view._origin
        others = sum(segment.rows for segment in record.other_files)
        if others and not steps:
            reporter.note(f"left out {count(others, 'other file')}, which only `unpack` writes")

    def materialize(self, destination: Location, *, storage_options: Options = None) -> "Dataset":
        """Packs the samples into a new dataset, with linked files and computed arrays."""
        from amlio.datasets.exchange.materializing import materialize

        view = self._committed("materialize")
        repository = Repository(open_store(destination, storage_options))
        with new_dataset(repository, "Materialize a view", view.lineage) as draft:
            materialize(view._index, draft, Reporter())
        return _opened(repository)

    def _frozen(self) -> "View":
        return self

    def _at(self, revision: str) -> "View":
        repository = self._index.repository
        record = repository.resolve(revision)
        return View(Index.stored(repository, record.columns, record.samples), Origin(record))

    def _as_target(self) -> tuple[str, Record]:
        raise DatasetError("a view cannot be changed in place", "name a new dataset with into=")

    def _committed(self, action: str) -> "View":
        if not self._origin.is_committed:
            message = f"cannot {action} what has uncommitted changes"
            raise DatasetError(message, "commit first, and select the samples again")
        return self._frozen()

    def _select(self, places: Any, /, **step: Any) -> "View":
        view = self._frozen()
        return View(view._index.select(places), view._origin.then(**step))

    def _position(self, key: Any) -> int:
        if isinstance(key, bool | np.bool_):
            raise TypeError("a position is a whole number; to filter samples, use a query")
        position, total = operator.index(key), len(self._index)
        if not -total <= position < total:
            raise IndexError(f"there is no position {position} among {count(total, 'sample')}")
        return position % total


def _opened(repository: Repository) -> "Dataset":
    from amlio.datasets.dataset import Dataset

    return Dataset(repository)
