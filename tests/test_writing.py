"""Nothing that amlio did not write is destroyed."""

import os
import shutil
from pathlib import Path

import pytest

from amlio.syntax.editing import edit_file
from amlio.system.writing import rewrite
from tests.support.cli import amlio, job_file, tree, write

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


def test_init_keeps_a_schema_that_is_there():
    write(".amlio/job.schema.json", "mine")
    assert amlio("init", "sequential").status == 0
    assert Path(".amlio/job.schema.json").read_text() == "mine"


class TestCompileOut:
    def compile(self, word, out="out"):
        write("data/a.csv", "1")
        inputs = {"t": {"type": "mltable", "paths": ["data/*.csv", f"https://host/{word}"]}}
        job_file(f"echo {word} ${{{{inputs.t}}}}", "eval.yml", inputs=inputs)
        return amlio("compile", "eval.yml", "--out", out)

    @pytest.mark.parametrize(
        ("out", "content"),
        [
            (".", "command: echo mine\nenvironment: azureml:e:1\n"),
            ("out", "# Mine\ncommand: ls\n"),
            ("out", "not: [yaml"),
        ],
    )
    def test_a_hand_written_job_is_refused(self, out, content):
        path = write(f"{out}/job.yml", content)
        result = self.compile("one", out)
        assert result.status == 1 and "amlio did not write" in result.stderr
        assert path.read_text() == content and not Path(out, "amlio-files").exists()

    @pytest.mark.parametrize("out", [".", "out"])
    def test_compiling_again_replaces_its_own_files(self, out):
        self.compile("one", out)
        assert self.compile("two", out).stderr == f"wrote {Path(out, 'job.yml')}\n"
        assert not any(b"one" in content for content in tree(out).values())

    def test_a_folder_that_was_compiled_elsewhere_is_compiled_again(self, home):
        self.compile("one")
        shutil.rmtree(home)
        assert self.compile("two").status == 0
        assert b"two" in tree("out")["job.yml"] and b"one" in tree("out/amlio-kept")["job.yml.~1~"]

    @pytest.mark.parametrize(
        "name", ["job.yml", "amlio-files/t/MLTable", "amlio-files/t/local/notes.txt"]
    )
    def test_what_was_changed_by_hand_is_kept_once(self, name):
        for _ in range(2):
            self.compile("one")
            write(f"out/{name}", "# mine")
            assert "is kept as" in self.compile("one").stderr
        assert tree("out/amlio-kept") == {f"{name}.~1~": b"# mine"}

    def test_it_does_not_write_through_a_link(self):
        write("elsewhere/t/MLTable", "mine")
        write("elsewhere/t/local/file", "mine")
        before = tree("elsewhere")
        Path("out").mkdir()
        Path("out/amlio-files").symlink_to("../elsewhere")
        assert self.compile("one").status == 0 and tree("elsewhere") == before


class TestAssets:
    FIXED = "azureml://datastores/s/paths/models/"

    def train(self, word, name=None, command="", **output):
        command = f"{command} echo -n {word} > ${{{{outputs.o}}}}"
        if output.get("type") != "uri_file":
            command += f"/m; touch ${{{{outputs.o}}}}/{word}"
        job_file(command, outputs={"o": {"name": "model", **output}}, name=name or word)
        result = amlio("submit", "job.yml", "--local")
        assert result.status == 0, result.stderr
        return result

    def read(self, version, kind="uri_folder"):
        command = "cat ${{inputs.m}}" if kind == "uri_file" else "cd ${{inputs.m}}; cat m; ls"
        job_file(command, inputs={"m": {"type": kind, "path": f"azureml:model:{version}"}})
        return amlio("submit", "job.yml", "--local")

    @pytest.mark.parametrize("mode", ["rw_mount", "upload"])
    def test_a_name_used_again_starts_empty_and_changes_no_version(self, mode):
        self.train("first", "j", mode=mode)
        amlio("clean")
        self.train("second", "j", mode=mode)
        found = [self.read(version).stdout.split() for version in (1, 2)]
        assert found == [["firstfirst", "m"], ["secondm", "second"]]

    @pytest.mark.parametrize("mode", ["rw_mount", "upload"])
    @pytest.mark.parametrize("later", [FIXED, FIXED + "inner/", "azureml://datastores/s/paths/"])
    def test_a_fixed_path_changes_no_version(self, mode, later):
        self.train("first", path=self.FIXED, mode=mode)
        assert "kept azureml:model:1" in self.train("second", path=later, mode=mode).stderr
        first = self.read(1)
        assert first.stdout.split() == ["firstfirst", "m"] and "changed" not in first.stderr

    def test_a_file_is_kept_too(self):
        for word in ("first", "second"):
            self.train(word, type="uri_file", path=self.FIXED + "m")
        assert [self.read(version, "uri_file").stdout for version in (1, 2)] == ["first", "second"]

    def test_a_job_reads_the_version_whose_path_it_writes_to(self, delivery):
        self.train("first", path=self.FIXED)
        job_file(
            "echo second > ${{outputs.o}}/m; cat ${{inputs.m}}/m",
            inputs={"m": {"path": "azureml:model@latest"}},
            outputs={"o": {"path": self.FIXED}},
        )
        assert amlio("submit", "job.yml", "--local").stdout == "first"

    def test_replicate_changes_no_version(self):
        self.train("first", path=self.FIXED)
        write("new/m", "second")
        assert amlio("replicate", "new", self.FIXED, "--local", "--overwrite").status == 0
        assert self.read(1).stdout.split() == ["firstfirst", "m"]

    def test_replicate_beside_a_version_copies_none(self):
        self.train("first", path=self.FIXED)
        write("new/other", "1")
        assert (
            "kept"
            not in amlio("replicate", "new", "azureml://datastores/s/paths/", "--local").stderr
        )

    def test_a_change_by_another_program_is_said(self, home):
        self.train("first", path=self.FIXED)
        assert "changed" not in self.read(1).stderr
        write(home / "datastores/s/models/m", "other")
        assert "azureml:model:1 have changed since" in self.read(1).stderr
