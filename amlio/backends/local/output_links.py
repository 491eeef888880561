"""Makes the links that a job leaves in an `rw_mount` output outlast the job.

A link into the job's own folders would dangle, and one to any other file would let the output
change. The data runtime even keeps a link that leads out of its mount only in memory.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from amlio.diagnostics.reporter import Reporter
from amlio.storage.files import copy_snapshot, remove_tree
from amlio.storage.snapshots import everything
from amlio.system.signals import Hurried, stop_if_hurried


def paths_under(root: Path) -> Iterator[Path]:
    """Every file, folder and link below a folder. Links are not followed."""
    for parent, folders, files in os.walk(root):
        for name in folders + files:
            yield Path(parent, name)


class OutputLinks:
    """The links in one output. Create it before the job starts: older links are left alone."""

    def __init__(self, stored_at: Path, label: str, reporter: Reporter) -> None:
        self._stored_at, self._label, self._reporter = stored_at, label, reporter
        self._was_a_link = stored_at.is_symlink()
        self._before = self._links_in(stored_at)

    def settle(self, seen_at: Path, *, copy: bool) -> None:
        """Makes each new link within the output relative. With `copy`, any other becomes a copy.

        `seen_at` is the path that the job was given: a mount, or the stored folder itself.
        """
        notes = []
        for name, link in self._new_links(seen_at).items():
            stored, label = self._stored_at / name, Path(self._label, name)
            if not os.path.exists(link):
                notes.append(f"{label} is a link that leads nowhere")
            elif name != Path() and (target := self._within(link, seen_at)):
                if link != stored or stored.readlink().is_absolute():
                    stored.unlink(missing_ok=True)
                    stored.symlink_to(os.path.relpath(self._stored_at / target, stored.parent))
            elif copy:
                notes += self._copy(link, stored, str(label))
        self._reporter.note_each(notes)

    def _new_links(self, seen_at: Path) -> dict[Path, Path]:
        """The links that the job made, by their paths within the output.

        A mount may show an outdated target, so the stored link is preferred.
        """
        found = {
            name: self._stored_at / name
            for name, text in self._links_in(self._stored_at).items()
            if self._before.get(name) != text
        }
        if seen_at != self._stored_at:
            for name in self._links_in(seen_at):
                if not os.path.lexists(self._stored_at / name):  # It is only in the mount's memory.
                    found[name] = seen_at / name
        return found

    def _links_in(self, root: Path) -> dict[Path, str]:
        """The target of each link, by the link's path within the output."""
        if root.is_symlink() and not self._was_a_link:
            return {Path(): os.readlink(root)}
        links = (path for path in paths_under(root) if path.is_symlink())
        return {link.relative_to(root): os.readlink(link) for link in links}

    def _within(self, link: Path, seen_at: Path) -> Path | None:
        target = link.resolve()
        for root in (seen_at.resolve(), self._stored_at.resolve()):
            if target.is_relative_to(root):
                return target.relative_to(root)
        return None

    def _copy(self, link: Path, stored: Path, label: str) -> list[str]:
        """Replaces a link by a copy of its target, and returns the notes for the user."""
        snapshot, folder = everything(link), stored.with_name(f".amlio-{os.urandom(8).hex()}")
        if not snapshot.files and not link.is_dir():
            return snapshot.skipped(label)
        try:
            with self._reporter.transfer(label, snapshot.size) as advance:

                def moved(size: int) -> None:
                    stop_if_hurried()
                    advance(size)

                copied = copy_snapshot(snapshot, folder, moved)
            stored.unlink(missing_ok=True)
            copied.rename(stored)
        except Hurried as why:
            return [f"skipped {label}: {why}"]
        finally:
            remove_tree(folder)
        saved = f"{label} was a link, and is saved as a copy; a mount on Azure may lose it"
        return [saved, *snapshot.skipped(label)]
