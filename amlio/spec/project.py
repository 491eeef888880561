"""A team's own settings, from `[tool.amlio]` in its pyproject.toml."""

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from amlio.diagnostics import InvalidJob, Position, did_you_mean, one_of, shown
from amlio.syntax.text import Text, read_text
from amlio.system.ignoring import is_pattern
from amlio.vocabulary.settings import PROFILES, SETTINGS, Profile, find_setting
from amlio.vocabulary.settings.profiles import RESERVED_NAMES
from amlio.vocabulary.vms import VMS, Vm, find_vm, gpus_of

JOBS_OWN_ENVIRONMENT = "job"
_KEYS = ("profiles", "ignore", "exclude", "vms", "env")
_PROFILE_KEYS = ("description", "extends", "settings")
_VM_KEYS = ("cores", "disk_gib", "gbps")
_RULE = "project-config"


class Project(NamedTuple):
    profiles: Mapping[str, Profile] = PROFILES
    ignore: frozenset[str] = frozenset()
    own_vms: Mapping[str, Vm] = {}
    env: str | None = None
    """The default of `--env`: `job`, or an absolute path."""
    exclude: tuple[str, ...] = ()
    """The gitignore patterns for what `validate` leaves out of a folder."""

    @property
    def vms(self) -> Mapping[str, Vm]:
        return {**VMS, **self.own_vms}


def find_project(folder: Path) -> Project:
    """Reads `[tool.amlio]` from the nearest pyproject.toml that has it, at or above a folder."""
    folder = Path(os.path.abspath(folder))
    for parent in (folder, *folder.parents):
        if (project := project_in(parent)) is not None:
            return project
    return Project()


def project_in(folder: Path) -> Project | None:
    """Reads `[tool.amlio]` from this very folder's pyproject.toml. None if there is none."""
    path = folder / "pyproject.toml"
    if not (os.path.isfile(path) and os.access(path, os.R_OK) and _mentions_amlio(path)):
        return None
    reader = _Reader(read_text(path))
    table = reader.table()
    return None if table is None else reader.project(table, folder)


def _mentions_amlio(path: Path) -> bool:
    # Someone else's broken pyproject.toml must not stop a job.
    raw = path.read_bytes()
    return "amlio" in raw.decode(json.detect_encoding(raw), "replace")


class _Reader:
    def __init__(self, text: Text) -> None:
        self._text = text

    def table(self) -> dict[str, Any] | None:
        if sys.version_info >= (3, 11):
            import tomllib
        else:
            import tomli as tomllib
        try:
            tool = tomllib.loads(self._text.content).get("tool")
        except tomllib.TOMLDecodeError as error:
            place = re.search(r" \(at line (\d+), column (\d+)\)", str(error))
            line, column = map(int, place.groups()) if place else (1, 1)
            position = Position(self._text.name, line, column, 1, self._text.line(line))
            message = f"invalid TOML: {str(error).partition(' (at ')[0]}"
            hint = 'correct it; a text such as "8MB" or ".venv" needs quotes'
            raise InvalidJob.at(position, _RULE, message, hint) from error
        table = tool.get("amlio") if isinstance(tool, dict) else None
        return None if table is None else self._as_table(table)

    def project(self, table: dict[str, Any], folder: Path) -> Project:
        for key in table:
            if key not in _KEYS:
                hint = did_you_mean(key, _KEYS) or f"use {one_of(_KEYS)}"
                raise self._refuse(f"[tool.amlio] has no key {shown(key)}", hint, key)
        ignore = table.get("ignore", [])
        if not isinstance(ignore, list) or not all(isinstance(name, str) for name in ignore):
            hint = 'write ignore = ["rule-name"]'
            raise self._refuse("`ignore` must be a list of rule names", hint, "ignore")
        profiles = self._profiles(self._as_table(table.get("profiles", {}), "profiles"))
        own = self._as_table(table.get("vms", {}), "vms")
        vms = {
            name: self._vm(name, self._as_table(fields, "vms", name))
            for name, fields in own.items()
        }
        env = self._env(table.get("env"), folder)
        exclude = self._exclude(table.get("exclude", []))
        return Project(profiles, frozenset(ignore), vms, env, exclude)

    def _exclude(self, patterns: Any) -> tuple[str, ...]:
        hint = 'write patterns as in .gitignore, such as exclude = ["runs/", "*.template.yml"]'
        if not isinstance(patterns, list):
            raise self._refuse("`exclude` must be a list of patterns", hint, "exclude")
        for pattern in patterns:
            if not isinstance(pattern, str) or not is_pattern(pattern):
                raise self._refuse(f"{shown(pattern)} is not a pattern", hint, "exclude")
        # People write ./runs for what .gitignore spells /runs.
        return tuple(re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns)

    def _env(self, value: Any, folder: Path) -> str | None:
        if value is None:
            return None
        if not isinstance(value, str) or not value or "\0" in value:
            hint = 'write env = "job", or a path such as env = ".venv"'
            raise self._refuse(f"`env` cannot be {shown(value)}", hint, "env")
        return value if value == JOBS_OWN_ENVIRONMENT else str(folder / os.path.expanduser(value))

    def _vm(self, name: str, fields: dict[str, Any]) -> Vm:
        for key in _VM_KEYS:
            if type(fields.get(key)) not in (int, float) or not 0 < fields[key] < 1e9:
                message = f"the VM size {shown(name)} needs `{key}`, a number above zero"
                raise self._refuse(message, "give cores, disk_gib and gbps", name, key)
        figures = {key: fields[key] for key in _VM_KEYS}
        if listed := find_vm(name):  # It keeps its memory, its GPUs and its retirement.
            return listed._replace(name=name, page_disk_gib=None, **figures)
        return Vm(name, **figures, gpus=gpus_of(name))

    def _profiles(self, own: dict[str, Any]) -> dict[str, Profile]:
        """The built-in profiles and the team's own, which replace any built-in of the same name."""
        hidden = own.keys() - RESERVED_NAMES
        profiles = {name: profile for name, profile in PROFILES.items() if name not in hidden}
        for name, fields in own.items():
            profiles[name] = self._profile(name, self._as_table(fields, name), profiles)
        return profiles

    def _profile(self, name: str, fields: dict[str, Any], known: Mapping[str, Profile]) -> Profile:
        if name in RESERVED_NAMES:
            hint = f'choose another name, and write extends = "{name}"'
            raise self._refuse(f"{shown(name)} is a built-in profile", hint, name)
        parent = known.get(str(fields["extends"])) if "extends" in fields else Profile("", "", {})
        if parent is None:
            fix = did_you_mean(fields["extends"], known) or "extend a profile defined earlier"
            message = f"no profile named {shown(fields['extends'])} to extend"
            raise self._refuse(message, fix, name, "extends")
        given = {key: value for key, value in fields.items() if key not in _PROFILE_KEYS}
        given |= self._as_table(fields.get("settings", {}), name, "settings")
        variables = {}
        for key, value in given.items():
            setting = find_setting(key)
            if setting is None:
                near = did_you_mean(key, [*SETTINGS, *_PROFILE_KEYS])
                message = f"no setting named {shown(key)}"
                raise self._refuse(message, near or "see `amlio profiles --settings`", name, key)
            try:
                variables[setting.variable] = setting.kind.convert(value)
            except ValueError as error:
                message, hint = f"{key} cannot be {shown(value)}", f"write {setting.kind.expected}"
                raise self._refuse(message, hint, name, key) from error
        when = str(fields.get("description", parent.when))
        relies_on = parent.relies_on - variables.keys()
        return Profile(name, when, {**parent.variables, **variables}, relies_on, self._text.name)

    def _as_table(self, value: Any, *keys: str) -> dict[str, Any]:
        if isinstance(value, dict):
            return value
        message = f"{shown(keys[-1] if keys else 'tool.amlio')} must be a table"
        fix = "write [tool.amlio.profiles.NAME] above its settings"
        if keys and keys[0] == "vms":
            fix = "write [tool.amlio.vms.NAME] above its cores, disk_gib and gbps"
        raise self._refuse(message, fix, *keys)

    def _refuse(self, message: str, hint: str, *keys: str) -> InvalidJob:
        # The TOML parser keeps no positions, so each key is looked for after the one before it.
        content = self._text.content
        start = end = max(0, content.find("tool.amlio"))
        for key in keys:
            if found := re.compile(rf"(?<![\w-]){re.escape(key)}(?![\w-])").search(content, end):
                start, end = found.span()
        return InvalidJob.at(self._text.position(start, end), _RULE, message, hint)
