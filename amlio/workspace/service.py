"""Read-only requests to Azure, from any number of threads. Each is sent once, and remembered."""

from functools import partial
from typing import Any
from urllib.parse import urlencode, urlsplit

import requests
from azure.core import PipelineClient, exceptions
from azure.core.credentials import TokenCredential
from azure.core.pipeline import policies
from azure.core.pipeline.transport import RequestsTransport
from azure.core.rest import HttpRequest

from amlio.system.threads import Once
from amlio.workspace.replies import Reply, field
from amlio.workspace.resources import Unanswered

CONNECTIONS = 32
_PATIENCE_SECONDS = 60
"""For one request, with all its retries."""
_LONGEST_WAIT_SECONDS = 30
_MOST_PAGES = 200
# A 404 with one of these is about the address, and not about the thing that was asked for.
_UNKNOWN_ADDRESS = ("InvalidResourceType", "InvalidResourceNamespace", "NoRegisteredProviderFound")


class _Retries(policies.RetryPolicy[Any, Any]):
    """Waits out throttling, and soon gives up on other faults."""

    def __init__(self) -> None:
        super().__init__(
            retry_total=12,
            retry_connect=2,
            retry_read=2,
            retry_status=12,
            retry_backoff_factor=0.2,
            retry_backoff_max=5,
            timeout=_PATIENCE_SECONDS,
        )

    def is_retry(self, settings: dict[str, Any], response: Any) -> bool:
        if response.http_response.status_code == 429:
            return True
        return len(settings["history"]) < 3 and super().is_retry(settings, response)

    def get_retry_after(self, response: Any) -> float | None:
        seconds = super().get_retry_after(response)
        return seconds and min(seconds, _LONGEST_WAIT_SECONDS)


class _Session(requests.Session):
    """Reads the proxy settings once for each host, which saves a fifth of the work."""

    def __init__(self) -> None:
        super().__init__()
        self._once = Once()
        self.mount("https://", requests.adapters.HTTPAdapter(pool_maxsize=CONNECTIONS))

    def merge_environment_settings(self, url: Any, *given: Any, **named: Any) -> Any:
        read = partial(super().merge_environment_settings, url, *given, **named)
        return self._once(urlsplit(url).netloc, read)


class Service:
    def __init__(self, address: str, credential: TokenCredential) -> None:
        """`address` is that of the cloud's resource manager."""
        self.address = address.rstrip("/")
        self._once = Once()
        self._client: PipelineClient[HttpRequest, Any] = PipelineClient(
            self.address,
            policies=[
                policies.UserAgentPolicy("amlio"),
                _Retries(),
                policies.BearerTokenCredentialPolicy(credential, f"{self.address}/.default"),
                policies.HttpLoggingPolicy(),
            ],
            transport=RequestsTransport(session=_Session(), connection_timeout=10, read_timeout=30),
        )

    def fetch(self, url: str, body: Reply | None = None) -> Reply:
        """Sends a GET, or a POST if there is a body. Raises azure-core's errors."""
        request = HttpRequest("GET" if body is None else "POST", url, json=body)
        response = self._client.send_request(request)
        response.raise_for_status()
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise exceptions.DecodeError("the reply is not what Azure sends", response=response)
        return reply

    def get(self, url: str, what: str, body: Reply | None = None) -> Reply | Unanswered | None:
        """The reply, or None if nothing is there. `what` names it in messages, as `computes`."""

        def attempt() -> Reply | Unanswered | None:
            try:
                return self.fetch(url, body)
            except exceptions.AzureError as error:
                return None if says_missing(error) else unanswered(error, what)

        return self._once(url, attempt)

    def items(self, url: str, what: str) -> list[Reply] | Unanswered | None:
        """The items of every page of a list."""
        found: list[Reply] = []
        for number in range(_MOST_PAGES):
            page = self.get(url, what)
            if page is None and number > 0:
                break
            if not isinstance(page, dict):
                return page
            found += [each for each in field(list, page, "value") or () if isinstance(each, dict)]
            following = field(str, page, "nextLink")
            if not following:
                return found
            if urlsplit(following).hostname != urlsplit(url).hostname:
                break  # The user's token goes to no other host.
            url = following
        return Unanswered(f"the list of {what} could not be read to its end")


def with_query(url: str, api_version: str, query: dict[str, str] | None = None) -> str:
    return f"{url}?{urlencode({'api-version': api_version, **(query or {})}, safe='$')}"


def unanswered(error: exceptions.AzureError, what: str) -> Unanswered:
    status = getattr(error, "status_code", None)
    if status in (401, 403):
        return Unanswered(f"your role does not allow reading {what} ({status})")
    if status is None or status < 300:
        return Unanswered(f"Azure gave no answer about {what}", is_outage=True)
    if status == 429:
        return Unanswered(f"Azure kept throttling requests for {what} (429)", is_outage=True)
    is_outage = status == 408 or status >= 500
    return Unanswered(f"Azure answered {status} when asked about {what}", is_outage)


def says_missing(error: exceptions.AzureError) -> bool:
    return getattr(error, "status_code", None) == 404 and code_of(error) not in _UNKNOWN_ADDRESS


def code_of(error: exceptions.AzureError) -> str | None:
    return getattr(getattr(error, "error", None), "code", None)
