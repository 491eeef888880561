"""Follows an Azure job to its end, showing each byte of its log once."""

import re
import signal
import time
from collections.abc import Iterator, Mapping
from functools import partial
from http import HTTPStatus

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
"""How often the end of a log is asked for before amlio gives up on it."""


def follow(
    client: MLClient, name: str, reporter: Reporter, *, to_the_end: bool
) -> tuple[str, str | None]:
    """Shows a job's log. Returns its last status, and Azure's reason if it gives one."""
    with requests.Session() as web:
        follower = _Follower(client, name, reporter, web)
        with handling(follower.interrupt, signal.SIGINT):
            return follower.run(to_the_end=to_the_end)


class _Follower:
    def __init__(
        self, client: MLClient, name: str, reporter: Reporter, web: requests.Session
    ) -> None:
        self._client, self._name, self._reporter, self._web = client, name, reporter, web
        self._bytes_shown: dict[str, int] = {}
        # Not an Event: setting one from a handler hangs if the signal came while its lock was held.
        self._is_interrupted = False

    def interrupt(self, *_: object) -> None:
        """Records a Ctrl-C too, as Python drops one that lands in a connection's finalizer."""
        self._is_interrupted = True
        raise KeyboardInterrupt

    def run(self, *, to_the_end: bool) -> tuple[str, str | None]:
        status, failed_reads, pauses = "", 0, _pauses()
        while True:
            details = retry(partial(sdk.run_details, self._client, self._name), OUTAGE_PAUSES)
            # Each poll signs the addresses anew, so a long job outlives no signature.
            logs = _main_logs(details.log_files or {})
            were_read = [self._show_more(log, url) for log, url in logs.items()]
            before, status = status, sdk.as_text(details.status)
            if status != before and status not in ENDED:
                self._note_status(status, is_waiting=to_the_end)

            is_finishing = status in ENDED or not to_the_end
            if is_finishing:
                if all(were_read):
                    return status, sdk.error_message(details)
                failed_reads += 1
                if failed_reads == _LAST_READS:
                    self._reporter.note("the end of the log could not be read; it is in the studio")
                    return status, sdk.error_message(details)
            if self._is_interrupted:
                raise KeyboardInterrupt
            time.sleep(1 if is_finishing else next(pauses))

    def _note_status(self, status: str, *, is_waiting: bool) -> None:
        note = f"{self._name} is {status}"
        if status in STALLED and is_waiting:
            note += "; it may recover, so amlio waits. Ctrl-C leaves it"
        self._reporter.note(note)

    def _show_more(self, log: str, url: str) -> bool:
        """Shows what is new, and tells whether the log could be read to its present end."""
        start = self._bytes_shown.setdefault(log, 0)
        headers = {"Accept-Encoding": "identity"}
        if start:
            headers["Range"] = f"bytes={start}-"
        try:
            with self._web.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
                if reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return True  # Nothing was added.
                reply.raise_for_status()
                # A server may ignore the range, and send the log from its start.
                position = start if reply.status_code == HTTPStatus.PARTIAL_CONTENT else 0
                for chunk in reply.iter_content(65536):
                    already_shown = max(0, self._bytes_shown[log] - position)
                    self._reporter.job_output(chunk[already_shown:])
                    position += len(chunk)
                    self._bytes_shown[log] = max(self._bytes_shown[log], position)
        except requests.RequestException:
            return False
        return True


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
