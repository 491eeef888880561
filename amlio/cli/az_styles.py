"""The text of a result in the styles of az's `-o` other than JSON."""

import json
import re
from collections import OrderedDict
from typing import Any

from amlio.diagnostics import printable
from amlio.diagnostics.wording import LOG_COMMAND, aligned
from amlio.syntax.dump import dump_yaml

_BETWEEN_SEPARATORS = re.compile(r"[^\t\n]+")


def text_in_style(style: str, result: Any) -> str:
    if result is None or style == "none":
        return ""
    if style == "yaml":
        plain = json.loads(json.dumps(result))  # A query gives ordered dictionaries.
        return LOG_COMMAND.sub("?", dump_yaml(plain)).removesuffix("...\n")
    rows = result if isinstance(result, list) else [result]
    lines = _table_lines(rows) if style == "table" else map(_tsv_line, rows)
    return "".join(f"{line}\n" for line in lines)


def _tsv_line(row: Any) -> str:
    """A row as az prints it, with all of az's oddities, since scripts compare the text."""
    if isinstance(row, bool):
        return str(row).lower()  # Among other values, az writes True and False.
    if isinstance(row, OrderedDict):  # The query chose this order.
        values = list(row.values())
    elif isinstance(row, dict):
        values = [row[key] for key in sorted(row)]
    else:
        values = row if isinstance(row, list) else [row]
    return "\t".join(map(_tsv_cell, values))


def _tsv_cell(value: Any) -> str:
    if isinstance(value, list):
        return str(len(value))
    if isinstance(value, dict):
        return ""
    return _BETWEEN_SEPARATORS.sub(lambda part: printable(part[0]), str(value))


def _table_lines(rows: list[Any]) -> list[str]:
    records = [_cells_by_heading(row) for row in rows]
    headings = list(dict.fromkeys(heading for record in records for heading in record))
    if not headings:
        return []
    body = [[record.get(heading, "") for heading in headings] for record in records]
    return aligned([headings, ["-" * len(heading) for heading in headings], *body])


def _cells_by_heading(row: Any) -> dict[str, str]:
    if isinstance(row, dict):
        values = {key[:1].upper() + key[1:]: value for key, value in row.items()}
    elif isinstance(row, list):
        values = {f"Column{number}": value for number, value in enumerate(row, start=1)}
    else:
        values = {"Result": row}
    return {printable(heading): _table_cell(value) for heading, value in values.items()}


def _table_cell(value: Any) -> str:
    if value is None:
        return ""
    return printable(json.dumps(value) if isinstance(value, dict | list) else str(value))
