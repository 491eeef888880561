"""Tells Azure ML's files from the other YAML in a repository, and from each other."""

import json
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from amlio.diagnostics import InvalidJob, Position, closest, shown
from amlio.spec.assets import DataAsset, Environment
from amlio.spec.mltable import FILE_NAME, MLTable, load_table
from amlio.spec.ports import PATH_KEYS
from amlio.spec.shapes import key_meant
from amlio.spec.steps import is_prompt_flow
from amlio.syntax.document import Document, load_document
from amlio.syntax.text import MAX_FILE_BYTES
from amlio.syntax.trees import mapping_at
from amlio.vocabulary.modes import MODEL_TYPES
from amlio.vocabulary.references import COMPONENTS, DATA, ENVIRONMENTS, MODELS

_SKIPPED_FOLDERS = {".git", ".hg", ".tox", "__pycache__", "node_modules", "site-packages"}
_SCHEMA = re.compile(r"(?:azureml|amlio).*?(\w+?)(?:\.schema)?\.json")
_KIND_OF_SCHEMA = {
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
_JOB_ONLY_KEYS = {"compute", "experiment_name", "settings", "limits", "identity", "services"}
_COMPONENT_ONLY_KEYS = {"version", "is_deterministic", "additional_includes"}
_ASSET_OF_KIND = {"component": COMPONENTS, "environment": ENVIRONMENTS, "data": DATA}
_KEYS_OF_OTHER_TOOLS = {"endpoint_name", "apiVersion", "on", True}  # YAML reads `on` as true.
_DATA_TYPES = ("uri_file", "uri_folder", "mltable")
_MAY_BE_OURS = re.compile(
    "command|azureml|amlio|environment|image|build|mltable|(?i:create_?job)|(?i:uri_f)|spark"
)
_AZURE_WORDS = re.compile(r"azureml:|\$\{\{ *(inputs|outputs|parent)\.|^ +image:|^amlio:", re.M)
_LOOKS_LIKE_A_JOB = re.compile(r"^(command|trial):|^type: *(pipeline|spark|automl)\b", re.M)


class BrokenFile(Exception):
    """A file that cannot be read, and is evidently meant for Azure ML."""

    def __init__(self, kind: str, error: InvalidJob) -> None:
        self.kind, self.error = kind, error


def yaml_files(folder: Path, is_skipped: Callable[[Path], bool] | None = None) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
        if is_skipped:
            folders[:] = [name for name in folders if not is_skipped(Path(parent, name))]
        paths = (
            Path(parent, name) for name in sorted(names) if name.lower().endswith((".yml", ".yaml"))
        )
        yield from filter(os.path.isfile, paths)


def load_job_file(path: Path) -> Document:
    document = load_document(path)
    _refuse_by_schema(document, kinds=("job",))
    return document


def refuse_unless_a_job(document: Document, at: Position) -> None:
    """Raises InvalidJob if a file is evidently not a job. `at` is where the file is named."""
    kind = _evident_kind(document)
    if kind not in ("job", None):
        article = "an" if kind == "environment" else "a"
        message = f"this looks like {article} {kind} file, not a job"
        raise InvalidJob.at(at, "not-a-job", message, "name a job file")


def load_named(path: Path) -> tuple[str, Document]:
    """A file that the user named, and its kind. In doubt, it is a job."""
    if path.name == FILE_NAME:
        return _load_table(path)
    document = load_document(path)
    _refuse_by_schema(document, kinds=tuple(_KIND_OF_SCHEMA.values()))
    return _evident_kind(document) or _likeliest_kind(document.data), document


def load_if_ours(path: Path) -> tuple[str, Document] | None:
    """A file that a search of a folder found, and its kind. None if it may not be Azure ML's."""
    if path.name == FILE_NAME and os.path.isfile(path):
        return _load_table(path)
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES)
    except OSError:
        return None
    text = raw.decode(json.detect_encoding(raw), "replace").replace("\r", "\n")
    if not _MAY_BE_OURS.search(text):
        return None
    try:
        document = load_document(path)
    except InvalidJob as error:
        if kind := _kind_of_broken(text):
            raise BrokenFile(kind, error) from error
        return None
    schema = str(document.data.get("$schema") or "")
    is_of_any_asset = re.search(r"azureml.*/(asset|dataset)\.schema", schema)
    if schema and not is_of_any_asset and not _kind_of_schema(schema):
        return None
    kind = _evident_kind(document)
    return (kind, document) if kind else None


def asset_kinds(document: Document) -> tuple[str, ...]:
    """The kinds of asset that a file could be registered as.

    The file already has the name that is sought, so this needs less evidence than `load_if_ours`.
    """
    data = document.data
    stated = _SCHEMA.search(str(data.get("$schema")))
    if (stated and stated[1].lower() == "model") or data.get("type") in MODEL_TYPES:
        return (MODELS,) if "path" in data else ()
    kind = _evident_kind(document)
    if kind in _ASSET_OF_KIND:
        return (_ASSET_OF_KIND[kind],)
    if "path" in data and data.keys() <= set(DataAsset.SHAPE.keys or ()):
        return (DATA, MODELS)  # Each has a `type` that may be left out.
    if "$schema" in data or data.keys() & (_JOB_ONLY_KEYS | _KEYS_OF_OTHER_TOOLS):
        return ()
    # Without inputs, a component reads like a job.
    has_work = data.keys() >= {"command", "environment"} or data.get("type") == "pipeline"
    has_values = bool(data.get("inputs")) and not _declares_ports(data)
    return (COMPONENTS,) if has_work and not has_values else ()


def _load_table(path: Path) -> tuple[str, Document]:
    try:
        return MLTable.KIND, load_table(path)
    except InvalidJob as error:
        raise BrokenFile(MLTable.KIND, error) from error


def _refuse_by_schema(document: Document, kinds: tuple[str, ...]) -> None:
    schema = _SCHEMA.search(str(document.data.get("$schema")))
    if schema is None or _kind_of_schema(schema[0]) in kinds:
        return
    if _kind_by_keys(document) not in kinds:
        message = f"its $schema says that this is a {shown(schema[1])}, not a job"
        fix = "name a job file"
        if len(kinds) > 1:
            fix = "name a job, component, environment, data asset or schedule"
        raise InvalidJob.at(document.position(("$schema",)), "not-a-job", message, fix)


def _kind_of_schema(address: object) -> str | None:
    found = _SCHEMA.search(str(address))
    if found is None or "promptflow" in found[0]:
        return None
    named = found[1].lower()
    for pattern, kind in _KIND_OF_SCHEMA.items():
        if re.fullmatch(pattern, named):
            return kind
    return None


def _kind_of_broken(text: str) -> str | None:
    if schema := re.search(r"^\$schema:.*|\$schema=.*", text, re.M):
        return _kind_of_schema(schema[0])
    return "job" if _LOOKS_LIKE_A_JOB.search(text) and _AZURE_WORDS.search(text) else None


def _evident_kind(document: Document) -> str | None:
    """The kind that a file's `$schema` or keys leave no doubt about, if there is one."""
    data = document.data
    if "create_monitor" in data or "import_data" in data:
        return None
    stated = _kind_of_schema(data.get("$schema"))
    # A file is often begun as a copy of another, with that one's $schema.
    if stated == "job" and data.keys() & _COMPONENT_ONLY_KEYS and _has_keys_of_a_component(data):
        return "component"
    if stated and stated != "job" and data.keys() & _JOB_ONLY_KEYS and _has_keys_of_a_job(document):
        return "job"
    return stated or _kind_by_keys(document)


def _kind_by_keys(document: Document) -> str | None:
    data = document.data
    if data.keys() & _KEYS_OF_OTHER_TOOLS or is_prompt_flow(data):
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


def _likeliest_kind(data: dict[Any, Any]) -> str:
    """A guess at the kind of a file that the user named, whose keys may be misspelt."""
    has = partial(_has_key_like, data)
    if has("create_job", "trigger"):
        return "schedule"
    if has(*_WORK_KEYS, "code", "environment", "inputs", "outputs", "compute"):
        return "component" if _declares_ports(data) else "job"
    if has("image", "build", "conda_file"):
        return "environment"
    return "data" if has("path") or data.get("type") in _DATA_TYPES else "job"


def _has_key_like(data: dict[Any, Any], *keys: str) -> bool:
    return any(key in keys or key_meant(key, list(keys)) for key in data)


def _has_azure_words(document: Document) -> bool:
    return bool(document.text and _AZURE_WORDS.search(document.text.content))


def _has_keys_of_a_job(document: Document) -> bool:
    data = document.data
    if _declares_ports(data) or data.keys() & _KEYS_OF_OTHER_TOOLS:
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
    return has_work and _declares_ports(data)


def _declares_ports(data: dict[Any, Any]) -> bool:
    """Whether a file declares its inputs, as a component does, and does not give them values."""
    inputs = list(mapping_at(data, "inputs").values())
    ports = [each for each in inputs if isinstance(each, dict)]
    declared = [each for each in ports if each.keys().isdisjoint({*PATH_KEYS, "value"})]
    has_own_keys = bool(data.keys() & _COMPONENT_ONLY_KEYS) or data.get("type") == "parallel"
    if data.get("type") == "sweep" or len(declared) * 2 < len(inputs):
        return False
    is_stated = "component" in str(data.get("$schema")).lower()
    if data.keys() & _JOB_ONLY_KEYS:  # The SDK passes over these in a component.
        return (has_own_keys or is_stated) and len(declared) == len(inputs) > 0
    is_named = "name" in data and (is_stated or bool(inputs))
    return has_own_keys or (is_named and len(declared) == len(inputs))


def _has_keys_of_an_environment(data: dict[Any, Any]) -> bool:
    if "image" in data and _has_key_like(data, "conda_file"):
        return data.keys().isdisjoint({"model", "code_configuration", "instance_type"})
    is_built = mapping_at(data, "build").keys() & {"path", "dockerfile_path"}
    has_no_other = data.keys() <= set(Environment.SHAPE.keys or ())
    return "name" in data and has_no_other and bool(is_built or isinstance(data.get("image"), str))
