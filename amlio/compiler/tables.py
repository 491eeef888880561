"""Generates the MLTable for an input that lists `paths`."""

import os
import re
from pathlib import Path

from amlio.compiler.draft import Change, Draft
from amlio.compiler.generated import FILES_FOLDER, LOCAL_FOLDER, GeneratedTable, TableEntry
from amlio.spec import CommandJob, Input, Source
from amlio.vocabulary.locations import Local
from amlio.vocabulary.patterns import split_pattern


def generate_tables(job: CommandJob, draft: Draft) -> Draft:
    for port in job.data_inputs:
        if port.path_key != "paths":
            continue
        source, why = job.at(*port.route, "paths"), "an MLTable written from `paths`"
        wanted = {"type": port.type, "mode": port.mode, "path": f"{FILES_FOLDER}/{port.name}"}
        changes = [
            Change((*port.route, key), value, why, source)
            for key, value in wanted.items()
            if key not in port.fields
        ]
        draft = draft.with_changes(changes).with_folder(port.name, _table(job, port))
    return draft


def _table(job: CommandJob, port: Input) -> GeneratedTable:
    kinds = {source: job.selection_kind(source) for source in port.sources}
    local: dict[Source, tuple[Path, str]] = {}
    for source, kind in kinds.items():
        if isinstance(source.location, Local):
            folder, rest = _split_at_folder(source.location.path, kind)
            local[source] = Path(os.path.abspath(job.document.base / folder)), rest

    # The files keep their places relative to one another, so the job sees the same layout.
    root = Path(os.path.commonpath([folder for folder, _ in local.values()])) if local else None
    entries = []
    for source, kind in kinds.items():
        path = source.text
        if root and source in local:
            parent, rest = local[source]
            path = f"./{Path(LOCAL_FOLDER, parent.relative_to(root), rest).as_posix()}"
        if kind == "pattern" and path.endswith("/**"):
            path += "/*"  # To the runtime, `**` alone matches only folders.
        entries.append(TableEntry(kind, path))
    return GeneratedTable(tuple(sorted(entries, key=_folder_names)), root)


def _split_at_folder(path: str, kind: str) -> tuple[str, str]:
    """The folder that an entry selects from, and the name or pattern within it."""
    if kind == "folder":
        return path, ""
    if kind == "pattern":
        return split_pattern(path)
    return os.path.split(path)


def _folder_names(entry: TableEntry) -> list[str]:
    """The key that entries are sorted by.

    The runtime takes the folder that all files share from the first and the last alone. A file
    between them that lies outside it cannot be opened. Sorted, none does.
    """
    folder = entry.path if entry.kind == "folder" else split_pattern(entry.path)[0]
    # `wasbs://CONTAINER@HOST` sorts as the same place written `https://HOST/CONTAINER` does.
    url = re.sub(r"\w+://([^/@]*)@([^/]*)", r"https://\2/\1", folder)
    return url.split("/")
