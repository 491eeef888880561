"""From a folder to a dataset and back, and what other programs make of its files."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from amlio import datasets
from amlio.datasets.exchange import folders
from amlio.datasets.exchange.folder_reading import read_all
from amlio.datasets.format import chunks
from tests.support.cli import amlio, amlio_process, tree, write
from tests.support.media import class_folders, film, image, sound


def test_class_folders_give_labelled_images():
    assert "30 samples" in amlio("dataset", "pack", class_folders(), "ds").stdout
    ds = datasets.open("ds")
    assert list(ds.columns) == ["id", "path", "image", "label"]
    assert ds.classes() == ["cat", "dog", "owl"]
    assert sorted(ds["path"]) == sorted(tree("images")) != ds["path"]
    for sample in ds:
        assert sample["label"] == sample["path"].split("/")[0]
        assert np.array_equal(sample["image"], Image.open(f"images/{sample['path']}"))
    info = amlio("dataset", "info", "ds", "--format", "json").json
    assert (info["samples"], info["classes"]["label"]) == (30, {"cat": 10, "dog": 10, "owl": 10})


def test_unpack_restores_every_file():
    class_folders(each=2)
    others = ("README", ".DS_Store", "cat/._0.jpg", "ünï 猫/a b;$(x).txt", "d/" * 60 + "n" * 200)
    for number, name in enumerate((*others, "back\\slash", "new\nline", "-rf")):
        write(f"images/{name}", os.urandom(number * 300))
    write("images/cat/deep/ER.PNG", image(format="PNG"))
    os.symlink("0.jpg", "images/dog/link.jpg")
    assert amlio("dataset", "pack", "images", "ds", "--format", "json").json["samples"] == 8
    assert amlio("dataset", "unpack", "ds", "out").status == 0
    assert tree("out") == tree("images")


@pytest.mark.parametrize(
    ("files", "columns", "count"),
    [
        ({"a.json": b"1", "b.json": b"", ".hidden": b""}, ["id", "path", "file"], 2),
        ({"x/a.wav": sound(), "x/a.txt": b"a"}, ["id", "path", "audio", "label"], 1),
        ({"a.webm": film(3)}, ["id", "path", "video"], 1),
        ({f"{n}.txt": b"" for n in range(30)} | {"logo.png": image()}, ["id", "path", "file"], 31),
    ],
)
def test_the_commonest_kind_of_file_makes_the_samples(files, columns, count):
    for name, content in files.items():
        write(f"src/{name}", content)
    ds = datasets.pack("src", "ds")
    assert (list(ds.columns), len(ds)) == (columns, count)
    ds.unpack("out")
    assert tree("out") == files


@pytest.mark.parametrize("content", [b"", b"text", image()[:-40], image(format="PNG")[:-60]])
def test_a_corrupt_image_is_named_and_nothing_is_left(content):
    write(f"{class_folders()}/dog/bad.jpg", content)
    result = amlio("dataset", "pack", "images", "ds")
    assert result.status == 1 and "dog/bad.jpg" in result.stderr and tree("ds") == {}
    result = amlio("dataset", "pack", "images", "ds", "--keep-corrupt")
    assert "30 samples" in result.stdout and "dog/bad.jpg" in result.stderr
    datasets.open("ds").unpack("out")
    assert tree("out") == tree("images")


@pytest.mark.parametrize(
    ("prepare", "destination", "said"),
    [
        (lambda: None, "images/ds", "inside"),
        (lambda: write("full/mine.txt"), "full", "not an empty folder"),
        (lambda: write("file"), "file", "not an empty folder"),
        (lambda: datasets.create("ds"), "ds", "already"),
        (lambda: os.symlink("..", "images/cat/loop"), "ds", "loop"),
        (lambda: os.symlink("gone", "images/cat/broken"), "ds", "broken"),
        (lambda: os.mkfifo("images/pipe"), "ds", "not a plain file"),
        (lambda: write(os.fsdecode(b"images/caf\xe9")), "ds", "not UTF-8"),
    ],
)
def test_pack_refuses(prepare, destination, said):
    class_folders(each=1)
    prepare()
    result = amlio("dataset", "pack", "images", destination)
    assert result.status == 1 and said in result.stderr and "fix:" in result.stderr


@pytest.mark.parametrize("path", ["../escaped", "a/../../escaped", "{cwd}/escaped", "a\0b", "cat"])
def test_unpack_never_writes_outside(packed, path):
    packed.update(29, path=path.format(cwd=Path.cwd()))
    packed.commit("Hostile")
    before = tree(".")
    result = amlio("dataset", "unpack", "ds", "out")
    assert result.status == 1 and "sample 29" in result.stderr
    assert tree(".") == before and not Path("out").exists()


def test_unpack_follows_no_link_that_is_there(packed):
    os.makedirs("out")
    os.symlink("../images", "out/cat")
    assert "not an empty folder" in amlio("dataset", "unpack", "ds", "out").stderr


def test_a_dataset_cannot_point_outside_itself(packed):
    from amlio.datasets.reading.samples import row_of

    write("secret.tar", b"secret")
    packed._changing().change(0, {"image": row_of(packed[0])["image"] | {"chunk": "../secret.tar"}})
    with pytest.raises(datasets.DatasetError, match="outside itself"):
        packed[0].raw("image")
    packed.reset()


def test_verify_finds_any_flipped_byte_and_names_the_sample(packed):
    (chunk,) = Path("ds/chunks").iterdir()
    whole = chunk.read_bytes()
    with tarfile.open(chunk) as tar:
        member = tar.getmember("7.image.jpg")
    assert amlio("dataset", "verify", "ds").status == 0
    end = member.offset_data + member.size
    for at in (member.offset, member.offset + 155, member.offset + 511, end - 1, end, -1):
        damaged = bytearray(whole)
        damaged[at] ^= 1
        chunk.write_bytes(damaged)
        result = amlio("dataset", "verify", "ds", "--format", "json")
        named = [each["id"] for each in result.json["damage"][0]["samples"]]
        assert result.status == 1 and named == (list(range(30)) if at == -1 else [7])
    chunk.write_bytes(whole[: end - 1] + b"?" + whole[end:])
    assert packed[7]["path"] in amlio("dataset", "verify", "ds").stdout
    with pytest.raises(datasets.DatasetError, match=r"sample 7 .* damaged"):
        packed[7]["image"]
    assert packed[8]["image"].shape == (12, 16, 3)


def test_verify_covers_old_commits_and_every_kind_of_file(packed):
    packed.delete(*packed["id"])
    packed.commit("Empty")
    for file in (
        f for f in tree("ds") if f.startswith(("chunks", "index", "commits", "manifests"))
    ):
        whole = Path("ds", file).read_bytes()
        for damaged in (whole[:-9], None):
            Path("ds", file).unlink() if damaged is None else Path("ds", file).write_bytes(damaged)
            result = amlio("dataset", "verify", "ds")
            assert result.status == 1 and file in result.stdout
        Path("ds", file).write_bytes(whole)


@pytest.mark.parametrize("folder", ["chunks", "index"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"short")])
def test_a_missing_or_cut_file_is_named(packed, folder, harm):
    (file,) = Path("ds", folder).iterdir()
    harm(file)
    ds = datasets.open("ds")
    for read in (lambda: ds[3]["image"], lambda: list(ds.loader()), lambda: ds.unpack("out")):
        with pytest.raises(datasets.DatasetError, match=file.name):
            read()
    result = amlio("dataset", "query", "ds", "SELECT MEAN(image) FROM dataset")
    assert result.status == 1 and file.name in result.stderr


@pytest.mark.parametrize("folder", ["commits", "branches"])
def test_a_newer_format_is_refused(packed, folder):
    (file,) = Path("ds", folder).rglob("*.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 3}))
    before = tree("ds")
    for command in ("info", "verify", "gc"):
        result = amlio("dataset", command, "ds")
        assert (
            result.status == 1 and "upgrade amlio" in result.stderr and file.name in result.stderr
        )
    assert tree("ds") == before


def test_plain_tar_a_parquet_reader_and_webdataset_read_the_files(packed):
    import webdataset

    (chunk,) = Path("ds/chunks").iterdir()
    os.mkdir("out")
    subprocess.run(["tar", "-xf", chunk, "-C", "out"], check=True)
    assert sorted(tree("out").values()) == sorted(tree("images").values())
    sql = "SELECT path, image.offset, image.length FROM 'ds/index/*.parquet'"
    for path, offset, length in duckdb.sql(sql).fetchall():
        assert chunk.read_bytes()[offset : offset + length] == Path("images", path).read_bytes()
    first = next(iter(webdataset.WebDataset(str(chunk), shardshuffle=False)))
    assert first["image.jpg"] == packed.get(int(first["__key__"])).raw("image")


@pytest.mark.parametrize("size", [0, 1, 511, 8**11 - 1, 8**11])
@pytest.mark.parametrize("name", ["0.image.jpg", "é" * 50, "n" * 101])
def test_a_tar_header_is_the_standard_librarys(name, size):
    member = tarfile.TarInfo(name)
    member.size = size
    assert chunks.header(name, size) == member.tobuf(tarfile.GNU_FORMAT)


def test_adding_a_folder_takes_only_what_is_new_or_changed(packed):
    write("images/cat/0.jpg", image(99))
    write("images/elk/0.jpg", image(98))
    write("images/README", "new")
    assert amlio("dataset", "commit", "ds", "--add", "images", "-m", "More").status == 0
    ds = datasets.open("ds")
    found = ds.diff("main~1")
    assert (len(found.added), list(found.changed.values())) == (1, [["image"]])
    assert found.other_files == ["README"] and ds.classes()[-1] == "elk"
    assert "nothing changed" in amlio("dataset", "commit", "ds", "--add", "images").stdout
    ds.unpack("out")
    assert tree("out") == tree("images")


def test_a_full_disk_loses_nothing(packed):
    """A limit on the size of files fails a write as a full disk does."""
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    class_folders("more", classes=["elk"])
    result = amlio_process("dataset", "commit", "ds", "--add", "more", preexec_fn=limit)
    assert result.status == 1 and "cannot write 'chunks/" in result.stderr
    assert len(datasets.open("ds")) == 30 and not packed.verify()
    result = amlio_process("dataset", "pack", "more", "new", preexec_fn=limit)
    assert result.status == 1 and tree("new") == {}


def test_a_commit_can_be_repeated_once_there_is_room(tmp_path):
    os.mkdir("small")
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", "small"], capture_output=True
    ).returncode:
        pytest.skip("this system does not let a test mount a small disk")
    try:
        ds = datasets.create("small/ds", {"blob": "file"})
        write("small/filler", bytes(700_000))
        ds.append(blob=(blob := os.urandom(600_000)))
        with pytest.raises(datasets.DatasetError, match="No space left"):
            ds.commit("Too much")
        os.remove("small/filler")
        ds.append(blob=b"more")
        ds.commit("Now")
        assert datasets.open("small/ds")["blob"] == [blob, b"more"] and not ds.verify()
    finally:
        subprocess.run(["umount", "-l", "small"], check=True)


@pytest.mark.parametrize("path", ["a.JPG", "a.b/c", ".hidden", "..a", "d/.e.png", "a.", "a.tar.gz"])
def test_an_extension_is_what_python_takes_it_for(path):
    assert folders.extension_of(path) == os.path.splitext(path)[1][1:].lower()


@pytest.mark.parametrize("listed", [0, 3, 5, 9])
def test_a_file_whose_size_has_changed_since_the_listing_is_read_whole(listed):
    write("a.bin", "12345")
    listing = pa.table({"path": ["a.bin"], "size": [listed], "kind": ["file"]})
    (found,) = read_all(Path(), listing, "file")
    assert found.samples == [("a.bin", b"12345")]


def test_a_repaired_file_becomes_a_sample_and_is_stored_once():
    write(f"{class_folders(each=1)}/cat/broken.jpg", b"not an image")
    ds = datasets.pack("images", "ds", keep_corrupt=True)
    write("images/cat/broken.jpg", image(7))
    ds.add_folder("images")
    ds.commit("Repair")
    assert (len(ds), ds.info()["other_files"]) == (4, 0)
    ds.unpack("restored")
    assert tree("restored") == tree("images")


def test_a_sample_whose_file_became_corrupt_stays_and_is_stored_once(capsys):
    ds = datasets.pack(class_folders(each=1), "ds")
    packed, sample = tree("images"), ds[0]
    write(f"images/{sample['path']}", b"not an image")
    with pytest.raises(datasets.DatasetError, match="leave its sample as it is"):
        ds.add_folder("images")
    ds.add_folder("images", keep_corrupt=True)
    assert f"1 file that became corrupt: '{sample['path']}'" in capsys.readouterr().err
    ds.commit("Pack again")
    assert (len(ds), ds.info()["other_files"], ds[0]["id"]) == (3, 0, sample["id"])
    ds.unpack("restored")
    assert tree("restored") == packed
