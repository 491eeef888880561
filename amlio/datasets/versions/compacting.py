"""Rewrites the files of a branch's head that hold deleted data, or are small.

A merge would see no change in that, and drop it. So the commit is made here, and if another writer
comes first, the new files take the place of the old ones in that writer's commit.
"""

from dataclasses import dataclass

from amlio.datasets.format import expiry
from amlio.datasets.format.commits import Record, Segment
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.writer import Writer
from amlio.datasets.versions import references
from amlio.datasets.versions.draft import Contents
from amlio.datasets.versions.publishing import head_commit, publish
from amlio.datasets.versions.rewriting import RewritePlan, Rewriter, Run
from amlio.datasets.versions.usage import Usage

_MOST_ROUNDS = 3  # A round can leave small files, as before a huge value, for the next to join.


@dataclass(frozen=True)
class Compacted:
    commit: str
    """The branch's head. It is the one from before if there was nothing to do, or in a dry run."""
    files: list[str]
    """Those that the branch no longer uses. They stay until `expire` and `gc` have run."""
    bytes: int


def compact(repository: Repository, branch: str, dry_run: bool) -> Compacted:
    if dry_run:
        return expiry.undisturbed(repository.store, lambda: _dry_run(repository, branch))
    writer = Writer(repository, base=None)
    try:
        return _Compaction(writer, branch).run()
    finally:
        writer.abandon()


def _dry_run(repository: Repository, branch: str) -> Compacted:
    record, usage = head_commit(repository, branch, repository.head(branch)), Usage(repository)
    usage.list_files()
    files = RewritePlan(usage, Contents.of(repository, record), joins_small=True).files
    return Compacted(record.id, sorted(files), sum(usage.sizes.get(name, 0) for name in files))


class _Compaction:
    def __init__(self, writer: Writer, branch: str) -> None:
        self._writer, self._repository, self._branch = writer, writer.repository, branch
        self._usage = Usage(self._repository)
        self._rounds: list[dict[Run, list[Segment]]] = []

    def run(self) -> Compacted:
        is_retry = False
        while True:
            head = self._writer.pin_head(self._branch)
            base = head_commit(self._repository, self._branch, head)
            # Joining the latest small files again and again could lose every race.
            draft = self._compacted(base, joins_small=not is_retry)
            files = self._files(base) - self._files(draft)
            size = sum(self._usage.sizes[name] for name in files)
            if not files:
                return Compacted(base.id, [], 0)
            draft = draft._replace(message="Compact", lineage=None)
            if record := publish(self._writer, draft, [base], self._branch, head):
                return Compacted(record.id, sorted(files), size)
            is_retry = True

    def _compacted(self, record: Record, *, joins_small: bool) -> Record:
        for replacements in self._rounds:
            record = _with_replaced(record, replacements)
        for _ in range(_MOST_ROUNDS):
            self._usage.list_files()
            plan = RewritePlan(
                self._usage, Contents.of(self._repository, record), joins_small=joins_small
            )
            if not plan.runs:
                break
            self._rounds.append(Rewriter(self._writer, plan).rewrite())
            record = _with_replaced(record, self._rounds[-1])
        return record

    def _files(self, record: Record) -> set[str]:
        used = self._usage.of_contents(Contents.of(self._repository, record))
        return references.index_files([record]) | used.keys()


def _with_replaced(record: Record, replacements: dict[Run, list[Segment]]) -> Record:
    return record._replace(
        samples=_replaced(record.samples, replacements),
        other_files=_replaced(record.other_files, replacements),
    )


def _replaced(segments: list[Segment], replacements: dict[Run, list[Segment]]) -> list[Segment]:
    """The segments with each run replaced, except a run that another writer has changed."""
    run_from = {run[0]: run for run in replacements}
    result, place = list[Segment](), 0
    while place < len(segments):
        run = run_from.get(segments[place])
        if run and tuple(segments[place : place + len(run)]) == run:
            result += replacements[run]
            place += len(run)
        else:
            result.append(segments[place])
            place += 1
    return result
