"""The `amlio` command: arguments and rendering only."""

import click

from amlio import __version__
from amlio.cli.base import debug_option
from amlio.cli.groups import Group

_NAMES = (
    *("init", "validate", "compile", "submit", "list", "status", "logs", "cancel", "download"),
    *("clean", "plan", "tune", "diagnose", "profiles", "replicate", "dataset", "doctor", "schema"),
)
# A submodule called `list` would hide the built-in here.
_HOMES = {name: f"amlio.cli.{name}:command" for name in _NAMES} | {
    "list": "amlio.cli.listing:command"
}


@click.group(
    "amlio",
    cls=Group,
    homes=_HOMES,
    brief=("validate", "compile"),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="amlio %(version)s")
@debug_option
def main() -> None:
    """Check, tune, rehearse and submit Azure ML jobs.

    \b
    Example:
      amlio init multi-epoch
      amlio submit job.yml --local
    """
