"""Guesses from its `$schema` and its keys what kind of Azure ML file a YAML file is."""

import re
from functools import partial
from typing import Any

from amlio.diagnostics import closest
from amlio.spec.assets import Environment
from amlio.spec.ports import PATH_KEYS
from amlio.spec.shapes import key_meant
from amlio.spec.steps import is_prompt_flow
from amlio.syntax.document import Document
from amlio.syntax.trees import mapping_at

SCHEMA = re.compile(r"(?:azureml|amlio).*?(\w+?)(?:\.schema)?\.json")
KIND_OF_SCHEMA = {
    r".*job|command|sweep|pipeline": "job",
    r".*component": "component",
    r"environment": "environment",
    r"data(import)?": "data",
    r"(job)?schedule": "schedule",
}
_MARK_OF_TYPE = {
    "pipeline": ("jobs", "component"),
    "sweep": ("trial",),
    "spark": ("entry",),
    "automl": ("task",),
    "finetuning": ("task",),
    "distillation": ("data_generation_type",),
    "import": ("source",),
}
_WORK_KEYS = {"command", "jobs", "trial", "task", "entry"}
JOB_ONLY_KEYS = {"compute", "experiment_name", "settings", "limits", "identity", "services"}
_COMPONENT_ONLY_KEYS = {"version", "is_deterministic", "additional_includes"}
KEYS_OF_OTHER_TOOLS = {"endpoint_name", "apiVersion", "on", True}  # YAML reads `on` as true.
_DATA_TYPES = ("uri_file", "uri_folder", "mltable")
_AZURE_WORDS = re.compile(r"azureml:|\$\{\{ *(inputs|outputs|parent)\.|^ +image:|^amlio:", re.M)
_LOOKS_LIKE_A_JOB = re.compile(r"^(command|trial):|^type: *(pipeline|spark|automl)\b", re.M)


def kind_of_schema(address: object) -> str | None:
    found = SCHEMA.search(str(address))
    if found is None or "promptflow" in found[0]:
        return None
    named = found[1].lower()
    for pattern, kind in KIND_OF_SCHEMA.items():
        if re.fullmatch(pattern, named):
            return kind
    return None


def kind_of_broken(text: str) -> str | None:
    if schema := re.search(r"^\$schema:.*|\$schema=.*", text, re.M):
        return kind_of_schema(schema[0])
    return "job" if _LOOKS_LIKE_A_JOB.search(text) and _AZURE_WORDS.search(text) else None


def evident_kind(document: Document) -> str | None:
    """The kind that a file's `$schema` or keys leave no doubt about, if there is one."""
    data = document.data
    if "create_monitor" in data or "import_data" in data:
        return None
    stated = kind_of_schema(data.get("$schema"))
    # A file is often begun as a copy of another, with that one's $schema.
    if stated == "job" and data.keys() & _COMPONENT_ONLY_KEYS and _has_keys_of_a_component(data):
        return "component"
    if stated and stated != "job" and data.keys() & JOB_ONLY_KEYS and _has_keys_of_a_job(document):
        return "job"
    return stated or kind_by_keys(document)


def kind_by_keys(document: Document) -> str | None:
    data = document.data
    if data.keys() & KEYS_OF_OTHER_TOOLS or is_prompt_flow(data):
        return None
    if _has_keys_of_a_component(data):
        return "component" if _has_azure_words(document) else None
    if _has_keys_of_a_job(document):
        return "job"
    if _has_key_like(data, "create_job"):
        return "schedule"
    if str(data.get("type")).lower() in _DATA_TYPES and data.keys() >= {"name", "path"}:
        return "data"
    return "environment" if _has_keys_of_an_environment(data) else None


def likeliest_kind(data: dict[Any, Any]) -> str:
    """A guess at the kind of a file that the user named, whose keys may be misspelt."""
    has = partial(_has_key_like, data)
    if has("create_job", "trigger"):
        return "schedule"
    if has(*_WORK_KEYS, "code", "environment", "inputs", "outputs", "compute"):
        return "component" if declares_ports(data) else "job"
    if has("image", "build", "conda_file"):
        return "environment"
    return "data" if has("path") or data.get("type") in _DATA_TYPES else "job"


def _has_key_like(data: dict[Any, Any], *keys: str) -> bool:
    return any(key in keys or key_meant(key, list(keys)) for key in data)


def _has_azure_words(document: Document) -> bool:
    return bool(document.text and _AZURE_WORDS.search(document.text.content))


def _has_keys_of_a_job(document: Document) -> bool:
    data = document.data
    if declares_ports(data) or data.keys() & KEYS_OF_OTHER_TOOLS:
        return False
    if marks := _MARK_OF_TYPE.get(str(data.get("type"))):
        return any(key in data for key in marks)
    is_azure = _has_azure_words(document)
    others = len(data.keys() & {"environment", "compute", "code", "inputs", "outputs", "amlio"})
    if isinstance(data.get("command"), str):
        # Other tools have `command` and `environment` too, but there that holds variables.
        has_image = "image" in mapping_at(data, "environment")
        return (is_azure and others > 0) or has_image or bool(data.keys() & {"code", "compute"})
    # With no attempt at a command, more of the other keys are needed as evidence.
    is_attempted = "command" in data or closest("command", [str(key) for key in data], 0.8)
    return is_azure and others >= (1 if is_attempted else 3)


def _has_keys_of_a_component(data: dict[Any, Any]) -> bool:
    has_work = bool(data.keys() & _WORK_KEYS) or "environment" in data
    return has_work and declares_ports(data)


def declares_ports(data: dict[Any, Any]) -> bool:
    """Whether a file declares its inputs, as a component does, and does not give them values."""
    inputs = list(mapping_at(data, "inputs").values())
    ports = [each for each in inputs if isinstance(each, dict)]
    declared = [each for each in ports if each.keys().isdisjoint({*PATH_KEYS, "value"})]
    has_own_keys = bool(data.keys() & _COMPONENT_ONLY_KEYS) or data.get("type") == "parallel"
    if data.get("type") == "sweep" or len(declared) * 2 < len(inputs):
        return False
    is_stated = "component" in str(data.get("$schema")).lower()
    if data.keys() & JOB_ONLY_KEYS:  # The SDK passes over these in a component.
        return (has_own_keys or is_stated) and len(declared) == len(inputs) > 0
    is_named = "name" in data and (is_stated or bool(inputs))
    return has_own_keys or (is_named and len(declared) == len(inputs))


def _has_keys_of_an_environment(data: dict[Any, Any]) -> bool:
    if "image" in data and _has_key_like(data, "conda_file"):
        return data.keys().isdisjoint({"model", "code_configuration", "instance_type"})
    is_built = mapping_at(data, "build").keys() & {"path", "dockerfile_path"}
    has_no_other = data.keys() <= set(Environment.SHAPE.keys or ())
    return "name" in data and has_no_other and bool(is_built or isinstance(data.get("image"), str))
