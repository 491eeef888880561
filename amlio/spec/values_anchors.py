"""Tells a key such as `x-defaults: &defaults` from a key of the job that has an anchor too."""

from typing import Any

from amlio.spec.automl import AutoMLWork
from amlio.spec.job_kinds import JOB_CLASSES
from amlio.spec.shapes import PRIVATE_KEY_PREFIXES, key_meant
from amlio.syntax.anchors import holds_anchors
from amlio.syntax.document import Document

_JOB_KEYS = set(AutoMLWork.FIELDS).union(*(kind.FIELDS for kind in JOB_CLASSES.values()))
_TYPES_WITH_UNKNOWN_KEYS = ("import", "finetuning", "distillation")


def only_holds_anchors(file: Document, key: Any, job: Document) -> bool:
    """Whether a top-level key of the job, or of a values file for it, means nothing to Azure ML."""
    if key in _JOB_KEYS or not holds_anchors(file, (key,)):
        return False
    if job.data.get("type") in _TYPES_WITH_UNKNOWN_KEYS:
        return str(key).startswith(PRIVATE_KEY_PREFIXES)
    # A misspelt key must reach the job, where a rule reports it.
    return key_meant(key, sorted(_JOB_KEYS - file.data.keys())) is None
