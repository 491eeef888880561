"""Leaves a local job running after the command has returned."""

import os
import sys
import time
import traceback
from collections.abc import Callable

from amlio.backends import JobResult
from amlio.backends.local.jobs import JobFolder
from amlio.diagnostics import AmlioError, redact, shown


def detach(name: str, run: Callable[[], object]) -> JobResult:
    """Forks a process for the job and returns once the job exists. No thread may be running."""
    folder = JobFolder(name)
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    if (runner := os.fork()) == 0:
        try:
            os.setsid()
            # Whoever reads our output must see its end now, and not when the job ends.
            for descriptor in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            run()
        except Exception:
            if folder.path.is_dir():
                report = redact(traceback.format_exc())
                (folder.path / "runner-error.txt").write_text(report, "utf-8", "replace")
        finally:
            os._exit(0)
    while not (folder.exists and folder.record()["runner"]["pid"] == runner):
        if os.waitpid(runner, os.WNOHANG)[0] and not folder.exists:
            raise AmlioError(
                f"job {shown(name)} could not be started", "run it without --detach to see why"
            )
        if folder.exists and folder.record()["runner"]["pid"] != runner:
            raise folder.name_taken()
        time.sleep(0.01)
    return folder.result()
