"""Clears the way in the folder of `compile --out`, where only amlio's own files are replaced.

Nothing in a plain job says who wrote it, so $AMLIO_HOME/compiled keeps each file's checksum.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from amlio.compiler import Plan
from amlio.diagnostics import AmlioError, InvalidJob, shown
from amlio.diagnostics.reporter import Reporter
from amlio.storage.snapshots import Snapshot
from amlio.syntax.document import load_document
from amlio.syntax.dump import dump_yaml
from amlio.system.home import amlio_home
from amlio.system.ignoring import IGNORE_FILES
from amlio.system.writing import in_the_way, is_same_content, set_aside, write_atomically


def refuse_a_users_job(plan: Plan, target: Path) -> None:
    if not os.path.lexists(target):
        return
    if target.exists() and any(map(target.samefile, _files_read(plan))):
        message = f"this would overwrite {shown(target)}, the job itself"
        raise AmlioError(message, "use another --out")
    is_plain_file = target.is_file() and not target.is_symlink()
    if is_plain_file and (_checksum_file(target).exists() or _looks_compiled(plan, target)):
        return
    message = f"this would overwrite {shown(target)}, which amlio did not write"
    raise AmlioError(message, "use another --out, or move the file away")


def make_way(
    folder: Path, files: Mapping[Path, bytes], links: Mapping[Path, Snapshot], reporter: Reporter
) -> None:
    """Sets aside whatever stands where these files, and these folders of links, are to go."""

    def keep(path: Path) -> None:
        reporter.note(f"{path} may hold work of yours, so it is kept as {set_aside(folder, path)}")

    for path, content in files.items():
        obstacle = in_the_way(folder, path)
        if obstacle and not (obstacle == path and _may_be_replaced(path, content)):
            keep(obstacle)
    for root, snapshot in links.items():
        for path in list(_files_of_others(root, snapshot)):
            keep(path)


def remember(files: Mapping[Path, bytes]) -> None:
    """Records that amlio wrote these files, so that it may replace them later."""
    for path, content in files.items():
        with suppress(OSError):  # Without a checksum, the file is set aside next time.
            write_atomically(_checksum_file(path), _checksum(content))


def _files_read(plan: Plan) -> Iterator[Path]:
    if text := plan.source.document.text:
        yield Path(text.name)
    for each in (plan, *plan.steps.values()):
        paths = (local.resolve(plan.base) for local in each.source.local_paths)
        yield from filter(os.path.exists, paths)


def _looks_compiled(plan: Plan, target: Path) -> bool:
    """Whether a file without a checksum has amlio's layout, as one compiled elsewhere does."""
    try:
        data = load_document(target).data
    except InvalidJob:
        return False
    if target.read_text("utf-8", "replace") != dump_yaml(data):
        return False
    # Beside the job file, a job.yml is far more likely to be another job.
    is_beside_source = target.parent.samefile(plan.base)
    return not is_beside_source or data.get("command") == plan.data.get("command")


def _may_be_replaced(path: Path, content: bytes) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    present = path.read_bytes()
    if present == content:
        return True
    recorded = _checksum_file(path)
    return recorded.exists() and recorded.read_bytes() == _checksum(present)


def _files_of_others(root: Path, snapshot: Snapshot) -> Iterator[Path]:
    """What amlio did not put into a folder that it fills with links to the snapshot's files."""
    if root.is_symlink() or root.is_file():
        yield root
        return
    for folder, _, names in os.walk(root):
        for path in (Path(folder, name) for name in names):
            name = path.relative_to(root).as_posix()
            is_copy = name in IGNORE_FILES or is_same_content(path, snapshot.root / name)
            if not path.is_symlink() and not is_copy:
                yield path


def _checksum_file(path: Path) -> Path:
    place = os.path.join(os.path.realpath(path.parent), path.name)
    return amlio_home() / "compiled" / sha256(os.fsencode(place)).hexdigest()[:32]


def _checksum(content: bytes) -> bytes:
    return sha256(content).hexdigest().encode()
