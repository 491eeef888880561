"""What users hold: a View of samples to read, and a Dataset, which can also be changed.

They share a module because each makes the other: a query gives a view, and `materialize` a dataset.
A Dataset inherits its commits, branches and erasure from `versions/working_copy.py`.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple, cast, overload

import numpy as np
import pyarrow as pa

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange import tables
from amlio.datasets.format.commits import Record
from amlio.datasets.format.repository import Repository
from amlio.datasets.loading.batches import Transform
from amlio.datasets.loading.decoder import Frames
from amlio.datasets.loading.loader import Loader
from amlio.datasets.loading.order import in_stored_order, is_stored_by_class
from amlio.datasets.loading.rates import SampleRate
from amlio.datasets.query import saved as saved_views
from amlio.datasets.reading.identity import Identity
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import Page, Sample, sample_at, samples
from amlio.datasets.stores import Location, Options, local_destination, local_source, open_store
from amlio.datasets.values.columns import Column, Columns, Declared, has_classes
from amlio.datasets.versions.committing import new_dataset
from amlio.datasets.versions.working_copy import WorkingCopy
from amlio.diagnostics import count, shown
from amlio.diagnostics.reporter import Reporter


class Provenance(NamedTuple):
    """Where a view's samples come from: a commit, and the steps that chose them."""

    record: Record
    steps: tuple[dict[str, Any], ...] = ()
    """The queries and selections that lead from the commit to the view."""
    is_committed: bool = True

    def then(self, **step: Any) -> "Provenance":
        return self._replace(steps=(*self.steps, step))


class View:
    """A fixed list of samples. Later changes to its dataset do not reach it."""

    def __init__(self, index: Index, origin: Provenance) -> None:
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
        origin = self._origin
        label = self._index.repository.store.label
        return {"dataset": label, "commit": origin.record.id, "steps": list(origin.steps)}

    def classes(self, column: str = "label") -> list[str]:
        """The names of a column's classes, each at the place that is its number.

        A class keeps its number once it is committed.
        """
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
        elastic: bool = False,
        pad: float | Mapping[str, float] | None = None,
        pack: int | None = None,
        engine: str = "threads",
        cache: Location | None = None,
        cache_size: int | str = "10GB",
        sample_rate: SampleRate | None = None,
        frames: Frames | None = None,
    ) -> Loader:
        """Streams batches. Each is a dict of columns, unless `transform` shapes them otherwise.

        A transform gets one sample, and the batches take the form of its result: a dict or a tuple.
        Rank and world size default to the job's.
        """
        view = self._frozen()
        index, origin = view._index, view._origin
        if shuffle:
            index = in_stored_order(index)
        return Loader(
            index,
            Identity(index, origin.record.id, origin.steps, is_committed=origin.is_committed),
            not origin.is_committed or is_stored_by_class(origin.record),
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
            elastic=elastic,
            pad=pad,
            pack=pack,
            engine=engine,
            cache=cache,
            cache_size=cache_size,
            sample_rate=sample_rate,
            frames=frames,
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
        """Runs SQL, and returns the rows as a view.

        The table `dataset` is these samples or, with `at`, those of that commit. `parameters` fill
        in each `$name`, and `seed` makes random choices repeatable.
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
        view = self._committed("save")
        saved_views.save_view(view._index, name, view.lineage)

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
            return Dataset(target)
        dataset = cast("Dataset", self)
        dataset._start(record, dataset.branch)
        return dataset

    def to_arrow(self, columns: Sequence[str] | None = None) -> pa.Table:
        """The samples as one table in memory, with all columns or those named."""
        return tables.to_arrow(self._frozen()._index, columns)

    def to_pandas(self, columns: Sequence[str] | None = None) -> Any:
        """The samples as a DataFrame, with all columns or those named. It needs pandas."""
        return tables.to_pandas(self._frozen()._index, columns)

    def export(self, destination: Location, format: str | None = None) -> None:
        """Writes `parquet`, `webdataset` shards or `coco`; by default, as the name suggests."""
        from amlio.datasets.exchange.exporting import export

        view, reporter = self._frozen(), Reporter()
        export(view._index, local_destination(destination), format, reporter)
        others = sum(segment.rows for segment in view._origin.record.other_files)
        is_whole_dataset = not view._origin.steps
        if others and is_whole_dataset:
            reporter.note(f"left out {count(others, 'other file')}, which only `unpack` writes")

    def materialize(self, destination: Location, *, storage_options: Options = None) -> "Dataset":
        """Packs the samples into a new dataset, with linked files and computed arrays."""
        from amlio.datasets.exchange.materializing import materialize

        view = self._committed("materialize")
        repository = Repository(open_store(destination, storage_options))
        with new_dataset(repository, "Materialize a view", view.lineage) as draft:
            materialize(view._index, draft, Reporter())
        return Dataset(repository)

    def _frozen(self) -> "View":
        """The samples as they are now, in a view that later changes leave alone."""
        return self

    def _at(self, revision: str) -> "View":
        repository = self._index.repository
        record = repository.resolve(revision)
        return View(Index.stored(repository, record.columns, record.samples), Provenance(record))

    def _as_target(self) -> tuple[str, Record]:
        """The branch and commit that a transform in place builds on."""
        raise DatasetError("a view cannot be changed in place", "name a new dataset with into=")

    def _committed(self, action: str) -> "View":
        """Like `_frozen`, but refuses the action if there are uncommitted changes."""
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


class Dataset(WorkingCopy, View):
    """A view that can also be changed and committed. `open`, `create` and `pack` return one.

    It stays at its commit until you commit, merge or check out.

    Any number of threads may read it; only one may change it. After a fork or a pickle, each copy
    is a writer of its own.
    """

    @property
    def _index(self) -> Index:  # type: ignore[override]
        rows = self._draft.samples
        return Index(self._repository, rows.columns, rows.edits.parts)

    @property
    def _origin(self) -> Provenance:  # type: ignore[override]
        return Provenance(self._record, is_committed=not self._draft.is_changed)

    def info(self) -> dict[str, Any]:
        """The current commit's size, columns and class counts, and the dataset's names."""
        record = self._record
        segments = [*record.samples, *record.other_files]
        return {
            "dataset": self._repository.store.label,
            "format_version": record.format_version,
            "branch": self.branch,
            "commit": record.id,
            "samples": sum(segment.rows for segment in record.samples),
            "other_files": sum(segment.rows for segment in record.other_files),
            "bytes": sum(segment.chunk_bytes + segment.file_bytes for segment in segments),
            "columns": {name: str(column) for name, column in record.columns.items()},
            "classes": {name: dict(counts) for name, counts in record.class_counts.items()},
            "branches": self.branches(),
            "tags": self.tags(),
            "views": self.views(),
        }

    def get(self, id: int) -> Sample:
        """A sample by its id."""
        rows = self._draft.samples
        return Sample(Page(self._repository, rows.columns, [rows.row(id)]), 0)

    def append(self, sample: Mapping[str, Any] | None = None, /, **values: Any) -> int:
        """Adds a sample, and returns its id. Columns that are left out are None."""
        if sample is None:
            sample = values
        elif values:  # Otherwise a Sample stays one, and its files are copied without decoding.
            sample = {**sample, **values}
        return self._changing().append(sample)

    def extend(self, samples: Iterable[Mapping[str, Any]] | pa.Table) -> list[int]:
        """Appends each sample, or each row of an Arrow table. Returns the new ids."""
        if tables.is_table(samples):
            return tables.append_table(self._changing(), samples)
        if isinstance(samples, Mapping) and samples:
            hint = "use append for one sample, or extend(pyarrow.table(...)) for a dict of columns"
            raise DatasetError("extend takes a list of samples or a table, not one dict", hint)
        return [self.append(sample) for sample in samples]

    def update(self, id: int, values: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        """Sets some values of the sample with this id."""
        self._changing().update(id, {**(values or {}), **more})

    def delete(self, *ids: int | Sequence[int]) -> None:
        """Deletes the samples with these ids. If one id is unknown, none is deleted."""
        rows = self._changing()
        found: list[int] = []
        for given in ids:
            found += [rows.row(each)["id"] for each in np.ravel(np.array(given, object))]
        for sample_id in dict.fromkeys(found):
            rows.change(sample_id, None)

    def delete_file(self, path: str | PurePath) -> None:
        """Deletes a packed file that is no sample, by its path in the packed folder."""
        self._changing()
        self._draft.delete_file(PurePath(path).as_posix())

    def add_column(self, name: str, type: str | Column) -> None:
        """Adds a column, which is None in the existing samples. No file is rewritten."""
        self._changing().add_column(name, type)

    def drop_column(self, name: str) -> None:
        """Drops a column. Earlier commits keep it. The index is rewritten, but no media are."""
        self._changing()
        self._draft.drop_column(name)

    def rename_column(self, old: str, new: str) -> None:
        """Renames a column, which keeps its place, values and class numbers.

        The index is rewritten, but no media are.
        """
        self._changing()
        self._draft.rename_column(old, new)

    def add_folder(self, source: Location, *, keep_corrupt: bool = False) -> None:
        """Packs a folder's files. One whose path is known replaces that sample's, if it differs."""
        from amlio.datasets.exchange.packed_names import require_packed_names
        from amlio.datasets.exchange.packing import pack_into
        from amlio.datasets.exchange.pinning import Pins

        self._changing()
        require_packed_names(self._draft.samples)
        pack_into(self._draft, local_source(source), None, keep_corrupt, Pins(None), Reporter())

    def unpack(self, folder: Location) -> int:
        """Writes the files into a new or empty folder, and returns their number."""
        from amlio.datasets.exchange.unpacking import unpack

        return unpack(list(self._draft.contents()), local_destination(folder), Reporter())

    def view(self, name: str) -> View:
        """A saved view, as it was."""
        saved = saved_views.read_view(self._repository, name)
        origin = Provenance(self._repository.commit(saved["commit"]), tuple(saved["steps"]))
        return View(saved_views.view_rows(self._repository, saved), origin)

    def views(self) -> list[str]:
        """The names of the saved views."""
        return saved_views.view_names(self._repository)

    def delete_view(self, name: str) -> None:
        """Deletes a saved view. Its samples stay in the dataset."""
        saved_views.delete_view(self._repository, name)

    def _as_target(self) -> tuple[str, Record]:
        return self._on_branch(), self._record

    def _frozen(self) -> View:
        return View(self._draft.contents().samples, self._origin)
