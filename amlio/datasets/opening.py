"""The ways to get a Dataset."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from amlio.datasets.dataset import Dataset, View
from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.arrow_import import columns_for, is_table
from amlio.datasets.exchange.given_classes import GivenClasses, read_classes
from amlio.datasets.exchange.pinning import Pins
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.stores import Location, Options, open_store
from amlio.datasets.values.columns import Declared, has_classes, parse_column
from amlio.datasets.versions.committing import new_dataset
from amlio.diagnostics.reporter import Reporter


def open(location: Location, at: str = MAIN, *, storage_options: Options = None) -> Dataset:
    """Opens a dataset at a branch, a tag or a commit. `storage_options` go to obstore."""
    return Dataset(Repository(open_store(location, storage_options)), at)


def create(
    location: Location,
    columns: Declared | pa.Schema | None = None,
    *,
    classes: GivenClasses = None,
    storage_options: Options = None,
) -> Dataset:
    """An empty dataset with columns such as {"image": "image", "label": "label"}, and `id`.

    The columns may also be an Arrow table's schema. `classes` numbers the labels: a list of names,
    or another dataset.
    """
    if isinstance(columns, pa.Schema):
        columns = columns_for(columns)
    elif is_table(columns) or (columns and not isinstance(columns, Mapping)):
        hint = 'give {"text": "text", ...} or an Arrow table\'s schema, and add rows with extend'
        raise DatasetError(f"the columns cannot be the {type(columns).__name__} given", hint)
    pins = Pins(read_classes(classes))
    wanted = {name: parse_column(given) for name, given in (columns or {}).items()}
    repository = Repository(open_store(location, storage_options))
    with new_dataset(repository, "Create the dataset") as draft:
        for name, column in wanted.items():
            pinned = pins.column(name, wanted) if has_classes(column) else column
            draft.samples.add_column(name, pinned)
        pins.check(draft.samples.columns)
    return Dataset(repository)


def pack(
    source: Location,
    location: Location,
    *,
    kind: str | None = None,
    keep_corrupt: bool = False,
    classes: GivenClasses = None,
    storage_options: Options = None,
    source_options: Options = None,
) -> Dataset:
    """A new dataset from a folder. One at a URL is read with `source_options`.

    Files of one `kind` (image, audio, video or file; by default the commonest) become samples, with
    their first folder as the label. All others are kept for `unpack`. `classes` numbers the labels:
    a list of names, or another dataset.
    """
    from amlio.datasets.exchange.fetching import local_folder
    from amlio.datasets.exchange.packing import pack_into

    repository = Repository(open_store(location, storage_options))
    pins = Pins(read_classes(classes))
    repository.require_room()  # Before anything is fetched.
    with (
        local_folder(source, source_options) as folder,
        new_dataset(repository, f"Pack {folder.absolute().name}") as draft,
    ):
        pack_into(draft, folder, kind, keep_corrupt, pins, Reporter())
    return Dataset(repository)


def import_from(
    source: Location,
    location: Location,
    format: str | None = None,
    *,
    columns: Declared | None = None,
    classes: GivenClasses = None,
    storage_options: Options = None,
    source_options: Options = None,
    **options: Any,
) -> Dataset:
    """A new dataset from `csv`, `parquet`, `coco`, `webdataset` or `sql`; by default as named.

    `columns` gives types in place of those found, and `classes` numbers the labels: a list of
    names, or another dataset. The options are `separator`, `quote`, `decimal`, `encoding` and
    `skip_rows` for CSV, `images` for COCO, and `table` or `select` for a database.

    The source may be a storage URL. `source_options` are then for it, as `storage_options` are for
    the dataset.
    """
    from amlio.datasets.exchange.importing import import_into

    repository = Repository(open_store(location, storage_options))
    pins = Pins(read_classes(classes))
    named = os.fspath(source) if isinstance(source, os.PathLike) else source
    import_into(repository, named, format, columns or {}, pins, options, source_options)
    return Dataset(repository)


def transform(
    items: Iterable[Any],
    *functions: Callable[[Any], Any],
    into: Location,
    columns: Declared | None = None,
    drop: Sequence[str] = (),
    engine: str = "processes",
    workers: int | None = None,
    message: str | None = None,
    resume: str | None = None,
    storage_options: Options = None,
) -> Dataset:
    """A new dataset from any items that pickle, made in parallel and in the items' order.

    The first function gets an item, and gives None, a dict of columns, or several such. All else
    is as in `View.transform`, which is what runs if the items are a view.
    """
    from amlio.datasets.transforms.transforming import transform_items

    options: dict[str, Any] = {
        "columns": columns or {},
        "drop": [drop] if isinstance(drop, str) else drop,
        "engine": engine,
        "workers": workers,
        "message": message,
        "resume": resume,
    }
    if isinstance(items, View):
        return items.transform(*functions, into=into, storage_options=storage_options, **options)
    repository = Repository(open_store(into, storage_options))
    transform_items(items, functions, repository, **options)
    return Dataset(repository)
