"""The rule that a local path is a file or a folder, as its `type` says."""

import os
from collections.abc import Iterator
from pathlib import Path

from amlio.checks.registry import ERROR, Problem, also, rule
from amlio.diagnostics import shown
from amlio.spec import CommandJob
from amlio.spec.assets import DataAsset
from amlio.spec.local_paths import resolve_local
from amlio.spec.spots import Spot
from amlio.vocabulary.locations import Local
from amlio.vocabulary.modes import DEFAULT_TYPE


@rule("file-or-folder", ERROR)
def input_file_or_folder(job: CommandJob) -> Iterator[Problem]:
    """A local path is a folder with `type: uri_file`, or a file with `type: uri_folder`."""
    for port in job.data_inputs:
        if port.path_key == "paths":
            continue
        for source in port.sources:
            if isinstance(source.location, Local) and source.text:
                path = resolve_local(job.document.base, source.location.path)
                spot = Spot(job.file, source.route)
                yield from _wrong_type(spot, source.text, path, port.type, owner="input")


@also("file-or-folder")
def asset_file_or_folder(asset: DataAsset) -> Iterator[Problem]:
    data_type = asset.fields.get("type", DEFAULT_TYPE)
    for local in asset.local_paths:
        path = local.resolve(asset.document.base)
        yield from _wrong_type(asset.at("path"), local.path, path, data_type, owner="asset")


def _wrong_type(
    spot: Spot, written: str, path: Path, data_type: object, *, owner: str
) -> Iterator[Problem]:
    if data_type == "uri_file" and os.path.isdir(path):
        actual = "folder"
    elif data_type == "uri_folder" and os.path.isfile(path):
        actual = "file"
    else:
        return
    message = f"{shown(written)} is a {actual}, but the {owner} is a {data_type}"
    yield Problem(spot, message, f"write `type: uri_{actual}`")
