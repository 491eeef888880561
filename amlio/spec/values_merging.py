"""`--values FILE`: lays a partial job over a job, as JSON Merge Patch (RFC 7386) does.

Mappings are merged key by key, `null` removes a key, and any other value replaces the old one.
The merged document remembers which file gave each value, so that findings point there.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from amlio.diagnostics import Finding, InvalidJob, Position, Route, Severity
from amlio.spec.values_anchors import only_holds_anchors
from amlio.spec.values_mistakes import (
    Change,
    keys_of_the_old_type,
    mistakes_in,
    mistakes_in_an_anchor_key,
)
from amlio.spec.values_paths import with_paths_from
from amlio.syntax.document import Document
from amlio.syntax.secret_values import remember_values
from amlio.syntax.trees import longest_start_in

T = TypeVar("T")


def with_values(job: Document, values_files: Iterable[Document]) -> Document:
    """The job with each file laid over it in turn. Raises InvalidJob if one does not fit."""
    for values in values_files:
        job = with_paths_from(values, _Merge(job, values).document())
    remember_values(job.data)  # One file may say that a value in another is a secret.
    # After a refused merge, the job is not what was meant, so checking it would mislead.
    if any(finding.rule == "invalid-override" for finding in job.findings):
        errors = [finding for finding in job.findings if finding.severity is Severity.ERROR]
        raise InvalidJob([finding.redacted() for finding in errors])
    return job


class _Merge:
    """Lays one values file over a job. Nothing is changed in place, since aliases share values."""

    def __init__(self, job: Document, values: Document) -> None:
        self._job, self._values = job, values
        self._changed: dict[Route, Document] = {}
        self._added: dict[Route, Position] = {}
        self._findings: list[Finding] = []

    def document(self) -> Document:
        job, values = self._job, self._values
        given = {key: value for key, value in values.data.items() if self._is_for_the_job(key)}
        for key in values.data:
            if key not in given and key != "$schema":
                self._findings += mistakes_in_an_anchor_key(Change(job, values, (key,)))
        data = self._merged((), job.data, given)
        return replace(
            job,
            data=data,
            values_files=(*job.values_files, values),
            given_by=self._still_true(job.given_by) | self._changed,
            changes=(*job.changes, *self._changed),
            added=self._still_true(job.added) | self._added,
            findings=(*job.findings, *self._findings),
        )

    def _is_for_the_job(self, key: Any) -> bool:
        """False for `$schema` and keys such as `x-gpu: &gpu`, which serve only the values file."""
        return key != "$schema" and not only_holds_anchors(self._values, key, self._job)

    def _merged(self, route: Route, old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
        merged = dict(old)
        for key in keys_of_the_old_type(route, old, new):
            del merged[key]
            self._changed[(*route, key)] = self._values
        for key, value in new.items():
            child = (*route, key)
            self._findings += mistakes_in(Change(self._job, self._values, child))
            if isinstance(value, dict) and isinstance(old.get(key), dict):
                merged[key] = self._merged(child, old[key], value)
            elif value is not None:
                merged[key] = _without_nulls(value)
                self._changed[child] = self._values
                # A name that an earlier file made up is no more right for being repeated.
                if key not in old or child in self._job.added:
                    self._added[child] = self._values.position(child, key=True)
            elif key in old:
                del merged[key]
                self._changed[child] = self._values
        return merged

    def _still_true(self, records: Mapping[Route, T]) -> dict[Route, T]:
        """The records of earlier files, without those whose key this file replaced or removed."""
        return {
            route: record
            for route, record in records.items()
            if longest_start_in(self._changed, route) is None
        }


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}
