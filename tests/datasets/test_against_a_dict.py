"""Any sequence of operations on a dataset gives what the same would give on plain dicts."""

import math
import multiprocessing
import pickle
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from amlio import datasets
from amlio.datasets import DatasetError, MergeConflict

COLUMNS = {"n": "int", "x": "float", "text": "text", "label": "label", "blob": "file"}
SAME_LENGTH_AND_CRC = (b"plumless", b"buckeroo")
VALUES = {
    "n": st.sampled_from([None, -1, 0, 1, 2, 2**63 - 1]),
    "x": st.sampled_from([None, 0.1, 1e300, math.inf, -math.inf]),
    "text": st.sampled_from([None, "", "007", 'a "b",\n', "نص"]),
    "label": st.sampled_from([None, "owl", "cat", "dog", "ant"]),
    "blob": st.sampled_from([None, b"", *SAME_LENGTH_AND_CRC]),
}
samples = st.fixed_dictionaries(VALUES)
changes = st.fixed_dictionaries({}, optional=VALUES).filter(bool)
choices = st.integers(0, 99)
sides = st.sampled_from(["ours", "theirs"])


@dataclass(frozen=True)
class Version:
    rows: dict
    """Each sample's values, by id."""
    history: frozenset
    """The ids of its commit and of all before it."""


def three_way(base, ours, theirs, prefer):
    """The merged rows, and the ids that are in conflict."""
    conflicts = set()

    def merged(key, old, mine, other):
        if other in (old, mine):
            return mine
        if mine == old:
            return other
        if isinstance(mine, dict) and isinstance(other, dict):
            return {name: merged(key, old[name], mine[name], other[name]) for name in COLUMNS}
        conflicts.add(key)
        return mine if prefer == "ours" else other

    rows = {
        key: merged(key, base.get(key), ours.get(key), theirs.get(key)) for key in ours | theirs
    }
    return {key: row for key, row in rows.items() if row is not None}, sorted(conflicts)


def contents(view, key="id"):
    rows = {sample[key]: {name: sample[name] for name in COLUMNS} for sample in view}
    assert len(rows) == len(view)
    return rows


def pick(options, choice):
    return sorted(options)[choice % len(options)]


def append_and_commit(ds, sample):
    ds.append(sample)
    ds.commit("From a copy")


class DatasetAndDicts(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.location = Path(self.folder.name, "ds")
        self.ds = datasets.create(self.location, COLUMNS)
        self.versions = {self.ds.head: Version({}, frozenset([self.ds.head]))}
        self.heads = {"main": self.ds.head}
        self.classes = {"main": []}
        self.rows = {}
        """What the handle shows, with its uncommitted changes."""
        self.used_ids = set()
        self.expired = set()

    def teardown(self):
        self.ds.reset()
        self.collect_garbage()
        self.folder.cleanup()

    def landed(self, head, rows, *parents):
        """The current branch has moved to `head`, which must hold `rows`."""
        branch = self.ds.branch
        history = frozenset([head]).union(*(self.versions[each].history for each in parents))
        assert self.versions.setdefault(head, Version(rows, history)).rows == rows
        self.heads[branch] = head
        stored = datasets.open(self.location, branch)
        assert (stored.head, contents(stored)) == (head, rows)
        assert stored.classes()[: len(self.classes[branch])] == self.classes[branch]
        self.classes[branch] = stored.classes()

    def new_id(self, key):
        assert key not in self.used_ids
        self.used_ids.add(key)
        return key

    @rule(new=st.lists(samples, min_size=1, max_size=3))
    def append(self, new):
        for key, sample in zip(self.ds.extend(new), new, strict=True):
            self.rows[self.new_id(key)] = sample

    @precondition(lambda self: self.rows)
    @rule(choice=choices, values=changes)
    def update(self, choice, values):
        key = pick(self.rows, choice)
        self.ds.update(key, values)
        self.rows[key] = self.rows[key] | values

    @precondition(lambda self: self.rows)
    @rule(choice=choices)
    def delete(self, choice):
        key = pick(self.rows, choice)
        self.ds.delete(key)
        del self.rows[key]

    @rule()
    def commit(self):
        """A copy may have committed first, but only new samples, which conflict with nothing."""
        base, latest = self.ds.head, self.heads[self.ds.branch]
        rows, _ = three_way(self.versions[base].rows, self.rows, self.versions[latest].rows, None)
        self.ds.commit("Change")
        self.ds.checkout(self.ds.branch)
        self.landed(self.ds.head, rows, latest)
        self.rows = dict(rows)

    @rule()
    def reset(self):
        self.ds.reset()
        self.rows = dict(self.versions[self.ds.head].rows)

    @rule(name=st.sampled_from(["main", "a", "b"]))
    def go_to_branch(self, name):
        self.commit()
        self.classes.setdefault(name, self.ds.classes())
        self.ds.checkout(name, create=name not in self.heads)
        self.rows = dict(self.versions[self.heads.setdefault(name, self.ds.head)].rows)

    @precondition(lambda self: len(self.heads) > 1)
    @rule(choice=choices, prefer=sides)
    def merge(self, choice, prefer):
        self.commit()
        branch = pick(self.heads.keys() - {self.ds.branch}, choice)
        ours, theirs = self.ds.head, self.heads[branch]
        shared = self.versions[ours].history & self.versions[theirs].history
        bases = [self.versions[each] for each in shared if self.versions[each].history == shared]
        if not bases:  # Criss-cross merges have tests of their own.
            return
        rows, conflicts = three_way(bases[0].rows, self.rows, self.versions[theirs].rows, prefer)
        if conflicts:
            with pytest.raises(MergeConflict) as raised:
                self.ds.merge(branch)
            assert (raised.value.ids, self.ds.head) == (conflicts, ours)
        self.landed(self.ds.merge(branch, prefer=prefer if conflicts else None), rows, ours, theirs)
        self.rows = dict(rows)

    @precondition(lambda self: self.rows)
    @rule(choice=choices, ours=changes, theirs=st.none() | changes, prefer=sides)
    def change_one_sample_on_two_branches(self, choice, ours, theirs, prefer):
        """Chance alone seldom brings a conflict about."""
        home, other = self.ds.branch, f"side-{len(self.heads)}"
        self.go_to_branch(other)
        self.update(choice, theirs) if theirs else self.delete(choice)
        self.go_to_branch(home)
        self.update(choice, ours)
        self.merge(sorted(self.heads.keys() - {home}).index(other), prefer)

    @rule(sample=samples, is_forked=st.booleans())
    def commit_from_a_copy(self, sample, is_forked):
        if is_forked:
            child = multiprocessing.get_context("fork").Process(
                target=append_and_commit, args=(self.ds, sample)
            )
            child.start()
            child.join()
            assert child.exitcode == 0
        else:
            append_and_commit(pickle.loads(pickle.dumps(self.ds)), sample)
        before, after = self.heads[self.ds.branch], datasets.open(self.location, self.ds.branch)
        (key,) = set(after["id"]) - self.versions[before].rows.keys()
        self.landed(after.head, self.versions[before].rows | {self.new_id(key): sample}, before)

    @rule(least=st.integers(0, 2), label=VALUES["label"].filter(bool))
    def query(self, least, label):
        view = self.ds.query(
            "SELECT * FROM dataset WHERE n >= $least OR label = $label ORDER BY id DESC",
            parameters={"least": least, "label": label},
        )
        wanted = [
            (key, row)
            for key, row in sorted(self.rows.items(), reverse=True)
            if (row["n"] is not None and row["n"] >= least) or row["label"] == label
        ]
        assert list(contents(view).items()) == wanted

    @precondition(lambda self: self.rows)
    @rule(name=st.sampled_from(["out.parquet", "shards"]))
    def export_and_import(self, name):
        with tempfile.TemporaryDirectory() as folder:
            self.ds.export(Path(folder, name))
            copy = datasets.import_from(Path(folder, name), Path(folder, "copy"))
            assert contents(copy, "source_id") == self.rows
            assert copy.classes() == self.ds.classes()

    @rule()
    def compact(self):
        self.commit()
        before, order = self.ds.head, self.ds["id"]
        self.landed(self.ds.compact().commit, dict(self.rows), before)
        assert self.ds["id"] == order and not self.ds.diff(before)
        assert self.ds.compact().files == []

    @rule(keep=st.integers(1, 2))
    def expire(self, keep):
        if self.rows == self.versions[self.ds.head].rows:
            self.commit()  # A handle that has no changes keeps no commit from expiring.
        self.expired.update(self.ds.expire(keep=keep).commits)
        assert self.expired.isdisjoint(self.heads.values())
        self.collect_garbage()

    @rule(name=st.sampled_from(["x", "label", "blob"]))
    def rename_a_column_and_back(self, name):
        self.commit()
        before = self.ds.head
        self.ds.rename_column(name, "renamed")
        assert self.ds["renamed"] == [self.rows[key][name] for key in self.ds["id"]]
        self.ds.rename_column("renamed", name)
        self.landed(self.ds.commit("Rename"), dict(self.rows), before)

    @precondition(lambda self: len(self.heads) == 1)
    @rule(name=st.sampled_from(["text", "blob"]))
    def drop_a_column_and_add_it_again(self, name):
        """Merges of dropped columns have a model of their own."""
        self.commit()
        before = self.ds.head
        self.ds.drop_column(name)
        self.ds.add_column(name, COLUMNS[name])
        self.rows = {key: row | {name: None} for key, row in self.rows.items()}
        self.landed(self.ds.commit("Drop"), dict(self.rows), before)

    @rule()
    def collect_garbage(self):
        self.ds.gc()
        assert self.ds.verify() == []
        for commit, version in self.versions.items():
            if commit in self.expired:
                with pytest.raises(DatasetError, match="has expired"):
                    datasets.open(self.location, commit)
            else:
                assert contents(datasets.open(self.location, commit)) == version.rows

    @invariant()
    def shows_what_the_dict_holds(self):
        assert contents(self.ds) == self.rows


def test_two_of_the_files_differ_in_their_bytes_alone():
    assert len({(len(each), zlib.crc32(each)) for each in SAME_LENGTH_AND_CRC}) == 1


DatasetAndDicts.TestCase.settings = settings(max_examples=20, stateful_step_count=20)
TestDatasetAndDicts = DatasetAndDicts.TestCase
