"""What Azure ML answers about a job: the request, with defaults, nulls and state added.

The shapes follow the sessions that azure-ai-ml's own tests recorded against the service.
"""

import copy
import json

_NULLS = ("description", "identity", "componentId", "notificationSetting", "secretsConfiguration")
_OUTPUT_NULLS = ("description", "uri", "assetName", "assetVersion", "autoDeleteSetting")
_SERVICE_NULLS = ("port", "endpoint", "status", "errorMessage", "properties", "nodes")
_SNAPSHOT = "5a1f0c3e-7b1d-4c55-9a60-0d2f6f4e8b11"


def as_recorded(root, name, request):
    """The `properties` of the reply to a GET of the job, but for its status."""
    job = dict.fromkeys(_NULLS) | {"tags": {}, "properties": {}} | with_defaults(request)
    job.setdefault("computeId", f"{root}/computes/")  # That is how serverless comes back.
    job["services"] = _services(name, job)
    job["outputs"] = {
        key: dict.fromkeys(_OUTPUT_NULLS) | port for key, port in job.get("outputs", {}).items()
    }
    if job["jobType"] in ("Command", "Sweep", "Spark"):
        logs = f"azureml://datastores/workspaceartifactstore/ExperimentRun/dcid.{name}"
        job["outputs"]["default"] = {
            "jobOutputType": "uri_folder",
            "mode": "ReadWriteMount",
            "uri": logs,
        }
    tags, properties = _labels(job)
    job["tags"], job["properties"] = (
        (job["tags"] or {}) | tags,
        (job["properties"] or {}) | properties,
    )
    if job["jobType"] == "Command":
        job |= {"parameters": {"logged_by_the_script": "1"}, "autologgerSettings": None}
    return job


def with_defaults(request):
    """The request with the values that the service gives to what was left unsaid."""
    job = copy.deepcopy(request)
    for port in (job.get("inputs") or {}).values():
        if "uri" in port:
            port.setdefault("mode", "ReadOnlyMount")
    for port in (job.get("outputs") or {}).values():
        port.setdefault("mode", "ReadWriteMount")
    if job["jobType"] in ("Command", "AutoML"):
        job["resources"] = {"instanceCount": 1, "shmSize": "2g"} | job.get("resources", {})
    if job["jobType"] == "Sweep" and job["samplingAlgorithm"]["samplingAlgorithmType"] == "Random":
        job["samplingAlgorithm"]["rule"] = job["samplingAlgorithm"].get("rule", "random").title()
    for holder in (job, job.get("trial", {})):
        variables = holder.get("environmentVariables") or {}
        for key, value in variables.items():
            variables[key] = value if isinstance(value, str) else json.dumps(value)
    return job


def _services(name, job):
    services = {
        key: service | {"endpoint": f"https://{key}.nodes.example", "status": "Running"}
        for key, service in (job.get("services") or {}).items()
    }
    if (job.get("distribution") or {}).get("distributionType") == "Ray":
        services["ray-dashboard"] = {"jobServiceType": "Custom", "port": 8265}
    services["Tracking"] = {"jobServiceType": "Tracking", "endpoint": "azureml://tracking.example"}
    services["Studio"] = {
        "jobServiceType": "Studio",
        "endpoint": f"https://ml.azure.com/runs/{name}",
    }
    return {key: dict.fromkeys(_SERVICE_NULLS) | service for key, service in services.items()}


def _labels(job):
    """The tags and the properties that the service adds."""
    if job["jobType"] == "Command":
        return {"_aml_system_ComputeTargetStatus": '{"AllocationState":"steady"}'}, {
            "_azureml.ComputeTargetType": "amlctrain",
            "ContentSnapshotId": _SNAPSHOT if job.get("codeId") else None,
            "ProcessInfoFile": "azureml-logs/process_info.json",
            "ProcessStatusFile": "azureml-logs/process_status.json",
        }
    if job["jobType"] == "Sweep":
        return {"_aml_system_all_jobs_generated": "false"}, {
            "primary_metric_config": json.dumps(job["objective"]),
            "resume_from": "null",
            "runTemplate": "HyperDrive",
            "azureml.runsource": "hyperdrive",
            "platform": "AML",
            "ContentSnapshotId": _SNAPSHOT,
            "user_agent": "managementfrontend",
        }
    if job["jobType"] == "Pipeline":
        return {}, {
            "azureml.DevPlatv2": "true",
            "azureml.runsource": "azureml.PipelineRun",
            "azureml.parameters": "{}",
            "azureml.pipelineComponent": "pipelinerun",
            "runSource": "MFE",
            "runType": "HTTP",
        }
    return {}, {}
