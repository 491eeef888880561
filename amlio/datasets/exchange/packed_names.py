"""Checks that the columns which `pack` made still have their names."""

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.folders import KINDS
from amlio.datasets.format.column_ids import first_names
from amlio.datasets.versions.rows import Rows
from amlio.diagnostics import shown


def require_packed_names(rows: Rows) -> None:
    """Refuses to pack into a dataset whose packed columns were renamed.

    Packing finds its columns by name, so after a rename it would store all files again.
    """
    packed = {"path": "text", "label": "label"} | {kind: kind for kind in KINDS}
    for name, ids in rows.column_ids.by_name.items():
        for old in first_names(ids) - rows.types.keys():
            if packed.get(old) == str(rows.types[name]):
                raise DatasetError(
                    f"a folder is packed into the column {shown(old)}, "
                    f"which has been renamed to {shown(name)}",
                    f"call rename_column({name!r}, {old!r}) first, and rename it again after",
                )
