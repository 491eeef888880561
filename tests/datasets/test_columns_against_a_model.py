"""Random histories with renames, drops and merges give what they would give on plain dicts."""

import copy
import random
import uuid
from collections import Counter
from dataclasses import dataclass, field

import pytest

from amlio import datasets
from amlio.datasets import DatasetError, MergeConflict

SEEDS = 6  # Raise it for a longer search.
NAMES = "abcdef"
VALUES = {
    "int": [None, 1, 2, 3],
    "label": [None, "cat", "dog", "owl"],
    "file": [None, b"one", b"two", b"three"],
    "tokens": [None, (), (1,), (1, 2)],
}
ABSENT = object()


@dataclass
class Version:
    """Everything is by a column's key, which is the model's own and never changes."""

    names: dict = field(default_factory=dict)
    rows: dict = field(default_factory=dict)

    def as_seen(self):
        return {
            sample: {name: row.get(key) for key, name in self.names.items()}
            for sample, row in self.rows.items()
        }


def seen(view):
    def plain(value):
        return tuple(value.tolist()) if hasattr(value, "tolist") else value

    return {s["id"]: {name: plain(s[name]) for name in s if name != "id"} for s in view}


def merge_names(base, ours, theirs, winner):
    """The merged names, and whether any was in conflict."""
    names, is_conflict = {}, False
    for key in ours.names | theirs.names:
        old, mine, other = (each.names.get(key) for each in (base, ours, theirs))
        is_edited = any(
            side.rows[sample].get(key) != base.rows[sample].get(key)
            for side in (ours, theirs)
            if key in side.names
            for sample in side.rows.keys() & base.rows.keys()
        )
        if len({old, mine, other}) == 3 or (old and None in (mine, other) and is_edited):
            names[key], is_conflict = winner.names.get(key), True
        else:
            names[key] = other if mine == old else mine
    while taken := [k for k, n in names.items() if n and list(names.values()).count(n) > 1]:
        names |= {key: winner.names.get(key) for key in taken}
        is_conflict = True
    return {key: name for key, name in names.items() if name}, is_conflict


def three_way(base, ours, theirs, winner, choose):
    """The merged version, whether columns conflict, and the conflicts of samples."""
    names, columns_conflict = merge_names(base, ours, theirs, winner)
    rows, conflicts = {}, []

    def cells(version, sample):
        row = version.rows.get(sample)
        return None if row is None else {k: row.get(k) for k in names if k in version.names}

    for sample in ours.rows | theirs.rows:
        old, mine, other = (cells(each, sample) for each in (base, ours, theirs))
        if mine is None or other is None:
            row = other if mine is None else mine
            if old is not None and all(value == old.get(key) for key, value in row.items()):
                row = None
            elif old is not None:
                conflicts.append((sample, None))
                row = choose(sample, None, old, mine, other)
        else:
            row = {}
            for key, name in names.items():
                was = ABSENT if old is None else old.get(key)
                values = [each[key] for each in (mine, other) if key in each]
                changed = {value for value in values if value != was}
                if key in base.names and len(values) == 1 and winner is base and old is not None:
                    row[key] = was
                elif len(changed) == 2:
                    conflicts.append((sample, name))
                    row[key] = choose(sample, key, (old or {}).get(key), *values)
                else:
                    row[key] = changed.pop() if changed else values[0]
        if row is not None:
            rows[sample] = row
    return Version(names, rows), columns_conflict, conflicts


class History:
    def __init__(self, seed):
        self.random, self.location = random.Random(seed), f"memory://{uuid.uuid4().hex}"
        self.ds, self.now, self.types = datasets.create(self.location), Version(), []
        self.versions, self.ancestors = {self.ds.head: Version()}, {self.ds.head: {self.ds.head}}
        for _ in range(3):
            self.add_column()
        for _ in range(4):
            self.append()
        self.commit()

    def step(self):
        self.ds.checkout(self.random.choice(list(self.ds.branches())))
        if len(self.ds.branches()) < 3:
            self.ds.checkout(f"b{len(self.ds.branches())}", create=True)
        self.now = copy.deepcopy(self.versions[self.ds.head])
        self.random.choices([self.work, self.merge, self.race, self.compact], [4, 4, 2, 1])[0]()

    def compact(self):
        parent = self.ds.head
        self.ds.compact()
        self.landed(self.now, parent)

    def work(self):
        self.edit()
        if self.random.random() < 0.1:
            self.ds.reset()
            assert seen(self.ds) == self.versions[self.ds.head].as_seen()
        else:
            self.commit()

    def edit(self):
        actions = [self.append, self.delete, self.add_column, self.drop, self.rename, self.update]
        for action in self.random.choices(actions, [2, 1, 2, 1, 2, 8], k=self.random.randint(1, 4)):
            earlier, held = self.ds[:], self.now.as_seen()
            action()
            assert seen(self.ds) == self.now.as_seen() and seen(earlier) == held

    def pick(self, options):
        return self.random.choice(list(options)) if options else None

    def value(self, key):
        return self.pick(VALUES[self.types[key]])

    def free_name(self):
        return self.pick([name for name in NAMES if name not in self.now.names.values()])

    def append(self):
        row = {key: self.value(key) for key in self.now.names}
        self.now.rows[self.ds.append({self.now.names[k]: v for k, v in row.items()})] = row

    def update(self):
        sample, key = self.pick(self.now.rows), self.pick(self.now.names)
        if None not in (sample, key):
            self.now.rows[sample][key] = value = self.value(key)
            self.ds.update(sample, {self.now.names[key]: value})

    def delete(self):
        if (sample := self.pick(self.now.rows)) is not None:
            self.ds.delete(sample)
            del self.now.rows[sample]

    def add_column(self):
        if name := self.free_name():
            self.now.names[len(self.types)] = name
            self.types.append(self.pick(VALUES))
            self.ds.add_column(name, self.types[-1])

    def drop(self):
        if (key := self.pick(self.now.names)) is not None:
            self.ds.drop_column(self.now.names.pop(key))

    def rename(self):
        key, name = self.pick(self.now.names), self.free_name()
        if key is not None and name:
            self.ds.rename_column(self.now.names[key], name)
            self.now.names[key] = name

    def commit(self):
        parent = self.ds.head
        self.ds.commit("Work")
        self.landed(self.now, parent)

    def landed(self, version, *parents):
        head = self.ds.head
        self.versions.setdefault(head, copy.deepcopy(version))
        self.ancestors.setdefault(head, {head}.union(*(self.ancestors[p] for p in parents)))
        stored = datasets.open(self.location, self.ds.branch)
        assert seen(stored) == version.as_seen()
        assert set(stored.columns) == {"id", *version.names.values()}
        labels = [name for key, name in version.names.items() if self.types[key] == "label"]
        counts = {name: Counter(filter(None, stored[name])) for name in labels}
        assert stored.info()["classes"] == counts
        assert all(set(counts[name]) <= set(stored.classes(name)) for name in labels)
        self.check_diff(self.pick(sorted(self.ancestors[head], key=list(self.versions).index)))

    def check_diff(self, commit):
        old, new, found = self.versions[commit], self.versions[self.ds.head], self.ds.diff(commit)
        both = old.names.keys() & new.names.keys()
        renamed = {old.names[k]: new.names[k] for k in both if old.names[k] != new.names[k]}
        assert found.columns_renamed == renamed
        assert set(found.columns_added) == {new.names[k] for k in new.names.keys() - both}
        assert set(found.columns_removed) == {old.names[k] for k in old.names.keys() - both}
        changed = {
            (sample, name)
            for sample in old.rows.keys() & new.rows.keys()
            for key, name in new.names.items()
            if new.rows[sample].get(key) != (old.rows[sample].get(key) if key in both else None)
        }
        assert {(s, name) for s, names in found.changed.items() for name in names} == changed
        assert set(found.added) == new.rows.keys() - old.rows.keys()
        assert set(found.removed) == old.rows.keys() - new.rows.keys()

    def base_of(self, ours, theirs):
        """What several latest common ancestors disagree on is as it was before them."""
        shared = set().union(*(self.ancestors[each] for each in ours)) & self.ancestors[theirs]
        bases = [a for a in shared if not any(a in self.ancestors[b] for b in shared - {a})]
        base = self.versions[bases[0]]
        for done, other in enumerate(bases[1:], 1):
            older = self.base_of(bases[:done], other)
            undo = lambda sample, key, old, mine, other: old  # noqa: E731
            base, _, _ = three_way(older, base, self.versions[other], older, undo)
        return base

    def merge(self):
        ours, theirs = self.ds.head, self.pick(self.ds.branches().values())
        if self.random.random() < 0.4:  # An older commit, so that branches merge each other.
            theirs = self.pick([each for each in self.versions if each not in self.ancestors[ours]])
        if theirs:
            base = self.base_of([ours], theirs)
            self.join(base, ours, theirs, lambda **how: self.ds.merge(theirs, **how))

    def race(self):
        """Another writer commits first."""
        late, base = self.ds, self.ds.head
        self.ds = datasets.open(self.location, late.branch)
        self.pick([self.work, self.work, self.compact])()
        theirs, self.ds, self.now = self.ds.head, late, copy.deepcopy(self.versions[base])
        self.edit()
        if self.ds._draft.is_changed:
            self.join(self.versions[base], base, theirs, lambda **how: late.commit("Late", **how))
        self.ds.reset()

    def join(self, base, ours, theirs, run):
        mine, other = self.now, self.versions[theirs]
        new_here, new_there = (
            {name for key, name in side.names.items() if key not in base.names | rest.names}
            for side, rest in ((mine, other), (other, mine))
        )
        if new_here & new_there:  # They become one column, which has tests of its own.
            return
        side = self.pick(["ours", "theirs"])
        winner = mine if side == "ours" else other

        def preferred(sample, key, old, ours, theirs):
            return ours if side == "ours" else theirs

        merged, columns_conflict, conflicts = three_way(base, mine, other, winner, preferred)
        if columns_conflict or conflicts:
            with pytest.raises(MergeConflict) as caught:
                run()
            assert bool(caught.value.columns) == columns_conflict
            assert columns_conflict or caught.value.ids == sorted({s for s, _ in conflicts})
        if columns_conflict:
            with pytest.raises(DatasetError):
                run(resolve=lambda conflict: conflict.ours)
            run(prefer=side)
        else:
            merged = self.resolve_at_random(base, mine, other, conflicts, run)
        self.landed(merged, ours, theirs)

    def resolve_at_random(self, base, mine, other, conflicts, run):
        answers, asked = {}, []
        names, _ = merge_names(base, mine, other, mine)

        def choose(sample, key, *values):
            place = self.pick([0, 1, 2] if key is None else [0, 1, 2, None])
            answer = self.value(key) if place is None else values[place]
            answers[sample, names.get(key)] = place, answer, values
            return answer

        def resolve(conflict):
            asked.append((conflict.id, conflict.column))
            place, answer, expected = answers[asked[-1]]
            given = conflict.base, conflict.ours, conflict.theirs
            if conflict.column:
                assert tuple(seen([{"id": 0, "x": each}])[0]["x"] for each in given) == expected
            return answer if place is None else given[place]

        merged, _, _ = three_way(base, mine, other, mine, choose)
        run(resolve=resolve)
        assert Counter(asked) == Counter(conflicts)
        return merged


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_history(seed):
    history = History(seed)
    for _ in range(20):
        history.step()
    history.ds.gc()
    assert history.ds.verify() == []
    for commit, version in history.versions.items():
        assert seen(datasets.open(history.location, commit)) == version.as_seen()
