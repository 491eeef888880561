"""Retries requests to blob storage: waits out throttling, and renews a SAS."""

import random
import threading
import time
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any
from urllib.parse import parse_qs, urlsplit

from azure.storage.blob import ExponentialRetry

from amlio.diagnostics.reporter import Reporter
from amlio.system.threads import pause

THROTTLING_SECONDS = 15 * 60
_LONGEST_PAUSE = 30
_SERVER_FAULT_RETRIES = 3
_SHORTEST_USE, _LONGEST_USE = 1, 30 * 60
"""The seconds for which a SAS is used before it is renewed."""


class RenewedSas:
    """A SAS that is fetched again when half its life is over, for any number of threads."""

    def __init__(self, token: str, fetch: Callable[[], str]) -> None:
        self._fetch, self._lock = fetch, threading.Lock()
        self._take(token)

    def token(self, *, refused: str | None = None) -> str:
        """The current SAS. One that was `refused` is replaced early: it may have been revoked."""
        with self._lock:
            if self._token == refused or time.time() >= self._renew_at:
                self._take(self._fetch())
            return self._token

    def _take(self, token: str) -> None:
        self._token = token.removeprefix("?")
        seconds_of_use = min(max(_seconds_left(self._token) / 2, _SHORTEST_USE), _LONGEST_USE)
        # By the wall clock, which runs while a laptop sleeps.
        self._renew_at = time.time() + seconds_of_use


def _seconds_left(token: str) -> float:
    try:
        expiry = datetime.fromisoformat(parse_qs(token)["se"][0].removesuffix("Z"))
    except (KeyError, ValueError):
        return 2 * _LONGEST_USE
    return expiry.replace(tzinfo=expiry.tzinfo or timezone.utc).timestamp() - time.time()


class RetryPolicy(ExponentialRetry):
    """Sends a request again after throttling, a server's fault, or the refusal of a SAS.

    Only failed connections are left to the library, which soon gives up on them. Since a request
    may be sent again, its body must be bytes and not a stream.
    """

    def __init__(self, account: str, sas: RenewedSas | None) -> None:
        # Its own first wait is 15 seconds, which makes a wrong address look like a hang.
        super().__init__(initial_backoff=1, increment_base=2, retry_total=3, retry_status=0)
        self._account, self._sas, self._has_said = account, sas, False

    def send(self, request: Any) -> Any:
        url, deadline = request.http_request.url, time.monotonic() + THROTTLING_SECONDS
        token: str | None = None
        refused: str | None = None
        waits = faults = 0
        while True:
            if self._sas:
                token = self._sas.token(refused=refused if refused == token else None)
                separator = "&" if urlsplit(url).query else "?"
                request.http_request.url = f"{url}{separator}{token}"
            response = super().send(request)  # type: ignore[no-untyped-call]
            reply = response.http_response
            if reply.status_code == 403 and self._sas and refused is None:
                refused = token
                continue
            if _is_throttled(reply) and time.monotonic() < deadline:
                self._say_once()
            elif reply.status_code in (408, 500, 502, 504) and faults < _SERVER_FAULT_RETRIES:
                faults += 1
            else:
                return response
            # At random, so that many threads do not all come back at once.
            pause(min(2**waits, _LONGEST_PAUSE) * random.uniform(0.5, 1))
            waits += 1

    def _say_once(self) -> None:
        if not self._has_said:
            self._has_said = True
            minutes = THROTTLING_SECONDS // 60
            Reporter().note(f"{self._account} is throttling; waiting up to {minutes} minutes")


def _is_throttled(reply: Any) -> bool:
    timed_out = reply.headers.get("x-ms-error-code") == "OperationTimedOut"
    return reply.status_code in (429, 503) or timed_out
