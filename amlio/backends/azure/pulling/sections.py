"""Translates the sections that jobs and the steps of a pipeline share.

A job's record spells their keys in camel case, and a step in snake case. Each function takes
either, and picks the keys that a job file has. `losses` names any other.
"""

from collections.abc import Callable
from typing import Any

from amlio.backends.azure.pulling.values import (
    literal,
    reference,
    seconds,
    snake_case,
    without_empty,
)
from amlio.syntax.trees import mapping_at
from amlio.vocabulary.references import DATA, MODELS
from amlio.workspace.locating import Workspace
from amlio.workspace.replies import Reply

Section = dict[str, Any]

_MODES = {"ReadOnlyMount": "ro_mount", "ReadWriteMount": "rw_mount"}
_TYPES = {"ml_table": "mltable", "ml_flow_model": "mlflow_model"}
_PRIORITIES = {1: "low", 2: "medium", 3: "high"}
_SERVICE_PROPERTIES = {"logDir": "log_dir", "sshPublicKeys": "ssh_public_keys"}


def shared_sections(holder: Reply, workspace: Workspace) -> Section:
    """The shared sections that a job, trial or step has, under their keys in a job file."""
    given = _snake_keys(holder)
    inputs = {name: as_input(port, workspace) for name, port in mapping_at(given, "inputs").items()}
    translated = {
        "inputs": {name: value for name, value in inputs.items() if value is not None},
        "outputs": {name: _output(port) for name, port in mapping_at(given, "outputs").items()},
        "environment_variables": given.get("environment_variables"),
        "services": {name: _service(each) for name, each in mapping_at(given, "services").items()},
    }
    for key, translate in _TRANSLATIONS.items():
        value = given.get(key)
        # A step may bind a whole section to an input of its pipeline.
        translated[key] = translate(_snake_keys(value)) if isinstance(value, dict) else value
    return without_empty(translated)


def as_input(port: Reply, workspace: Workspace) -> Any:
    port = _snake_keys(port)
    mode = _mode(port)
    if "uri" not in port:
        value = port.get("value")
        return {"path": value, "mode": mode} if mode else literal(value)
    data_type = _data_type(port.get("job_input_type"))
    # The SDK looks for the short name of any other type among the data assets.
    kind = MODELS if data_type in ("mlflow_model", "custom_model") else DATA
    path = reference(port["uri"], kind, workspace)
    return without_empty({"type": data_type, "path": path, "mode": mode})


def _output(port: Reply) -> Any:
    port = _snake_keys(port)
    fields = {
        "type": _data_type(port.get("job_output_type")),
        "path": port.get("uri") or port.get("value"),
        "mode": _mode(port),
        "name": port.get("asset_name") or port.get("name"),
    }
    fields = without_empty(fields)
    is_plain_binding = "value" in port and list(fields) == ["path"]
    return port["value"] if is_plain_binding else fields


def _mode(port: Reply) -> str | None:
    mode = port.get("mode")
    return _MODES.get(mode, snake_case(mode)) if mode else None


def _data_type(word: str | None) -> str | None:
    """A type as a job file spells it. Azure writes both `mlflow_model` and `MLFlowModel`."""
    return _TYPES.get(snake_case(word), snake_case(word)) if word else None


def _service(service: Reply) -> Section:
    service = _snake_keys(service)
    properties = dict(service.get("properties") or {})
    fields = {"type": snake_case(service.get("job_service_type", "custom"))}
    for name, key in _SERVICE_PROPERTIES.items():
        if name in properties:
            fields[key] = properties.pop(name)
    nodes = "all" if service.get("nodes") else None
    return without_empty(
        {**fields, "port": service.get("port"), "nodes": nodes, "properties": properties}
    )


def _resources(given: Reply) -> Section:
    fields = _picked(
        given,
        *("instance_count", "max_instance_count", "instance_type", "instance_types", "locations"),
        *("shm_size", "docker_args", "runtime_version", "properties"),
    )
    if given.get("docker_args_list"):
        fields["docker_args"] = given["docker_args_list"]
    return fields


def _distribution(given: Reply) -> Section:
    kind = given.get("distribution_type") or given.get("type", "")
    return {"type": kind.lower()} | _picked(
        given,
        *("process_count_per_instance", "worker_count", "parameter_server_count"),
        *("port", "address", "include_dashboard", "dashboard_port"),
        *("head_node_additional_args", "worker_node_additional_args"),
    )


def _identity(given: Reply) -> Section:
    kind = given.get("identity_type") or given.get("type", "")
    fields = {"type": snake_case(kind)} | _picked(given, "client_id", "object_id")
    return without_empty(fields | {"msi_resource_id": given.get("resource_id")})


def _limits(given: Reply) -> Section:
    fields = _picked(
        given,
        *("max_total_trials", "max_concurrent_trials", "max_iteration_count"),
        *("timeout", "trial_timeout"),
    )
    return {key: seconds(value) for key, value in fields.items()}


def _queue_settings(given: Reply) -> Section:
    tier, priority = given.get("job_tier"), given.get("priority")
    return without_empty(
        {"job_tier": tier and snake_case(tier), "priority": _PRIORITIES.get(priority or 0)}
    )


def _early_termination(given: Reply) -> Section:
    kind = given.get("policy_type") or given.get("type", "")
    fields = _picked(given, "evaluation_interval", "delay_evaluation", "truncation_percentage")
    # A bandit policy has one of these, and Azure writes the other as 0.
    slack = {key: given[key] for key in ("slack_factor", "slack_amount") if given.get(key)}
    return {"type": snake_case(kind)} | fields | slack


def _entry(given: Reply) -> Section:
    return _picked(given, "file", "class_name")


_TRANSLATIONS: dict[str, Callable[[Reply], Section]] = {
    "entry": _entry,
    "resources": _resources,
    "distribution": _distribution,
    "identity": _identity,
    "limits": _limits,
    "early_termination": _early_termination,
    "queue_settings": _queue_settings,
}
SHARED_KEYS = ("inputs", "outputs", "environment_variables", "services", *_TRANSLATIONS)


def _snake_keys(fields: Reply) -> Reply:
    return {snake_case(key): value for key, value in fields.items()}


def _picked(fields: Reply, *keys: str) -> Section:
    return without_empty({key: fields.get(key) for key in keys})
