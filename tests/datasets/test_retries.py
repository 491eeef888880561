"""What a commit repeats after it has lost a race."""

from amlio import datasets
from amlio.datasets.stores import open_store


def test_a_commit_does_not_read_the_samples_that_others_have_added(monkeypatch):
    """Or each lost race would make the next try slower, and less likely to win."""
    other = datasets.create("ds", {"n": "int"})
    key = other.append(n=0)
    other.commit("First")
    store = open_store("ds")
    late = datasets.open(store)
    late.update(key, n=-1)
    late.append(n=99)
    before = {file.name for file in store.files("index")}
    for n in range(1, 6):
        other.append(n=n)
        other.commit("More")
    added = {file.name for file in store.files("index")} - before
    read, names = store.read, set()
    monkeypatch.setattr(store, "read", lambda name, *rest: names.add(name) or read(name, *rest))
    late.commit("Late")
    assert len(added) == 5 and names & before and not names & added
    assert late["n"] == [-1, 1, 2, 3, 4, 5, 99]
