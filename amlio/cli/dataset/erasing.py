"""`amlio dataset compact`, `expire` and `delete-view`."""

from dataclasses import asdict
from typing import Any

import click

from amlio.cli.dataset.base import Session, at_option, dataset_argument, dataset_command
from amlio.cli.options import dry_run_option
from amlio.cli.render import wrapped
from amlio.diagnostics import UsageError, count
from amlio.vocabulary.settings import human_size
from amlio.vocabulary.settings.units import parse_age


def _age(text: str) -> float:
    """Parses a duration, which must have a unit.

    A bare 30 may be meant as days, and what has expired cannot be brought back.
    """
    try:
        return parse_age(text)
    except ValueError:
        raise ValueError("write a duration with its unit, such as 30d, 12h or 90s") from None


@dataset_command("compact")
@dataset_argument
@at_option
@dry_run_option
def compact_command(session: Session, ds: str, at: str | None, dry_run: bool) -> Any:
    """Rewrite files that hold deleted data.

    Small files are joined too. The new commit has the same samples, and the old files stay until
    `expire` and `gc` have run.

    \b
    Example:
      amlio dataset compact images.ds
    """
    dataset = session.open(ds, at)
    done = dataset.compact(dry_run=dry_run)
    files = f"{count(len(done.files), 'file')}, {human_size(done.bytes)}"
    if not done.files:
        session.say(f"{dataset.branch} is compact already")
    elif dry_run:
        session.say(f"would rewrite {files}")
    else:
        session.say(f"rewrote {files}; {dataset.branch} is at {done.commit[:8]}")
    return asdict(done)


@dataset_command("expire")
@dataset_argument
@click.option(
    "--keep", type=click.IntRange(1), metavar="N", help="Keep the latest N commits of each branch."
)
@click.option(
    "--older-than",
    type=_age,
    metavar="DURATION",
    help="Drop only commits older than this, such as 30d or 12h.",
)
@dry_run_option
def expire_command(
    session: Session, ds: str, keep: int | None, older_than: float | None, dry_run: bool
) -> Any:
    """Drop old commits for good.

    A commit stays if either option keeps it, if it has a tag, or if it is the head of a branch.
    The command lists whatever still holds deleted data. Run `gc` afterwards to remove the files.

    \b
    Example:
      amlio dataset expire images.ds --keep 10 --dry-run
    """
    if keep is None and older_than is None:
        raise UsageError("expire needs to know what to keep", "pass --keep or --older-than")
    done = session.open(ds, "main").expire(keep=keep, older_than=older_than, dry_run=dry_run)
    session.say(f"{'would expire' if dry_run else 'expired'} {count(len(done.commits), 'commit')}")
    if done.pins:
        listed = (wrapped(f"  {pin}", hanging=4) for pin in done.pins)
        session.say("deleted data is still pinned:", *listed)
        session.say("then expire again, and run `amlio dataset gc`")
    elif not dry_run:
        session.say("nothing pins deleted data; `amlio dataset gc` removes what is left of it")
    return asdict(done)


@dataset_command("delete-view")
@dataset_argument
@click.argument("name")
def delete_view_command(session: Session, ds: str, name: str) -> Any:
    """Delete a view that `query --save` made.

    \b
    Example:
      amlio dataset delete-view images.ds cats
    """
    session.open(ds, "main").delete_view(name)
    session.say(f"deleted the view {name}")
    return {"deleted": name}
