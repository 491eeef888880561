"""The `amlio` command: arguments and rendering only."""

import click

from amlio import __version__
from amlio.cli.base import debug_option
from amlio.cli.groups import Group

# In the order of the help.
_HOMES = {
    "init": "amlio.cli.init:command",
    "validate": "amlio.cli.validate:command",
    "compile": "amlio.cli.compile:command",
    "submit": "amlio.cli.submit:command",
    "list": "amlio.cli.listing:command",  # A module called `list` would hide the built-in.
    "status": "amlio.cli.status:command",
    "logs": "amlio.cli.logs:command",
    "stream": "amlio.cli.stream:command",
    "cancel": "amlio.cli.cancel:command",
    "download": "amlio.cli.download:command",
    "pull": "amlio.cli.pull:command",
    "clean": "amlio.cli.clean:command",
    "plan": "amlio.cli.plan:command",
    "tune": "amlio.cli.tune:command",
    "diagnose": "amlio.cli.diagnose:command",
    "profiles": "amlio.cli.profiles:command",
    "replicate": "amlio.cli.replicate:command",
    "dataset": "amlio.cli.dataset:command",
    "doctor": "amlio.cli.doctor:command",
    "schema": "amlio.cli.schema:command",
}


@click.group(
    "amlio",
    cls=Group,
    homes=_HOMES,
    aliases={"create": "submit", "show": "status"},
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
