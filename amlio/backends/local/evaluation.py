"""Evaluates an MLTable for a local job's `eval_mount` or `eval_download` input."""

import json
import os
import posixpath
from pathlib import Path
from typing import Any, NamedTuple

from amlio.backends.local.datastores import Datastores
from amlio.compiler.generated import LOCAL_FOLDER, GeneratedTable
from amlio.diagnostics import AmlioError, InvalidJob, shown
from amlio.diagnostics.reporter import Reporter
from amlio.mounts.data_runtime import RuntimeProcess, missing_part
from amlio.storage import tables
from amlio.storage.trees import Entry, File, LocalTree
from amlio.syntax.document import Document, parse_document
from amlio.syntax.dump import dump_yaml
from amlio.syntax.text import Text
from amlio.vocabulary import locations

_EVALUATION_SECONDS = 600


def parse_table(file: File) -> Document:
    """Parses an MLTable file, which may be on this machine or in storage."""
    raw = b"".join(file.tree.read(file.entry.name))
    try:
        return parse_document(
            Text("MLTable", raw.decode(json.detect_encoding(raw), "replace")), Path()
        )
    except InvalidJob as error:
        raise AmlioError(f"its MLTable cannot be read: {error.message}", error.hint) from error


class Evaluation(NamedTuple):
    datastores: Datastores
    scratch: Path
    reporter: Reporter

    def generated_files(self, table: GeneratedTable, mode: str) -> dict[str, File]:
        """The files that the job gets from a table that the compiler made."""

        def resolve(text: str) -> Path | locations.Blob | File:
            location = locations.parse(text)
            if table.local_root and isinstance(location, locations.Local):
                return table.local_root / Path(location.path).relative_to(LOCAL_FOLDER)
            return self._remote(text, location)

        return _laid_out(tables.select(table.entries, resolve), mode)

    def files(self, folder: dict[str, File], mode: str) -> dict[str, File]:
        """From the files of the folder that holds the MLTable, those that the job gets."""
        if "MLTable" not in folder:
            raise AmlioError(
                "the folder has no file called MLTable", "add one, or mount it as it is"
            )
        table_tree = folder["MLTable"].tree
        table = parse_table(folder["MLTable"]).data
        steps = table.get("transformations") or []
        names = map(_transformation_name, steps)
        if reader := next((name for name in names if name.startswith("read_")), None):
            message = (
                f"with {shown(reader)} the MLTable yields rows, not files, so {mode} gives nothing"
            )
            raise AmlioError(
                message, "use `mode: ro_mount` or `direct`, and mltable.load in the script"
            )
        selected = tables.select(
            tables.table_entries(table), lambda path: self._resolve(path, table_tree)
        )
        if steps:
            selected = self._transformed(selected, steps)
        return _laid_out(selected, mode)

    def _resolve(self, text: str, table_tree: Any) -> Path | locations.Blob | File:
        location = locations.parse(text)
        if isinstance(location, locations.Local):
            if isinstance(table_tree, LocalTree):
                return Path(os.path.normpath(table_tree.root / location.path))
            path = posixpath.normpath(posixpath.join(table_tree.blob.path, location.path))
            blob: locations.Blob = table_tree.blob._replace(path=path.removeprefix(".").lstrip("/"))
            return blob
        return self._remote(text, location)

    def _remote(self, text: str, location: locations.Location) -> Path | locations.Blob | File:
        if isinstance(location, locations.Datastore):
            return self.datastores.path(location)
        if isinstance(location, locations.Blob):
            return location
        if isinstance(location, locations.Web) and not location.url.endswith("/"):
            from amlio.storage.web import download

            fetched = download(text, self.scratch / os.urandom(4).hex(), self.reporter)
            return File(LocalTree(fetched), Entry("", fetched.stat().st_size))
        raise AmlioError(f"a local run cannot list {shown(text)}", "use a datastore or blob path")

    def _transformed(self, selected: tables.Selected, steps: Any) -> tables.Selected:
        """Has the data runtime apply steps such as `take` and `filter` to the files' names."""
        if missing := missing_part(fuse=False):
            raise AmlioError("the MLTable's transformations need the data runtime", missing.hint)
        folder = self.scratch / "evaluation"
        by_path = {"/" + address.rpartition("://")[2].lstrip("/"): address for address in selected}
        paths = [{"file": f"file://{path}"} for path in by_path]
        folder.mkdir(parents=True)
        (folder / "MLTable").write_text(
            dump_yaml({"paths": paths, "transformations": steps}), "utf-8"
        )
        process = RuntimeProcess(folder, {}, action="evaluate", table=folder)
        try:
            kept = [by_path[path] for path in process.answer(_EVALUATION_SECONDS)["files"]]
        finally:
            process.stop(5)
        if not kept:
            raise AmlioError("the MLTable selects no files", "check its transformations")
        return {address: selected[address] for address in kept}


def _transformation_name(step: object) -> str:
    """A transformation is written as a name alone, or as a mapping of its name to its options."""
    if isinstance(step, dict):
        return str(next(iter(step), ""))
    return str(step)


def _laid_out(selected: tables.Selected, mode: str) -> dict[str, File]:
    return tables.as_mounted(selected) if mode == "eval_mount" else tables.as_downloaded(selected)
