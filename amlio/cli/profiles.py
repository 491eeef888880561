"""`amlio profiles`."""

from pathlib import Path

import click

from amlio.cli.base import Command
from amlio.cli.options import (
    format_option,
)
from amlio.cli.render import columns, echo, print_json, styled
from amlio.diagnostics import printable
from amlio.spec import find_project
from amlio.vocabulary.settings import SETTINGS, Profile


@click.command("profiles", cls=Command)
@click.option("--settings", is_flag=True, help="List the names for amlio.settings instead.")
@format_option()
def command(settings: bool, output_format: str) -> None:
    """Say what each profile sets, and when to choose it.

    Those under [tool.amlio] in the nearest pyproject.toml are included.

    \b
    Example:
      amlio profiles
    """
    profiles = find_project(Path.cwd()).profiles.values()
    if output_format == "json":
        print_json(
            {"settings": _settings()} if settings else {"profiles": list(map(_json, profiles))}
        )
    elif settings:
        for each in _settings():
            echo(f"{styled(each['name'])}: {each['effect']}")
            echo(f"  {each['variable']}, default {each['default']}\n  takes {each['takes']}")
    else:
        echo("\n\n".join(map(_text, profiles)))


def _settings() -> list[dict[str, str]]:
    return [
        {
            "name": name,
            "variable": each.variable,
            "takes": each.kind.expected,
            "default": each.default,
            "effect": each.effect,
        }
        for name, each in SETTINGS.items()
    ]


def _json(profile: Profile) -> dict[str, object]:
    fields = {"name": profile.name, "when": profile.when, "source": profile.source}
    return {**fields, "variables": dict(profile.variables)}


def _text(profile: Profile) -> str:
    source = "" if profile.source == "built in" else f" (from {profile.source})"
    heading = styled(printable(profile.name)) + printable(f": {profile.when}{source}")
    return f"{heading}\n{columns(list(profile.variables.items()), '  ')}"
