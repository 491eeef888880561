"""The literal inputs and the last metrics of a job in a workspace."""

from typing import Any

from azure.ai.ml import MLClient
from azure.ai.ml.entities import Job as SdkJob

from amlio.backends.azure import failures, sdk
from amlio.backends.shown_inputs import shown_inputs
from amlio.backends.tracking.metrics import Unreadable
from amlio.backends.tracking.server import Server
from amlio.workspace.credentials import default_credential


def inputs_of(job: SdkJob) -> dict[str, Any]:
    """A job's literal inputs, with stars for secrets. Azure ML keeps each as text."""
    ports = getattr(job, "inputs", None) or {}
    values = {name: sdk.input_value(port) for name, port in ports.items()}
    literals = {name: each for name, each in values.items() if isinstance(each, str | int | float)}
    return shown_inputs(literals)


def metrics_of(client: MLClient, name: str) -> dict[str, float]:
    """The last value of each metric. Asks as azureml-mlflow does: a run's id is its job's name."""
    try:
        workspace = client.workspaces.get(client.workspace_name)
        address = workspace.mlflow_tracking_uri if workspace else None
        if not address:
            return {}
        management, _ = sdk.addresses()
        token = default_credential().get_token(f"{management.rstrip('/')}/.default").token
    except Exception as error:
        if failures.wire_error(error) is None:
            raise
        message = "the workspace does not give its tracking address"
        raise Unreadable(message, "look in the studio") from error
    address = address.replace("azureml://", "https://").replace("/mlflow/v1.0/", "/mlflow/v2.0/")
    server = Server(address.partition("?")[0], f"Bearer {token}")
    return dict(sorted(server.last_metrics(name).items()))
