"""Tells which columns of two commits are the same, whatever they are called by now.

A column's ids follow it through renames and merges, so no commit in between is needed. A new column
gets a random id. Commits store ids only from the first rename or drop on; until then a column's id
is `COMMIT:NAME`, and its name is what ties it to its other versions.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

Ids = frozenset[str]
Ties = set[tuple[str, str]]
"""Pairs of an old and a new column, by name."""
InLine = Callable[[str, str], bool]
"""Whether one of two commits is an ancestor of the other."""
_DROPPED = "__dropped "  # No column's name starts like this.


class ColumnIds(NamedTuple):
    by_name: Mapping[str, Ids]
    """A column has several once a merge has found them to be one."""
    dropped: Ids = frozenset()
    is_stored: bool = False

    @classmethod
    def implied(cls, commit_id: str, names: Iterable[str]) -> "ColumnIds":
        """The ids of the columns of a commit that stores none."""
        return cls({name: frozenset([f"{commit_id}:{name}"]) for name in names})

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "ColumnIds":
        by_name = {name: frozenset(ids) for name, ids in fields["columns"].items()}
        return cls(by_name, frozenset(fields["dropped"]), is_stored=True)

    def to_json(self) -> dict[str, Any]:
        columns = {name: sorted(ids) for name, ids in self.by_name.items()}
        return {"columns": columns, "dropped": sorted(self.dropped)}

    def with_new(self, name: str) -> "ColumnIds":
        return self._replace(by_name={**self.by_name, name: frozenset([os.urandom(8).hex()])})

    def renamed(self, names: Mapping[str, str]) -> "ColumnIds":
        """The ids after a rename. `names` maps old names to new; other columns are dropped."""
        by_name = {new: self.by_name[old] for old, new in names.items()}
        gone = (ids for name, ids in self.by_name.items() if name not in names)
        return ColumnIds(by_name, self.dropped.union(*gone), is_stored=True)


def first_names(ids: Iterable[str]) -> Ids:
    """What the column was called before ids were stored, if it is that old."""
    return frozenset(each.partition(":")[2] for each in ids if ":" in each)


def same_columns(old: ColumnIds, new: ColumnIds, in_line: InLine) -> dict[str, str]:
    """For each column of `old` that `new` has too, its name there.

    The surest clue is tried first. A column that it ties to a dropped one, or to several, has no
    partner, and gets none from a weaker clue.
    """
    left, right = _with_dropped(old), _with_dropped(new)
    partners: dict[str, str] = {}

    def take(ties: Ties) -> None:
        partners.update(_one_to_one(ties))
        for one, other in ties:
            left.pop(one, None)
            right.pop(other, None)

    take(_ties(left, right, lambda name, ids: ids))
    # Two branches may each have added a column of one name. Then only history tells them apart.
    same_name = _ties(left, right, lambda name, ids: first_names(ids))
    ambiguous = same_name - _one_to_one(same_name)
    living = {
        (one, other) for one, other in ambiguous if one in old.by_name and other in new.by_name
    }
    take({(a, b) for a, b in living if _share_a_past(left[a], right[b], in_line)})
    take(_ties(left, right, lambda name, ids: first_names(ids)))
    take(_ties(left, right, lambda name, ids: [name]))
    return {name: partners[name] for name in old.by_name if partners.get(name, "") in new.by_name}


def _with_dropped(ids: ColumnIds) -> dict[str, Ids]:
    return {**ids.by_name, **{_DROPPED + each: frozenset([each]) for each in ids.dropped}}


def _ties(
    left: dict[str, Ids], right: dict[str, Ids], clue: Callable[[str, Ids], Iterable[str]]
) -> Ties:
    """The pairs of a left and a right column for which `clue` gives a common value."""
    holders = defaultdict(list)
    for name, ids in right.items():
        for mark in clue(name, ids):
            holders[mark].append(name)
    marks = ((name, mark) for name, ids in left.items() for mark in clue(name, ids))
    return {(name, other) for name, mark in marks for other in holders[mark]}


def _one_to_one(ties: Ties) -> Ties:
    """The pairs whose two columns are in no other pair."""
    of_old, of_new = Counter(one for one, _ in ties), Counter(other for _, other in ties)
    return {(one, other) for one, other in ties if of_old[one] == of_new[other] == 1}


def _share_a_past(ones: Ids, others: Ids, in_line: InLine) -> bool:
    """Whether two columns had one name in two commits, of which one leads to the other.

    Until ids are stored, a commit has each column of its ancestors under the same name.
    """
    for one, other in product(ones, others):
        (commit, _, name), (other_commit, _, other_name) = one.partition(":"), other.partition(":")
        if name and name == other_name and in_line(commit, other_commit):
            return True
    return False
