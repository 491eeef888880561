"""Follows an Azure job to its end, showing each byte of its log once."""

import re
import signal
import time
from collections.abc import Iterator, Mapping
from functools import partial

import requests
from azure.ai.ml import MLClient

from amlio.backends import ENDED, STALLED
from amlio.backends.azure import sdk
from amlio.backends.azure.failures import OUTAGE_PAUSES, retry
from amlio.diagnostics.reporter import Reporter
from amlio.storage.web import TIMEOUT_SECONDS
from amlio.system.signals import handling

# The first of these that matches is shown: a command's first process, a pipeline, a sweep.
_MAIN_LOGS = (
    r"user_logs/std_log\D*0*\.txt",
    r"user_logs/.*",
    r"logs/azureml/executionlogs\.txt",
    r"azureml-logs/hyperdrive\.txt",
    r"azureml-logs/\d\d.*\.txt",
)
_LAST_READS = 4


def follow(
    client: MLClient, name: str, reporter: Reporter, *, to_the_end: bool
) -> tuple[str, str | None]:
    """The status that the job was last seen in, and Azure's reason if it gives one."""
    # Not an Event: setting one from a handler hangs if the signal came while its lock was held.
    interrupts: list[bool] = []

    def interrupt(*_: object) -> None:
        """Python drops a Ctrl-C that lands in a finalizer, and closing connections runs many."""
        interrupts.append(True)
        raise KeyboardInterrupt

    with requests.Session() as web, handling(interrupt, signal.SIGINT):
        return _follow(client, name, reporter, web, interrupts, to_the_end=to_the_end)


def _follow(
    client: MLClient,
    name: str,
    reporter: Reporter,
    web: requests.Session,
    interrupts: list[bool],
    *,
    to_the_end: bool,
) -> tuple[str, str | None]:
    offsets: dict[str, int] = {}
    status, failed_reads, pauses = "", 0, _pauses()
    while True:
        details = retry(partial(sdk.run_details, client, name), OUTAGE_PAUSES)
        # Each poll signs the addresses anew, so a long job outlives no signature.
        logs = _main_logs(details.log_files or {})
        read = [_show_more(web, log, url, offsets, reporter) for log, url in logs.items()]
        before, status = status, sdk.word(details.status)
        if status != before and status not in ENDED:
            is_waited_for = status in STALLED and to_the_end
            more = "; it may recover, so amlio waits. Ctrl-C leaves it" if is_waited_for else ""
            reporter.note(f"{name} is {status}{more}")
        if last := status in ENDED or not to_the_end:
            failed_reads += not all(read)
            if failed_reads == _LAST_READS:
                reporter.note("the end of the log could not be read; it is in the studio")
            if all(read) or failed_reads == _LAST_READS:
                return status, sdk.error_message(details)
        if interrupts:
            raise KeyboardInterrupt
        time.sleep(1 if last else next(pauses))


def _pauses() -> Iterator[float]:
    pause = 1.0
    while True:
        yield pause
        pause = min(pause * 1.1, 15)


def _main_logs(logs: Mapping[str, str]) -> dict[str, str]:
    for pattern in _MAIN_LOGS:
        if names := sorted(name for name in logs if re.fullmatch(pattern, name)):
            return {name: logs[name] for name in names}
    return {}


def _show_more(
    web: requests.Session, name: str, url: str, offsets: dict[str, int], reporter: Reporter
) -> bool:
    """Shows what is new, and tells whether the log could be read to its present end."""
    offset = offsets.setdefault(name, 0)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
    try:
        with web.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            if reply.status_code == 416:
                return True
            reply.raise_for_status()
            position = offset if reply.status_code == 206 else 0
            for chunk in reply.iter_content(65536):
                reporter.job_output(chunk[max(0, offsets[name] - position) :])
                position += len(chunk)
                offsets[name] = max(offsets[name], position)
    except requests.RequestException:
        return False
    return True
