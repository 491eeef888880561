"""Nothing that amlio did not write is destroyed."""

import os
from pathlib import Path

import pytest

from amlio.spec.editing import edit_file
from amlio.writing import rewrite
from tests.support.cli import amlio, tree, write

MISSPELT = "comand: ls\nenvironment: azureml:e:1\n"


@pytest.mark.parametrize(
    "edit",
    [
        lambda path: amlio("validate", path, "--fix"),
        lambda path: edit_file(Path(path), {("name",): "j"}),
    ],
    ids=["fix", "tune"],
)
class TestEditingAUsersFile:
    def test_it_keeps_its_owner_mode_and_attributes(self, edit):
        path = write("job.yml", MISSPELT)
        if os.geteuid() != 0:
            pytest.skip("only root can give a file away")
        os.chown(path, 1234, 5678)
        path.chmod(0o664)
        os.setxattr(path, "user.note", b"mine")
        edit(path)
        found = path.stat()
        assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == (1234, 5678, 0o664)
        assert os.getxattr(path, "user.note") == b"mine" and path.read_text() != MISSPELT

    @pytest.mark.parametrize("link", [os.link, os.symlink])
    def test_each_of_its_names_gets_the_change(self, edit, link):
        link(write("job.yml", MISSPELT), "other.yml")
        edit("other.yml")
        assert os.path.samefile("job.yml", "other.yml")
        assert Path("job.yml").read_text() != MISSPELT and len(tree(".")) == 2


def test_a_file_that_changed_since_it_was_read_is_left_alone():
    with pytest.raises(OSError, match="Another program changed"):
        rewrite(write("a", "theirs"), b"old", b"new")
    assert tree(".") == {"a": b"theirs"}
