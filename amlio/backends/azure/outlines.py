"""The outline of a job that Azure describes."""

import re
from typing import Any

from amlio.backends.azure import sdk
from amlio.backends.outline import Outline, sizes_in
from amlio.diagnostics.secret_names import is_worth_hiding
from amlio.diagnostics.secrets import remember, remember_those_in

_ANONYMOUS = "CliV2AnonymousEnvironment"
_ENVIRONMENT_ID = re.compile(r"/subscriptions/.*/environments/(.+)/versions/(.+)")


def step_or_trial(job: Any, step: str) -> Any:
    """A pipeline's step or a sweep's trial, as far as the parent's description has it."""
    return _get(job, "trial") or (_get(job, "jobs") or {}).get(step)


def outline_of_sdk_job(job: Any) -> Outline | None:
    """The job's outline, or None if Azure says too little of it.

    The job's secrets are remembered for redaction, since its log may hold them.
    """
    command = _text(_get(job, "command")) or ""  # A step's is in its component.
    if not command and not _get(job, "resources"):
        return None
    remember_those_in(command)
    for name, value in (_get(job, "environment_variables") or {}).items():
        if is_worth_hiding(name, str(value)):
            remember(str(value))
    inputs = (_get(job, "inputs") or {}).items()
    literals = {name: sdk.input_value(port) for name, port in inputs}
    return Outline(
        environment=_environment_name(_get(job, "environment")),
        compute=_text(_get(job, "compute")),
        instance_type=_text(_get(job, "resources", "instance_type")),
        shm_size=_text(_get(job, "resources", "shm_size")),
        distribution=_text(_get(job, "distribution", "type")),
        processes_per_node=_number(_get(job, "distribution", "process_count_per_instance")),
        identity=_text(_get(job, "identity", "type")),
        timeout=_number(_get(job, "limits", "timeout")),
        outputs=[name for name in _get(job, "outputs") or () if name != "default"],
        sizes=sizes_in(command, literals),
    )


def _environment_name(environment: object) -> str | None:
    """A registered environment as a job file names it. None for one that the file defined."""
    if not isinstance(environment, str) or _ANONYMOUS in environment:
        return None
    if found := _ENVIRONMENT_ID.fullmatch(environment):
        return f"azureml:{found[1]}:{found[2]}"
    return environment if environment.startswith("azureml:") else f"azureml:{environment}"


def _get(value: Any, *names: str) -> Any:
    """A nested attribute, or None where this type of job lacks it."""
    for name in names:
        value = getattr(value, name, None)
    return value


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _number(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) else None
