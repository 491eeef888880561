"""Versioned, streamable datasets. The names in `__all__` are the whole public interface."""

from amlio.diagnostics.extras import require_extra

require_extra("datasets")

from amlio.datasets.dataset import Dataset, View
from amlio.datasets.errors import DatasetError, MergeConflict
from amlio.datasets.loading.loader import Loader
from amlio.datasets.mixing import mix
from amlio.datasets.opening import create, import_from, open, pack, transform
from amlio.datasets.reading.samples import Sample
from amlio.datasets.values.columns import Column

__all__ = [
    "Column",
    "Dataset",
    "DatasetError",
    "Loader",
    "MergeConflict",
    "Sample",
    "View",
    "create",
    "import_from",
    "mix",
    "open",
    "pack",
    "transform",
]
