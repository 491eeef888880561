"""`amlio profiles`."""

from collections.abc import Mapping
from pathlib import Path

import click

from amlio.cli.base import Command
from amlio.cli.options import format_option
from amlio.cli.render import columns, echo, print_json, styled, wrapped
from amlio.diagnostics import printable
from amlio.spec import find_project
from amlio.vocabulary.settings import SETTINGS, Profile
from amlio.vocabulary.settings.profiles import BEYOND_PROFILES, preferred_to


@click.command("profiles", cls=Command)
@click.option("--settings", is_flag=True, help="List the keys of amlio.settings instead.")
@format_option()
def command(settings: bool, output_format: str) -> None:
    """Say what each profile sets, and when to choose it.

    The list includes your own profiles, from [tool.amlio] in the nearest pyproject.toml.

    \b
    Example:
      amlio profiles
    """
    profiles = find_project(Path.cwd()).profiles
    if output_format == "json" and settings:
        print_json({"settings": _settings()})
    elif output_format == "json":
        listed = [_json(each, profiles) for each in profiles.values()]
        print_json({"profiles": listed, "note": BEYOND_PROFILES})
    elif settings:
        for each in _settings():
            heading = wrapped(f"{each['name']}: {each['effect']}", hanging=2)
            echo(styled(each["name"]) + heading.removeprefix(each["name"]))
            echo(f"  {each['variable']}, default {each['default']}\n  takes {each['takes']}")
    else:
        blocks = [_text(each, profiles) for each in profiles.values()]
        echo("\n\n".join([*blocks, wrapped(BEYOND_PROFILES)]))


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


def _json(profile: Profile, profiles: Mapping[str, Profile]) -> dict[str, object]:
    better = preferred_to(profile.name, profiles)
    return {
        "name": profile.name,
        "when": profile.when,
        "source": profile.source,
        "variables": dict(profile.variables),
        "prefer": better.name if better else None,
        "instead_of": profile.instead_of,
        "why": profile.why,
    }


def _text(profile: Profile, profiles: Mapping[str, Profile]) -> str:
    source = "" if profile.source == "built in" else f" (from {profile.source})"
    lines = [styled(printable(profile.name)) + printable(f": {profile.when}{source}")]
    if better := preferred_to(profile.name, profiles):
        lines.append(f"  Prefer {better.name}.")
    if profile.instead_of:
        lines.append(wrapped(f"  Prefer it to {profile.instead_of}. {profile.why}", hanging=2))
    return "\n".join([*lines, columns(list(profile.variables.items()), "  ")])
