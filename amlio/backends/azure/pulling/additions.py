"""Takes out of a job's record what Azure ML, MLflow and amlio added to the user's request."""

from amlio.backends.azure.backend import SUBMISSION_PROPERTY
from amlio.syntax.trees import mapping_at
from amlio.workspace.replies import Reply

_STATE_FIELDS = ("status", "isArchived", "parameters", "sourceJobId", "provisioningState")
"""`parameters` holds what the script logged."""
_OWN_SERVICES = ("Studio", "Tracking")
_SERVICE_STATE_FIELDS = ("endpoint", "status", "errorMessage")

# Tags and properties that describe the earlier run. Azure publishes no list: these were seen.
_RUN_PREFIXES = ("_aml_system", "mlflow.", "azureml.git.", "azureml.pipeline", "azureml.default")
_RUN_PROPERTIES = {
    *(SUBMISSION_PROPERTY, "ContentSnapshotId", "ProcessInfoFile", "ProcessStatusFile"),
    *("StartTimeUtc", "EndTimeUtc", "runTemplate"),
    *("_azureml.ComputeTargetType", "_azureml.ClusterName", "azureml.runsource"),
    *("azureml.parameters", "azureml.DevPlatv2", "azureml.DatasetAccessMode"),
    *("azureml.continue_on_step_failure", "azureml.continue_on_failed_optional_input"),
    *("azureml.enforceRerun", "azureml.SourceComponentId"),
}
_RUN_PROPERTIES_BY_TYPE = {
    "Pipeline": {"runSource", "runType"},
    "Sweep": {
        *("primary_metric_config", "resume_from", "platform", "user_agent", "space_size", "score"),
        *("best_child_run_id", "best_metric_status", "best_data_container_id"),
    },
}
_AZURES_PREFIXES = ("_azureml.", "azureml.")
"""Some labels of this form are switches that a user set, so those not known above are named."""
_DEFAULT_RESOURCES = (("instanceCount", 1), ("shmSize", "2g"))
_NO_SNAPSHOT = (None, "", "00000000-0000-0000-0000-000000000000")


def without_additions(record: Reply, name: str) -> tuple[Reply, list[str]]:
    """The request that the job was made from, as far as it can be told, and notes for the user."""
    request = {key: value for key, value in record.items() if key not in _STATE_FIELDS}
    notes = []
    for section in ("tags", "properties"):
        request[section], doubtful = _users_labels(record, section)
        if doubtful:
            notes.append(f"these {section} look like Azure ML's own, and are left out: {doubtful}")
    request["services"] = _users_services(record)

    if request.get("displayName") == name:  # The default, which is to follow the new name.
        del request["displayName"]
    if request.get("computeId", "").endswith("/computes/"):  # How Azure writes serverless.
        del request["computeId"]
    if mapping_at(request, "queueSettings").get("jobTier") == "Null":
        settings = request["queueSettings"].items()
        request["queueSettings"] = {key: value for key, value in settings if key != "jobTier"}
    if record["jobType"] == "AutoML":
        # The SDK misspells an AutoML job's resources as it sends them, so it gets none needlessly.
        resources = mapping_at(record, "resources").items()
        request["resources"] = dict(item for item in resources if item not in _DEFAULT_RESOURCES)
    if record["jobType"] == "Pipeline" and "componentId" in record:
        request.pop("jobs", None)  # They are the component's.

    had_code = mapping_at(record, "properties").get("ContentSnapshotId") not in _NO_SNAPSHOT
    if record["jobType"] == "Command" and had_code and "codeId" not in record:
        notes.append("the job had code, but Azure ML does not give it; set `code` to a folder")
    return request, notes


def _users_labels(record: Reply, section: str) -> tuple[dict[str, str | None], str]:
    """The tags or properties to keep, and a list of those that may have been the user's too."""
    job_type = record["jobType"]
    # AutoML writes dozens of both, under ordinary names, once it has started.
    is_filled_by_automl = job_type == "AutoML" and "runTemplate" in mapping_at(record, "properties")
    run_properties = _RUN_PROPERTIES | _RUN_PROPERTIES_BY_TYPE.get(job_type, set())
    kept, doubtful = {}, []
    for key, value in mapping_at(record, section).items():
        if key.startswith(_RUN_PREFIXES) or (section == "properties" and key in run_properties):
            continue
        # A distillation job keeps its own settings in properties with Azure's prefix.
        has_azures_prefix = key.startswith(_AZURES_PREFIXES) and job_type != "FineTuning"
        if has_azures_prefix or is_filled_by_automl:
            doubtful.append(key)
        else:
            kept[key] = value
    return kept, ", ".join(doubtful)


def _users_services(record: Reply) -> Reply:
    is_ray = mapping_at(record, "distribution").get("distributionType") == "Ray"
    services = {}
    for name, service in mapping_at(record, "services").items():
        if service.get("jobServiceType") in _OWN_SERVICES or (is_ray and name == "ray-dashboard"):
            continue
        services[name] = {
            key: value for key, value in service.items() if key not in _SERVICE_STATE_FIELDS
        }
    return services
