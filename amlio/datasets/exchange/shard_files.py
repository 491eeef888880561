"""Finds WebDataset shards, and gathers their members into samples."""

import glob
import re
import tarfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.format import chunks
from amlio.diagnostics import shown

_KEY = re.compile(r"((?:.*/)?[^./][^./]*)\.([^/]+)")


def find_shards(source: str) -> list[Path]:
    """A file, a folder, a pattern, or a range such as train-{000..146}.tar."""
    if Path(source).is_file():
        return [Path(source)]
    if found := re.fullmatch(r"(.*)\{(\d+)\.\.(\d+)\}(.*)", source):
        numbers = range(int(found[2]), int(found[3]) + 1)
        paths = [Path(f"{found[1]}{n:0{len(found[2])}}{found[4]}") for n in numbers]
    elif Path(source).is_dir():
        paths = [
            p for p in sorted(Path(source).iterdir()) if re.search(r"\.(tar(\.gz)?|tgz)$", p.name)
        ]
    else:
        paths = sorted(map(Path, glob.glob(source)))
    if not paths:
        raise DatasetError(f"there are no shards at {shown(source)}", "check the path")
    return paths


def read_samples(paths: list[Path]) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    for path in paths:
        for key, members in groupby(_members(path), lambda member: member[0]):
            yield f"{path}, key {shown(key)}", key, {field: data for _, field, data in members}


def _members(path: Path) -> Iterator[tuple[str, str, bytes]]:
    """Nothing is extracted to disk, so a member's name can do no harm."""
    try:
        with tarfile.open(path, "r:*") as tar:
            for member in tar:
                found = _KEY.fullmatch(member.name.removeprefix("./"))
                if found and member.isfile() and (file := tar.extractfile(member)):
                    yield found[1], found[2].lower(), file.read()
            assert tar.fileobj
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(chunks.BLOCK) != bytes(chunks.BLOCK):  # tarfile would just stop.
                raise tarfile.ReadError("it is cut short or damaged")
    except (tarfile.TarError, EOFError) as error:
        message = f"{shown(path)} is not a readable tar file: {reason(error)}"
        raise DatasetError(message, "check that the file is whole") from None
