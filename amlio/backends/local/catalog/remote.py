"""Takes from a workspace what a local run needs of its assets. Nothing there is changed."""

import io
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from amlio.backends.azure.datastores import open_datastore, open_uploaded
from amlio.backends.azure.session import session
from amlio.backends.azure.survey import reader_for
from amlio.backends.local.catalog.written import DefinitionWriter
from amlio.backends.local.datastores import Datastores
from amlio.diagnostics import AmlioError, AzureError, shown
from amlio.spec.registered import as_a_file
from amlio.storage.blobs import BlobTree
from amlio.storage.trees import File, file_in_memory
from amlio.vocabulary import locations
from amlio.vocabulary.references import Name
from amlio.workspace.credentials import current_cloud
from amlio.workspace.locating import Workspace
from amlio.workspace.resources import AssetVersion, Missing, Unanswered


class Remote:
    def __init__(self, workspace: Workspace) -> None:
        """Raises AzureError if there is no network, no sign-in or no such workspace."""
        self._writer = DefinitionWriter()
        self.workspace, self._reader = workspace, reader_for(workspace, patient=False)

    def find(self, name: Name) -> AssetVersion | Missing:
        found = self._reader.find(name)
        if isinstance(found, Unanswered):
            raise AzureError(found.reason)
        if isinstance(found, AssetVersion) and found.version is None:
            message = f"Azure does not say which version {shown(name.written())} is"
            raise AmlioError(message, f"write a version or @latest, or {_use_asset_flag(name)}")
        assert isinstance(found, AssetVersion | Missing)
        return found

    def data(
        self, name: Name, version: AssetVersion, datastores: Datastores
    ) -> locations.Location | BlobTree:
        """Where the files are: a location, or a tree if it takes the workspace's credentials."""
        location = locations.parse(version.uri or "")
        if not isinstance(location, locations.Datastore | locations.Blob | locations.Web):
            message = f"the files of {shown(name.written())} are where only Azure ML can read them"
            raise AmlioError(message, f"download them, and {_use_asset_flag(name)}")
        if isinstance(location, locations.Blob):
            _refuse_outside_azure(name, location)
        if isinstance(location, locations.Datastore) and not datastores.is_given(location.name):
            return self.stored_at(name, location)
        return location

    def stored_at(self, name: Name, location: locations.Datastore) -> BlobTree:
        with session(self.workspace) as client:
            root = open_datastore(client, location)
        _refuse_outside_azure(name, root.blob)
        trees = map(root.under, locations.path_spellings(location.path))
        return next((tree for tree in trees if next(tree.entries(), None)), root)

    def environment_file(self, name: Name, version: AssetVersion) -> Path:
        fields: dict[str, Any] = {"name": name.name, "version": version.version}
        files = {}
        if version.build_context:
            fields["build"] = {
                "path": "context",
                "dockerfile_path": version.dockerfile or "Dockerfile",
            }
            files = self._uploaded(name, version.build_context, "context")
        elif version.image:
            fields["image"] = version.image
        if version.conda_file:
            fields["conda_file"] = "conda.yml"
            files["conda.yml"] = file_in_memory("conda.yml", version.conda_file.encode())
        return self._writer.write_once(name, fields, files)

    def component_file(self, name: Name, version: AssetVersion) -> Path:
        fields, files = as_a_file(version.component or {}), {}
        if fields["type"] == "pipeline":
            fields["jobs"] = self._steps(name, version)
        elif fields["type"] != "command":
            message = f"{shown(name.written())} is a {fields['type']} component"
            raise AmlioError(f"{message}, which cannot run here", "submit it to Azure")
        if code := fields.get("code"):
            fields["code"], files = "code", self._uploaded(name, self._code_uri(name, code), "code")
        return self._writer.write_once(name, fields, files)

    def _steps(self, name: Name, version: AssetVersion) -> Any:
        """A pipeline component's steps, which the SDK turns from requests back into YAML."""
        text = io.StringIO()
        if (version.component or {}).get("jobs") and not name.registry:
            with session(self.workspace) as client:
                client.components.get(name.name, version.version).dump(text)
        if steps := (yaml.safe_load(text.getvalue()) or {}).get("jobs"):
            return steps
        message = f"Azure does not give out the steps of {shown(name.written())}"
        raise AmlioError(message, _use_asset_flag(name))

    def _code_uri(self, name: Name, code: str) -> str:
        uri = self._reader.code_uri(code)
        if isinstance(uri, Unanswered):
            raise AzureError(uri.reason)
        if uri is None:
            message = f"the code of {shown(name.written())} is not in the workspace"
            raise AmlioError(message, _use_asset_flag(name))
        return uri

    def _uploaded(self, name: Name, uri: str, folder: str) -> dict[str, File]:
        """The files at a URI, by the names that they get in `folder`."""
        blob = locations.parse(uri)
        if not isinstance(blob, locations.Blob):
            message = f"the {folder} of {shown(name.written())} is not in blob storage"
            raise AmlioError(message, _use_asset_flag(name))
        _refuse_outside_azure(name, blob)
        with session(self.workspace) as client:
            tree = open_uploaded(client, blob)
        own_name = PurePosixPath(blob.path).name
        files = {f"{folder}/{each.name or own_name}": File(tree, each) for each in tree.entries()}
        if not files:
            message = f"the {folder} of {shown(name.written())} is gone from {shown(tree.label)}"
            raise AmlioError(message, _use_asset_flag(name))
        return files


def _refuse_outside_azure(name: Name, blob: locations.Blob) -> None:
    """Refuses an address outside Azure Storage, so that the user's token is not sent there.

    Whoever registered the asset chose the address, and the token is good for other accounts too.
    """
    expected = f"https://{blob.account}.blob.{current_cloud().storage}"
    if not blob.account.isalnum() or blob.endpoint != expected:
        message = f"{shown(name.written())} is not at an address of Azure's storage"
        raise AmlioError(message, _use_asset_flag(name))


def _use_asset_flag(name: Name) -> str:
    return f"pass --asset {name.name}=PATH"
