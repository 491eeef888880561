"""`amlio clean`."""

import sys
import time
from pathlib import Path

import click

from amlio.backends.local.cleaning import Removal, removals, retire_definitions, unused_definitions
from amlio.backends.local.jobs import clear_abandoned
from amlio.cli.base import Command
from amlio.cli.jobs import complete_job
from amlio.cli.options import (
    dry_run_option,
    format_option,
    older_than_option,
)
from amlio.cli.render import columns, echo, print_json
from amlio.diagnostics import AmlioError, count, shown
from amlio.diagnostics.reporter import Reporter
from amlio.environments.building.freeing import Cached, cached_for, free
from amlio.environments.solving.cache import cache_folder, last_use_and_size
from amlio.storage.files import remove_tree
from amlio.vocabulary.settings import human_size


@click.command("clean", cls=Command)
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=complete_job)
@older_than_option("0")
@dry_run_option
@click.option("-y", "--yes", is_flag=True, help="On a terminal, do not ask first.")
@format_option()
def command(
    names: tuple[str, ...], older_than: float, dry_run: bool, yes: bool, output_format: str
) -> None:
    """Free the folders of local jobs that have ended.

    That removes their records, logs and ./outputs. Named outputs and assets are kept.
    Without a NAME, it also frees the cache of `validate --resolve`, the environments of
    `--env job` that no job is using, and the definitions that were fetched from a workspace.

    \b
    Example:
      amlio clean --older-than 7d
    """
    clear_abandoned()
    reporter, as_json = Reporter(), output_format == "json"
    ended = removals(names, older_than, reporter)
    cache = [] if names else _solvers_cache(older_than)
    built = [] if names else _unused_environments(older_than, reporter)
    fetched = [] if names else unused_definitions(older_than, reporter)
    jobs = [each.name for each in ended]
    environments = [each.folder.name for each in built if each.is_environment]

    sizes = [(each.name, each.bytes) for each in ended + cache + fetched]
    sizes += [(_name(each), each.bytes) for each in built]
    total = sum(size for _, size in sizes)
    if sizes:
        echo(columns([(name, human_size(size)) for name, size in sizes], "  "), err=as_json)
    verb = "would remove" if dry_run else "removing"
    what = count(len(jobs), "job")
    if environments:
        what += f", {count(len(environments), 'environment')}"
    if fetched:
        what += ", the fetched definitions"
    if cache:
        what += " and the solvers' cache"
    echo(f"{verb} {what}, {human_size(total)}; named outputs and assets stay", err=as_json)

    go_on = not dry_run
    if go_on and sizes and not yes and sys.stdin.isatty():
        go_on = click.confirm("Go on?", err=True)
    if go_on:
        for each in built:
            if not free(each):
                reporter.note(f"skipped {_name(each)}: a job has begun to use it")
        folders = [folder for each in ended + cache for folder in each.folders]
        for definitions in fetched:
            folders += retire_definitions(definitions, reporter)
        _remove(folders)
    if as_json:
        print_json({"jobs": jobs, "environments": environments, "bytes": total, "removed": go_on})


def _solvers_cache(older_than: float) -> list[Removal]:
    last_use, size = last_use_and_size()
    is_due = size > 0 and time.time() - last_use >= older_than
    return [Removal("solvers' cache", [cache_folder()], size)] if is_due else []


def _unused_environments(older_than: float, reporter: Reporter) -> list[Cached]:
    found = cached_for(older_than)
    in_use = [each for each in found if each.is_in_use]
    reporter.note_each([f"skipped {_name(each)}: a job is using it" for each in in_use])
    return [each for each in found if not each.is_in_use]


def _name(cached: Cached) -> str:
    return f"environment {cached.folder.name}" if cached.is_environment else "downloaded packages"


def _remove(folders: list[Path]) -> None:
    for folder in folders:
        remove_tree(folder)
    if left := [folder for folder in folders if folder.exists()]:
        message = f"{count(len(left), 'folder')} could not be removed, such as {shown(left[0])}"
        raise AmlioError(message, "check its permissions, and that nothing is mounted in it")
