"""Rules about where an MLTable is, and which files it or an input's `paths` select."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from amlio.checks.registry import ERROR, WARNING, Problem, also, rule
from amlio.diagnostics import InvalidJob, shown
from amlio.spec import CommandJob
from amlio.spec.bindings import bound_to
from amlio.spec.mltable import ADD_PATHS, FILE_NAME, NO_PATHS, MLTable
from amlio.spec.spots import SpecFile, Spot
from amlio.spec.table_uses import TableUse
from amlio.vocabulary import locations
from amlio.vocabulary.locations import Blob, Datastore, Local, Location, Malformed, Web
from amlio.vocabulary.modes import DEFAULT_INPUT_MODE
from amlio.vocabulary.patterns import is_literal, matching_files, split_pattern

_NOT_A_FOLDER = "an mltable's path is a folder, not a file"
_WILDCARD_ONLY_ON_A_DISK = re.compile(r"\?|\[.+\]")


def _entries(table: MLTable) -> Iterator[tuple[Spot, str, str]]:
    """Each path, with where it stands and whether it is a `file`, a `folder` or a `pattern`."""
    for entry in table.paths:
        for kind, text in entry.paths.items():
            yield entry.at(kind), kind, text


@rule("mltable-folder", ERROR)
def mltable_folder(use: TableUse) -> Iterator[Problem]:
    """An mltable input is not a folder that holds a valid file called MLTable."""
    if use.folder is None:
        remote = use.location
        if isinstance(remote, Blob | Datastore) and remote.path.rpartition("/")[2] == FILE_NAME:
            yield Problem(use.spot, _NOT_A_FOLDER, "remove MLTable from its end")
        return
    if os.path.isfile(use.folder):
        fix = "name the folder that holds the MLTable file, or use `type: uri_file`"
        yield Problem(use.spot, _NOT_A_FOLDER, fix)
        return
    if not os.path.isdir(use.folder) or not os.access(use.folder, os.R_OK):
        return
    names = os.listdir(use.folder)  # Some file systems open a file whatever its case.
    if FILE_NAME not in names:
        near = next((name for name in names if name.lower().startswith("mltable")), None)
        fix = f"rename {shown(near)} to MLTable" if near else "add one, or use `type: uri_folder`"
        message = f"{shown(use.spot.value)} has no file called MLTable"
        yield Problem(use.spot, message, fix, is_doubtful=_is_a_parallel_file_list(use.spot))
    elif isinstance(use.table, InvalidJob):
        for fault in use.table.findings:
            is_our_limit = fault.rule == "file-limit"
            yield Problem(fault.position, fault.message, fault.hint, is_doubtful=is_our_limit)


def _is_a_parallel_file_list(path: Spot) -> bool:
    """Whether only parallel steps read this input, and as plain files.

    Azure's page on parallel jobs asks for an MLTable file only where the input is tabular.
    """
    port = Spot(path.file, path.route[:-1])
    readers = [port]
    if port.route[:-1] == ("inputs",):  # It is the pipeline's, so see which steps bind it.
        readers = [each for each in _step_inputs(path.file) if _is_bound_to(each, port)]
    for reader in readers:
        step = Spot(path.file, reader.route[:-2])
        mode = reader.mapping.get("mode") or port.mapping.get("mode", DEFAULT_INPUT_MODE)
        if step.mapping.get("type") != "parallel" or mode not in ("ro_mount", "download"):
            return False
    return bool(readers)


def _step_inputs(pipeline: SpecFile) -> Iterator[Spot]:
    steps = Spot(pipeline, ("jobs",))
    for step_name in steps.mapping:
        inputs = steps.at(step_name, "inputs")
        yield from (inputs.at(name) for name in inputs.mapping)


def _is_bound_to(step_input: Spot, pipeline_input: Spot) -> bool:
    return bound_to(step_input.value) == list(pipeline_input.route)


@also("mltable-folder")
def no_paths(table: MLTable) -> Iterator[Problem]:
    if table.at("paths").value in (None, []) and "query_source" not in table:
        yield Problem(table.at("paths"), NO_PATHS, ADD_PATHS, key=True)


@rule("mltable-entry", WARNING)
def mltable_entry(table: MLTable) -> Iterator[Problem]:
    """A local MLTable names files that will not be uploaded with it."""
    folder = Path(os.path.normpath(table.document.base))
    for spot, kind, text in _entries(table):
        location = locations.parse(text)
        if isinstance(location, Local) and not _is_refused_for_a_wildcard(kind, location):
            yield from _absent(spot, kind, folder, location.path)


def _absent(spot: Spot, kind: str, folder: Path, written: str) -> Iterator[Problem]:
    path, name = Path(os.path.normpath(folder / written)), shown(spot.value)
    fix = "put the files beside the MLTable"
    if not path.is_relative_to(folder):
        yield Problem(spot, f"{name} is outside the folder that is uploaded", fix)
    elif kind == "pattern":
        if not any(matching_files(folder, written)):
            yield Problem(spot, f"{name} matches no file", f"{fix}; `**/` crosses folders")
    elif not os.path.exists(path):
        if any(matching_files(folder, written)):
            fix = f"write `pattern:` in place of `{kind}:`"
        yield Problem(spot, f"{name} does not exist", fix)
    else:
        actual = "folder" if os.path.isdir(path) else "file"
        if actual != kind:
            yield Problem(spot, f"{name} is a {actual}", f"write `{actual}:` in place of `{kind}:`")


@also("malformed-path")
def malformed_entry(table: MLTable) -> Iterator[Problem]:
    """Reports a malformed URI, mostly as a warning: the runtime takes more forms than a job."""
    for spot, _, text in _entries(table):
        location = locations.parse(text)
        if isinstance(location, Malformed):
            lacks_paths = text.startswith("azureml://datastores/") and "/paths" not in text.lower()
            yield Problem(spot, location.reason, location.fix, is_doubtful=not lacks_paths)


@rule("mltable-wildcard", ERROR)
def mltable_wildcard(table: MLTable) -> Iterator[Problem]:
    """An MLTable has a wildcard outside a `pattern`, or one that blob storage does not support."""
    for spot, kind, text in _entries(table):
        location = locations.parse(text)
        if _is_refused_for_a_wildcard(kind, location):
            yield _write_pattern(spot, kind)
        elif kind == "pattern" and isinstance(location, Blob | Datastore):
            yield from _unknown_to_storage(spot, location.path)


@also("mltable-wildcard")
def wildcard_in_paths(job: CommandJob) -> Iterator[Problem]:
    for port in job.data_inputs:
        if port.path_key != "paths":
            continue
        for source in port.sources:
            route, location, kind = source.route, source.location, source.selects
            if route[-1] == kind and _is_refused_for_a_wildcard(kind, location):
                yield _write_pattern(job.at(*route), kind)
            # Local files, too, are in storage by the time that the pattern is read.
            elif kind == "pattern" and isinstance(location, Blob | Datastore | Local):
                yield from _unknown_to_storage(job.at(*route), location.path)


def _is_refused_for_a_wildcard(kind: str, location: Location) -> bool:
    if kind == "pattern":
        return False
    if isinstance(location, Web):
        return "*" in location.url.partition("?")[0]
    return isinstance(location, Blob | Datastore | Local) and "*" in location.path


def _write_pattern(spot: Spot, kind: str) -> Problem:
    message, fix = f"`{kind}` takes no wildcard", f"write `pattern:` in place of `{kind}:`"
    if kind == "file":
        return Problem(spot, message, fix, key=True, replacement="pattern")
    return Problem(spot, message, f"{fix}; to take whole folders, end it with /**/*", key=True)


def _unknown_to_storage(spot: Spot, pattern: str) -> Iterator[Problem]:
    if found := _WILDCARD_ONLY_ON_A_DISK.search(pattern):
        message = f"in blob storage, the data runtime does not take {shown(found[0])} as a wildcard"
        if is_literal(pattern):
            message = "with no `*` or `?` beside them, the data runtime takes brackets as they are"
        yield Problem(spot, message, "use `*`, or list several patterns", is_doubtful=True)


@rule("hidden-folder", WARNING)
def hidden_folder(job: CommandJob) -> Iterator[Problem]:
    """An `eval_mount` has folders such as `a` and `a2`, and may not list the second."""
    for port in job.data_inputs:
        if port.path_key != "paths" or port.mode != "eval_mount":
            continue
        routes = {}
        for source in port.sources:
            is_folder = job.selection_kind(source) == "folder"
            folder = source.text if is_folder else split_pattern(source.text)[0]
            routes[folder.rstrip("/")] = source.route
        in_order = sorted(filter(None, routes), key=lambda folder: folder.split("/"))
        for shorter, longer in pairwise(in_order):
            if longer.startswith(shorter) and longer[len(shorter)] != "/" and shorter != ".":
                message = (
                    f"the runtime may leave this folder out of listings, beside {shown(shorter)}"
                )
                yield Problem(routes[longer], message, "rename one, or use eval_download")
