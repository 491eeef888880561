"""A job's inputs and outputs, typed. A field whose value was invalid is None."""

import re
from typing import Any, NamedTuple

from amlio.diagnostics import Route
from amlio.spec.keys import COPY_KEYS, PATH_KEYS
from amlio.spec.shapes import INVALID
from amlio.vocabulary import locations, modes
from amlio.vocabulary.locations import Location


class Source(NamedTuple):
    """One path that the user wrote."""

    route: Route
    text: str
    location: Location
    selects: str = ""
    """In `paths`: `file`, `folder`, `pattern`, or empty where the text leaves that open."""


class Input(NamedTuple):
    name: str
    route: Route
    fields: dict[str, Any]
    """Empty for a literal."""
    is_data: bool = False
    value: Any = None
    type: str | None = None
    mode: str | None = None
    path_key: str | None = None
    """`path`, `replicas`, `shards` or `paths`."""
    sources: tuple[Source, ...] = ()

    @property
    def has_copies(self) -> bool:
        return self.path_key in COPY_KEYS

    @property
    def profile(self) -> str | None:
        return text_or_none(self.fields.get("profile"))

    @property
    def path_on_compute(self) -> str | None:
        return text_or_none(self.fields.get("path_on_compute"))


class Output(NamedTuple):
    name: str
    route: Route
    fields: dict[str, Any]
    type: str | None
    mode: str | None
    destination: Source | None
    asset_name: str | None
    asset_version: str | None


def text_or_none(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def read_input(key: Any, value: Any) -> Input:
    name, route = str(key), ("inputs", key)
    if not isinstance(value, dict):
        return Input(name, route, {}, value=value)
    if "value" in value:
        return Input(name, route, value, value=value["value"])
    path_key = next((key for key in reversed(PATH_KEYS) if key in value), None)
    from_paths = path_key == "paths"
    return Input(
        name,
        route,
        value,
        is_data=True,
        type=text_or_none(value.get("type", "mltable" if from_paths else modes.DEFAULT_TYPE)),
        mode=text_or_none(
            value.get("mode", "eval_mount" if from_paths else modes.DEFAULT_INPUT_MODE)
        ),
        path_key=path_key,
        sources=_sources((*route, path_key), value[path_key]) if path_key else (),
    )


def read_output(key: Any, value: Any) -> Output:
    fields, route = value if isinstance(value, dict) else {}, ("outputs", key)
    mode = text_or_none(fields.get("mode", modes.DEFAULT_OUTPUT_MODE))
    version = fields.get("version", INVALID)
    return Output(
        str(key),
        route,
        fields,
        text_or_none(fields.get("type", modes.DEFAULT_TYPE)),
        modes.OUTPUT_MODE_ALIASES.get(mode or "", mode),
        next(iter(_sources((*route, "path"), fields.get("path"))), None),
        text_or_none(fields.get("name")),
        None if version is INVALID else str(version),
    )


def _sources(route: Route, value: Any) -> tuple[Source, ...]:
    if isinstance(value, list):
        return tuple(s for i, item in enumerate(value) for s in _sources((*route, i), item))
    if isinstance(value, dict):
        chosen = ((key, _sources((*route, key), item)) for key, item in value.items())
        return tuple(s._replace(selects=key) for key, sources in chosen for s in sources)
    if not isinstance(value, str):
        return ()
    selects = _selection(value) if route[-2] == "paths" else ""
    return (Source(route, value, locations.parse(value), selects),)


def _selection(text: str) -> str:
    path = re.sub(r"\?.*\bsig=.*", "", text)
    return "pattern" if re.search(r"[*?]|\[.+\]", path) else "folder" if path.endswith("/") else ""
