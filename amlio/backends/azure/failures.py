"""What a failed request means, whether to try it again, and what to tell the user."""

import time
from collections.abc import Callable
from typing import TypeVar

from azure.core import exceptions

from amlio.backends.azure.sdk import causes
from amlio.diagnostics import AmlioError, AzureError, redact, shown
from amlio.diagnostics.errors import not_signed_in
from amlio.workspace.locating import Workspace

_Result = TypeVar("_Result")
_FROM_THE_WIRE = (
    exceptions.HttpResponseError,
    exceptions.ServiceRequestError,
    exceptions.ServiceResponseError,
)
_PAUSES = (1, 2, 4)
"""Seconds between rounds. In each round the SDK itself makes four attempts."""
OUTAGE_PAUSES = (1, 2, 4, 8, 15, 30, 60)
"""Longer pauses, for work that has run for long and should outlast an outage."""
_NO_WORKSPACE = ("ResourceGroupNotFound", "SubscriptionNotFound", "InvalidSubscriptionId")


def wire_error(error: BaseException) -> Exception | None:
    """The failed request behind an error, which the SDK often wraps as a validation error."""
    return next((each for each in causes(error) if isinstance(each, _FROM_THE_WIRE)), None)


def status_of(error: BaseException) -> int | None:
    return getattr(wire_error(error), "status_code", None)


def is_transient(error: BaseException) -> bool:
    wire, status = wire_error(error), status_of(error)
    if wire is None or isinstance(wire, exceptions.ClientAuthenticationError):
        return False
    # A 2xx here is a reply that was cut off.
    return status is None or status < 300 or status in (408, 429) or status >= 500


def retry(attempt: Callable[[], _Result], pauses: tuple[int, ...] = _PAUSES) -> _Result:
    """Calls `attempt` again after each transient failure. It must be safe to repeat."""
    for pause in pauses:
        try:
            return attempt()
        except Exception as error:
            if not is_transient(error):
                raise
        time.sleep(pause)
    return attempt()


def in_brief(said: str, most_characters: int = 200) -> str:
    """A text cut to one short line. Secrets are hidden first, as the cut could halve one."""
    return " ".join(redact(said).split())[:most_characters]


def unreadable_job(name: str, error: Exception) -> AmlioError:
    """The error for a job that the workspace has, but that the SDK cannot make sense of."""
    message = f"the Azure ML SDK cannot read job {shown(name)}: {in_brief(str(error))}"
    return AmlioError(message, "upgrade azure-ai-ml, or open the job in the studio")


def explain(error: Exception, workspace: Workspace, *, workspace_missing: bool) -> AzureError:
    """Words what `wire_error` gave for the user, keeping Azure's own code and request ID."""
    status, details = getattr(error, "status_code", None), getattr(error, "error", None)
    if status is None and isinstance(error, exceptions.ClientAuthenticationError):
        return not_signed_in(error)
    if status is None or status < 300:
        reason = in_brief(str(error))
        return AzureError(
            f"Azure could not be reached: {reason}", "check the network and HTTPS_PROXY"
        )
    code = getattr(details, "code", None) or getattr(error, "error_code", None)
    said = getattr(details, "message", None) or str(error).partition("\n")[0]
    headers = getattr(getattr(error, "response", None), "headers", {})
    request = headers.get("x-ms-request-id") or headers.get("x-ms-correlation-request-id")
    identifiers = ", ".join(filter(None, (str(status), code, request and f"request {request}")))
    cause, hint = "Azure refused the request", "correct what it names, and try again"
    if workspace_missing or code in _NO_WORKSPACE:
        cause = f"there is no {workspace} of subscription {workspace.subscription}"
        hint = "check -w, -g and --subscription; `az ml workspace list` shows yours"
    elif status == 401:
        cause, hint = "Azure did not accept your sign-in", "run `az login` for the right tenant"
    elif status == 403:
        cause = f"you have no permission for this in {workspace}"
        hint = (
            "ask for the AzureML Data Scientist role, and Storage Blob Data Contributor to upload"
        )
    elif status == 429:
        cause, hint = "Azure is throttling requests", "wait a few minutes, and try again"
    elif status >= 500:
        cause, hint = "Azure ML is unavailable", "wait a few minutes, and try again"
    elif "compute" in said.lower():
        hint = "check `compute`; `az ml compute list` shows the workspace's"
    return AzureError(f"{cause}: {in_brief(said, 500)} ({identifiers})", hint)
