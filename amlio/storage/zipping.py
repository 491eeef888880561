"""A folder as one zip file, made in memory."""

import io
import zipfile

from amlio.storage.snapshots import Snapshot
from amlio.storage.trees import File, file_in_memory


def zipped(snapshot: Snapshot) -> File:
    """Zips a folder under its own name. No times are kept, so equal files give equal bytes."""
    top, buffer = snapshot.root.name, io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in ("", *sorted(snapshot.files)):
            path, member = snapshot.root / name, zipfile.ZipInfo(f"{top}/{name}")
            member.external_attr = path.stat().st_mode << 16
            archive.writestr(member, path.read_bytes() if name else b"")
    return file_in_memory(f"{snapshot.root}.zip", buffer.getvalue())
