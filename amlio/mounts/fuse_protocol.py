"""The part of the kernel's FUSE protocol that tracing uses, as <linux/fuse.h> defines it."""

import ctypes
import os
from enum import IntEnum
from struct import Struct


class Op(IntEnum):
    LOOKUP = 1
    FORGET = 2
    GETATTR = 3
    SETATTR = 4
    READLINK = 5
    SYMLINK = 6
    MKNOD = 8
    MKDIR = 9
    UNLINK = 10
    RMDIR = 11
    RENAME = 12
    LINK = 13
    OPEN = 14
    READ = 15
    WRITE = 16
    STATFS = 17
    RELEASE = 18
    INIT = 26
    OPENDIR = 27
    READDIR = 28
    RELEASEDIR = 29
    ACCESS = 34
    CREATE = 35
    INTERRUPT = 36
    BATCH_FORGET = 42


UNANSWERED = frozenset({Op.FORGET, Op.BATCH_FORGET, Op.INTERRUPT})
ROOT = 1
LONGEST_REQUEST = 2**17 + 2**12

REQUEST = Struct("=4xIQQ8xI4x")
"""Operation, request number, node and thread."""
ANSWER = Struct("=IiQ")
"""Length, negative error number and request number."""
TRANSFER = Struct("=QQII16x")
"""Handle, offset, size and flags of a read, write or listing."""
CHANGE = Struct("=I12xQ8xqq8xII4xI16x")
"""Which fields are set; size; access and change time, and their nanoseconds; mode."""
OPENED = Struct("=QI4x")
"""Handle and flags."""
NUMBER, TWO_NUMBERS, NODE = Struct("=I"), Struct("=II"), Struct("=Q")
SET_MODE, SET_SIZE, SET_CHANGE_TIME = 1, 8, 32
OPEN_DIRECT = 1
"""Each `read` of the program comes as it is, with no page cache between."""
READ_IS_DIRECT = 2

_LIBRARY = "libfuse.so.2"
_ATTRIBUTES = Struct("=3Q3q9I4x")
_DIRECT_ALLOWS_MMAP = 1 << 4  # In the second word of flags, from Linux 6.6 on.
_BIG_WRITES, _PARALLEL_LOOKUPS, _MAX_PAGES, _MORE_FLAGS = 1 << 5, 1 << 18, 1 << 22, 1 << 30
# For what must pass the page cache. Less would be nearer to the program's reads, and slower.
_READ_AHEAD = 2**14
_MAX_BACKGROUND, _CONGESTION_THRESHOLD = 64, 48  # Queued requests.
_MAX_WRITE = 2**17
_TIME_GRANULARITY_NS = 1
_READ_PAGES = 256


def mount(target: str) -> int:
    """Mounts through libfuse, which needs no root, and returns the connection's descriptor."""
    library = ctypes.CDLL(_LIBRARY)
    library.fuse_mount.restype = ctypes.c_void_p
    if not (channel := library.fuse_mount(os.fsencode(target), None)):
        raise OSError("FUSE refused the mount")
    return int(library.fuse_chan_fd(ctypes.c_void_p(channel)))


def unmount(target: str) -> None:
    ctypes.CDLL(_LIBRARY).fuse_unmount(os.fsencode(target), None)


def greeting(offer: bytes) -> tuple[bytes, bool]:
    """The answer to INIT, and whether files can be opened direct without breaking `mmap`."""
    _, minor, _, offered, more = Struct("=5I").unpack_from(offer + bytes(4))
    flags = offered & (_BIG_WRITES | _PARALLEL_LOOKUPS | _MAX_PAGES | _MORE_FLAGS)
    more = more & _DIRECT_ALLOWS_MMAP if offered & _MORE_FLAGS else 0
    limits = (_MAX_BACKGROUND, _CONGESTION_THRESHOLD, _MAX_WRITE, _TIME_GRANULARITY_NS, _READ_PAGES)
    answer = Struct("=4I2H2IH2xI28x").pack(7, min(minor, 39), _READ_AHEAD, flags, *limits, more)
    return answer, bool(more)


def entry(node: int, status: os.stat_result, lifetime_ms: int) -> bytes:
    """The answer to a look-up, which the kernel caches for `lifetime_ms`."""
    seconds, nanoseconds = divmod(lifetime_ms * 10**6, 10**9)
    validity = Struct("=4Q2I").pack(node, 0, seconds, seconds, nanoseconds, nanoseconds)
    return validity + _attributes(status)


def attributes(status: os.stat_result, lifetime_ms: int) -> bytes:
    return Struct("=QI4x").pack(*divmod(lifetime_ms * 10**6, 10**9)) + _attributes(status)


def _attributes(status: os.stat_result) -> bytes:
    times = (status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns)
    seconds, nanoseconds = zip(*(divmod(time, 10**9) for time in times), strict=True)
    sizes = (status.st_ino, status.st_size, status.st_blocks)
    kind = (status.st_mode, status.st_nlink, status.st_uid, status.st_gid, 0, status.st_blksize)
    return _ATTRIBUTES.pack(*sizes, *seconds, *nanoseconds, *kind)


def folder_entry(name: bytes, inode: int, mode: int, next_offset: int) -> bytes:
    head = Struct("=QQII").pack(inode, next_offset, len(name), mode >> 12)
    return head + name + bytes(-len(name) % 8)


def disk(status: os.statvfs_result) -> bytes:
    counts = (status.f_blocks, status.f_bfree, status.f_bavail, status.f_files, status.f_ffree)
    return Struct("=5Q3I28x").pack(*counts, status.f_bsize, status.f_namemax, status.f_frsize)
