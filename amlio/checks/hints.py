"""The fixes that are suggested for a wrong key or value, or for a form that is retired."""

import re
from collections.abc import Sequence
from typing import Any

from amlio.diagnostics import Route, closest, did_you_mean, one_of, shown
from amlio.spec.shapes import Mismatch
from amlio.spec.spots import SpecFile
from amlio.vocabulary.modes import LITERAL_TYPES

ADD_AN_ENVIRONMENT = (
    "add `environment: azureml:NAME@latest`, or `environment: {image: python:3.12}`"
)

_NOUNS = {
    **{kind: kind for kind in ("component", "environment", "schedule", "step")},
    "data": "data asset",
    "mltable": "MLTable",
}
_OTHER_NAMES = {
    "float": "number",
    "double": "number",
    "int": "integer",
    "str": "string",
    "bool": "boolean",
}
_RETIRED_TYPES = {
    "component": "write `type: command`, and keep the `component` key",
    "component_job": "write `type: command`, and keep the `component` key",
    "command_component": "write `type: command`",
    "command_job": "write `type: command`",
    "sweep_job": "write `type: sweep`",
    "pipeline_job": "write `type: pipeline`",
    "automl_job": "write `type: automl`",
}


def noun(file: SpecFile) -> str:
    """What the file is called in a message."""
    return _NOUNS.get(file.kind, "job")


def for_missing_key(missing: Mismatch) -> str:
    if missing.meant == "environment":
        return ADD_AN_ENVIRONMENT
    if missing.meant == "component":
        return "add `component: ./component.yml`, or a `command` and an `environment`"
    wanted = (missing.shape.keys or {})[missing.meant]
    return f"add `{missing.meant}: {wanted.example or one_of(wanted.choices or ['VALUE'])}`"


def for_unknown_key(unknown: Mismatch) -> str:
    key = str(unknown.route[-1])
    if re.search(r"time[_-]?(out|limit)|run_?duration", key, re.IGNORECASE):
        return "a time limit is limits.timeout, which counts seconds"
    if unknown.shape.is_lenient:
        near = closest(key, unknown.shape.keys or (), cutoff=0.7)
        return f"did you mean {shown(near)}?" if near else "remove it: the SDK passes over it"
    return did_you_mean(key, unknown.shape.keys or ()) or "remove it, unless it is a new field"


def for_wrong_choice(route: Route, value: str, choices: Sequence[str]) -> str:
    if route[-1] == "type" and value in _RETIRED_TYPES:
        return f"`type: {value}` is retired: {_RETIRED_TYPES[value]}"
    if route[-3:-2] == ("inputs",) and value in LITERAL_TYPES:
        return "write a literal input as `NAME: VALUE`"
    if (meant := _OTHER_NAMES.get(value.lower())) in choices:
        return f"write {meant}"
    return did_you_mean(value, choices) or f"use {one_of(choices)}"


def for_retired_form(route: Route, value: Any) -> str | None:
    """The fix for a value in a form that Azure ML, or another tool, once took."""
    if route[-2:-1] == ("search_space",) and isinstance(value, list):
        return "write `{type: choice, values: [...]}`"
    if not isinstance(value, dict):
        return None
    if route[-1] == "compute" and "target" in value:
        name = str(value["target"]).removeprefix("azureml:")
        written = "local" if name == "local" else f"azureml:{name}"
        fix = f"`target` is retired: write {shown('compute: ' + written)}"
        return f"{fix}, and move the other keys under `resources`" if len(value) > 1 else fix
    if route[-1] == "code" and (key := next(iter(value.keys() & {"local_path", "path"}), None)):
        return f"`{key}` is retired here: write {shown(f'code: {value[key]}')}"
    return None
