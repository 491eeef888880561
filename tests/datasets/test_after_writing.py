"""What a writer leaves behind."""

import threading

from amlio import datasets
from amlio.datasets.format import chunks


def test_the_writing_threads_end_with_a_flush():
    before = set(threading.enumerate())
    ds = datasets.create("ds", {"file": "file"})
    ds.extend({"file": bytes(chunks.CHUNK_BYTES)} for _ in range(2))
    writing = [each for each in set(threading.enumerate()) - before if "amlio-write" in each.name]
    ds._draft.writer.flush()
    for thread in writing:
        thread.join(30)
    assert writing and not any(thread.is_alive() for thread in writing)
