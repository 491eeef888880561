"""The first step of a merge: which columns the result has, and what they are called."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.column_ids import ColumnIds, Ids, first_names
from amlio.datasets.values.columns import Column, Columns
from amlio.datasets.versions.differences import kept_columns
from amlio.datasets.versions.draft import State
from amlio.diagnostics import shown

MergeInput = Literal["base", "ours", "theirs"]
Edited = Callable[[MergeInput, str], list[int]]
"""The samples whose value a side has changed, in the column that has this name there."""


@dataclass
class _Column:
    """One column, followed through the three states."""

    names: dict[MergeInput, str]
    """It has none in a state that lacks it."""
    merged_name: str | None = None

    @classmethod
    def of(cls, base: str | None, ours: str | None, theirs: str | None) -> "_Column":
        names: dict[MergeInput, str | None] = {"base": base, "ours": ours, "theirs": theirs}
        return cls({source: name for source, name in names.items() if name})


class MergedColumns:
    def __init__(self, states: dict[MergeInput, State], edited: Edited, winner: MergeInput) -> None:
        """`winner` is the state that has its way in a conflict."""
        self._states, self._edited, self._winner = states, edited, winner
        self.conflicts: dict[str, str] = {}
        """What is wrong, by the column's name."""
        self.conflicting_samples: set[int] = set()
        self.displaced: list[str] = []
        """New columns that are left out, because the winner has another of their name."""
        self._all = self._follow()
        for column in self._all:
            column.merged_name = self._choose_name(column)
        while self._separate_name_clashes():
            pass
        self._kept = {each.merged_name: each for each in self._all if each.merged_name}
        self.columns: Columns = {name: self._type(each) for name, each in self._kept.items()}

    def names(self, source: MergeInput) -> dict[str, str]:
        """From the names in one state to the merged ones, for the columns that stay."""
        return {c.names[source]: name for name, c in self._kept.items() if source in c.names}

    def restored(self) -> list[str]:
        """The columns that stay, though one side dropped them."""
        one_sided = ({"base", "ours"}, {"base", "theirs"})
        return [name for name, column in self._kept.items() if set(column.names) in one_sided]

    def ids(self) -> ColumnIds:
        known = [state.column_ids for state in self._states.values()]
        dropped = frozenset[str]().union(
            *(ids.dropped for ids in known),
            *(self._ids_of(column) for column in self._all if column.merged_name is None),
        )
        by_name = {name: self._ids_of(column) for name, column in self._kept.items()}
        # The side that dropped a restored column may have known it by another id.
        recently_dropped = dropped - self._states["base"].column_ids.dropped
        for name in self.restored():
            wanted = first_names(by_name[name])
            by_name[name] |= {each for each in recently_dropped if first_names([each]) & wanted}
        is_stored = any(ids.is_stored for ids in known) or bool(dropped)
        return ColumnIds(by_name, dropped.difference(*by_name.values()), is_stored)

    def _follow(self) -> list[_Column]:
        """Matches the columns across the three states: ours first, and then theirs."""
        base, ours, theirs = (self._states[each] for each in ("base", "ours", "theirs"))
        in_base = {new: old for old, new in kept_columns(base, ours).items()}
        from_base = kept_columns(base, theirs)
        new_ours = [name for name in ours.samples.columns if name not in in_base]
        new_theirs = [name for name in theirs.samples.columns if name not in from_base.values()]
        twins = self._added_by_both(new_ours, new_theirs)
        columns = []
        for name in ours.samples.columns:
            old = in_base.get(name)
            columns.append(_Column.of(old, name, from_base.get(old) if old else twins.get(name)))
        dropped_here = [old for old in base.samples.columns if old not in in_base.values()]
        columns += [_Column.of(old, None, from_base.get(old)) for old in dropped_here]
        only_theirs = [name for name in new_theirs if name not in twins.values()]
        return columns + [_Column.of(None, None, name) for name in only_theirs]

    def _added_by_both(self, new_ours: list[str], new_theirs: list[str]) -> dict[str, str]:
        """Maps our new columns to theirs, where two share an id or else their name."""
        ours, theirs = self._states["ours"].column_ids, self._states["theirs"].column_ids
        holders = {each: name for name in new_theirs for each in theirs.by_name[name]}
        twins: dict[str, str] = {}
        for name in new_ours:
            found = {holders[each] for each in ours.by_name[name] if each in holders}
            if found := found - set(twins.values()):
                twins[name] = min(found)
        single = set(new_theirs) - set(twins.values())
        twins |= {name: name for name in new_ours if name not in twins and name in single}
        mine, other = self._states["ours"].samples.columns, self._states["theirs"].samples.columns
        if self._winner == "base":  # Both sides have got over such a clash since.
            return {a: b for a, b in twins.items() if _are_compatible(mine[a], other[b])}
        return twins

    def _choose_name(self, column: _Column) -> str | None:
        """The column's merged name, or None if it is dropped. Records any conflict."""
        base, ours, theirs = (column.names.get(each) for each in ("base", "ours", "theirs"))
        if ours == theirs:
            return ours
        if base in (ours, theirs):
            changed = theirs if ours == base else ours
            if changed or not base:
                return changed
            samples = self._edited("ours" if ours else "theirs", base)
            if not samples:
                return None
            self.conflicting_samples.update(samples)
            problem = "was dropped on one side and edited on the other"
        elif ours and theirs:
            problem = f"is called {shown(ours)} on one side and {shown(theirs)} on the other"
        else:
            problem = "was dropped on one side and renamed on the other"
        self.conflicts[str(base or ours)] = problem
        return column.names.get(self._winner)

    def _separate_name_clashes(self) -> bool:
        """Columns that would share a name get the winner's for them. Tells whether any did."""
        by_name = defaultdict(list)
        for column in self._all:
            if column.merged_name:
                by_name[column.merged_name.lower()].append(column)
        clashing = [column for group in by_name.values() if len(group) > 1 for column in group]
        for column in clashing:
            name = str(column.merged_name)
            self.conflicts.setdefault(name, "is another column on each side")
            column.merged_name = column.names.get(self._winner)
            if column.merged_name is None and "base" not in column.names:
                self.displaced.append(name)
        return bool(clashing)

    def _type(self, column: _Column) -> Column:
        found = [
            self._states[source].samples.columns[column.names[source]]
            for source in ("ours", "theirs")
            if source in column.names
        ]
        if not _are_compatible(found[0], found[-1]):
            name = shown(column.merged_name)
            raise DatasetError(
                f"the column {name} has a different type or shape on each side",
                "nothing was changed; rename or drop it on one side",
            )
        if found[0].type == "embedding":  # Its first value sets the size.
            return replace(found[0], shape=found[0].shape or found[-1].shape)
        return found[0]

    def _ids_of(self, column: _Column) -> Ids:
        found = (self._states[s].column_ids.by_name[name] for s, name in column.names.items())
        return frozenset[str]().union(*found)


def _are_compatible(one: Column, other: Column) -> bool:
    """Whether they have one type, and agree in shape and dtype where both state those."""
    shapes_agree = one.shape is None or other.shape is None or one.shape == other.shape
    dtypes_agree = one.dtype is None or other.dtype is None or one.dtype == other.dtype
    return str(one) == str(other) and shapes_agree and dtypes_agree
