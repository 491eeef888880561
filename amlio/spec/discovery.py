"""Finds and loads Azure ML's files among the other YAML in a repository."""

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from amlio.diagnostics import InvalidJob, Position, shown
from amlio.spec.assets import DataAsset
from amlio.spec.guessing import (
    JOB_ONLY_KEYS,
    KEYS_OF_OTHER_TOOLS,
    KIND_OF_SCHEMA,
    SCHEMA,
    declares_ports,
    evident_kind,
    kind_by_keys,
    kind_of_broken,
    kind_of_schema,
    likeliest_kind,
)
from amlio.spec.mltable import FILE_NAME, MLTable, load_table
from amlio.syntax.document import Document, load_document
from amlio.syntax.text import MAX_FILE_BYTES
from amlio.vocabulary.modes import MODEL_TYPES
from amlio.vocabulary.references import COMPONENTS, DATA, ENVIRONMENTS, MODELS

_SKIPPED_FOLDERS = {".git", ".hg", ".tox", "__pycache__", "node_modules", "site-packages"}
_ASSET_OF_KIND = {"component": COMPONENTS, "environment": ENVIRONMENTS, "data": DATA}
_MAY_BE_OURS = re.compile(
    "command|azureml|amlio|environment|image|build|mltable|(?i:create_?job)|(?i:uri_f)|spark"
)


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
    kind = evident_kind(document)
    if kind not in ("job", None):
        article = "an" if kind == "environment" else "a"
        message = f"this looks like {article} {kind} file, not a job"
        raise InvalidJob.at(at, "not-a-job", message, "name a job file")


def load_named(path: Path) -> tuple[str, Document]:
    """A file that the user named, and its kind. In doubt, it is a job."""
    if path.name == FILE_NAME:
        return _load_table(path)
    document = load_document(path)
    _refuse_by_schema(document, kinds=tuple(KIND_OF_SCHEMA.values()))
    return evident_kind(document) or likeliest_kind(document.data), document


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
        if kind := kind_of_broken(text):
            raise BrokenFile(kind, error) from error
        return None
    schema = str(document.data.get("$schema") or "")
    is_of_any_asset = re.search(r"azureml.*/(asset|dataset)\.schema", schema)
    if schema and not is_of_any_asset and not kind_of_schema(schema):
        return None
    kind = evident_kind(document)
    return (kind, document) if kind else None


def asset_kinds(document: Document) -> tuple[str, ...]:
    """The kinds of asset that a file could be registered as.

    The file already has the name that is sought, so this needs less evidence than `load_if_ours`.
    """
    data = document.data
    stated = SCHEMA.search(str(data.get("$schema")))
    if (stated and stated[1].lower() == "model") or data.get("type") in MODEL_TYPES:
        return (MODELS,) if "path" in data else ()
    kind = evident_kind(document)
    if kind in _ASSET_OF_KIND:
        return (_ASSET_OF_KIND[kind],)
    if "path" in data and data.keys() <= set(DataAsset.SHAPE.keys or ()):
        return (DATA, MODELS)  # Each has a `type` that may be left out.
    if "$schema" in data or data.keys() & (JOB_ONLY_KEYS | KEYS_OF_OTHER_TOOLS):
        return ()
    # Without inputs, a component reads like a job.
    has_work = data.keys() >= {"command", "environment"} or data.get("type") == "pipeline"
    has_values = bool(data.get("inputs")) and not declares_ports(data)
    return (COMPONENTS,) if has_work and not has_values else ()


def _load_table(path: Path) -> tuple[str, Document]:
    try:
        return MLTable.KIND, load_table(path)
    except InvalidJob as error:
        raise BrokenFile(MLTable.KIND, error) from error


def _refuse_by_schema(document: Document, kinds: tuple[str, ...]) -> None:
    schema = SCHEMA.search(str(document.data.get("$schema")))
    if schema is None or kind_of_schema(schema[0]) in kinds:
        return
    if kind_by_keys(document) not in kinds:
        message = f"its $schema says that this is a {shown(schema[1])}, not a job"
        fix = "name a job file"
        if len(kinds) > 1:
            fix = "name a job, component, environment, data asset or schedule"
        raise InvalidJob.at(document.position(("$schema",)), "not-a-job", message, fix)
