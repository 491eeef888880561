"""`tune --write` edits a file that has anchors, and changes only the keys that it means to."""

import pytest

from amlio.diagnostics import AmlioError
from amlio.syntax.editing import edit_file
from amlio.syntax.trees import REMOVE
from tests.support.cli import write

ANCHOR = "a: &a {path: &p data, mode: ro_mount}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("b: *a  # same\n", "b: {<<: *a, mode: download}  # same\n"),
        ("b: {<<: *a}\n", "b: {mode: download, <<: *a}\n"),
        ("b:\n  <<: *a\n", "b:\n  mode: download\n  <<: *a\n"),
        ("b:\n  <<: *a\n  mode: direct\n", "b:\n  <<: *a\n  mode: download\n"),
        ("b: {path: *p}\n", "b: {mode: download, path: *p}\n"),
        ("b: {mode: *p}\n", "b: {mode: download}\n"),
    ],
)
def test_a_key_that_comes_from_an_anchor_gets_a_value_of_its_own(before, after):
    path = write("job.yml", ANCHOR + before)
    assert edit_file(path, {("b", "mode"): "download"})
    assert path.read_text() == ANCHOR + after


@pytest.mark.parametrize(("value", "rest"), [("download", ", mode: download"), (REMOVE, "")])
def test_an_anchor_changes_only_if_its_aliases_are_to_change_too(value, rest):
    path = write("job.yml", ANCHOR + "b: *a\n")
    with pytest.raises(AmlioError, match="anchor"):
        edit_file(path, {("a", "mode"): value})
    edit_file(path, {("a", "mode"): value, ("b", "mode"): value})
    assert path.read_text() == f"a: &a {{path: &p data{rest}}}\nb: *a\n"
