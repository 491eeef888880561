"""Parses a query, and refuses all but one SELECT on the dataset."""

import json
import re
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError

from amlio.datasets.errors import DatasetError
from amlio.datasets.query.failures import ONLY_THE_DATASET
from amlio.datasets.query.syntax import Spelling
from amlio.diagnostics import shown

_MAKING_ROWS = (exp.GenerateSeries, exp.Unnest, exp.Explode)


def parse(connection: Any, spelling: Spelling) -> exp.Expr:
    """The query as sqlglot's tree."""
    _check_syntax(connection, spelling)
    try:
        tree = sqlglot.parse(spelling.text, read="duckdb")[0]
    except ParseError as error:
        at = _offset_of(error, spelling.text)
        raise spelling.error("amlio cannot read this syntax", "write it another way", at) from None
    if not isinstance(tree, exp.Query):
        raise _not_one_select()
    for table in tree.find_all(exp.Table):
        if table.db or not isinstance(table.this, (exp.Identifier, *_MAKING_ROWS)):
            name = table.db or table.this.sql("duckdb").partition("(")[0].lower()
            raise spelling.error_at_name(f"cannot read {shown(name)}", ONLY_THE_DATASET, name)
    return tree


def _check_syntax(connection: Any, spelling: Spelling) -> None:
    """Lets DuckDB judge the syntax, since sqlglot forgives mistakes such as a doubled comma."""
    # In ASCII, since its versions disagree on whether a position counts bytes or characters.
    plain = re.sub(r"[^\0-~]", lambda found: " " if found[0].isspace() else "x", spelling.text)
    answer = connection.execute("SELECT json_serialize_sql(?::VARCHAR)", [plain])
    verdict = json.loads(answer.fetchall()[0][0])
    if verdict.get("error_type") == "parser":
        at = int(verdict.get("position", len(plain)))
        message = re.sub(r" at (or near|end of).*", "", verdict["error_message"], flags=re.S)
        raise spelling.syntax_error(message, at)
    if verdict.get("error_type") == "binder":
        hint = "put a cast in parentheses before a subscript: (x::JSON)['key']"
        raise DatasetError(f"syntax error: {verdict['error_message']}", hint)
    if verdict["error"] or len(verdict["statements"]) != 1:
        raise _not_one_select()


def _offset_of(error: ParseError, text: str) -> int:
    """Where in the text the token starts that sqlglot stopped at."""
    details = error.errors[0] if error.errors else {}
    lines_before = text.splitlines(keepends=True)[: details.get("line", 1) - 1]
    token_end = sum(map(len, lines_before)) + details.get("col", 0)
    return int(token_end - len(details.get("highlight", "")))


def _not_one_select() -> DatasetError:
    return DatasetError("a query is one SELECT statement", "it can only read the dataset")
