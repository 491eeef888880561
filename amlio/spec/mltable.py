"""The file called MLTable: which files make up a table, and how they are read.

The shapes say what the data runtime takes. `mltable.load` first holds a table against a JSON
schema, which refuses a little more, unless the table is a registered asset.
"""

from functools import cached_property
from pathlib import Path
from typing import Any

from amlio.diagnostics import InvalidJob
from amlio.spec.fields import (
    TEXT,
    any_of,
    choice,
    flag,
    integer,
    items,
    number,
    record,
    text,
    text_or_none,
)
from amlio.spec.local_paths import LocalPath
from amlio.spec.records import Field, R, Record, Spec
from amlio.spec.shapes import Shape
from amlio.spec.spots import Spot
from amlio.syntax.document import Document, parse_document
from amlio.syntax.text import read_text

FILE_NAME = "MLTable"
NO_PATHS = "the MLTable lists no `paths`"
ADD_PATHS = "write `paths:` with entries such as `- file: ./rows.csv`"

_ENCODINGS = (
    *("utf8", "utf-8", "utf-8 bom", "utf16", "utf-16", "ascii"),
    *("iso88591", "iso-8859-1", "latin1", "latin-1", "windows1252", "windows-1252"),
)
_NOTHING = Shape(("null",))


def _list_of(
    kind: type[R], doc: str, example: str, *, or_text: bool = False, or_null: bool = False
) -> Field[list[R]]:
    """A key that takes a list of records. With `or_text`, an item may also be a text."""

    def read(spot: Spot) -> list[R]:
        length = len(spot.value) if isinstance(spot.value, list) else 0
        return [kind(spot.at(index)) for index in range(length)]

    item_types = ("string", "object") if or_text else ("object",)
    each = kind.SHAPE._replace(types=item_types, example=example)
    types = ("array", "null") if or_null else ("array",)
    return Field(Shape(types, doc, f"a list, with items such as `- {example}`", each=each), read)


class PathEntry(Record):
    """An entry of `paths`. It has just one key."""

    MISPLACED = dict.fromkeys(("path", "uri", "url"), "write `file`, `folder` or `pattern`")

    file = text("The path of one file.", "./rows.csv")
    folder = text("The path of a folder. Every file under it is selected.", "./images")
    pattern = text("A glob pattern that selects files. `**` matches across folders.", "./*.csv")

    @property
    def paths(self) -> dict[str, str]:
        """The entry's path, under its key: `file`, `folder` or `pattern`."""
        return {key: path for key, path in self.fields.items() if isinstance(path, str)}


class _ColumnPattern(Record):
    REQUIRED = ["pattern"]
    IS_LENIENT = True

    pattern = text("A regular expression for the names of columns.", "REGEX")
    ignore_case = flag("Whether case is ignored.")
    invert = flag("Take the columns that do not match.")


def _columns(doc: str) -> Field[Any]:
    """A key that takes a column's name, a list of names, or a pattern."""
    types = ("string", "array", "object")
    shape = _ColumnPattern.SHAPE._replace(types=types, doc=doc, example="[NAME, NAME]", each=TEXT)
    return Field(shape, lambda spot: spot.value)


class _Boolean(Record):
    true_values = items("The texts that mean true.", '["yes"]')
    false_values = items("The texts that mean false.", '["no"]')
    mismatch_as = Field(
        Shape(("string",), "What other texts give.", '"false"', ("true", "false", "error")),
        lambda spot: text_or_none(spot.value),
    )


class _Datetime(Record):
    REQUIRED = ["formats"]

    formats = any_of(("string", "array"), "How times are written, such as `%Y-%m-%d`.", each=TEXT)
    date_constant = any_of((), "The date for values that have only a time.")


class _StreamInfo(Record):
    IS_LENIENT = True

    subscription = text("The subscription of the workspace that the paths belong to.")
    resource_group = text("Its resource group.")
    workspace_name = text("Its name.")
    escaped = flag("Whether the paths are URL-encoded.")


class _TypeWithOptions(Record):
    boolean = record(_Boolean, "True or false.", '{true_values: ["yes"], false_values: ["no"]}')
    datetime = record(_Datetime, "A time.", '{formats: ["%Y-%m-%d"]}')
    stream_info = record(_StreamInfo, "The path of a file to open.", "{escaped: false}")


class Conversion(Record):
    REQUIRED = ["columns", "column_type"]

    columns = _columns("The columns to convert.")
    column_type = record(
        _TypeWithOptions,
        "Their new type.",
        "float",
        or_text=Shape(("string",), choices=("string", "int", "float", "boolean", "stream_info")),
    )


_CONVERSION = "{columns: NAME, column_type: float}"


class _Inference(Record):
    IS_LENIENT = True

    sample_size = integer("How many rows are looked at.", 0)
    column_type_overrides = _list_of(Conversion, "Types that are not inferred.", _CONVERSION)


class _Reader(Record):
    include_path_column = flag("Add a column with the file that each row is from.")


class _FileReader(_Reader):
    path_column = text("The name of that column.")


class _TextReader(_FileReader):
    encoding = choice("How the files are encoded.", *_ENCODINGS)
    partition_size = integer("Bytes in each partition.", 0)


class _Delimited(_TextReader):
    delimiter = text("What separates the columns.", '","')
    header = choice(
        "Which files begin with the names of the columns.",
        *("no_header", "from_first_file", "all_files_different_headers", "all_files_same_headers"),
    )
    support_multi_line = flag("Whether a quoted value may hold line breaks.")
    empty_as_string = flag("Read an empty value as text, not as null.")
    infer_column_types = record(
        _Inference, "Whether, or how, types are inferred.", "true", or_text=Shape(("boolean",))
    )


class _JsonLines(_TextReader):
    invalid_lines = choice("What happens to a line that is not JSON.", "error", "drop")


class _DeltaLake(_Reader):
    version_as_of = integer("The version to read.")
    timestamp_as_of = any_of((), "The time whose version is read.")


class _PartitionFormat(Record):
    REQUIRED = ["partition_format"]

    partition_format = text("The end of each path, with columns in braces.", '"/{year}/data.csv"')


class _RandomSample(Record):
    REQUIRED = ["probability", "seed"]

    probability = number("The share of rows to keep, from 0.0 to 1.0.")
    seed = integer("The seed of the choice.", 0, example="1")


class _SamplerArguments(Record):
    IS_LENIENT = True

    probability = number("The share of rows to keep.")
    probability_lower_bound = number("Where that share begins.")
    seed = integer("The seed of the choice.")


class _Sample(Record):
    REQUIRED = ["sampler", "sampler_arguments"]

    sampler = text("How rows are chosen.", "random_percent")
    sampler_arguments = record(_SamplerArguments, "Its options.", "{probability: 0.1, seed: 1}")


def _reader(kind: type[R], doc: str) -> Field[R]:
    return record(kind, doc, "{include_path_column: false}", or_text=_NOTHING)


class Transformation(Record):
    """A name alone, or a mapping of one name to its options."""

    IS_OPEN = True

    read_delimited = _reader(_Delimited, "Reads CSV and the like as rows.")
    read_parquet = _reader(_FileReader, "Reads Parquet as rows.")
    read_json_lines = _reader(_JsonLines, "Reads JSON Lines as rows.")
    read_delta_lake = _reader(_DeltaLake, "Reads a Delta Lake folder as rows.")
    extract_columns_from_partition_format = record(
        _PartitionFormat, "Makes columns of parts of each path.", '{partition_format: "/{year}/"}'
    )
    convert_column_types = _list_of(Conversion, "Changes the types of columns.", _CONVERSION)
    keep_columns = _columns("The columns to keep.")
    drop_columns = _columns("The columns to drop.")
    filter = text("Keeps the rows for which an expression holds.", "\"col('age') > 20\"")
    take = integer("Keeps this many rows.", 0, example="100")
    skip = integer("Drops this many rows.", 0, example="100")
    take_random_sample = record(
        _RandomSample, "Keeps rows at random.", "{probability: 0.1, seed: 1}"
    )
    sample = record(
        _Sample,
        "Keeps rows by a sampler.",
        "{sampler: random_percent, sampler_arguments: {probability: 0.1}}",
    )
    select_partitions = items("The partitions to keep.", "[0, 1]", Shape(("integer",), minimum=0))

    @property
    def names(self) -> list[Any]:
        """The names of the transformations in this entry. A valid entry has just one."""
        return [self.spot.value] if isinstance(self.spot.value, str) else list(self.fields)

    @property
    def conversions(self) -> list[Conversion]:
        overrides = self.read_delimited.infer_column_types.column_type_overrides
        return [*self.convert_column_types, *overrides]


class _QuerySource(Record):
    REQUIRED = ["handler", "handler_arguments", "query"]

    handler = text("The kind of database.", "AzureSql")
    handler_arguments = any_of(("object",), "The datastore, and its workspace.")
    query = text("The SQL query.", "SELECT * FROM TABLE")


class MLTable(Spec):
    """An MLTable file."""

    KIND = "mltable"
    MISPLACED = {
        **dict.fromkeys(PathEntry.FIELDS, "make it an entry of `paths`"),
        **dict.fromkeys(Transformation.FIELDS, "make it an entry of `transformations`"),
    }

    schema = any_of((), "The schema that editors check the file against.", key="$schema")
    type = choice("The kind of file.", "mltable")
    paths = _list_of(PathEntry, "The files.", "file: ./rows.csv", or_null=True)
    query_source = record(_QuerySource, "A database query, in place of `paths`.", "{query: SQL}")
    transformations = _list_of(
        Transformation, "What is done to them, in order.", "take: 100", or_text=True, or_null=True
    )
    metadata = any_of((), "Labels that the runtime passes over.")
    traits = any_of((), "Which columns are the index and the time.")

    @cached_property
    def local_paths(self) -> list[LocalPath]:
        """Always empty: its files are uploaded with its folder, and not because it names them."""
        return []


def load_table(path: Path, name: str = "") -> Document:
    try:
        return parse_document(read_text(path, name), path.parent.absolute())
    except InvalidJob as error:
        fault = error.findings[0]
        if fault.rule == "not-a-job":
            raise InvalidJob.at(fault.position, "mltable-folder", NO_PATHS, ADD_PATHS) from error
        raise
