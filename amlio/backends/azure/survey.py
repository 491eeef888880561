"""Looks up in a workspace all that the checks need to know, with requests side by side."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

from amlio.backends.azure import failures, sdk
from amlio.backends.azure.datastores import NotBlobStorage, blob_of
from amlio.diagnostics import AzureError, shown
from amlio.diagnostics.secrets import remember_environment
from amlio.storage import snapshots
from amlio.storage.blobs import BlobTree
from amlio.system.threads import Once, within
from amlio.vocabulary.locations import path_spellings
from amlio.vocabulary.patterns import split_pattern
from amlio.vocabulary.references import Name
from amlio.workspace.credentials import current_cloud, default_credential
from amlio.workspace.locating import Workspace
from amlio.workspace.reader import WorkspaceReader
from amlio.workspace.resources import (
    Answer,
    Compute,
    Datastore,
    Listing,
    Unanswered,
    VmSize,
)
from amlio.workspace.service import CONNECTIONS, Service
from amlio.workspace.survey import Data, Questions, Survey, place_of


class _Effort(NamedTuple):
    """The most that is spent on one listing."""

    files: int
    seconds: int


_TO_FIND_A_FILE = _Effort(files=1, seconds=5)
_TO_MEASURE = _Effort(files=5000, seconds=15)  # One page.


def reader_for(workspace: Workspace, *, patient: bool = True) -> WorkspaceReader:
    """Connects to a workspace. Raises AzureError without a network, a sign-in or that workspace."""
    remember_environment()
    management, registries = sdk.addresses()
    service = Service(management, default_credential())
    connect = partial(WorkspaceReader, workspace, service, registries)
    try:
        return failures.retry(connect) if patient else connect()
    except Exception as error:
        if (wire := failures.wire_error(error)) is None:
            raise
        is_missing = failures.status_of(wire) == 404
        raise failures.explain(wire, workspace, workspace_missing=is_missing) from error


def survey(workspace: Workspace, questions: Callable[[Survey | None], Questions]) -> Survey:
    """Answers the questions in two rounds, since the first answers may raise more of them."""
    surveyor = _Surveyor(reader_for(workspace))
    first = questions(None)
    answers = surveyor.ask(first)
    second = questions(answers)
    return answers if second == first else surveyor.ask(second)


class _Surveyor:
    """Answers questions in threads. A request that several of them need is sent only once."""

    def __init__(self, reader: WorkspaceReader) -> None:
        self._reader, self._once = reader, Once()
        self._found: dict[Name, Answer] = {}
        self._sizes: dict[str | None, dict[str, VmSize] | Unanswered] = {}
        self._listings: dict[Data, Listing | Unanswered] = {}
        self._regions: dict[Name, str | Unanswered] = {}

    def ask(self, questions: Questions) -> Survey:
        reader = self._reader
        # The longest chains of requests come first.
        tasks: list[Callable[[], object]] = [
            partial(self._list, each, measure=each in questions.downloaded)
            for each in questions.read
        ]
        if questions.has_serverless_size:
            tasks.append(partial(self._read_sizes, reader.region))
            tasks.append(partial(reader.quotas, reader.region))
        tasks += [partial(self._find, name) for name in questions.names]
        tasks += [partial(self._locate, each) for each in questions.read]
        # Unlike an executor's threads, these do not hold up the exit after Ctrl-C.
        with ThreadPool(CONNECTIONS) as pool:
            pool.map(lambda task: task(), tasks, chunksize=1)
        return Survey(
            str(reader.workspace),
            reader.details,
            self._found,
            self._sizes,
            reader.quotas(reader.region) if questions.has_serverless_size else [],
            self._listings,
            self._regions,
        )

    def _find(self, name: Name) -> Answer:
        found = self._reader.find(name)
        self._found[name] = found
        if isinstance(found, Compute) and found.size:
            self._read_sizes(found.region or self._reader.region)
        return found

    def _read_sizes(self, region: str | None) -> None:
        self._sizes[region] = self._once(("sizes", region), partial(self._reader.sizes, region))

    def _locate(self, data: Data) -> None:
        place = place_of(data, self._find)
        if place and isinstance(datastore := self._find(place.datastore), Datastore):
            self._regions[place.datastore] = self._reader.region_of(datastore)

    def _list(self, data: Data, *, measure: bool) -> None:
        if isinstance(data, Path):
            with suppress(OSError):  # Listing the uploads reports it.
                self._listings[data] = self._once(data, partial(_of_local_files, data))
        place = place_of(data, self._find)
        if place is None or "${{" in place.path:
            return
        datastore = self._find(place.datastore)
        if isinstance(datastore, Datastore):
            effort = _TO_MEASURE if measure else _TO_FIND_A_FILE
            question = (datastore, place.path, effort)
            self._listings[data] = self._once(question, partial(self._listing, *question))

    def _listing(self, datastore: Datastore, path: str, effort: _Effort) -> Listing | Unanswered:
        what = f"the datastore {shown(datastore.name)}"
        try:
            root = self._once(("tree", datastore), partial(self._open, datastore))
            return within(effort.seconds, partial(_of_blobs, root, path, effort.files))
        except NotBlobStorage as error:
            return Unanswered(error.message)
        except AzureError as error:
            # The job's identity, or its network, may read what the submitter cannot.
            status = failures.status_of(error) or "no answer"
            return Unanswered(f"{what} cannot be listed from this machine ({status})")
        except TimeoutError:
            return Unanswered(f"{what} was not listed within {effort.seconds} s")

    def _open(self, datastore: Datastore) -> BlobTree:
        blob = blob_of(datastore, "")
        if secret := self._reader.secret_of(datastore):
            return BlobTree(blob, secret)
        # Whoever made the datastore chose its address, and the user's token is good elsewhere too.
        if not blob.account.isalnum() or datastore.endpoint not in (None, current_cloud().storage):
            message = f"datastore {shown(datastore.name)} is not at an address of Azure's storage"
            raise NotBlobStorage(message)
        return BlobTree(blob, default_credential())


def _of_local_files(path: Path) -> Listing:
    files = snapshots.for_upload(path).files
    return Listing(len(files), sum(files.values()), is_whole=True)


def _of_blobs(root: BlobTree, path: str, most: int) -> Listing:
    for spelling in path_spellings(path):
        if sizes := list(islice(root.under(spelling).sizes(max(most, 10)), most)):
            return Listing(len(sizes), sum(sizes), is_whole=len(sizes) < most)
    if "*" in path:  # An asset of SDK v1 may be a pattern. What it selects is not measured.
        return Listing(_of_blobs(root, split_pattern(path)[0], 1).files, 0, is_whole=False)
    return Listing(0, 0, is_whole=True)
