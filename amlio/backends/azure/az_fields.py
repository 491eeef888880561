"""A job as `az ml job show` prints it."""

from typing import Any

from azure.ai.ml.entities import Job as SdkJob

from amlio.backends.azure import sdk
from amlio.backends.shown_inputs import STARS, is_hidden
from amlio.diagnostics import AmlioError, Route, redact_data, shown
from amlio.syntax.secret_values import remember_values
from amlio.syntax.trees import scalars_in, texts_in, updated

_ADDRESS_FIELDS = ("name", "id", "outputs", "services")
_SHORTEST_DISTINCTIVE = 8
"""A shorter value, as in `pad_token: 0`, is also a part of innocent text."""


def az_fields_of(job: SdkJob) -> dict[str, Any]:
    """The SDK's own description of the job, which is what az prints, with stars for secrets."""
    try:
        with sdk.quiet():
            fields = sdk.as_yaml_data(job)
    except Exception as error:  # Its schemas raise many types for a job that they do not fit.
        raise AmlioError(f"the Azure ML SDK cannot describe job {shown(job.name)}") from error
    remember_values(fields)
    hidden: dict[str, Any] = redact_data(_without_secret_inputs(fields))
    return hidden


def _without_secret_inputs(fields: dict[str, Any]) -> dict[str, Any]:
    """Stars out each input that `status` hides, and each copy of its value elsewhere in the job.

    Some of them are only guessed to be secrets. So they are not remembered, which would also hide
    them in the other jobs of a list, and they stay in the fields that a script passes on.
    """
    secrets = {
        route: str(value)
        for route, value in scalars_in(fields)
        if _is_a_literal_input(route) and is_hidden(str(route[-1]), value)
    }
    # The longest first, since one secret may hold another.
    distinctive = [secret for secret in secrets.values() if len(secret) >= _SHORTEST_DISTINCTIVE]
    distinctive.sort(key=len, reverse=True)

    changes = {}
    for route, text in texts_in(fields):
        if route[0] not in _ADDRESS_FIELDS:
            for secret in distinctive:
                text = text.replace(secret, STARS)
            changes[route] = text
    return dict(updated(fields, changes | dict.fromkeys(secrets, STARS)))


def _is_a_literal_input(route: Route) -> bool:
    """Whether a value is an input of the job or a step, or a parameter that the script logged."""
    return len(route) > 1 and route[-2] in ("inputs", "parameters")
