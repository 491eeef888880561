"""A file system that passes each call on to another folder.

It passes on changes too, since a job may write into an input that was downloaded.
"""

import errno
import os
import stat
import threading
from collections.abc import Callable
from itertools import count

from amlio.mounts import fuse_protocol as fuse
from amlio.mounts.fuse_protocol import Op

Handler = Callable[[int, bytes], bytes]
"""Given a request's node and body, gives the answer's body or raises OSError."""


class Passthrough:
    def __init__(self, folder: bytes, lifetime_ms: int) -> None:
        self._folder, self._lifetime_ms = folder, lifetime_ms
        self._names, self._nodes = {fuse.ROOT: b""}, {b"": fuse.ROOT}
        self._numbers, self._naming = count(fuse.ROOT + 1), threading.Lock()
        self._listings: dict[int, list[tuple[bytes, int, int]]] = {}
        self._open_flags = 0
        self.open_files: dict[int, int] = {}
        """The node of each descriptor."""
        self.handlers: dict[int, Handler] = {
            op: getattr(self, f"_{op.name.lower()}") for op in Op if op not in fuse.UNANSWERED
        }

    def name(self, node: int) -> bytes:
        """A node's path within the folder, which is empty for the folder itself."""
        return self._names.get(node, b"")

    def _path(self, node: int) -> bytes:
        if node not in self._names:
            raise OSError(errno.ENOENT, "it was removed")
        return self._folder + b"/" + self._names[node]

    def _child(self, node: int, body: bytes) -> bytes:
        """The path of the first name in the body."""
        return os.path.join(self._path(node), body.partition(b"\0")[0])

    def _name_of(self, path: bytes) -> bytes:
        return path[len(self._folder) + 1 :]

    def _entry(self, path: bytes) -> bytes:
        status, name = os.lstat(path), self._name_of(path)
        with self._naming:
            node = self._nodes.setdefault(name, next(self._numbers))
            self._names[node] = name
        return fuse.entry(node, status, self._lifetime_ms)

    def _forget_name(self, path: bytes) -> None:
        with self._naming:
            self._names.pop(self._nodes.pop(self._name_of(path), 0), None)

    def _file(self, node: int) -> bytes | int:
        """A node's path, or a descriptor if its file was removed while open."""
        if node not in self._names:
            for descriptor, opened in list(self.open_files.items()):
                if opened == node:
                    return descriptor
        return self._path(node)

    def _init(self, node: int, body: bytes) -> bytes:
        answer, can_be_direct = fuse.greeting(body)
        self._open_flags = fuse.OPEN_DIRECT if can_be_direct else 0
        return answer

    def _lookup(self, node: int, body: bytes) -> bytes:
        return self._entry(self._child(node, body))

    def _getattr(self, node: int, body: bytes) -> bytes:
        file = self._file(node)
        status = os.fstat(file) if isinstance(file, int) else os.lstat(file)
        return fuse.attributes(status, self._lifetime_ms)

    def _access(self, node: int, body: bytes) -> bytes:
        if not os.access(self._path(node), fuse.NUMBER.unpack_from(body)[0]):
            raise OSError(errno.EACCES, "no access")
        return b""

    def _statfs(self, node: int, body: bytes) -> bytes:
        return fuse.disk(os.statvfs(self._folder))

    def _readlink(self, node: int, body: bytes) -> bytes:
        return os.readlink(self._path(node))

    def _open(self, node: int, body: bytes) -> bytes:
        return self._opened(node, os.open(self._path(node), _open_flags(body)))

    def _opened(self, node: int, descriptor: int) -> bytes:
        self.open_files[descriptor] = node
        return fuse.OPENED.pack(descriptor, self._open_flags)

    def _read(self, node: int, body: bytes) -> bytes:
        descriptor, offset, size, _ = fuse.TRANSFER.unpack_from(body)
        return os.pread(descriptor, size, offset)

    def _release(self, node: int, body: bytes) -> bytes:
        (descriptor,) = fuse.NODE.unpack_from(body)
        del self.open_files[descriptor]
        os.close(descriptor)
        return b""

    def _opendir(self, node: int, body: bytes) -> bytes:
        return fuse.OPENED.pack(next(self._numbers), 0)

    def _readdir(self, node: int, body: bytes) -> bytes:
        handle, offset, room, _ = fuse.TRANSFER.unpack_from(body)
        if offset == 0 or handle not in self._listings:
            with os.scandir(self._path(node)) as entries:
                found = [(each.name, each.inode(), _kind(each)) for each in entries]
            self._listings[handle] = [(b".", 1, stat.S_IFDIR), (b"..", 1, stat.S_IFDIR), *found]
        listing, page = self._listings[handle], bytearray()
        for index in range(offset, len(listing)):
            packed = fuse.folder_entry(*listing[index], index + 1)
            if len(page) + len(packed) > room:
                break
            page += packed
        return bytes(page)

    def _releasedir(self, node: int, body: bytes) -> bytes:
        self._listings.pop(fuse.NODE.unpack_from(body)[0], None)
        return b""

    def _create(self, node: int, body: bytes) -> bytes:
        path = self._child(node, body[16:])
        _, mode = fuse.TWO_NUMBERS.unpack_from(body)
        descriptor = os.open(path, _open_flags(body) | os.O_CREAT, mode)
        entry = self._entry(path)
        return entry + self._opened(fuse.NODE.unpack_from(entry)[0], descriptor)

    def _write(self, node: int, body: bytes) -> bytes:
        descriptor, offset, _, _ = fuse.TRANSFER.unpack_from(body)
        return fuse.TWO_NUMBERS.pack(os.pwrite(descriptor, body[fuse.TRANSFER.size :], offset), 0)

    def _setattr(self, node: int, body: bytes) -> bytes:
        which, size, read, changed, read_ns, changed_ns, mode = fuse.CHANGE.unpack_from(body)
        file = self._file(node)
        if which & fuse.SET_MODE:
            os.chmod(file, mode)
        if which & fuse.SET_SIZE:
            os.truncate(file, size)
        if which & fuse.SET_CHANGE_TIME:
            times = (read * 10**9 + read_ns, changed * 10**9 + changed_ns)
            os.utime(file, ns=times, follow_symlinks=isinstance(file, int))
        return self._getattr(node, b"")

    def _mknod(self, node: int, body: bytes) -> bytes:
        path = self._child(node, body[16:])
        os.mknod(path, fuse.NUMBER.unpack_from(body)[0])
        return self._entry(path)

    def _mkdir(self, node: int, body: bytes) -> bytes:
        path = self._child(node, body[8:])
        os.mkdir(path, fuse.NUMBER.unpack_from(body)[0])
        return self._entry(path)

    def _symlink(self, node: int, body: bytes) -> bytes:
        path = self._child(node, body)
        _, target, _ = body.split(b"\0", 2)
        os.symlink(target, path)
        return self._entry(path)

    def _link(self, node: int, body: bytes) -> bytes:
        source = self._path(fuse.NODE.unpack_from(body)[0])
        path = self._child(node, body[8:])
        os.link(source, path, follow_symlinks=False)
        return self._entry(path)

    def _unlink(self, node: int, body: bytes) -> bytes:
        path = self._child(node, body)
        os.unlink(path)
        self._forget_name(path)
        return b""

    def _rmdir(self, node: int, body: bytes) -> bytes:
        path = self._child(node, body)
        os.rmdir(path)
        self._forget_name(path)
        return b""

    def _rename(self, node: int, body: bytes) -> bytes:
        first, second, _ = body[8:].split(b"\0")
        source = self._child(node, first)
        target = self._child(fuse.NODE.unpack_from(body)[0], second)
        os.rename(source, target)
        self._forget_name(target)
        old, new = self._name_of(source), self._name_of(target)
        with self._naming:
            affected = [old]
            if os.path.isdir(target):
                affected += [name for name in self._nodes if name.startswith(old + b"/")]
            for name in affected:
                moved, renamed = self._nodes.pop(name), new + name[len(old) :]
                self._nodes[renamed], self._names[moved] = moved, renamed
        return b""


def _open_flags(body: bytes) -> int:
    """The flags to open the real file with. O_DIRECT is dropped, as it needs aligned buffers."""
    flags: int = fuse.NUMBER.unpack_from(body)[0]
    return flags & (os.O_ACCMODE | os.O_APPEND | os.O_EXCL | os.O_TRUNC)


def _kind(entry: "os.DirEntry[bytes]") -> int:
    if entry.is_symlink():
        return stat.S_IFLNK
    if entry.is_dir():
        return stat.S_IFDIR
    return stat.S_IFREG if entry.is_file() else 0
