"""A folder as one zip file, made in memory."""

import io
import zipfile
from collections.abc import Iterable, Iterator

from amlio.storage.snapshots import Snapshot
from amlio.storage.trees import Entry, File


def zipped(snapshot: Snapshot) -> File:
    """The folder itself is its top entry. It holds no times, so equal files give equal bytes."""
    top, buffer = snapshot.root.name, io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in ("", *sorted(snapshot.files)):
            path, member = snapshot.root / name, zipfile.ZipInfo(f"{top}/{name}")
            member.external_attr = path.stat().st_mode << 16
            archive.writestr(member, path.read_bytes() if name else b"")
    tree = _InMemory(f"{snapshot.root}.zip", buffer.getvalue())
    return File(tree, next(tree.entries()))


class _InMemory:
    """A tree that is a single file."""

    def __init__(self, label: str, content: bytes) -> None:
        self.label, self._content = label, content

    def entries(self) -> Iterator[Entry]:
        yield Entry("", len(self._content))

    def read(self, name: str, start: int = 0, length: int | None = None) -> Iterator[bytes]:
        yield self._content[start:][:length]

    def write(self, entry: Entry, chunks: Iterable[bytes], *, overwrite: bool) -> None:
        raise io.UnsupportedOperation(f"{self.label} can only be read")
