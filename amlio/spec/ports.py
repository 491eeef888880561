"""A job's inputs and outputs, typed. A field whose value was invalid is None."""

import re
from typing import Any, NamedTuple

from amlio.diagnostics import Route
from amlio.spec.fields import (
    SCALAR,
    any_of,
    choice,
    integer,
    items,
    named,
    record,
    text,
    text_or_none,
)
from amlio.spec.records import Field, Record
from amlio.spec.shapes import INVALID, Shape, is_bound
from amlio.spec.spots import Spot
from amlio.vocabulary import locations, modes
from amlio.vocabulary.locations import Location

COPY_KEYS = ("replicas", "shards")
PATH_KEYS = ("path", *COPY_KEYS, "paths")
AMLIO_INPUT_KEYS = ("profile", "prefetch", *COPY_KEYS, "paths", "expect")
COMPILED_INPUT_KEYS = (*AMLIO_INPUT_KEYS, "path_on_compute")
"""The keys that the compiler removes. The SDK drops or refuses `path_on_compute`."""

_COMPONENT_ONLY = "remove it: only a component's inputs have this key"
_RETIRED_DATA_KEYS = {
    "dataset": "`dataset` is retired: write `type: uri_folder` and `path: azureml:NAME:VERSION`",
    "data": "`data` is retired: write `type: uri_folder` and `path: azureml:NAME:VERSION`",
    "folder": "`folder` is retired: write `type: uri_folder` and `path: PATH`",
    "file": "`file` is retired: write `type: uri_file` and `path: PATH`",
    "local_path": "`local_path` is retired: write `path: PATH`",
}


class _Selection(Record):
    file = text("The path of one file.")
    folder = text("The path of a folder. Every file under it is selected.")
    pattern = text("A glob pattern that selects files. `**` matches across folders.")


class Expectation(Record):
    size = any_of(("string", "number"), "The total size of the data, such as `2TB`.")
    files = integer("The number of files.", 0)
    folders = integer("The number of folders.", 0)


class AmlioInputKeys(Record):
    profile = text(
        "amlio: a named set of data runtime settings. `amlio profiles` lists the choices."
    )
    prefetch = choice(
        "amlio: what a mount fetches in the background: only file `names`, or their `data` too.",
        *modes.PREFETCH_KINDS,
    )
    replicas = items(
        "amlio: several paths that hold the same data. Each process reads one of them.",
        "[PATH, PATH]",
    )
    shards = items(
        "amlio: paths that hold different parts of the data. Each process reads one of them.",
        "[PATH, PATH]",
    )
    paths = items(
        "amlio: the files, folders and patterns from which amlio writes an MLTable.",
        "[PATH, PATH]",
        _Selection.SHAPE._replace(types=("string", "object")),
    )
    expect = record(
        Expectation,
        "amlio: how much data there is, for the estimates of `amlio plan`.",
        "{size: 2TB, files: 1300000}",
    )


class _InputKeys(AmlioInputKeys):
    """A literal value, or data."""

    MISPLACED = {
        **dict.fromkeys(("optional", "default", "min", "max", "enum"), _COMPONENT_ONLY),
        **_RETIRED_DATA_KEYS,
        "settings": "move it under `amlio`: settings hold for the whole job",
    }

    type = choice("The type of the data. The default is `uri_folder`.", *modes.DATA_TYPES)
    path = text("A local path, a URL, a storage or datastore URI, or the name of a data asset.")
    mode = choice("How the data gets to the node. The default is `ro_mount`.", *modes.ALL_MODES)
    datastore = text("The datastore that a local path is uploaded to.")
    path_on_compute = text("An absolute path on the node at which the data also appears.")
    value = any_of(SCALAR, "A literal value. `NAME: {value: 3}` means the same as `NAME: 3`.")


class _OutputKeys(Record):
    """Data that the job writes. Left empty, it is a folder on the default datastore."""

    MISPLACED = {
        **dict.fromkeys(
            (*AMLIO_INPUT_KEYS, "path_on_compute"), "remove it: only inputs have this key"
        ),
        "dataset": "`dataset` is retired: write `name: ASSET` to register the output",
    }

    type = choice("The type of the data. The default is `uri_folder`.", *modes.DATA_TYPES)
    path = text("A datastore URI. The default is `azureml/JOB/OUTPUT` on the default datastore.")
    mode = choice(
        "How the data is written to storage. The default is `rw_mount`.",
        *modes.ALL_MODES,
        *modes.OUTPUT_MODE_ALIASES,
    )
    name = text("The name under which the output is registered as an asset.")
    version = any_of(
        ("string", "number"), "The version of that asset. The default is the next one."
    )


INPUT = _InputKeys.SHAPE._replace(
    types=(*SCALAR, "object"), example="{type: uri_folder, path: ./data}"
)
OUTPUT = _OutputKeys.SHAPE._replace(types=("object", "null"), example="{type: uri_folder}")


class Source(NamedTuple):
    """One path that the user wrote."""

    route: Route
    text: str
    location: Location
    selects: str = ""
    """In `paths`: `file`, `folder`, `pattern`, or empty where the text leaves that open."""

    @classmethod
    def of(cls, route: Route, text: str) -> "Source":
        return cls(route, text, locations.parse(text))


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
    expect: Expectation | None = None

    @property
    def has_copies(self) -> bool:
        return self.path_key in COPY_KEYS

    @property
    def is_unmounted(self) -> bool:
        """Whether it has a valid mode that is no mount. An unknown mode may yet be one."""
        return self.mode in modes.INPUT_MODES["mltable"] and self.mode not in modes.MOUNT_MODES

    @property
    def is_made_later(self) -> bool:
        """Whether its path is known only as the pipeline runs, as that of a step's output."""
        return any(is_bound(source.text) for source in self.sources)

    @property
    def profile(self) -> str | None:
        return text_or_none(self.fields.get("profile"))

    @property
    def prefetch(self) -> str | None:
        kind = text_or_none(self.fields.get("prefetch"))
        return kind if kind in modes.PREFETCH_KINDS else None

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


def is_input(route: Route) -> bool:
    """Whether a route leads to one input of a job or step."""
    return len(route) > 1 and route[-2] == "inputs"


def is_output(route: Route) -> bool:
    """Whether a route leads to one output of a job or step."""
    return len(route) > 1 and route[-2] == "outputs"


def inputs_field(doc: str, each: Shape = INPUT) -> Field[dict[str, Input]]:
    return named(doc, "{NAME: VALUE}", each, _read_input)


def outputs_field(doc: str, each: Shape = OUTPUT) -> Field[dict[str, Output]]:
    return named(doc, "{model: {}}", each, _read_output)


def _read_input(spot: Spot) -> Input:
    name, route, value = str(spot.route[-1]), spot.route, spot.value
    if not isinstance(value, dict):
        return Input(name, route, {}, value=value)
    if "value" in value or "default" in value:
        return Input(name, route, value, value=value.get("value", value.get("default")))
    path_key = next((key for key in reversed(PATH_KEYS) if key in value), None)
    from_paths = path_key == "paths"
    return Input(
        name,
        route,
        value,
        is_data=True,
        type=_known(value.get("type", "mltable" if from_paths else modes.DEFAULT_TYPE)),
        mode=_known(value.get("mode", "eval_mount" if from_paths else modes.DEFAULT_INPUT_MODE)),
        path_key=path_key,
        sources=_sources((*route, path_key), value[path_key]) if path_key else (),
        expect=Expectation(spot.at("expect")) if "expect" in value else None,
    )


def _read_output(spot: Spot) -> Output:
    fields, route = spot.mapping, spot.route
    mode = _known(fields.get("mode", modes.DEFAULT_OUTPUT_MODE))
    version = fields.get("version", INVALID)
    destinations = _sources((*route, "path"), fields.get("path"))
    return Output(
        name=str(route[-1]),
        route=route,
        fields=fields,
        type=_known(fields.get("type", modes.DEFAULT_TYPE)),
        mode=modes.OUTPUT_MODE_ALIASES.get(mode or "", mode),
        destination=destinations[0] if destinations else None,
        asset_name=text_or_none(fields.get("name")),
        asset_version=None if version is INVALID else str(version),
    )


def _known(word: Any) -> str | None:
    """Returns a type or a mode, or None if it is invalid or bound."""
    return None if is_bound(word) else text_or_none(word)


def _sources(route: Route, value: Any) -> tuple[Source, ...]:
    """The paths in a value: a text, a list, or an entry of `paths` such as `{file: PATH}`."""
    if isinstance(value, str):
        selects = _selection(value) if route[-2] == "paths" else ""
        return (Source(route, value, locations.parse(value), selects),)
    sources: list[Source] = []
    if isinstance(value, list):
        for index, item in enumerate(value):
            sources += _sources((*route, index), item)
    elif isinstance(value, dict):
        for key, item in value.items():
            sources += [each._replace(selects=key) for each in _sources((*route, key), item)]
    return tuple(sources)


def _selection(text: str) -> str:
    """What the text of an entry of `paths` evidently selects: `pattern`, `folder`, or empty."""
    path = re.sub(r"\?.*\bsig=.*", "", text)  # The `?` before a SAS token is no wildcard.
    if re.search(r"[*?]|\[.+\]", path):
        return "pattern"
    return "folder" if path.endswith("/") else ""
