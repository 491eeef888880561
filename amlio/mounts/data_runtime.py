"""Starts and stops processes of the data runtime that Azure ML uses on its nodes."""

import json
import os
import re
import select
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from ctypes.util import find_library
from pathlib import Path
from typing import Any

from amlio.diagnostics import AmlioError
from amlio.diagnostics.extras import missing_extra
from amlio.system.mount_table import mounts_under, unmount_under

INSTALL_FUSE = "install FUSE (Debian: apt install fuse3 libfuse2); a container needs /dev/fuse"
MOUNT_SECONDS = 60
_SEE_LOGS = "see its logs in the job's system_logs, or set AMLIO_NO_MOUNT=1 to use copies"
_LOG_NAMES = "rslex.log*"
_LOST_WRITE = re.compile(
    rb" ERROR .*(?:while writing data to disk:|FuseMount::(?:flush|fsync|release)\] failed) "
    rb"(?:error=)?([^.;]{1,200})"
)
_CHILD = Path(__file__).with_name("runtime_child.py")
_RUN_CHILD = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')"
# The runtime must reach nothing but the loopback store, and take settings only from the job.
_NOT_INHERITED = re.compile(
    r"(?i:.*_proxy)|(DATASET|RSLEX|AZURE|AZUREML|MSI|IDENTITY)_.*|SSL_CERT_DIR"
)
_NOWHERE = "http://127.0.0.1:9"
_OFFLINE = {
    **dict.fromkeys(("http_proxy", "https_proxy", "OBO_ENDPOINT"), _NOWHERE),
    "AZUREML_OBO_ENABLED": "True",
}


class RuntimeFailure(AmlioError):
    pass


class RefusedSetting(RuntimeFailure):
    """The runtime does not take the value of one of its variables."""


def _no_answer(seconds: float | None) -> RuntimeFailure:
    return RuntimeFailure(f"the data runtime gave no answer in {seconds} s", _SEE_LOGS)


def missing_part(*, fuse: bool = True) -> AmlioError | None:
    """What keeps the runtime from being used here, with the way to get it."""
    if missing := missing_extra("mount"):
        return missing
    return missing_fuse() if fuse else None


def missing_fuse() -> AmlioError | None:
    if os.environ.get("AMLIO_NO_MOUNT"):
        return AmlioError("AMLIO_NO_MOUNT is set", "unset AMLIO_NO_MOUNT")
    can_mount = os.access("/dev/fuse", os.R_OK | os.W_OK) and (
        os.geteuid() == 0 or shutil.which("fusermount")
    )
    if not can_mount or not find_library("fuse"):
        return AmlioError("FUSE is not available", INSTALL_FUSE)
    return None


class RuntimeProcess:
    """One process of the runtime. It starts at once, and `answer` waits for its result."""

    def __init__(self, logs: Path, variables: Mapping[str, str], **request: object) -> None:
        logs.mkdir(parents=True, exist_ok=True)
        self._logs = logs
        self._earlier = {log: log.stat().st_size for log in logs.glob(_LOG_NAMES)}
        inherited = {k: v for k, v in os.environ.items() if not _NOT_INHERITED.fullmatch(k)}
        self._target = Path(str(request["target"])) if request["action"] == "mount" else None
        with (logs / "stderr.txt").open("ab") as stderr:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _RUN_CHILD, _CHILD],
                cwd=logs,
                env=inherited | _OFFLINE | dict(variables),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,  # Ctrl-C must reach the job first, and the mount last.
            )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._requests.write(json.dumps({**request, "logs": logs}, default=str).encode() + b"\n")
        self._requests.flush()

    def has_answered(self, seconds: float | None) -> bool:
        return bool(select.select([self._answers], [], [], seconds)[0])

    def answer(self, seconds: float | None) -> dict[str, Any]:
        if not self.has_answered(seconds):
            raise _no_answer(seconds)
        answer: dict[str, Any] = json.loads(self._answers.readline() or '{"error": "it crashed"}')
        if "error" in answer:
            reason = " ".join(answer["error"].split())[:300]
            # The runtime's own code for it, which reaches Python only inside the text.
            failure = RefusedSetting if "InvalidOptionValue" in answer["error"] else RuntimeFailure
            raise failure(f"the data runtime failed: {reason}", _SEE_LOGS)
        return answer

    def await_mount(self) -> None:
        """Returns once the mount can be read, which is a second before the runtime says so."""
        deadline = time.monotonic() + MOUNT_SECONDS
        while not self.has_answered(0.005):
            if self._target and mounts_under(self._target):
                return
            if time.monotonic() > deadline:
                raise _no_answer(MOUNT_SECONDS)
        self.answer(0)

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def lost_write(self) -> str | None:
        """Why a write to the mount did not reach the store, or None. Call it after `stop`.

        The runtime tells a job only through `close`, whose result most programs do not look at.
        """
        if self._process.returncode:
            return "the data runtime crashed"
        for path in sorted(self._logs.glob(_LOG_NAMES)):
            with path.open("rb") as log:
                log.seek(self._earlier.get(path, 0))
                for line in log:
                    if found := _LOST_WRITE.search(line):
                        return found[1].decode(errors="replace").strip()
        return None

    def release(self) -> None:
        """Tells the process to unmount and end, without waiting for it."""
        with suppress(OSError):
            self._requests.close()

    def kill(self) -> None:
        self._process.kill()

    def stop(self, seconds: float) -> bool:
        """Ends it, after waiting that long for pending writes. False if it had to be killed."""
        self.release()
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return False
        finally:
            self._process.kill()
            self._process.wait()
            self._answers.close()
            if self._target:
                unmount_under(self._target)
        return True
