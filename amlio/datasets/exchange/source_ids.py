"""A new dataset gives ids of its own. Those of its source go to a column, and none is lost."""

from collections.abc import Collection, Iterable

from amlio.datasets.exchange.naming import free_name
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter

SOURCE_ID = "source_id"


def free_source_id(taken: Iterable[str]) -> str:
    """`source_id`, or else the first of `source_id_2`, `source_id_3`... that no column has."""
    return free_name(SOURCE_ID, taken)


def names_in_a_copy(names: Collection[str]) -> dict[str, str]:
    """The name that each column gets in a dataset made from another.

    `source_id` always leads back to the dataset that was copied, so an earlier one moves.
    """
    renamed = {name: name for name in names}
    if "id" not in names:
        return renamed
    renamed["id"] = SOURCE_ID
    for name in names:
        if name.lower() == SOURCE_ID:
            renamed[name] = free_source_id(names)
            note_renamed(name, renamed[name])
    return renamed


def note_renamed(old: str, new: str) -> None:
    Reporter().note(f"the source's column {shown(old)} is called {shown(new)} in the new dataset")
