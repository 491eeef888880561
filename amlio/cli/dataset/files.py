"""`amlio dataset pack`, `unpack`, `info` and `verify`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from amlio.cli.dataset.base import (
    Session,
    at_option,
    classes_option,
    dataset_argument,
    dataset_command,
    keep_corrupt_option,
)
from amlio.cli.dataset.exchange import source_at
from amlio.cli.options import PATH
from amlio.cli.render import columns
from amlio.diagnostics import AmlioError, count
from amlio.diagnostics.reporter import Reporter
from amlio.vocabulary.settings import human_size

_LISTED = 10


@dataset_command("pack")
@click.argument("source", metavar="SRC")
@dataset_argument
@click.option(
    "--kind",
    type=click.Choice(["image", "audio", "video", "file"]),
    help="The kind of file that becomes a sample. By default, the most common kind of media.",
)
@keep_corrupt_option
@classes_option
def pack_command(
    session: Session,
    source: str,
    ds: str,
    kind: str | None,
    keep_corrupt: bool,
    classes: str | None,
) -> Any:
    """Pack a folder into a new dataset.

    Each file becomes a sample, and the first folder in its path becomes its label. Files of other
    kinds are stored too, so that `unpack` can restore the whole folder.

    \b
    Example:
      amlio dataset pack images images.ds
    """
    from amlio import datasets

    dataset = datasets.pack(
        source_at(session, source),
        session.store(ds),
        kind=kind,
        keep_corrupt=keep_corrupt,
        classes=session.classes(classes),
    )
    document = session.report_new(dataset)
    others = dataset.info()["other_files"]
    if others:
        session.say(f"{count(others, 'other file')} kept for unpack")
    return document | {"other_files": others}


@dataset_command("unpack")
@dataset_argument
@click.argument("folder", metavar="DIR", type=PATH)
@at_option
def unpack_command(session: Session, ds: str, folder: Path, at: str | None) -> Any:
    """Write a dataset's files into a new folder.

    \b
    Example:
      amlio dataset unpack images.ds restored
    """
    files = session.open(ds, at).unpack(folder)
    session.say(f"{folder}: {count(files, 'file')}")
    return {"folder": str(folder), "files": files}


@dataset_command("info")
@dataset_argument
@at_option
def info_command(session: Session, ds: str, at: str | None) -> Any:
    """Show a dataset's size, columns and versions.

    \b
    Example:
      amlio dataset info images.ds
    """
    info = session.open(ds, at).info()
    others = f", and {count(info['other_files'], 'other file')}" if info["other_files"] else ""
    branch = f" on {info['branch']}" if info["branch"] else ""
    rows = [
        ("dataset", info["dataset"]),
        ("commit", info["commit"] + branch),
        ("samples", f"{info['samples']:,}{others}"),
        ("size", human_size(info["bytes"])),
        *((key, ", ".join(info[key])) for key in ("branches", "tags", "views") if info[key]),
    ]
    described = [
        (name, kind, _classes(info["classes"].get(name))) for name, kind in info["columns"].items()
    ]
    session.say(columns(rows), "", columns([("COLUMN", "TYPE", ""), *described]))
    return info


@dataset_command("verify")
@dataset_argument
def verify_command(session: Session, ds: str) -> Any:
    """Check every byte of every commit.

    \b
    Example:
      amlio dataset verify images.ds
    """
    from amlio.datasets.errors import sample_name
    from amlio.datasets.format.repository import Repository
    from amlio.datasets.versions.verifying import Verification

    repository = Repository(session.store(ds))
    repository.require_dataset()
    found = Verification(repository, Reporter())
    for damage in found.damage:
        session.say(f"{damage.file}: {damage.problem}")
        for sample in damage.samples[:_LISTED]:
            session.say(f"  {sample_name(sample)}")
        if len(damage.samples) > _LISTED:
            session.say(f"  and {len(damage.samples) - _LISTED:,} more, which --format json lists")
    checked = f"{count(len(found.files), 'file')} of {count(len(found.records), 'commit')}"
    if found.damage:
        message = f"{count(len(found.damage), 'file')} damaged or missing"
        session.failure = AmlioError(message, "restore from a copy, or replace the samples named")
    else:
        session.say(f"{checked}, {human_size(found.bytes)}: all whole")
    return {
        "ok": not found.damage,
        "files": len(found.files),
        "bytes": found.bytes,
        "damage": [asdict(damage) for damage in found.damage],
    }


def _classes(counts: dict[str, int] | None) -> str:
    """The number of classes and the three most common, or nothing for another column."""
    if counts is None:
        return ""
    text = f"{len(counts):,} {'class' if len(counts) == 1 else 'classes'}"
    if not counts:
        return text
    listed = [f"{name[:10]} {number:,}" for name, number in Counter(counts).most_common(3)]
    if len(counts) > len(listed):
        listed.append("...")
    return f"{text}: {', '.join(listed)}"
