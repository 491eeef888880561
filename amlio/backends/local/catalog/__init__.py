"""Finds what a name such as `azureml:NAME@latest` stands for in a local run.

The first that has it wins: `--asset`, what local jobs have registered, the YAML files of the job's
repository, and the workspace. A name means one thing for the whole run, and a note says what.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from amlio.backends.local.assets import Assets, read_asset
from amlio.backends.local.catalog.given import AssetOverrides
from amlio.backends.local.catalog.repository import Repository
from amlio.backends.local.catalog.unknown import Asked, UnknownName, unknown_name
from amlio.backends.local.datastores import Datastores
from amlio.diagnostics import AzureError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec.named import Definition, meant_by, the_only
from amlio.system.threads import Once
from amlio.vocabulary import locations
from amlio.vocabulary.references import COMPONENTS, ENVIRONMENTS, Name, parse_name
from amlio.workspace.locating import Workspace
from amlio.workspace.resources import AssetVersion, Missing

if TYPE_CHECKING:
    from amlio.backends.local.catalog.remote import Remote
    from amlio.storage.blobs import BlobTree

Data: TypeAlias = "Path | locations.Location | BlobTree"
"""A path stands for a local input, an `Asset` for what a local job registered, and any other
location for an input with that path. A tree is in the workspace's storage."""


class Catalog:
    """Looks up names for one run. The constructor reads nothing, since most jobs name no asset."""

    def __init__(
        self,
        folder: Path,
        overrides: Mapping[str, Path],
        find_workspace: Callable[[], Workspace | None],
        reporter: Reporter,
    ) -> None:
        """`folder` holds the job's file, and `overrides` are those of `--asset`."""
        self.given = AssetOverrides(overrides, reporter)
        self._repository = Repository(folder, reporter)
        self._find_workspace, self._reporter = find_workspace, reporter
        self._once = Once()

    def environment_file(self, reference: str) -> Path | None:
        """A file that defines the environment of that name. None if nothing here knows it.

        Raises AmlioError if only other versions are known, or several files could be meant.
        """
        name = parse_name(reference, ENVIRONMENTS)
        if name is None or name.kind != ENVIRONMENTS:
            return None
        try:
            return self._once(name, partial(self._file, name))
        except UnknownName:
            return None

    def component_file(self, reference: str) -> Path | None:
        """A file that defines the component of that name. None if the text is no such name.

        Raises AmlioError if nothing knows it, since no step can run without its component.
        """
        name = parse_name(reference, COMPONENTS)
        if name is None or name.kind != COMPONENTS:
            return None
        return self._once(name, partial(self._file, name))

    def data(self, name: Name, datastores: Datastores) -> Data:
        """Where the files of a data asset or a model are. Raises AmlioError if nothing knows."""
        return self._once(name, partial(self._data, name, datastores))

    def _file(self, name: Name) -> Path:
        found = self.given.find(name) or self._defined(name)
        if isinstance(found, Definition):
            return found.path
        with self._asking_for(name):
            version = self._in_the_workspace(name)
            if name.kind == COMPONENTS:
                return self._remote.component_file(name, version)
            return self._remote.environment_file(name, version)

    def _data(self, name: Name, datastores: Datastores) -> Data:
        found = self.given.find(name) or self._registered(name) or self._defined(name)
        if isinstance(found, Definition):
            return self._data_of(found, name, datastores)
        if found:
            return found
        with self._asking_for(name):
            version = self._in_the_workspace(name)
            return self._remote.data(name, version, datastores)

    def _data_of(self, definition: Definition, name: Name, datastores: Datastores) -> Data:
        """The data that a definition points to, on this machine or else in the workspace."""
        location = definition.data_location()
        if not isinstance(location, locations.Datastore):
            return location
        is_here = datastores.is_given(location.name) or datastores.path(location).exists()
        if is_here or self._workspace is None:
            return location
        self._reporter.note_once(f"the files of {name.written()} come from {self._workspace}")
        with self._asking_for(name):
            return self._remote.stored_at(name, location)

    def _registered(self, name: Name) -> locations.Asset | None:
        """The version that a local job registered, pinned in case a step registers a newer one."""
        asset, assets = locations.Asset(name.name, name.version, name.label), Assets.of(name.kind)
        if name.registry or not assets.has(asset):
            return None
        record = assets.record_of(asset)
        # All projects share these names, so the job's name tells whose it is.
        job = read_asset(record).get("job")
        self._note(name, f"version {record.stem}, which a local job registered ({job})")
        return locations.Asset(name.name, record.stem)

    def _defined(self, name: Name) -> Definition | None:
        definitions = self._repository.definitions(name)
        if found := meant_by(name, definitions):
            self._note(name, found.file)
            return found
        # Which version such a file was registered as, only a workspace could say.
        has_no_versions = not any(each.version for each in definitions)
        if not (name.version and has_no_versions) or self._workspace:
            return None
        if found := the_only(name, definitions):
            self._note(name, f"{found.file}, which has no `version` and so may be another")
        return found

    def _in_the_workspace(self, name: Name) -> AssetVersion:
        """The version in the workspace. This is the last place to look, so a miss is an error."""
        if self._workspace is None:
            raise unknown_name(name, self._repository)
        found = self._remote.find(name)
        holder = f"the registry {shown(name.registry)}" if name.registry else str(self._workspace)
        if isinstance(found, Missing):
            raise unknown_name(name, self._repository, Asked(holder, found))
        self._note(name, f"version {found.version} in {holder}")
        return found

    @contextmanager
    def _asking_for(self, name: Name) -> Iterator[None]:
        """Says why a local run needed Azure, and how it can do without."""
        try:
            yield
        except AzureError as error:
            message = f"{shown(name.written())} is not on this machine, and {error.message}"
            hints = filter(None, (error.hint, f"pass --asset {name.name}=PATH"))
            raise AzureError(message, "; or ".join(hints)) from error

    @cached_property
    def _workspace(self) -> Workspace | None:
        return self._find_workspace()

    @cached_property
    def _remote(self) -> "Remote":
        from amlio.backends.local.catalog.remote import Remote

        assert self._workspace
        return Remote(self._workspace)

    def _note(self, name: Name, source: str) -> None:
        self._reporter.note_once(f"{name.written()} is taken from {source}")
