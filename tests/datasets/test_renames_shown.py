"""How the command line and the viewer show a renamed column."""

import pytest

from amlio.datasets.query.cancelling import Cancellation
from amlio.datasets.viewer.selections import Choice, select
from tests.support.cli import amlio


@pytest.fixture
def renamed(packed):
    packed.update(3, label="deer")
    packed.commit("Label")
    packed.rename_column("label", "kind")
    packed.update(3, kind="elk")
    packed.delete(4)
    packed.commit("Rename")
    return packed


def test_diff_names_the_rename_and_the_value_from_before_it(renamed):
    said = amlio("dataset", "diff", "ds").stdout
    assert "~ column label -> kind" in said and "kind 'deer' -> 'elk'" in said
    assert "0 added, 1 removed, 1 changed" in said


def test_the_viewer_takes_a_rename_for_no_change_to_the_samples(renamed):
    choice = Choice(renamed.head, "", renamed.log()[1].id, "")
    summary = select(renamed._repository, choice, Cancellation()).summary
    assert summary["changes"] == {"changed": 1, "added": 0, "removed": 1}
    assert (summary["columns_renamed"], summary["columns_added"]) == (["label → kind"], [])
