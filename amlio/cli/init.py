"""`amlio init`."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

import click

from amlio.cli.base import Command
from amlio.cli.options import PATH
from amlio.cli.render import columns, echo
from amlio.diagnostics import AmlioError, UsageError, did_you_mean, one_of, printable, shown
from amlio.storage.snapshots import everything
from amlio.system.bundled import bundled_folder
from amlio.system.writing import write_atomically

_SCHEMA = ".amlio/job.schema.json"
"""Where the templates tell editors to look."""


def _templates() -> dict[str, Path]:
    return {
        job.parent.name: job.parent for job in sorted(bundled_folder("templates").glob("*/job.yml"))
    }


def _complete_template(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    return [name for name in _templates() if name.startswith(start)]


@click.command("init", cls=Command)
@click.argument("template", required=False, shell_complete=_complete_template)
@click.argument("folder", type=PATH, default=".", metavar="[DIR]")
def command(template: str | None, folder: Path) -> None:
    """Write an example job, with its script and data.

    The files go into DIR or the current folder, and never replace yours. Leave out TEMPLATE to list
    the templates.

    \b
    Example:
      amlio init multi-epoch my-job
    """
    templates = _templates()
    if template is None:
        echo(columns([(name, _summary(path)) for name, path in templates.items()]))
        return
    if template not in templates:
        hint = did_you_mean(template, templates) or f"use {one_of(templates)}"
        raise UsageError(f"no template named {shown(template)}", hint)
    source = templates[template]
    # pip compiles the templates' scripts when it installs them.
    names = [name for name in everything(source).files if "__pycache__" not in name]
    for name in names:
        if taken := _obstacle_to(folder / name):
            raise AmlioError(
                f"{shown(taken)} already exists", f"name a new folder: amlio init {template} DIR"
            )
    for name in names:
        write_atomically(folder / name, (source / name).read_bytes(), replace=False)
    schema = (bundled_folder("schemas") / "job.schema.json").read_bytes()
    with suppress(FileExistsError):  # It may be the user's own. `amlio schema` gives the newest.
        write_atomically(folder / _SCHEMA, schema, replace=False)
    job = printable(str(folder / "job.yml"))
    echo(f"wrote {job}, with its script and data. Run it:")
    echo(f"  amlio submit {shlex.quote(job)} --local")


def _obstacle_to(target: Path) -> Path | None:
    """Whatever already stands at a new file's path, or a file where it needs a folder."""
    if os.path.lexists(target):
        return target
    for parent in target.parents:
        if os.path.lexists(parent) and not parent.is_dir():
            return parent
    return None


def _summary(template: Path) -> str:
    lines = (template / "job.yml").read_text(encoding="utf-8").splitlines()
    return next(line for line in lines if line.startswith("description:")).partition(": ")[2]
