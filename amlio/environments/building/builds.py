"""One build of a blueprint, in a folder of its own.

A folder is never built into twice, so that what a killed build left running can spoil nothing.
"""

import json
import shutil
import tempfile
from pathlib import Path

from amlio.environments.building.blueprints import Blueprint
from amlio.environments.building.progress import Progress
from amlio.environments.installed.interpreters import Interpreter
from amlio.environments.installed.stamps import stamp_of_files
from amlio.system.writing import write_atomically

RECORD = "built.json"
_SITE_PACKAGES = "lib/python*/site-packages"
_WATCHED = ("bin", "conda-meta", "etc", "lib", "share")  # Not `var`, where programs keep caches.


class Build:
    def __init__(self, folder: Path) -> None:
        self.folder, self.prefix = folder, folder / "env"
        self.python = Interpreter(self.prefix / "bin" / "python", self.prefix)
        self.notes: list[str] = []
        """How it may differ from what Azure ML would build."""

    @property
    def variables(self) -> dict[str, str]:
        """The variables that keep a job's `pip install --user` out of the user's home."""
        return {"PYTHONUSERBASE": str(self.folder / "user"), "PYTHONNOUSERSITE": ""}

    @property
    def is_finished(self) -> bool:
        return (self.folder / RECORD).exists()

    def load(self) -> bool:
        """Reads its notes. Returns whether it is finished, unchanged and not moved."""
        try:
            record = json.loads((self.folder / RECORD).read_bytes())
            self.notes = list(record["notes"])
            return bool(record["stamp"] == self._stamp())
        except (OSError, ValueError, LookupError, TypeError):
            return False

    def packages(self) -> list[str]:
        """The names of conda's and pip's records, which hold each package's version."""
        patterns = ("conda-meta/*.json", f"{_SITE_PACKAGES}/*-info")
        return sorted({path.name for pattern in patterns for path in self.prefix.glob(pattern)})

    def make(self, blueprint: Blueprint, downloads: Path, progress: Progress) -> None:
        # A run that finds its environment in the cache is spared these imports.
        from amlio.environments.building.conda import install_conda
        from amlio.environments.building.pip import Pip

        start = self._with_files(blueprint)
        with tempfile.TemporaryDirectory(prefix="amlio-", ignore_cleanup_errors=True) as scratch:
            self.notes = install_conda(blueprint, self.prefix, downloads, Path(scratch), progress)
            for note in self.notes:
                progress.warn(note)
            pip = Pip(self.python, start, downloads / "pip", Path(scratch), progress)
            # With other channels, or in place of an image's, pip may be of another version.
            is_azures_pip = not self.notes and not blueprint.notes
            for note in pip.install_all(blueprint.pip, is_azures_pip=is_azures_pip):
                progress.warn(note)
                self.notes.append(note)

    def finish(self) -> None:
        record = {"stamp": self._stamp(), "notes": self.notes}
        write_atomically(self.folder / RECORD, json.dumps(record).encode())

    def _with_files(self, blueprint: Blueprint) -> Path:
        """Copies the user's files for pip, and returns the folder that holds them.

        pip writes into a package that it builds. An install with `-e` keeps using the copy.
        """
        start = self.folder / "files"
        start.mkdir()
        for name, source in blueprint.files.items():
            (start / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, start / name)
        return start

    def _stamp(self) -> str:
        return stamp_of_files([*(self.prefix / name for name in _WATCHED), self.folder / "user"])
