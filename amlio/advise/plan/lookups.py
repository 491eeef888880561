"""What `plan` asks a workspace. No answer is ever needed: each one that is not had is noted."""

import time
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from amlio.backends.choosing import BackendChoice
from amlio.diagnostics import AmlioError, AzureError, did_you_mean, one_of, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec import CommandJob, Source
from amlio.spec.registered import with_registered
from amlio.system.threads import Once, within
from amlio.vocabulary import locations
from amlio.vocabulary.references import COMPONENTS, DATA, MODELS, Name, asset_kind, parse_name
from amlio.workspace.resources import (
    Answer,
    AssetVersion,
    Compute,
    Datastore,
    Missing,
    Unanswered,
    VmSize,
)
from amlio.workspace.survey import stored_path

if TYPE_CHECKING:
    from amlio.workspace.reader import WorkspaceReader

_T = TypeVar("_T")
SECONDS_TO_WAIT = 20
"""For signing in and all look-ups together."""


class Lookups:
    """Asks the workspace, within one time limit. It connects only if a workspace is named."""

    def __init__(self, chosen: BackendChoice, reporter: Reporter) -> None:
        self._chosen, self._reporter = chosen, reporter
        self._seconds_left: float = SECONDS_TO_WAIT
        self._once = Once()
        self.unanswered: list[str] = []

    @cached_property
    def _reader(self) -> "WorkspaceReader | None":
        try:
            workspace = self._chosen.find_if_chosen()
            if workspace is None:
                return None
            from amlio.backends.azure.survey import reader_for

            reader = self._in_time(partial(reader_for, workspace, patient=False))
        except AmlioError as error:
            reader = Unanswered(error.message)
        if isinstance(reader, Unanswered):
            reason = reader.reason
            self._note(f"the workspace was not read, so amlio's own tables are used: {reason}")
            return None
        return reader

    def _in_time(self, work: Callable[[], _T]) -> _T | Unanswered:
        too_late = Unanswered(
            f"Azure did not answer within the {SECONDS_TO_WAIT} s that plan waits"
        )
        if self._seconds_left <= 0:
            return too_late
        start = time.monotonic()
        try:
            return within(self._seconds_left, work)
        except TimeoutError:
            return too_late
        finally:
            self._seconds_left -= time.monotonic() - start

    def _ask(self, method: Callable[..., _T], about: Hashable) -> _T | Unanswered:
        """Calls a method of the reader once for each argument.

        Answers are kept, so that all steps get the same one even after time has run out.
        """
        return self._once((method, about), lambda: self._in_time(partial(method, about)))

    def _find(self, name: Name) -> Answer | None:
        return self._ask(self._reader.find, name) if self._reader else None

    def _find_or_note(self, name: Name) -> Answer | None:
        found = self._find(name)
        if isinstance(found, Missing):
            self._note("; ".join(filter(None, _absence(name, found))))
        elif isinstance(found, Unanswered):
            self._note(f"the {name.noun} {shown(name.name)} was not read: {found.reason}")
        return found

    @property
    def has_workspace(self) -> bool:
        return self._reader is not None

    def region(self) -> str | None:
        if self._reader is None:
            return None
        if isinstance(self._reader.details, Unanswered):
            self._note(f"the workspace's region is not known: {self._reader.details.reason}")
        return self._reader.region

    def compute(self, name: Name) -> Compute | None:
        found = self._find_or_note(name)
        return found if isinstance(found, Compute) else None

    def storage_of(self, source: Source, data_type: str | None) -> Datastore | None:
        """The record of the storage that a path or an asset is in, if the workspace tells."""
        uri = source.text
        if asset := asset_name(source, data_type):
            found = None if asset.registry else self._find_or_note(asset)
            if not isinstance(found, AssetVersion) or not found.uri:
                return None
            uri = found.uri
        location = locations.parse(uri)
        if isinstance(location, locations.Blob):
            return Datastore(location.account, None, account=location.account)
        path = stored_path(uri)
        datastore = self._find_or_note(path.datastore) if path else None
        return datastore if isinstance(datastore, Datastore) and datastore.account else None

    def region_of(self, storage: Datastore) -> str | None:
        found = self._ask(self._reader.region_of, storage) if self._reader else None
        if isinstance(found, Unanswered):
            account = shown(storage.account)
            self._note(f"the region of the storage account {account} is not known: {found.reason}")
            return None
        return found

    def as_run(self, job: CommandJob) -> CommandJob:
        """A step's job, with the nodes and modes of its registered component."""
        step = job.step
        if step is None or not job.lacks_its_component or self._reader is None:
            return job
        name = parse_name(str(step.node.fields.get(step.definition_key)), COMPONENTS)
        found = self._find_or_note(name) if name else None
        definition = found.component if isinstance(found, AssetVersion) else None
        return with_registered(job, definition) if definition else job

    def sizes(self, compute: Compute | None) -> dict[str, VmSize] | None:
        """The VM sizes that Azure ML offers in the compute's region, by lower-case name."""
        if self._reader is None:
            return None
        region = (compute.region if compute else None) or self._reader.region
        found = self._ask(self._reader.sizes, region)
        if isinstance(found, Unanswered):
            self._note(f"the VM's figures are from amlio's own table: {found.reason}")
            return None
        return found

    def asset_uri(self, name: Name) -> str | None:
        """Where an asset's files are. None without a workspace; raises if that cannot say."""
        if self._reader is None:
            return None
        found = self._find(name)
        if isinstance(found, Missing):
            message, hint = _absence(name, found)
            raise AmlioError(message, hint or "check the name")
        if isinstance(found, AssetVersion) and found.uri:
            return found.uri
        if isinstance(found, Unanswered):
            raise AmlioError(found.reason, "give `expect`")
        raise AmlioError(f"Azure did not say where {shown(name.name)} is", "give `expect`")

    def require_datastore(self, name: Name) -> None:
        """Raises if the workspace lacks one of its own datastores, or will not show it."""
        if self._reader is None:
            return
        if name.workspace and name.workspace[-1].lower() != self._reader.workspace.name.lower():
            return
        found = self._find(name)
        if isinstance(found, Missing):
            message, hint = _absence(name, found)
            raise AzureError(message, hint or "check the name, or give `expect`")
        if isinstance(found, Unanswered):
            raise AzureError(found.reason, "give `expect`")

    def _note(self, text: str) -> None:
        if text not in self.unanswered:
            self.unanswered.append(text)
            self._reporter.note(text)


def asset_name(source: Source, data_type: str | None) -> Name | None:
    """The data asset or model that a path names, if it names one."""
    if not isinstance(source.location, locations.Asset | locations.Other):
        return None
    name = parse_name(source.text, asset_kind(data_type))
    return name if name and name.kind in (DATA, MODELS) else None


def _absence(name: Name, missing: Missing) -> tuple[str, str | None]:
    """What is not there, and what may have been meant."""
    if missing.versions:
        message = f"{shown(name.name)} has no version {shown(name.version or name.label)}"
        return message, f"use {one_of(missing.versions[:10])}"
    holder = f"the registry {shown(name.registry)}" if name.registry else "the workspace"
    message = f"{holder} has no {name.noun} named {shown(name.name)}"
    return message, did_you_mean(name.name, missing.names or ())
