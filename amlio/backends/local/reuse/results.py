"""What steps have made, kept in their jobs' folders under their fingerprints."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from amlio.backends.local.datastores import Datastores
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.outputs import Placed
from amlio.backends.local.records import read_record, write_record
from amlio.backends.local.reuse.digests import Digests
from amlio.diagnostics import AmlioError
from amlio.system.home import amlio_home
from amlio.vocabulary import locations


class Result(NamedTuple):
    job: JobFolder
    uris: dict[str, str]
    """The URI of each output, by its name."""


class Results:
    def __init__(self, datastores: Datastores, digests: Digests) -> None:
        self._datastores, self._digests = datastores, digests

    def keep(self, fingerprint: str, job: JobFolder, outputs: Iterable[Placed]) -> None:
        described = {
            placed.port.name: {"uri": placed.uri, "digest": self._digest_at(placed.uri)}
            for placed in outputs
        }
        write_record(job.path / _file_name(fingerprint), {"outputs": described})

    def find(self, fingerprint: str) -> Result | None:
        """The newest result with this fingerprint whose outputs are still as its job left them."""
        files = (amlio_home() / "jobs").glob(f"*/{_file_name(fingerprint)}")
        for file in sorted(files, key=lambda file: -file.stat().st_mtime):
            with suppress(AmlioError, OSError):  # A damaged result is as good as none.
                job, outputs = JobFolder(file.parent.name), read_record(file, _is_sound)["outputs"]
                is_whole = job.record()["status"] == "Completed" and all(
                    self._digest_at(each["uri"]) == each["digest"] for each in outputs.values()
                )
                if is_whole:
                    return Result(job, {name: each["uri"] for name, each in outputs.items()})
        return None

    def _digest_at(self, uri: str) -> str | None:
        location = locations.parse(uri)
        if not isinstance(location, locations.Datastore):
            return None
        return self._digests.of_path(self._datastores.path(location))


def _file_name(fingerprint: str) -> str:
    return f"result-{fingerprint}.json"


def _is_sound(record: dict[str, Any]) -> bool:
    outputs = record["outputs"].values()
    return all(isinstance(each[key], str) for each in outputs for key in ("uri", "digest"))
