"""The one glob engine, held against the real data runtime on a disk and in blob storage."""

import os
from pathlib import Path

import pytest
import yaml

from amlio.mounts.simulated_store import Shaping, SimulatedStore
from amlio.storage.tables import select
from amlio.storage.trees import Entry, File, LocalTree
from amlio.vocabulary.patterns import matching_files
from tests.support.cli import amlio, job_file, write
from tests.support.table_reader import ask_mltable

FILES = ("a.csv", ".hid", "1.csv", "[1].csv", "].csv", ".h/x.csv", "sub/b.csv", "sub/deep/c.csv")
EVERYWHERE = ["d", "d/", "d/a.csv", "d/[1].csv", "d/*", "d/*id", "d/s*", "*/*/x.csv", "d/**/*.csv"]
ON_A_DISK = ["d/?.csv", "d/[!1]*.csv", "d/[]]*.csv", "d/[[]*", "d/[z-a]*", "[c-e]/*/*"]
IN_STORAGE = ["d/**", "d/**.csv", "d/*/"]
"""Where the two differ over `*`, storage counts: a local table is uploaded before it is read."""


@pytest.fixture(autouse=True)
def files():
    for name in FILES:
        write(f"t/d/{name}", name)


def really_selected(patterns, prefix, **variables):
    texts = (yaml.safe_dump({"paths": [{"pattern": prefix + each}]}) for each in patterns)
    folders = [write(f"tables/{i}/MLTable", text).parent for i, text in enumerate(texts)]
    answers = ask_mltable([("list", folder) for folder in folders], **variables)
    names = (sorted(path.rpartition("/t/")[2] for path in paths or ()) for paths in answers)
    return dict(zip(patterns, names, strict=True))


def selected(patterns):
    paths = {each: matching_files(Path("t"), each) for each in patterns}
    return {each: sorted(p.relative_to("t").as_posix() for p in paths[each]) for each in patterns}


def test_patterns_select_what_the_runtime_selects_on_a_disk():
    patterns = EVERYWHERE + ON_A_DISK
    assert selected(patterns) == really_selected(patterns, f"{Path('t').absolute()}/")


def test_patterns_select_what_the_runtime_selects_in_storage(tmp_path):
    file = File(LocalTree(write("one", "1")), Entry("", 1))
    store = SimulatedStore(tmp_path / "store", Shaping())
    uri = store.serve("t", {f"d/{name}": file for name in FILES})
    proxy, patterns = store.environment["https_proxy"], EVERYWHERE + IN_STORAGE
    variables = store.environment | {"NO_PROXY": "", "HTTPS_PROXY": proxy, "HTTP_PROXY": proxy}
    try:
        real = really_selected([*patterns, "d/[a]*.csv", "d/?.csv"], uri, **variables)
    finally:
        store.close()
    assert real.pop("d/[a]*.csv") == []
    assert len(real.pop("d/?.csv")) == len(FILES)  # It is taken for the start of a query.
    assert selected(patterns) == real


@pytest.mark.parametrize("pattern", EVERYWHERE + ON_A_DISK + IN_STORAGE)
def test_validate_warns_of_just_the_patterns_with_which_a_run_gets_nothing(pattern):
    write("t/MLTable", yaml.safe_dump({"paths": [{"pattern": pattern}]}))
    job_file("ls ${{inputs.t}}", inputs={"t": {"type": "mltable", "path": "t"}})
    findings = amlio("validate", "job.yml", "--format", "json").json["findings"]
    entries = [("file", "MLTable"), ("pattern", pattern)]
    _, *given = select(entries, lambda text: Path("t", text))
    assert sorted(os.path.relpath(path, "t") for path in given) == selected([pattern])[pattern]
    assert [finding["rule"] for finding in findings] == ([] if given else ["mltable-entry"])


def test_only_the_folders_that_may_hold_a_match_are_listed(monkeypatch):
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path.name) or scandir(path))
    assert not any(matching_files(Path("t"), "d/s*/*.jpg"))
    assert listed == ["d", "sub"]
    assert any(matching_files(Path("t"), "**/a.csv"))
    assert listed[2:] == ["t", "d"]


def test_a_link_that_leads_back_up_is_followed_once():
    Path("t/d/sub/up").symlink_to("..")
    assert selected(["**/b.csv"]) == {"**/b.csv": ["d/sub/b.csv"]}
