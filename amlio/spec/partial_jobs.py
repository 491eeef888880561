"""Tells a values file from a job with a mistake, where the user has not said which it is."""

import re
from pathlib import Path
from typing import Any

from amlio.spec.command import CommandJob
from amlio.spec.job_kinds import job_class, read_job
from amlio.spec.shapes import Fault, key_meant
from amlio.spec.spots import Target
from amlio.syntax.document import Document

_WORDS_FOR_A_VARIANT = {
    *("dev", "development", "test", "ci", "qa", "uat", "stage", "staging", "prod", "production"),
    *("local", "debug", "smoke", "values", "override", "overrides"),
}
_FOLDERS = ("envs", "environments", "values", "overrides", "overlays", "variants")


def is_partial_job(document: Document) -> bool:
    """Whether a file with a job's keys is more likely a values file than a broken job."""
    if _has_nothing_to_run(document.data):
        return True
    if _removes_a_key(document):
        return _is_incomplete(document) or is_named_like_a_variant(document)
    # A job may be called test.yml, too.
    says_what_to_run = "code" in document.data and "command" in document.data
    return not says_what_to_run and is_named_like_a_variant(document) and _is_incomplete(document)


def _removes_a_key(document: Document) -> bool:
    """Whether a top-level key is `null`, for which only a values file has a use."""
    empty = (key for key, value in document.data.items() if value is None)
    return any(document.written((key,)) for key in empty)


def _has_nothing_to_run(data: dict[Any, Any]) -> bool:
    if "command" in data or any(key_meant(key, ["command"]) for key in data):
        return False
    if job_class(data) is not CommandJob:
        # Such a job states its `type`, and a values file has no need to.
        return not any(key == "type" or key_meant(key, ["type"]) for key in data)
    lacks_only_its_command = "code" in data and "environment" in data
    return not lacks_only_its_command


def is_named_like_a_variant(document: Document) -> bool:
    """Whether the file has a name such as `prod.yml`, `job.dev.yml` or `envs/eastus.yml`."""
    path = Path(document.start.file)
    words = re.split(r"[._-]", path.stem.lower())
    return document.base.name in _FOLDERS or not _WORDS_FOR_A_VARIANT.isdisjoint(words)


def _is_incomplete(document: Document) -> bool:
    job = read_job(document)
    if isinstance(job, CommandJob):
        if "environment" not in job and job.target is not Target.LOCAL:
            return True
        if any(port.path_key is None for port in job.data_inputs):
            return True
    return any(each.fault is Fault.MISSING_KEY for each in job.file.mismatches)
