"""Translates single values of a job's record: ids, durations, literals and Azure's words."""

import re
from typing import Any

from amlio.diagnostics import Route
from amlio.vocabulary import references
from amlio.vocabulary.references import COMPUTES, DATASTORES, Name
from amlio.workspace.locating import Workspace

_DURATION = re.compile(r"P(?=.*\d)(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?")
_SECONDS_IN_UNITS = (86_400, 3_600, 60, 1)
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")
_NAMED_BY_THE_USER = ("inputs", "outputs", "jobs", "services")


def azure_keys(route: Route) -> set[Any]:
    """The keys along a route that are Azure's. A user may call an output `tags` or `command`."""
    keys, is_users_name = set(), False
    for key in route:
        if is_users_name:
            is_users_name = False
        else:
            keys.add(key)
            is_users_name = key in _NAMED_BY_THE_USER
    return keys


def reference(text: str, kind: str, workspace: Workspace) -> str:
    """How a job file names a compute, a datastore or an asset: briefly, where that is the same."""
    if "${{" in text or "://" in text:
        return text
    text = text.removeprefix("azureml:")
    name = references.parse_name(text, kind)
    if name and name.kind == kind and _has_short_form(name, workspace):
        return name.written()
    return f"azureml:{text}"


def _has_short_form(name: Name, workspace: Workspace) -> bool:
    is_own = "/".join(name.workspace or ()).lower() == "/".join(workspace).lower()
    is_exact = name.kind in (COMPUTES, DATASTORES) or name.version is not None
    # The SDK takes the short name of an environment `AzureML-...` for one of Microsoft's.
    return is_own and is_exact and not name.is_curated_short_form


def code_reference(code_id: str) -> str:
    """Names a code snapshot by its whole id, since the SDK reads a short name as a local path."""
    return code_id if "://" in code_id else f"azureml:{code_id.removeprefix('azureml:')}"


def seconds(duration: Any) -> Any:
    """An ISO 8601 duration in seconds. Anything else, such as a binding, stays as it is."""
    found = _DURATION.fullmatch(duration) if isinstance(duration, str) else None
    if found is None:
        return duration
    amounts = zip(found.groups("0"), _SECONDS_IN_UNITS, strict=True)
    return round(sum(float(amount) * unit for amount, unit in amounts))


def literal(value: Any) -> Any:
    """A number if the SDK would send it as the very same text, so not for `1.10` or `007`."""
    if not isinstance(value, str):
        return value
    if _INTEGER.fullmatch(value):
        return int(value)
    if _DECIMAL.fullmatch(value) and str(float(value)) == value:
        return float(value)
    return value


def snake_case(word: str) -> str:
    """`maxTotalTrials` as `max_total_trials`, and `AMLToken` as `aml_token`."""
    if "${{" in word:
        return word
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", word).lower()


def without_empty(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}
