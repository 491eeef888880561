"""`amlio dataset`. Its commands import the dataset layer only when they run."""

import click

from amlio.cli.groups import Group

_MODULES = {
    "files": ("pack", "unpack", "info", "verify"),
    "versions": ("commit", "checkout", "log", "diff", "merge", "tag", "gc"),
    "erasing": ("compact", "expire", "delete-view"),
    "selecting": ("query", "materialize", "transform"),
    "exchange": ("import", "export", "airbyte"),
    "viewing": ("view",),
}
_HOMES = {
    name: f"{__name__}.{module}:{name.replace('-', '_')}_command"
    for module, names in _MODULES.items()
    for name in names
}


@click.group("dataset", cls=Group, homes=_HOMES)
def command() -> None:
    """Pack, version, query and look at datasets.

    DS is a folder, a datastore path, or the URL of a place in Azure Blob, S3 or GCS.

    \b
    Example:
      amlio dataset pack images images.ds
      amlio dataset view images.ds
    """
