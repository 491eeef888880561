"""Decides whose checkpoints a run may use. They are found by the token in their names."""

import os
import re
from dataclasses import replace
from itertools import count
from typing import Any

from amlio.datasets.format.documents import read_document
from amlio.datasets.format.leases import revocation_file
from amlio.datasets.stores import Store
from amlio.datasets.threads import in_order
from amlio.datasets.transforms.engines import runs_in_this_process
from amlio.datasets.transforms.fingerprint import Opaque, fingerprint
from amlio.datasets.transforms.sources import changed_source, doubtful_imports, installed_packages
from amlio.datasets.transforms.tasks import Job
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter


def with_token(
    job: Job, samples: list[str], name: str | None, workers: int | None, reporter: Reporter
) -> Job:
    """Gives the job the token that names its checkpoints.

    The same work gets the same token, until that is revoked. A `name` stands for the code.
    """
    in_this_process = runs_in_this_process(job, workers)
    doubts = doubtful_imports() if in_this_process else []  # Workers import afresh.
    try:
        code = name or fingerprint([job.functions, installed_packages(), doubts])
    except Opaque as unseen:
        return replace(job, token=f"w{os.urandom(8).hex()}", unseen=str(unseen))
    described = job.source_columns, job.target_columns, job.carried, sorted(job.dropped)
    work, store = [samples, code, repr(described)], job.target.store
    tokens = (f"w{fingerprint([work, attempt])[:16]}" for attempt in count())
    free = (token for token in tokens if not store.has(revocation_file(token)))
    token = next(free)
    while not name and (changed := _changed_since(store, token, in_this_process)):
        reporter.note_once(f"an earlier run's work is not used, since {shown(changed)} has changed")
        token = next(free)
    return replace(job, token=token)


def _changed_since(store: Store, token: str, in_this_process: bool) -> str | None:
    """The first source file that has changed since the token's tasks ran, or None.

    A fingerprint cannot see what a function imports as it runs, so each task notes that.
    """

    def sources(file: str) -> Any:
        return read_document(store, file, "sources")["sources"]

    checkpoint = re.compile(rf"writers/{token}-[0-9a-f-]+\.json")
    files = [file.name for file in store.files("writers") if checkpoint.fullmatch(file.name)]
    noted: set[tuple[str, str | None]] = set()
    for digests in in_order(sources, files, 4):
        noted.update(digests.items())
    return changed_source(noted, in_this_process=in_this_process)
