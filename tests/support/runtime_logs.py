"""Has the real data runtime write logs, against a loopback store that fails as told."""

import itertools
from contextlib import suppress

from amlio.mounts.data_runtime import RuntimeFailure, RuntimeProcess
from amlio.mounts.simulated_store import Shaping, SimulatedStore
from amlio.storage.trees import Entry, File, LocalTree


class FailingStore(SimulatedStore):
    failing = None
    """A status, and how many reads of data there are for each that gets it."""
    _reads = itertools.count()

    def admit(self, method, name):
        super().admit(method, name)
        if self.failing and method == "GET" and name and next(self._reads) % self.failing[1] == 0:
            return self.failing[0]
        return None


def download_log(folder, files=4, failing=None, latency=0, path="", action="download", **variables):
    (folder / "data").mkdir(parents=True)
    (folder / "file").write_bytes(b"x" * 1024)
    store = FailingStore(folder / "store", Shaping(latency))
    store.failing = failing
    file = File(LocalTree(folder / "file"), Entry("", 1024))
    uri = store.serve("data", dict.fromkeys(map(str, range(files)), file)) + path
    request = {"uri": uri, "target": folder / "data", "cache": folder, "writable": False}
    process = RuntimeProcess(
        folder / "logs", store.environment | variables, action=action, **request
    )
    with suppress(RuntimeFailure):
        process.answer(120)
    process.stop(10)
    store.close()
    (log,) = sorted(folder.glob("logs/rslex.log*"))[-1:]
    return log
