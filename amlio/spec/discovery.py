"""Tells job files from the other YAML in a repository."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from amlio.diagnostics import InvalidJob, closest, shown
from amlio.syntax.document import Document, load_document
from amlio.syntax.text import MAX_FILE_BYTES
from amlio.syntax.trees import mapping_at

_SKIPPED_FOLDERS = {".git", ".hg", ".tox", "__pycache__", "node_modules", "site-packages"}
_AZURE_SCHEMA = re.compile(r"azuremlschemas.*/(\w+)\.schema\.json")
_JOB_SCHEMA = re.compile(r"job(\.schema)?\.json", re.I)
_MARK_OF_TYPE = {
    "pipeline": ("jobs", "component"),
    "sweep": ("trial",),
    "spark": ("entry",),
    "automl": ("task",),
    "finetuning": ("task",),
    "distillation": ("data_generation_type",),
    "import": ("source",),
}
_AZURE_WORDS = re.compile(r"azureml:|\$\{\{ *(inputs|outputs|parent)\.|^ +image:|^amlio:", re.M)
_LOOKS_LIKE_A_JOB = re.compile(r"^(command|trial):|^type: *(pipeline|spark|automl)\b", re.M)


def load_job_file(path: Path) -> Document:
    document = load_document(path)
    kind = _AZURE_SCHEMA.search(str(document.data.get("$schema")))
    if kind and not _JOB_SCHEMA.search(kind[0]) and not _has_keys_of_a_job(document):
        message = f"its $schema says that this is a {shown(kind[1])}, not a job"
        raise InvalidJob.at(
            document.position(("$schema",)), "not-a-job", message, "name a job file"
        )
    return document


def yaml_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
        paths = (
            Path(parent, name) for name in sorted(names) if name.lower().endswith((".yml", ".yaml"))
        )
        yield from filter(os.path.isfile, paths)


def load_if_job(path: Path) -> Document | None:
    """Raises InvalidJob only for a file that is broken and is evidently meant as a job."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES)
    except OSError:
        return None
    text = raw.decode(json.detect_encoding(raw), "replace").replace("\r", "\n")
    if not re.search("command|azureml|environment", text):
        return None
    try:
        document = load_document(path)
    except InvalidJob:
        schema = re.search(r"^\$schema:.*|\$schema=.*", text, re.M)
        if schema and _JOB_SCHEMA.search(schema[0]):
            raise
        if not schema and _LOOKS_LIKE_A_JOB.search(text) and _AZURE_WORDS.search(text):
            raise
        return None
    if schema_url := document.data.get("$schema"):
        is_azure = re.search("azureml|amlio", str(schema_url))
        return document if is_azure and _JOB_SCHEMA.search(str(schema_url)) else None
    return document if _has_keys_of_a_job(document) else None


def _has_keys_of_a_job(document: Document) -> bool:
    data = document.data
    if _is_component(document) or data.keys() & {"endpoint_name", "apiVersion", "on", True}:
        return False
    if marks := _MARK_OF_TYPE.get(str(data.get("type"))):
        return any(key in data for key in marks)
    is_azure = bool(document.text and _AZURE_WORDS.search(document.text.content))
    others = len(data.keys() & {"environment", "compute", "code", "inputs", "outputs", "amlio"})
    if isinstance(data.get("command"), str):
        # Other tools have `command` and `environment` too, but there that holds variables.
        has_image = "image" in mapping_at(data, "environment")
        return (is_azure and others > 0) or has_image or bool(data.keys() & {"code", "compute"})
    attempted = "command" in data or closest("command", [str(key) for key in data], 0.8)
    return is_azure and others > (0 if attempted else 2)


def _is_component(document: Document) -> bool:
    data = document.data
    if data.keys() & {"version", "is_deterministic", "additional_includes"}:
        return True
    inputs = list(mapping_at(data, "inputs").values())
    bound = ("path", "replicas", "shards", "paths", "value")
    unbound = all(isinstance(each, dict) and each.keys().isdisjoint(bound) for each in inputs)
    named = "name" in data and not data.keys() & {"compute", "experiment_name", "settings"}
    schema = str(data.get("$schema")).lower()
    return named and unbound and ("component" in schema or bool(inputs))
