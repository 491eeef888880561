"""One-edit mutants of Azure ML files, and what the SDK and amlio each say of them.

A mutant is judged in the place of its original, so that relative paths hold: work on a copy.
"""

import logging
import random
import re
import string
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from tests.support.cli import amlio

SOUND = Path(__file__).parents[1] / "sound"
LOADERS = {
    "command": "load_job",
    "sweep": "load_job",
    "pipeline": "load_job",
    "component": "load_component",
    "environment": "load_environment",
    "data": "load_data",
    "schedule": "load_schedule",
}
KINDS = tuple(LOADERS)
RETYPED = {
    "text": "word",
    "number": 3,
    "boolean": True,
    "list": ["word"],
    "mapping": {"word": "word"},
    "null": None,
}
DROPPED = object()

Route = tuple[str | int, ...]


class Mutant(NamedTuple):
    """`file` with one edit at `route`, where `key` and `value` now stand."""

    file: Path
    original: Any
    edit: str
    route: Route
    key: str | int
    value: Any

    @property
    def text(self) -> str:
        document = deepcopy(self.original)
        parent = document
        *steps, last = self.route
        for step in steps:
            parent = parent[step]
        if self.value is DROPPED:
            del parent[last]
        elif self.key == last:
            parent[last] = self.value
        else:
            renamed = {self.key if key == last else key: value for key, value in parent.items()}
            parent.clear()
            parent.update(renamed)
        return yaml.safe_dump(document, sort_keys=False, width=1000)

    def __str__(self) -> str:
        return f"{self.file.name}: {'.'.join(map(str, self.route))}: {self.edit}"


class Finding(NamedTuple):
    """What amlio said, without the position, which an edit shifts."""

    severity: str
    rule: str
    message: str


def sound_files(kind: str, folder: Path = SOUND) -> list[Path]:
    return sorted((folder / kind).glob("*.yml"))


def kind_of(path: Path) -> str | None:
    """The kind of a stranger's file, by its `$schema` or else its keys. None for any other file."""
    try:
        document = _read(path)
    except (yaml.YAMLError, ValueError):
        return None
    if not isinstance(document, dict):
        return None
    if named := re.search(r"(\w+)\.schema\.json", str(document.get("$schema"))):
        schema = named[1].removesuffix("Job")
        kind = "component" if schema.endswith("Component") else schema
        if "create_monitor" in document or "import_data" in document:
            return None
        return kind if kind in KINDS else None
    if "create_job" in document:
        return "schedule"
    if _declares_ports(document):
        return "component"
    if document.get("type") in ("command", "sweep", "pipeline"):
        return document["type"]
    if "command" in document and "environment" in document:
        return "command"
    if "name" in document and ("image" in document or "build" in document):
        return "environment"
    if "path" in document and document.get("type") in ("uri_file", "uri_folder", "mltable"):
        return "data"
    return None


def _declares_ports(document: dict) -> bool:
    """A component's inputs have a type and no value."""
    inputs = document.get("inputs")
    if "name" not in document or not isinstance(inputs, dict) or not inputs:
        return False
    return all(
        isinstance(port, dict) and "type" in port and "path" not in port for port in inputs.values()
    )


def mutants(path: Path, seed: int = 0) -> Iterator[Mutant]:
    """Every mutant of a file, and of the component and step files that its steps use."""
    for file in dict.fromkeys(_with_step_files(path)):
        document = _read(file)
        for route, value in _entries(document):
            chance = random.Random(f"{seed} {file.name} {route}")
            for edit, key, new_value in _edits(route[-1], value, chance):
                yield Mutant(file, document, edit, route, key, new_value)


def _read(path: Path) -> Any:
    return yaml.safe_load(path.read_bytes())


def _with_step_files(path: Path) -> Iterator[Path]:
    yield path
    for route, value in _entries(_read(path)):
        is_step = len(route) == 2 and route[0] == "jobs"
        if isinstance(value, str) and (is_step or route[-1] in ("component", "trial")):
            file = (path.parent / value.removeprefix("file:")).resolve()
            if file.is_file():
                yield from _with_step_files(file)


def _entries(node: Any, route: Route = ()) -> Iterator[tuple[Route, Any]]:
    if isinstance(node, dict | list):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield (*route, key), value
            yield from _entries(value, (*route, key))


def _edits(key: str | int, value: Any, chance: random.Random) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(key, str):
        misspelt = _misspell(key, chance)
        yield f"misspell key as {misspelt!r}", misspelt, value
        yield "drop key", key, DROPPED
    if isinstance(value, str):
        misspelt = _misspell(value, chance)
        yield f"misspell value as {misspelt!r}", key, misspelt
    for name, other in RETYPED.items():
        if name != _type_name(value):
            yield f"retype to {name}", key, other


def _type_name(value: Any) -> str | None:
    if isinstance(value, float):
        return "number"
    return next((name for name, other in RETYPED.items() if type(other) is type(value)), None)


def _misspell(word: str, chance: random.Random) -> str:
    """Swaps, drops, adds or changes one letter."""
    letters = [index for index, character in enumerate(word) if character.isalpha()]
    letter = chance.choice(string.ascii_lowercase)
    if not letters:
        return word + letter
    at = chance.choice(letters)
    before, here, after = word[:at], word[at], word[at + 1 :]
    slips = (
        before + after[:1] + here + after[1:],
        before + after,
        before + letter + here + after,
        before + letter + after,
    )
    return chance.choice([slip for slip in slips if slip and slip != word])


@contextmanager
def in_place(file: Path, text: str) -> Iterator[None]:
    """Gives `file` another text for a while."""
    original = file.read_bytes()
    file.write_text(text, encoding="utf-8")
    try:
        yield
    finally:
        file.write_bytes(original)


def sdk_refusal(path: Path, kind: str) -> str | None:
    """Why the SDK refuses to load or validate a file, or None if it takes it."""
    load = _loader(kind)
    with _quiet():
        try:
            entity = load(path)
            # A command job raises and returns nothing. The others return a result.
            result = entity._validate() if hasattr(entity, "_validate") else None
        except Exception as error:
            return _plain(f"{type(error).__name__}: {error}")
    if result is None or result.passed:
        return None
    return _plain(f"not valid: {result.error_messages}")


def _plain(reason: str) -> str:
    """On one line, without the SDK's layers of escaped JSON or its closing advice."""
    reason = re.split(r"If you are trying to|Visit this link", reason)[0]
    words = " ".join(re.sub(r'\\+n?|["{}\[\]]', " ", reason).split())
    wrappers = r"Validation for \w+ failed: |result : Failed , errors : message : |_schema : "
    return re.sub(wrappers, "", words).replace(" :", ":").replace(" ,", ",")


@cache
def _loader(kind: str):
    from azure.ai.ml.entities import _load_functions  # The only home of `load_schedule`.

    return getattr(_load_functions, LOADERS[kind])


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)


def findings(path: Path) -> set[Finding]:
    """What `amlio validate` says of a file."""
    reported = amlio("validate", path, "--format", "json").json["findings"]
    return {Finding(found["severity"], found["rule"], found["message"]) for found in reported}
