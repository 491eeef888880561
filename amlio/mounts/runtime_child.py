"""Drives Microsoft's data runtime. This is the only code that touches its private interface.

It runs as a process of its own, since the runtime takes its settings from the environment and can
hang or panic. It reads one JSON request, answers in JSON lines, and holds a mount until stdin
closes.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any


def main() -> None:
    # The runtime prints to stdout too.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def answer(**fields: object) -> None:
        print(json.dumps(fields), file=answers, flush=True)

    request = json.loads(sys.stdin.readline())
    # These two lines, and the empty key given to `init_environment`, turn off its telemetry.
    os.environ["AZUREML_DPREP_TRACING_APPINSIGHTS_KEY"] = ""
    sys.modules["azureml.telemetry"] = None  # type: ignore[assignment]
    try:
        rslex = import_module("azureml.dataprep.rslex")
        rslex.init_environment(request["logs"], "", "INFO", False, None, None, None)
        try:
            _ACTIONS[request["action"]](rslex, request, answer)
        finally:
            rslex.release_environment()
    except BaseException as error:  # A panic is not an Exception.
        answer(error=f"{type(error).__name__}: {error}")


def _mount(rslex: Any, request: Any, answer: Callable[..., None]) -> None:
    writable = request["writable"]
    options = rslex.PyMountOptions(
        None, request["cache"], None, False, not writable, 0o777, writable
    )
    mount = rslex.RslexURIMountContext(request["target"], request["uri"], options, True)
    mount.start(False)
    try:
        answer()
        sys.stdin.read()
    finally:
        mount.stop()


def _download(rslex: Any, request: Any, answer: Callable[..., None]) -> None:
    if request.get("announce"):  # So that the time to start is not taken for the download's.
        answer()
    start, target = time.monotonic(), rslex.PyLocationInfo("Local", request["target"], {})
    rslex.Copier.copy_uri(
        target, request["uri"], rslex.PyIfDestinationExists.MERGE_WITH_OVERWRITE, ""
    )
    answer(seconds=time.monotonic() - start)


def _evaluate(rslex: Any, request: Any, answer: Callable[..., None]) -> None:
    # Otherwise mltable starts the runtime again, with Microsoft's telemetry key.
    import_module("azureml.dataprep.api._rslex_executor")._set_rslex_environment(True)
    rows = import_module("mltable").load(request["table"])._get_pyrecords("amlio")
    answer(files=[row["Path"].resource_id for row in rows])


_ACTIONS = {"mount": _mount, "download": _download, "evaluate": _evaluate}

if __name__ == "__main__":
    main()
