"""Turns DuckDB's errors into ones that point at the user's text and name a fix."""

import re
from typing import Any

import duckdb

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.query.functions import FUNCTIONS
from amlio.datasets.query.syntax import Spelling
from amlio.datasets.reading.index import Index
from amlio.diagnostics import did_you_mean, shown

ONLY_THE_DATASET = 'a query sees only its dataset: write FROM dataset, or "dataset@COMMIT"'


def explained(error: duckdb.Error, spelling: Spelling, index: Index) -> DatasetError:
    """An error for the user. DuckDB's classes are broad, so its text tells their cases apart."""
    message = re.sub(r"^[\w ]+ Error: ", "", reason(error))
    if isinstance(error, duckdb.PermissionException):
        return DatasetError("the query reaches outside the dataset", ONLY_THE_DATASET)
    if isinstance(error, duckdb.IOException) or _names_a_file_of(index, error):
        return DatasetError(f"cannot read the index: {message}", "run `amlio dataset verify`")
    if isinstance(error, duckdb.BinderException | duckdb.CatalogException):
        if found := re.search(r'(?:Referenced column|a column named) "(.*?)"', message):
            return _no_column(found[1], spelling, index)
        if found := re.search(r"Function with name \"?(\w+)", message):
            return no_function(found[1], spelling)
        if "GROUP BY" in message:
            hint = "MEAN(image) is one value for each sample; over a group, write AVG(MEAN(image))"
            return DatasetError(message, f"group by it or aggregate it. {hint}")
    return DatasetError(f"the query failed: {message}", "correct the query")


def has_function(connection: Any, name: str) -> bool:
    sql = "FROM duckdb_functions() WHERE function_name = ?"
    return bool(connection.execute(sql, [name.lower()]).fetchall())


def no_function(name: str, spelling: Spelling) -> DatasetError:
    hint = did_you_mean(name, FUNCTIONS) or "use DuckDB's, or pass yours in `functions`"
    return spelling.error_at_name(f"there is no function {shown(name)}", hint, name)


def _no_column(name: str, spelling: Spelling, index: Index) -> DatasetError:
    hint = did_you_mean(name, index.columns) or f"the columns are {', '.join(index.columns)}"
    return spelling.error_at_name(f"there is no column {shown(name)}", hint, name)


def _names_a_file_of(index: Index, error: duckdb.Error) -> bool:
    folder = index.repository.store.folder
    return bool(folder) and f"{folder}/" in str(error)
