"""`submit(overrides=...)`: what `--set` does, with Python's values."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from amlio.api.values import plain
from amlio.diagnostics import Route, UsageError, shown
from amlio.spec.overrides import Typed, apply_overrides
from amlio.spec.shapes import is_bound
from amlio.syntax.document import Document
from amlio.syntax.trees import value_at

Overrides = Mapping[str, object] | Sequence[str]
_EXAMPLE = 'for example: overrides={"inputs.epochs": 5}'


def overridden(document: Document, overrides: Overrides, profile: str | None) -> Document:
    is_dict_or_list = isinstance(overrides, Mapping | Sequence) and not isinstance(overrides, str)
    if not is_dict_or_list or not all(isinstance(each, str) for each in overrides):
        raise UsageError("`overrides` takes a dict, or a list of KEY=VALUE texts", _EXAMPLE)
    if not isinstance(overrides, Mapping):
        return apply_overrides(document, overrides, profile)
    values = [_for_a_file(key, value, document) for key, value in overrides.items()]
    return apply_overrides(document, values, profile)


def _for_a_file(key: str, value: object, document: Document) -> Typed:
    """The key and the value as a job file would have them."""
    if "=" in key:
        raise UsageError(f"the key {shown(key)} of `overrides` has a `=`", _EXAMPLE)
    route: Route = tuple(key.split("."))
    if isinstance(value, os.PathLike) and route[-2:-1] == ("inputs",):
        old = value_at(document.data, route)
        if isinstance(old, dict) and not is_bound(old.get("path")):
            key += ".path"  # Its type and mode stay.
        elif old is None or isinstance(old, dict) or is_bound(old):
            value = {"type": "uri_file" if os.path.isfile(value) else "uri_folder", "path": value}
        else:
            value = os.fspath(value)  # The input is a literal.
    return Typed(key, _as_data(key, value))


def _as_data(key: str, value: Any) -> Any:
    """The value in YAML's types. A `Path` starts at the working directory, not the job's file."""
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    if type(value).__module__.startswith(("azure.ai.ml.", "amlio.")):
        from amlio.api.documents import object_fields

        value = object_fields(value)
    if isinstance(value, Mapping):
        return {name: _as_data(key, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_data(key, item) for item in value]
    if not isinstance(plain(value), str | int | float | None):
        message = f"the override {shown(key)} has a {type(value).__name__}, which a job cannot hold"
        raise UsageError(message, "give it text, a number, a path, an Input, a list or a dict")
    return plain(value)
