"""Lists a folder to be packed, and tells what its samples are."""

import os
import stat
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from amlio.datasets.errors import DatasetError
from amlio.datasets.threads import in_batches
from amlio.datasets.values.encoded import Encoded
from amlio.diagnostics import shown

_EXTENSIONS = {
    "image": "jpg jpeg jfif png webp tif tiff bmp gif ppm pgm pbm jp2 avif",
    "audio": "wav mp3 flac ogg oga opus m4a aac aiff",
    "video": "mp4 m4v mov mkv webm avi mpg mpeg flv wmv",
}
_KINDS = {extension: kind for kind, names in _EXTENSIONS.items() for extension in names.split()}
KINDS = (*_EXTENSIONS, "file")
_RAREST_MEDIA = 20  # One logo among a thousand documents does not make a set of images.
_LISTING = pa.schema({"path": pa.string(), "size": pa.int64(), "kind": pa.string()})


def list_folder(root: Path) -> pa.Table:
    """The path, size and kind of each file, by path, in far less memory than Python's objects."""
    if not root.is_dir():
        raise DatasetError(f"{shown(root)} is not a folder", "name the folder that has the files")
    try:
        batches = in_batches(_walk(str(root), "", frozenset()), lambda _: 0, 0, 8192)
        tables = [pa.table(list(zip(*each, strict=True)), schema=_LISTING) for each in batches]
    except OSError as error:
        raise unreadable(error.filename, error) from None
    if not tables:
        raise DatasetError(f"there are no files in {shown(root)}", "check the path")
    return pa.concat_tables(tables).sort_by("path").combine_chunks()


def kind_of(path: str) -> str:
    """The kind of sample that a file would be, or "" for a hidden file, which is never one."""
    if path.startswith((".", "__MACOSX/")) or "/." in path:
        return ""
    return _KINDS.get(extension_of(path), "file")


def extension_of(path: str) -> str:
    """The extension in lower case, found in a quarter of the time of `os.path.splitext`."""
    _, dot, extension = path.rpartition("/")[2].lstrip(".").rpartition(".")
    return extension.lower() if dot else ""


def plain_file(data: bytes, path: str) -> Encoded:
    """A value of a `file` column. It keeps its extension, if a tar member can be named with it."""
    extension = extension_of(path)
    return Encoded(data, extension[:16] if extension.isascii() and extension.isalnum() else "bin")


def commonest_kind(listing: pa.Table) -> str:
    found = listing["kind"].value_counts().to_pylist()
    counts = Counter({each["values"]: each["counts"] for each in found if each["values"]})
    media = max(_EXTENSIONS, key=lambda kind: counts[kind])
    return media if counts[media] and counts[media] * _RAREST_MEDIA >= counts.total() else "file"


def label_of(path: str) -> str | None:
    folder, slash, _ = path.partition("/")
    return folder if slash else None


def unreadable(path: object, error: OSError) -> DatasetError:
    hint = "check its permissions, or that the link leads somewhere"
    return DatasetError(f"cannot read {shown(path)}: {error.strerror}", hint)


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[tuple[str, int, str]]:
    if (real := os.path.realpath(folder)) in above:
        raise DatasetError(f"{shown(folder)} links to a folder that holds it", "remove the link")
    with os.scandir(folder) as entries:
        for entry in entries:
            status, path = entry.stat(), prefix + entry.name
            if not path.isascii() and any("\ud800" <= letter <= "\udfff" for letter in path):
                raise DatasetError(f"the name {shown(entry.path)} is not UTF-8", "rename it")
            if stat.S_ISDIR(status.st_mode):
                yield from _walk(entry.path, f"{path}/", above | {real})
            elif stat.S_ISREG(status.st_mode):
                yield path, status.st_size, kind_of(path)
            else:
                raise DatasetError(f"{shown(entry.path)} is not a plain file", "move it away")
