"""Writes the MLTable for an input that lists `paths`."""

import os
import re
from dataclasses import replace
from pathlib import Path

from amlio.compiler.plan import Change, Draft, Folder
from amlio.spec import CommandJob, Input
from amlio.syntax.dump import dump_yaml
from amlio.vocabulary.locations import Local
from amlio.vocabulary.patterns import split_pattern

FILES_FOLDER = "amlio-files"
LOCAL_FOLDER = "local"
"""Beside a generated MLTable: the local files that it selects, which must travel with it."""


def write_mltables(job: CommandJob, draft: Draft) -> Draft:
    changes, generated = [], dict(draft.generated)
    for port in job.data_inputs:
        if port.path_key == "paths":
            generated[port.name] = _table(job, port)
            source, why = (*port.route, "paths"), "an MLTable written from `paths`"
            wanted = {"type": port.type, "mode": port.mode, "path": f"{FILES_FOLDER}/{port.name}"}
            changes += [
                Change((*port.route, key), value, why, source)
                for key, value in wanted.items()
                if key not in port.fields
            ]
    return replace(draft.changed(changes), generated=generated)


def _table(job: CommandJob, port: Input) -> Folder:
    kinds = [job.selection_kind(source) for source in port.sources]
    local = {}
    for source, kind in zip(port.sources, kinds, strict=True):
        if isinstance(source.location, Local):
            path = source.location.path
            folder, rest = (path, "") if kind == "folder" else os.path.split(path)
            folder, rest = split_pattern(path) if kind == "pattern" else (folder, rest)
            local[source] = Path(os.path.abspath(job.document.base / folder)), rest
    # The files keep their places relative to one another, so the job sees the same layout.
    root = Path(os.path.commonpath([folder for folder, _ in local.values()])) if local else None
    entries = []
    for source, kind in zip(port.sources, kinds, strict=True):
        text = source.text
        if root and source in local:
            parent, rest = local[source]
            text = f"./{Path(LOCAL_FOLDER, parent.relative_to(root), rest).as_posix()}"
        # To the runtime, `**` alone matches only folders.
        entries.append({kind: re.sub(r"/\*\*$", "/**/*", text) if kind == "pattern" else text})
    return Folder({"MLTable": dump_yaml({"paths": _safely_ordered(entries)})}, root)


def _safely_ordered(entries: list[dict[str, str]]) -> list[dict[str, str]]:
    """The runtime takes the folder that all files share from the first and the last alone.

    A file between them that lies outside it cannot be opened. Sorted, none does.
    """

    def parts(entry: dict[str, str]) -> list[str]:
        ((kind, text),) = entry.items()
        folder = text if kind == "folder" else split_pattern(text)[0]
        return re.sub(r"\w+://([^/@]*)@([^/]*)", r"https://\2/\1", folder).split("/")

    return sorted(entries, key=parts)
