"""A job as `az ml job show` prints it."""

from typing import Any

from azure.ai.ml.entities import Job as SdkJob

from amlio.backends.azure import sdk
from amlio.backends.shown_inputs import shown_inputs
from amlio.diagnostics import AmlioError, redact_data, shown
from amlio.syntax.secret_values import remember_values


def az_fields_of(job: SdkJob) -> dict[str, Any]:
    """The SDK's own description of the job, which is what az prints, with stars for secrets."""
    try:
        with sdk.quiet():
            fields = sdk.as_yaml_data(job)
    except Exception as error:  # Its schemas raise many types for a job that they do not fit.
        raise AmlioError(f"the Azure ML SDK cannot describe job {shown(job.name)}") from error
    remember_values(fields)
    hidden: dict[str, Any] = redact_data(_with_inputs_hidden(fields))
    return hidden


def _with_inputs_hidden(value: Any, key: str = "") -> Any:
    """Hides the literal inputs that `status` hides, in a pipeline's steps too."""
    if not isinstance(value, dict):
        return value
    mapping = {name: _with_inputs_hidden(each, name) for name, each in value.items()}
    if key != "inputs":
        return mapping
    literals = {name: each for name, each in mapping.items() if not isinstance(each, dict)}
    return mapping | shown_inputs(literals)
