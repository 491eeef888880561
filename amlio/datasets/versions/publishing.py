"""Makes a commit the head of a branch.

Data files come first, then the commit, then the branch's next entry. So a kill at any moment leaves
the last commit whole, and of two racing writers one is told.
"""

from datetime import datetime, timezone

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.commits import Record, commit_file, dump_commit
from amlio.datasets.format.ledgers import Entry
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.writer import Writer
from amlio.datasets.versions.references import index_files
from amlio.diagnostics import shown


def publish(
    writer: Writer, contents: Record, parents: list[Record], branch: str, head: Entry
) -> Record | None:
    """Gives `contents` its place in the history. None if the branch has moved on from `head`."""
    repository = writer.repository
    record, document = dump_commit(
        contents._replace(
            parents=[parent.id for parent in parents],
            depth=max((parent.depth + 1 for parent in parents), default=0),
            time=datetime.now(timezone.utc).isoformat(timespec="milliseconds"),
            writer=writer.token,
        )
    )
    writer.prepare_commit(index_files([record]))
    repository.store.write(commit_file(record.id), document)
    # If `move` fails without an answer, the commit may be the head, and so it stays.
    if not writer.is_revoked() and repository.move(branch, head, record.id):
        return record
    repository.store.delete(commit_file(record.id))
    writer.require_unrevoked()
    return None


def head_commit(repository: Repository, branch: str, head: Entry) -> Record:
    if not head.value:
        hint = "carry on, with any changes, on a new one: checkout(NAME, create=True)"
        raise DatasetError(f"the branch {shown(branch)} has been deleted", hint)
    return repository.commit(head.value)
