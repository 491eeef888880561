"""Every write outside amlio's scratch folders: whole or not at all, and destroying nothing.

`replacing` makes a file, `rewrite` edits one of the user's, and `set_aside` clears the way.
"""

import errno
import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

KEPT_FOLDER = "amlio-kept"
_NO_HARD_LINKS = (errno.EPERM, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def replacing(path: Path, *, replace: bool = True, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes its name once the block has ended well.

    A link of that name is replaced, never written through. Without `replace`, raises
    FileExistsError if the name is taken. That holds in a race too, except on a file system without
    hard links, such as a job's mount. `durable` survives a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _temporary_beside(path)
    try:
        with temporary.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if replace and path.exists():
            temporary.chmod(path.stat().st_mode)
        if replace:
            os.replace(temporary, path)
        else:
            _name_if_free(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    if durable:
        _sync_folder(path.parent)


def write_atomically(path: Path, content: bytes, *, replace: bool = True) -> None:
    with replacing(path, replace=replace) as file:
        file.write(content)


def rewrite(path: Path, old: bytes, new: bytes) -> None:
    """Edits a user's file, which keeps its owner, permissions and every name that it has.

    Raises OSError if it may not be written, or if it no longer holds `old`.
    """
    path = path.resolve()
    with path.open("r+b") as file:
        if file.read() != old:
            raise OSError(errno.EBUSY, "Another program changed the file meanwhile", str(path))
        has_one_name = os.fstat(file.fileno()).st_nlink == 1
    if not (has_one_name and _replace_by_twin(path, new)):
        _overwrite(path, old, new)


def in_the_way(root: Path, path: Path) -> Path | None:
    """The path that keeps a new file under `root` from being made, if there is one.

    That is the file's own name if it is taken, or a file or link in place of one of its folders.
    """
    here = root
    for part in path.relative_to(root).parts:
        here /= part
        if not os.path.lexists(here):
            return None
        if here.is_symlink() or not here.is_dir():
            break
    return here


def set_aside(root: Path, path: Path) -> Path:
    """Moves a file, folder or link under `root` into its `amlio-kept` folder, and says where to."""
    name = root / KEPT_FOLDER / path.relative_to(root)
    if (obstacle := in_the_way(root, name)) not in (None, name):
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(obstacle))
    name.parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        kept = name.with_name(f"{name.name}.~{number}~")
        if not os.path.lexists(kept) or is_same_content(kept, path):
            break
    os.replace(path, kept)
    return kept


def is_same_content(first: Path, second: Path) -> bool:
    """Whether both are regular files, and not links, with the same bytes."""
    if not all(path.is_file() and not path.is_symlink() for path in (first, second)):
        return False
    filecmp.clear_cache()  # It would trust sizes and times.
    return filecmp.cmp(first, second, shallow=False)


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".amlio-{os.urandom(8).hex()}-{path.name[:48]}")


def _replace_by_twin(path: Path, content: bytes) -> bool:
    """Replaces a file by one with the same owner and permissions. False if none can be made."""
    temporary, original = _temporary_beside(path), path.stat()
    try:
        temporary.touch(0o600, exist_ok=False)
        made = temporary.stat()
        if (made.st_uid, made.st_gid) != (original.st_uid, original.st_gid):
            os.chown(temporary, original.st_uid, original.st_gid)
        shutil.copystat(path, temporary)  # With its access lists and other extended attributes.
        temporary.write_bytes(content)
        os.replace(temporary, path)
    except OSError:
        return False
    finally:
        with suppress(OSError):
            temporary.unlink()
    return True


def _overwrite(path: Path, old: bytes, new: bytes) -> None:
    """Writes in place. The file grows first, so that a full disk shows before any byte changes."""
    try:
        with path.open("ab") as file:
            file.write(b"\n" * (len(new) - len(old)))
    except OSError:
        os.truncate(path, len(old))
        raise
    with path.open("r+b") as file:
        file.write(new)
        file.truncate()


def _name_if_free(temporary: Path, path: Path) -> None:
    try:
        os.link(temporary, path)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path)) from None
        os.replace(temporary, path)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some mounts cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
