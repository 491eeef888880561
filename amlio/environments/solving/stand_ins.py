"""Empty wheels that uv takes for packages which pip could use, and uv may not look into.

A stand-in has the real name and version, so a pin that conflicts with it is still refused.
"""

import zipfile
from pathlib import Path

from amlio.environments.solving.uv import Release


class StandIns:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.reasons: dict[Release, str] = {}
        """Why the real package is unknown. Empty if it is known in another way."""
        folder.mkdir()

    def add(self, release: Release, reason: str) -> None:
        self.reasons[release] = reason
        stem = f"{release.name.replace('-', '_')}-{release.version}"
        metadata = f"Metadata-Version: 2.1\nName: {release.name}\nVersion: {release.version}\n"
        with zipfile.ZipFile(self.folder / f"{stem}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
