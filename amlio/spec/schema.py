"""The JSON Schema for editors, generated from the table of keys."""

from collections.abc import Mapping
from typing import Any

from amlio.spec.command import CommandJob
from amlio.spec.shapes import Shape
from amlio.vocabulary.settings import PROFILES, SETTINGS


def job_schema() -> dict[str, Any]:
    command = _schema(CommandJob.SHAPE)
    keys = command["properties"]
    settings = keys["amlio"]["properties"]["settings"]
    settings["properties"] = {
        name: settings["additionalProperties"]
        | {"description": f"{each.effect}. Takes {each.kind.expected}. Default: {each.default}."}
        for name, each in SETTINGS.items()
    }
    # Suggested and not enforced, since a team may define more.
    for holder in (keys["amlio"], keys["inputs"]["additionalProperties"]):
        holder["properties"]["profile"]["examples"] = list(PROFILES)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "amlio job",
        "description": CommandJob.SHAPE.doc,
        "type": "object",
        "properties": {"type": keys["type"]},
        "if": {"properties": {"type": {"const": "command"}}},
        "then": command,
    }


def _schema(shape: Shape) -> dict[str, Any]:
    fields: Mapping[str, Any] = {
        "description": shape.doc,
        "type": shape.types[0] if len(shape.types) == 1 else list(shape.types),
        "enum": list(shape.choices),
        "required": list(shape.required),
    }
    schema = {key: value for key, value in fields.items() if value}
    if shape.minimum is not None:
        schema["minimum"] = shape.minimum
    if shape.keys is not None:
        schema["properties"] = {key: _schema(child) for key, child in shape.keys.items()}
        schema["additionalProperties"] = False
    elif shape.each is not None:
        schema["items" if "array" in shape.types else "additionalProperties"] = _schema(shape.each)
    return schema
