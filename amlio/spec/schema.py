"""The JSON Schemas for editors, generated from the classes of the model."""

from collections.abc import Mapping
from typing import Any

from amlio.spec.job_kinds import JOB_CLASSES
from amlio.spec.kinds import ASSET_CLASSES, COMPONENT_CLASSES
from amlio.spec.records import Spec
from amlio.spec.shapes import Shape
from amlio.vocabulary.modes import JOB_TYPES
from amlio.vocabulary.settings import PROFILES, SETTINGS

Schema = dict[str, Any]

SCHEMA_KINDS = ("job", *JOB_CLASSES, "component", *ASSET_CLASSES)
_BINDING = r"\$\{\{"


def json_schema(kind: str) -> Schema:
    """The schema for one of SCHEMA_KINDS. `job` and `component` each cover all their types."""
    writer = _Writer()
    if kind == "job":
        body = writer.by_type(JOB_CLASSES) | {"properties": {"type": {"enum": list(JOB_TYPES)}}}
    elif kind == "component":
        body = writer.by_type(COMPONENT_CLASSES)
    else:
        body = writer.whole({**JOB_CLASSES, **ASSET_CLASSES}[kind].SHAPE)
        if kind in JOB_CLASSES:
            body["properties"]["type"]["enum"] = [kind]
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"amlio {kind}"}
    if writer.definitions:
        body["definitions"] = writer.definitions
    return head | body


class _Writer:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self._names: dict[tuple[int, bool], str] = {}

    def by_type(self, classes: Mapping[str, type[Spec]]) -> Schema:
        """A schema that chooses among the classes by the file's `type`.

        A file with no `type` is of the first class. One of an unlisted type may hold anything.
        """
        schema: Schema = {}
        for name, kind in reversed(list(classes.items())):
            condition = {"properties": {"type": {"const": name}}}
            others = {"else": schema} if schema else {}
            schema = {"if": condition, "then": self.whole(kind.SHAPE), **others}
        return {"type": "object", **schema}

    def whole(self, shape: Shape) -> Schema:
        return _described(shape) | self._keys(shape, shape.takes_bindings)

    def _value(self, name: str, shape: Shape, may_be_bound: bool) -> Schema:
        schema = _described(shape)
        within = may_be_bound or shape.takes_bindings
        if shape.variants:
            del schema["type"]
            schema["anyOf"] = [self._value(name, each, may_be_bound) for each in shape.variants]
        elif shape.keys is not None:
            schema["allOf"] = [{"$ref": f"#/definitions/{self._defined(name, shape, within)}"}]
        elif shape.each is not None:
            place = "items" if "array" in shape.types else "additionalProperties"
            schema[place] = self._value(name, shape.each, within)
        return _or_bound(schema, shape) if may_be_bound else schema

    def _defined(self, name: str, shape: Shape, may_be_bound: bool) -> str:
        """The name of a mapping's definition, which all its uses share."""
        identity = id(shape.keys), may_be_bound
        if identity not in self._names:
            while name in self._names.values():
                name += "_"
            self._names[identity] = name
            self.definitions[name] = self._keys(shape, may_be_bound)
        return self._names[identity]

    def _keys(self, shape: Shape, may_be_bound: bool) -> Schema:
        keys = shape.keys or {}
        properties = {key: self._value(key, each, may_be_bound) for key, each in keys.items()}
        if "profile" in keys:
            # Suggested and not enforced, since a team may define more.
            properties["profile"]["examples"] = list(PROFILES)
        if "profile" in keys and "settings" in keys:
            properties["settings"]["properties"] = _settings()
        schema: Schema = {"properties": properties}
        if shape.required:
            schema["required"] = list(shape.required)
        if shape.required_by_type:
            schema["allOf"] = [
                {"if": {"properties": {"type": {"const": kind}}}, "then": {"required": list(more)}}
                for kind, more in shape.required_by_type.items()
            ]
        if not shape.is_open:
            schema["additionalProperties"] = False
        return schema


def _described(shape: Shape) -> Schema:
    schema: Schema = {"description": shape.doc} if shape.doc else {}
    if shape.types:
        schema["type"] = shape.types[0] if len(shape.types) == 1 else list(shape.types)
    if shape.choices and shape.types == ("string",):
        schema["enum"] = list(shape.choices)
    elif shape.choices:
        schema |= {"if": {"type": "string"}, "then": {"enum": list(shape.choices)}}
    if shape.form:
        schema["pattern"] = f"^({shape.form.pattern})$"
    if shape.minimum is not None:
        schema["minimum"] = shape.minimum
    if shape.maximum is not None:
        schema["maximum"] = shape.maximum
    return schema


def _or_bound(schema: Schema, shape: Shape) -> Schema:
    if not shape.types or shape.variants:
        return schema
    if "string" not in shape.types:
        return schema | {"type": [*shape.types, "string"], "pattern": _BINDING}
    if shape.choices or shape.form:
        return {"anyOf": [schema, {"type": "string", "pattern": _BINDING}]}
    return schema


def _settings() -> Schema:
    return {
        name: {
            "description": f"{each.effect}. Takes {each.kind.expected}. Default: {each.default}."
        }
        for name, each in SETTINGS.items()
    }
