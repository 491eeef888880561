"""`amlio dataset commit`, `checkout`, `log`, `diff`, `merge`, `tag` and `gc`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from amlio.cli.dataset import base
from amlio.cli.dataset.base import Session, at_option, dataset_argument, dataset_command
from amlio.cli.options import PATH, dry_run_option, older_than_option
from amlio.cli.render import columns
from amlio.diagnostics import UsageError, count, shown
from amlio.vocabulary.settings import human_size

if TYPE_CHECKING:
    from amlio.datasets import Dataset
    from amlio.datasets.versions.differences import Diff

_LISTED = 20
_delete_option = click.option("--delete", is_flag=True, help="Remove the name. Commits stay.")


@dataset_command("commit")
@dataset_argument
@base.message_option
@click.option(
    "--add",
    "folders",
    multiple=True,
    type=PATH,
    metavar="DIR",
    help="Pack a folder's new and changed files.",
)
@click.option(
    "--update",
    "updates",
    multiple=True,
    type=(int, str),
    metavar="ID COLUMN=VALUE",
    help="Change one value.",
)
@click.option("--remove", "removed", multiple=True, type=int, metavar="ID", help="Delete a sample.")
@click.option(
    "--remove-file",
    "removed_files",
    multiple=True,
    metavar="PATH",
    help="Delete a packed file that is not a sample.",
)
@base.column_option
@base.keep_corrupt_option
@base.prefer_option
def commit_command(
    session: Session,
    ds: str,
    message: str | None,
    folders: tuple[Path, ...],
    updates: tuple[tuple[int, str], ...],
    removed: tuple[int, ...],
    removed_files: tuple[str, ...],
    columns: dict[str, str],
    keep_corrupt: bool,
    prefer: Any,
) -> Any:
    """Make changes, all in one commit.

    Each option that names a change may be repeated.

    \b
    Example:
      amlio dataset commit images.ds -m "A dog" --update 17 label=dog
    """
    if not (folders or updates or removed or removed_files or columns):
        raise UsageError("there is nothing to commit", "pass --add, --update, --remove or --column")
    dataset = session.open(ds)
    before = dataset.head
    try:
        for name, kind in columns.items():
            dataset.add_column(name, kind)
        for folder in folders:
            dataset.add_folder(folder, keep_corrupt=keep_corrupt)
        for sample_id, assignment in updates:
            _update(dataset, sample_id, *base.split_pair(assignment))
        dataset.delete(*removed)
        for path in dict.fromkeys(removed_files):
            dataset.delete_file(path)
        dataset.commit(message or "Change samples", prefer=prefer)
    finally:
        dataset.reset()
    return _report_head(session, dataset, before)


@dataset_command("checkout")
@dataset_argument
@click.argument("name")
@click.option("-b", "--create", is_flag=True, help="Start a branch at the current commit.")
@_delete_option
def checkout_command(session: Session, ds: str, name: str, create: bool, delete: bool) -> Any:
    """Choose the version that these commands use.

    The choice holds only for you, on this machine. Jobs and Python code still open `main`, unless
    they name another version.

    \b
    Example:
      amlio dataset checkout images.ds relabel --create
    """
    if create and delete:
        raise UsageError("--create cannot go with --delete", "pass one of them")
    branch = "main" if delete else name
    dataset = session.open(ds, None if create else branch)
    label = dataset.lineage["dataset"]
    if delete:
        dataset.delete_branch(name)
        if session.checked_out(session.store(ds)) == name:
            session.check_out(label, None)
        session.say(f"deleted the branch {name}")
        return {"deleted": name}
    if create:
        dataset.checkout(name, create=True)
    session.check_out(label, dataset.branch or dataset.head)
    return _report_head(session, dataset, None)


@dataset_command("log")
@dataset_argument
@at_option
def log_command(session: Session, ds: str, at: str | None) -> Any:
    """List commits, newest first.

    \b
    Example:
      amlio dataset log images.ds
    """
    dataset = session.open(ds, at)
    commits, names = dataset.log(), dataset.branches() | dataset.tags()
    rows = [("COMMIT", "TIME (UTC)", "SAMPLES", "MESSAGE")]
    for each in commits:
        known = ", ".join(name for name, commit in names.items() if commit == each.id)
        message = each.message.partition("\n")[0]
        if known:
            message += f" ({known})"
        rows.append((each.id[:8], f"{each.time:%Y-%m-%d %H:%M}", f"{each.samples:,}", message))
    session.say(columns(rows))
    return {"commits": [asdict(each) | {"time": each.time.isoformat()} for each in commits]}


@dataset_command("diff")
@dataset_argument
@click.argument("old", required=False)
@click.argument("new", required=False)
def diff_command(session: Session, ds: str, old: str | None, new: str | None) -> Any:
    """Show which samples differ between versions.

    By default, NEW is the current version and OLD is the commit before NEW.

    \b
    Example:
      amlio dataset diff images.ds main relabel
    """
    dataset = session.open(ds, new)
    earlier = session.open(ds, old or f"{dataset.head}~1")
    found = dataset.diff(earlier.head)
    session.say(*_diff_lines(earlier, dataset, found), _diff_summary(found))
    changes = [{"id": key, "columns": names} for key, names in found.changed.items()]
    return {"old": earlier.head, "new": dataset.head, **asdict(found), "changed": changes}


@dataset_command("merge")
@dataset_argument
@click.argument("branch")
@base.message_option
@base.prefer_option
def merge_command(session: Session, ds: str, branch: str, message: str | None, prefer: Any) -> Any:
    """Bring a branch into the current one.

    \b
    Example:
      amlio dataset checkout images.ds main
      amlio dataset merge images.ds relabel
    """
    dataset = session.open(ds)
    before = dataset.head
    dataset.merge(branch, prefer=prefer, message=message)
    return _report_head(session, dataset, before)


@dataset_command("tag")
@dataset_argument
@click.argument("name", required=False)
@at_option
@_delete_option
def tag_command(session: Session, ds: str, name: str | None, at: str | None, delete: bool) -> Any:
    """Name a commit, or list the tags.

    \b
    Example:
      amlio dataset tag images.ds v1
    """
    if delete and not name:
        raise UsageError("--delete needs a tag", "add the tag's name")
    dataset = session.open(ds, at)
    if name and delete:
        dataset.delete_tag(name)
    elif name:
        dataset.tag(name)
    tags = dataset.tags()
    session.say(columns([("TAG", "COMMIT"), *tags.items()]) if tags else "no tags")
    return {"tags": tags}


@dataset_command("gc")
@dataset_argument
@older_than_option("7d")
@click.option("--abandon", metavar="NAME", help="Give up on this writer or transform at once.")
@dry_run_option
def gc_command(
    session: Session, ds: str, older_than: float, abandon: str | None, dry_run: bool
) -> Any:
    """Remove the files that no commit needs.

    These are the files of expired commits, and those left by writers that ended without a commit.
    The files of a running writer are kept. A writer on another machine counts as ended once it has
    been idle for --older-than.

    \b
    Example:
      amlio dataset gc images.ds --dry-run
    """
    from amlio.datasets.format.repository import Repository
    from amlio.datasets.versions.collecting import collect

    repository = Repository(session.store(ds))
    if not any(repository.store.files("writers")):  # A killed `pack` leaves no dataset.
        repository.require_dataset()
    found = collect(repository, older_than, dry_run, abandon)
    left = ""
    if found.writers_at_work:
        left = f"; left alone {count(found.writers_at_work, 'writer')} at work"
    removed = f"{count(len(found.files), 'file')}, {human_size(found.bytes)}"
    session.say(f"{'would remove' if dry_run else 'removed'} {removed}{left}")
    return asdict(found)


def _update(dataset: "Dataset", sample_id: int, name: str, text: str) -> None:
    from amlio.datasets.exchange.sources import adapt

    column = dataset.columns.get(name)
    value = adapt(column, text or None, Path()) if column else text
    dataset.update(sample_id, {name: value})


def _diff_lines(old: "Dataset", new: "Dataset", found: "Diff") -> list[str]:
    """A line for each column that differs, and for the first samples and files that do."""
    from amlio.datasets.errors import sample_name

    def name(side: "Dataset", key: int) -> str:
        return sample_name({"id": key, "path": side.get(key).get("path")})

    lines = [f"+ column {each}" for each in found.columns_added]
    lines += [f"- column {each}" for each in found.columns_removed]
    lines += [f"~ column {was} -> {now}" for was, now in found.columns_renamed.items()]
    lines += [f"+ {name(new, key)}" for key in found.added[:_LISTED]]
    lines += [f"- {name(old, key)}" for key in found.removed[:_LISTED]]
    for key, changed in list(found.changed.items())[:_LISTED]:
        cells = ", ".join(_change(old, new, found, key, column) for column in changed)
        lines.append(f"~ {name(new, key)}: {cells}")
    lines += [f"~ file {shown(path)}" for path in found.other_files[:_LISTED]]
    return lines


def _diff_summary(found: "Diff") -> str:
    added, removed, changed = len(found.added), len(found.removed), len(found.changed)
    summary = f"{added:,} added, {removed:,} removed, {changed:,} changed"
    if max(added, removed, changed) > _LISTED:
        summary += " (--format json lists all)"
    return summary


def _change(old: "Dataset", new: "Dataset", found: "Diff", key: int, column: str) -> str:
    """Names a changed column, with its old and new value if they are short enough to show."""
    if new.columns[column].type not in ("label", "labels", "text", "int", "float", "bool"):
        return column
    old_names = {now: was for was, now in found.columns_renamed.items()}
    before = None if column in found.columns_added else old.get(key)[old_names.get(column, column)]
    return f"{column} {shown(before)} -> {shown(new.get(key)[column])}"


def _report_head(session: Session, dataset: "Dataset", before: str | None) -> Any:
    """Prints where the dataset's branch stands, and returns the JSON document."""
    branch = dataset.branch or "no branch"
    state = f"{branch} at {dataset.head[:8]}, {count(len(dataset), 'sample')}"
    session.say(f"nothing changed: {state}" if dataset.head == before else state)
    return {"branch": dataset.branch, "commit": dataset.head, "samples": len(dataset)}
