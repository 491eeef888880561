"""Rules about what an MLTable holds, beyond the keys and types that `structure.py` checks.

What the data runtime refuses is an error. What only `mltable.load` refuses is a warning.
"""

import json
from collections.abc import Iterator

from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import did_you_mean, dotted, one_of, shown
from amlio.spec.fields import TEXT
from amlio.spec.mltable import Conversion, MLTable, Transformation
from amlio.spec.shapes import INVALID, Mismatch, Shape, conform
from amlio.spec.spots import Spot
from amlio.syntax.trees import scalars_in

_READERS = [name for name in Transformation.FIELDS if name.startswith("read_")]
_READERS_OF_OTHER_NAMES = {
    "read_csv": "read_delimited",
    "read_tsv": "read_delimited",
    "read_json": "read_json_lines",
}
_DATASTORE_KEYS = ("datastore_name", "subscription", "resource_group", "workspace_name")
_TRAITS = {"index_columns": Shape(("array",), each=TEXT), "timestamp_column": TEXT}
_ONLY_IN_THE_SCHEMA = {
    ("$schema",): Shape(("string",), example="an address"),
    ("metadata",): Shape(("object",), example="a mapping"),
    ("traits",): Shape(
        ("object",),
        example="{index_columns: [NAME], timestamp_column: NAME}",
        keys=_TRAITS,
        is_open=True,
    ),
    ("query_source", "handler_arguments"): Shape(
        ("object",),
        example=f"just {', '.join(_DATASTORE_KEYS)}, each as text",
        keys=dict.fromkeys(_DATASTORE_KEYS, TEXT),
        required=_DATASTORE_KEYS,
    ),
}
_JSON_ENCODINGS = ("utf8", "utf-8", "utf16", "ascii", "iso88591", "latin1", "windows1252")


@rule("unknown-transformation", WARNING)
def unknown_transformation(table: MLTable) -> Iterator[Problem]:
    """An MLTable has an unknown transformation, which `mltable.load` may refuse."""
    for step in table.transformations:
        if len(step.names) != 1 or step.names[0] in Transformation.FIELDS:
            continue
        (name,) = step.names
        meant = _READERS_OF_OTHER_NAMES.get(name, name)
        fix = did_you_mean(meant, Transformation.FIELDS) or f"use {one_of(Transformation.FIELDS)}"
        spot = step.at(name) if step.fields else step.spot
        yield Problem(spot, f"unknown transformation {shown(name)}", fix, key=True)


@rule("mltable-contents", ERROR)
def mltable_contents(table: MLTable) -> Iterator[Problem]:
    """The data runtime cannot read an entry or a transformation of an MLTable."""
    for entry in table.paths:
        is_reported = table.file.has_fault_within(entry.spot.route)
        if not is_reported and len(entry.fields) != 1:
            message = "an entry of `paths` has just one of `file`, `folder` and `pattern`"
            yield Problem(entry.spot, message, "write one, such as `- file: ./rows.csv`")
    for step in table.transformations:
        yield from _in_transformation(step)
        for conversion in step.conversions:
            yield from _in_conversion(conversion)
    for spot in _respelt(table):
        if isinstance(spot.value, int):
            meant = json.dumps(spot.value)
            message = f"the data runtime does not take {shown(_text(spot))} for {meant}"
            yield Problem(spot, message, f"write {meant}", replacement=meant)


def _in_transformation(step: Transformation) -> Iterator[Problem]:
    if step.spot.value == {}:
        yield Problem(step.spot, "the transformation is empty", "remove it")
    elif len(step.names) > 1:
        first, second = step.names[:2]
        fix = f"indent it further, if it is an option of {shown(first)}"
        if second in Transformation.FIELDS:
            fix = "begin it with its own `- `"
        message = f"{shown(second)} stands beside {shown(first)}, but a transformation has one name"
        yield Problem(step.at(second), message, fix, key=True)
    elif not step.fields and step.names:
        (name,) = step.names
        if name in Transformation.FIELDS and name not in _READERS:
            example = Transformation.FIELDS[name].shape.example
            yield Problem(step.spot, f"`{name}` needs a value", f"give it {example}")

    probability = step.take_random_sample.at("probability")
    if isinstance(probability.written, int) and probability.value is not INVALID:
        message = "the data runtime does not take a whole number for `probability`"
        yield Problem(probability, message, "write a share from 0.0 to 1.0, with its point")


def _in_conversion(conversion: Conversion) -> Iterator[Problem]:
    kind = conversion.column_type
    if conversion.spot.file.has_fault_within(kind.spot.route):
        return
    if isinstance(kind.spot.value, dict) and len(kind.fields) != 1:
        fix = "write one of `boolean`, `datetime` and `stream_info` under it, or a type's name"
        yield Problem(kind.spot, "`column_type` must name one type", fix)
    elif bool(kind.boolean.true_values) != bool(kind.boolean.false_values):
        message = "`true_values` and `false_values` go together"
        yield Problem(kind.boolean.spot, message, "give both, or neither")
    elif kind.datetime.formats == []:
        yield Problem(kind.datetime.at("formats"), "`formats` is empty", 'write ["%Y-%m-%d"]')


def _respelt(table: MLTable) -> Iterator[Spot]:
    """The values that amlio read leniently, such as "3" for 3, which an MLTable does not allow."""
    for key in ("type", "transformations"):
        for route, value in scalars_in(table.fields.get(key), (key,)):
            spot = table.at(*route)
            if value is not INVALID and repr(value) != repr(spot.written):
                yield spot


def _text(spot: Spot) -> str:
    return spot.file.document.written(spot.file.as_written(spot.route)) or str(spot.written)


@rule("mltable-schema", WARNING)
def mltable_schema(table: MLTable) -> Iterator[Problem]:
    """`mltable.load` refuses a value in an MLTable, though the data runtime may take it."""
    for spot, fix in _refused_by_the_schema(table):
        name = shown(dotted(spot.route))
        yield Problem(spot, f"mltable.load refuses {name} as it is written", fix)


def _refused_by_the_schema(table: MLTable) -> Iterator[tuple[Spot, str]]:
    """Each value that `mltable.load` refuses, with its fix."""
    if table.paths and table.query_source:
        yield table.query_source.spot, "remove it, or `paths`"
    if "transformations" in table and table.fields["transformations"] is None:
        yield table.at("transformations"), "remove it"
    for route, shape in _ONLY_IN_THE_SCHEMA.items():
        spot, found = table.at(*route), list[Mismatch]()
        if route[-1] in table.at(*route[:-1]).mapping:
            conform(spot.value, shape, route, found)
        if found:
            yield spot, f"write {shape.example}"
    for spot in _respelt(table):
        if isinstance(spot.value, float):
            yield spot, f"write {spot.value:f}"
        elif isinstance(spot.value, str):
            yield spot, f"write {spot.value}"
    for step in table.transformations:
        yield from _options_refused_by_the_schema(step)


def _options_refused_by_the_schema(step: Transformation) -> Iterator[tuple[Spot, str]]:
    if len(step.names) != 1:
        return
    for name in _READERS:
        if name in step and step.fields[name] is None:
            yield step.at(name), "remove the colon, or give it options"
    delimited, lines, sample = step.read_delimited, step.read_json_lines, step.take_random_sample
    if delimited.delimiter is not None and len(delimited.delimiter) not in (1, 2):
        yield delimited.at("delimiter"), "write one character"
    if delimited.encoding == "utf-8 bom":
        yield delimited.at("encoding"), "write utf8"
    if lines.encoding not in (None, *_JSON_ENCODINGS):
        yield lines.at("encoding"), f"use {one_of(_JSON_ENCODINGS)}"
    if isinstance(sample.probability, float) and not 0 <= sample.probability <= 1:
        yield sample.at("probability"), "write a share from 0.0 to 1.0"
    if step.sample.sampler not in (None, "random_percent", "randomPercent"):
        yield step.sample.at("sampler"), "write random_percent"
    times = [each.column_type.datetime.at("date_constant") for each in step.conversions]
    for time in (*times, step.read_delta_lake.at("timestamp_as_of")):
        if time.value is not None and not isinstance(time.value, str):
            yield time, "write it as text, in quotes"
