"""Shows a folder at a second place, and writes down each call that is made there.

The data runtime logs no reads, and the store sees only what its caches let through. So this
process stands in front of both. It mounts, says so in one line, and serves until stdin closes.
Calls that amlio's own prefetch makes are served, and left out of the record.
"""

import errno
import json
import os
import resource
import sys
import threading
import time
from functools import lru_cache
from typing import TextIO

from amlio.mounts import fuse_protocol as fuse
from amlio.mounts.fuse_protocol import Op
from amlio.mounts.passthrough import Passthrough
from amlio.vocabulary.prefetch import PREFETCH_VARIABLE

# WRITE itself need not be among them, since it follows an open for writing.
_CHANGES = frozenset(
    {Op.CREATE, Op.MKNOD, Op.MKDIR, Op.SYMLINK, Op.LINK, Op.UNLINK, Op.RMDIR, Op.RENAME, Op.SETATTR}
)
_RECORDED = _CHANGES | {Op.LOOKUP, Op.GETATTR, Op.ACCESS, Op.OPEN, Op.READ, Op.READDIR}
_PREFETCH_MARKER = f"\0{PREFETCH_VARIABLE}=".encode()


@lru_cache(maxsize=1024)
def _is_prefetching(thread: int, second: int) -> bool:
    """Whether a thread belongs to amlio's prefetch.

    `second` only makes the cached answer expire, since the id of an ended thread is used again.
    """
    try:
        with open(f"/proc/{thread}/environ", "rb", buffering=0) as environment:
            return _PREFETCH_MARKER in b"\0" + environment.read()
    except OSError:
        return False


class _Server:
    def __init__(self, connection: int, files: Passthrough, log: TextIO) -> None:
        self._connection, self._files, self._log = connection, files, log
        self._threads = self._busy = self._recording = 0
        self._prefetched: set[int] = set()
        """The descriptors that prefetch has open."""
        self.lock = threading.Lock()

    def add_thread(self) -> None:
        self._threads += 1
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        buffer = memoryview(bytearray(fuse.LONGEST_REQUEST))
        while True:
            try:
                length = os.readv(self._connection, [buffer])
                op, number, node, thread = fuse.REQUEST.unpack_from(buffer)
                if op in fuse.UNANSWERED:
                    continue
                body = bytes(buffer[fuse.REQUEST.size : length])
                error, answer = self._answer(op, node, thread, body)
                head = fuse.ANSWER.pack(fuse.ANSWER.size + len(answer), -error, number)
                os.writev(self._connection, [head, answer])
            except FileNotFoundError:  # The caller has gone.
                continue
            except OSError as failure:
                was_unmounted = failure.errno == errno.ENODEV
                os._exit(0 if was_unmounted else 1)

    def _answer(self, op: int, node: int, thread: int, body: bytes) -> tuple[int, bytes]:
        if op not in self._files.handlers:
            return errno.ENOSYS, b""
        is_recorded = op in _RECORDED and self._is_from_the_job(op, thread, body)
        with self.lock:
            self._busy += 1
            self._recording += is_recorded
            if self._busy == self._threads:  # A call must never wait for another.
                self.add_thread()
        if op == Op.RELEASE:
            self._prefetched.discard(fuse.NODE.unpack_from(body)[0])
        error, answer, start = 0, b"", time.monotonic()
        try:
            answer = self._files.handlers[op](node, body)
        except OSError as failure:
            error = failure.errno or errno.EIO
        times = (start, time.monotonic())
        line = ""
        if op == Op.OPEN and not error and not is_recorded:
            self._prefetched.add(fuse.OPENED.unpack(answer)[0])
        if is_recorded:
            # A call that failed took time, and is like a look-up in that it got nothing.
            details = self._call_details(Op.LOOKUP if error else op, node, body, answer)
            # Counted at the end, since the kernel tells of a closed file a little late.
            at_once = max(self._recording, len(self._files.open_files) - len(self._prefetched))
            line = json.dumps((*times, thread, at_once, *details)) + "\n"
        with self.lock:
            self._busy -= 1
            self._recording -= is_recorded
            self._log.write(line)
        return error, answer

    def _is_from_the_job(self, op: int, thread: int, body: bytes) -> bool:
        # A read goes by who opened the file. The kernel may read for a thread that has ended,
        # or for one in a page fault, whose environment cannot be read until that is answered.
        if op == Op.READ:
            return fuse.TRANSFER.unpack_from(body)[0] not in self._prefetched
        return not _is_prefetching(thread, int(time.monotonic()))

    def _call_details(self, op: int, node: int, body: bytes, answer: bytes) -> tuple[object, ...]:
        """The fields of a `Call` from `op` on."""
        if op == Op.LOOKUP:
            node = fuse.NODE.unpack_from(answer)[0] if answer else fuse.ROOT
        name = os.fsdecode(self._files.name(node))
        if op in _CHANGES or (op == Op.OPEN and fuse.NUMBER.unpack_from(body)[0] & os.O_ACCMODE):
            return Op.WRITE, name
        if op != Op.READ:
            return op, name
        _, offset, _, flags = fuse.TRANSFER.unpack_from(body)
        return op, name, offset, len(answer), bool(flags & fuse.READ_IS_DIRECT)


def main(folder: str, target: str, log_path: str, lifetime_ms: str) -> None:
    # Ending breaks the mount, where a thread that died would leave its caller waiting for ever.
    threading.excepthook = lambda _: os._exit(1)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)  # It holds those of every rank.
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.umask(0)  # The kernel has applied the job's.
    connection = fuse.mount(target)
    try:
        with open(log_path, "w", encoding="ascii") as log:
            server = _Server(connection, Passthrough(os.fsencode(folder), int(lifetime_ms)), log)
            server.add_thread()
            start = time.process_time()
            print("mounted", flush=True)
            sys.stdin.read()
            server.lock.acquire()  # No thread writes to the log after this.
        print(time.process_time() - start, flush=True)
    finally:
        fuse.unmount(target)  # amlio may have been killed, and then nothing else would.
        os._exit(0)
