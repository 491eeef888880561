"""Rules about local MLTable folders."""

import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import InvalidJob, shown
from amlio.spec import CommandJob, Source
from amlio.spec.local_paths import resolve_local
from amlio.syntax.document import Document, load_document
from amlio.vocabulary import locations
from amlio.vocabulary.patterns import matching_files, split_pattern

_EXAMPLE = "write `paths:` with entries such as `- file: ./rows.csv`"


def _local_tables(job: CommandJob) -> Iterator[tuple[Source, Path]]:
    for port in job.data_inputs:
        if port.type == "mltable" and port.path_key != "paths":
            for source in port.sources:
                if isinstance(source.location, locations.Local) and source.text.strip():
                    yield source, resolve_local(job.document.base, source.location.path)


def _definition(folder: Path) -> Document | InvalidJob | None:
    try:
        return load_document(folder / "MLTable") if os.path.isfile(folder / "MLTable") else None
    except InvalidJob as error:
        return error


@rule("mltable-folder", ERROR)
def mltable_folder(job: CommandJob) -> Iterator[Problem]:
    """An mltable input is not a folder that holds a valid file called MLTable."""
    for source, path in _local_tables(job):
        if os.path.isfile(path):
            fix = "name the folder that holds the MLTable file, or use `type: uri_file`"
            yield Problem(source.route, "an mltable's path is a folder, not a file", fix)
        elif not os.path.isdir(path) or not os.access(path, os.R_OK):
            continue
        elif "MLTable" not in (names := os.listdir(path)):
            near = next((name for name in names if name.lower().startswith("mltable")), None)
            fix = (
                f"rename {shown(near)} to MLTable" if near else "add one, or use `type: uri_folder`"
            )
            yield Problem(source.route, f"{shown(source.text)} has no file called MLTable", fix)
        elif isinstance(table := _definition(path), InvalidJob):
            (fault,) = table.findings
            message = f"line {fault.position.line} of its MLTable: {fault.message}"
            if fault.rule == "not-a-job":
                yield Problem(source.route, "its MLTable lists no `paths`", _EXAMPLE)
            else:
                yield Problem(source.route, message, fault.hint)
        elif table and not table.data.get("paths") and "query_source" not in table.data:
            yield Problem(source.route, "its MLTable lists no `paths`", _EXAMPLE)
    for port in job.data_inputs:
        for source in port.sources if port.type == "mltable" and port.path_key != "paths" else ():
            remote = source.location
            if isinstance(remote, locations.Blob | locations.Datastore) and (
                remote.path.rpartition("/")[2] == "MLTable"
            ):
                message = "an mltable's path is a folder, not a file"
                yield Problem(source.route, message, "remove MLTable from its end")


@rule("mltable-entry", WARNING)
def mltable_entry(job: CommandJob) -> Iterator[Problem]:
    """A local MLTable names files that will not be uploaded with it."""
    for source, folder in _local_tables(job):
        table = _definition(folder)
        entries = table.data.get("paths") if isinstance(table, Document) else None
        for entry in entries if isinstance(entries, list) else ():
            for kind, text in entry.items() if isinstance(entry, dict) else ():
                location = locations.parse(str(text))
                if isinstance(location, locations.Local) and (
                    why := _absent(folder, kind, location)
                ):
                    message = f"its MLTable names {shown(text)}, which {why}"
                    yield Problem(source.route, message, "put the files beside the MLTable")


@rule("hidden-folder", WARNING)
def hidden_folder(job: CommandJob) -> Iterator[Problem]:
    """In an `eval_mount`, the data runtime may not list a folder whose name extends a sibling's."""
    for port in job.data_inputs:
        if port.path_key != "paths" or port.mode != "eval_mount":
            continue
        folders = {
            (s.text if job.selection_kind(s) == "folder" else split_pattern(s.text)[0]).rstrip(
                "/"
            ): s
            for s in port.sources
        }
        for shorter, longer in pairwise(sorted(filter(None, folders), key=lambda f: f.split("/"))):
            if longer.startswith(shorter) and longer[len(shorter)] != "/" and shorter != ".":
                message = (
                    f"the runtime may leave this folder out of listings, beside {shown(shorter)}"
                )
                yield Problem(folders[longer].route, message, "rename one, or use eval_download")


def _absent(folder: Path, kind: object, location: locations.Local) -> str | None:
    path = Path(os.path.normpath(folder / location.path))
    if not path.is_relative_to(folder):
        return "is outside the folder that is uploaded"
    if kind == "pattern":
        return None if any(matching_files(folder, location.path)) else "matches nothing"
    return None if os.path.exists(path) else "does not exist"
