"""How much data an input has: as the job expects, or by listing it."""

import os
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from amlio.advise.plan.conditions import Conditions
from amlio.advise.plan.counting import Size, counted
from amlio.advise.plan.lookups import Lookups, asset_name
from amlio.backends.choosing import BackendChoice
from amlio.backends.local.assets import Assets
from amlio.backends.places import open_for_listing
from amlio.diagnostics import AmlioError, AzureError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec import CommandJob, Input, Source
from amlio.spec.local_paths import resolve_local
from amlio.storage.trees import LocalTree
from amlio.vocabulary import locations, modes
from amlio.vocabulary.patterns import matcher, split_pattern
from amlio.vocabulary.references import Name
from amlio.vocabulary.settings import parse_size
from amlio.workspace.survey import stored_path

if TYPE_CHECKING:
    from amlio.storage.blobs import BlobTree

Files = Iterator[tuple[str, int]]
"""Each file's name and size."""


def expected_bytes(port: Input) -> int | None:
    """An input's `expect.size`, or None if it has none that is a size."""
    if port.expect is None or port.expect.size is None:
        return None
    try:
        size = parse_size(port.expect.size)
    except ValueError:  # The rule that reports it can be silenced.
        return None
    return size if size >= 0 else None


def expected(port: Input) -> Size | None:
    """The size that an input's `expect` states, or None if it gives no bytes."""
    expect, size = port.expect, expected_bytes(port)
    if expect is None or size is None:
        return None
    is_one_file = expect.files is None and port.type == "uri_file"
    return Size(size, 1 if is_one_file else expect.files, expect.folders or 0)


def _must_be_listed(job: CommandJob, port: Input) -> bool:
    """Whether Azure's refusal to list an input should end the plan."""
    # An asset may be kept where only a job can read it, and one step must not stop the others.
    is_asset = any(asset_name(source, port.type) for source in port.sources)
    return job.step is None and not is_asset and not expected(port)


class SizeFinder:
    """Finds the size of inputs. It lists each place once, however many steps read it."""

    def __init__(
        self, chosen: BackendChoice, lookups: Lookups, reporter: Reporter, *, inspect: bool
    ) -> None:
        self._chosen, self._lookups, self._reporter = chosen, lookups, reporter
        self._inspect = inspect
        self._listed: dict[Hashable, Size] = {}

    def size(self, job: CommandJob, port: Input, conditions: Conditions) -> Size | None:
        if not self._inspect or port.is_made_later:
            return expected(port)
        try:
            return self._inspected(job, port, conditions.block_size)
        except AmlioError as error:
            problem = f"could not list input {port.name}: {error.message}"
            if isinstance(error, AzureError) and _must_be_listed(job, port):
                raise AzureError(problem, error.hint) from error
            self._reporter.note_once(f"{problem}; {error.hint}")
            return expected(port)

    def _inspected(self, job: CommandJob, port: Input, block_size: int) -> Size:
        """Lists an input and counts its files. Only counts are kept, so memory stays small."""
        # In other modes, the job gets the table's folder, which can be listed.
        gets_the_selection = port.mode in (*modes.EVAL_MODES, "direct", None)
        if port.type == "mltable" and port.path_key != "paths" and gets_the_selection:
            raise AmlioError("amlio does not list what an MLTable file selects", "give `expect`")
        sources = port.sources[:1] if port.path_key == "replicas" else port.sources
        key = (port.type, block_size, *((source.text, source.selects) for source in sources))
        if key not in self._listed:
            files = (file for source in sources for file in self._listing(job, port, source))
            with self._reporter.transfer(f"listing {port.name}", None) as advance:
                self._listed[key] = counted(files, block_size, advance)
        if not self._listed[key].files:
            raise AmlioError(f"there are no files at {shown(sources[0].text)}", "check the path")
        return self._listed[key]

    def _listing(self, job: CommandJob, port: Input, source: Source) -> Files:
        location, text, pattern = source.location, source.text, "**"
        if isinstance(location, locations.Local):
            text = location.path
        if source.selects == "pattern":
            text, pattern = split_pattern(text)
        if isinstance(location, locations.Local):
            tree: LocalTree | BlobTree = LocalTree(resolve_local(job.document.base, text))
        elif name := asset_name(source, port.type):
            tree = self._asset(name, port, source)
        else:
            tree = self._open(text)
        if isinstance(tree, LocalTree):
            return _matching(_walk(tree.root), pattern)
        return _blobs(tree, pattern)

    def _open(self, uri: str) -> "LocalTree | BlobTree":
        path = stored_path(uri)
        if path and path.datastore.name not in self._chosen.datastores:
            self._lookups.require_datastore(path.datastore)
        return open_for_listing(uri, self._chosen)

    def _asset(self, name: Name, port: Input, source: Source) -> "LocalTree | BlobTree":
        """The files of an asset: the workspace's, or without one, what a local job registered."""
        if uri := self._lookups.asset_uri(name):
            return self._open(uri)
        if not isinstance(source.location, locations.Asset):
            message = f"the {name.noun} {shown(name.name)} can be found only through a workspace"
            raise AmlioError(message, "name one, or give `expect`")
        return LocalTree(Assets(port.type).find(source.location))


def _blobs(tree: "BlobTree", pattern: str) -> Files:
    """The files under the first spelling of the tree's path that has any."""
    spellings = locations.path_spellings(tree.blob.path)
    readings = [(path, pattern) for path in spellings]
    # An asset of the first SDK may be a pattern.
    readings += [split_pattern(path) for path in spellings if "*" in path]
    for folder, wanted in readings:
        entries = tree.under(folder).entries()
        files = _matching(((entry.name, entry.size) for entry in entries), wanted)
        if first := next(files, None):
            yield first
            yield from files
            return


def _matching(files: Files, pattern: str) -> Files:
    matches = matcher(pattern).fullmatch
    return ((name, size) for name, size in files if matches(name))


def _walk(path: Path, prefix: str = "", above: tuple[str, ...] = ()) -> Files:
    """The files under a path, unsorted so that no folder is held in memory.

    `above` holds the real paths of the enclosing folders, which stops a loop of links.
    """
    if path.is_file():
        yield "", path.stat().st_size
    elif path.is_dir() and (real := os.path.realpath(path)) not in above:
        with os.scandir(path) as entries:
            for entry in entries:
                if os.path.isdir(entry):
                    yield from _walk(Path(entry), f"{prefix}{entry.name}/", (*above, real))
                elif os.path.isfile(entry):
                    yield prefix + entry.name, entry.stat().st_size
