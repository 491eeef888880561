"""Runs one query in a DuckDB that can reach nothing but the dataset's index."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import duckdb
import pyarrow as pa
from sqlglot import exp

from amlio.datasets.errors import DatasetError
from amlio.datasets.query import chance, json_values, nans, ordering, positions, results, tables
from amlio.datasets.query.callbacks import Callbacks, result_kind
from amlio.datasets.query.cancelling import Cancellation
from amlio.datasets.query.expressions import WEIGHTED
from amlio.datasets.query.failures import ONLY_THE_DATASET, explained, has_function, no_function
from amlio.datasets.query.files import NotAValue
from amlio.datasets.query.functions import FUNCTIONS
from amlio.datasets.query.links import LinkGuard
from amlio.datasets.query.parameters import for_sql
from amlio.datasets.query.parsing import parse
from amlio.datasets.query.recipes import Functions
from amlio.datasets.query.respelling import restore_json_arrows, sorted_outside
from amlio.datasets.query.scopes import Table
from amlio.datasets.query.syntax import Spelling
from amlio.datasets.query.translation import Translation
from amlio.datasets.query.trees import sql_of
from amlio.datasets.reading.index import Index
from amlio.diagnostics import shown

TABLE = "dataset"
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}


def run_query(
    index: Index,
    text: str,
    at_revision: Callable[[str], Index],
    functions: Functions,
    parameters: Mapping[str, Any],
    seed: int,
    *,
    cancellation: Cancellation | None = None,
) -> Index:
    """Parses, translates and runs the query, and returns its rows as an index in memory."""
    cancellation = cancellation or Cancellation()
    cancellation.check()
    functions = {name.lower(): function for name, function in functions.items()}
    returns = {name: result_kind(name, function) for name, function in functions.items()}
    spelling = Spelling(text, {*FUNCTIONS, WEIGHTED, *functions})
    indexes: dict[str, Index] = {}
    guard = LinkGuard(indexes.values())
    callbacks = Callbacks(index.repository, functions, guard, cancellation)

    def dataset(name: str) -> Table:
        table, _, revision = name.partition("@")
        if table.lower() != TABLE:
            raise spelling.error_at_name(f"there is no table {shown(name)}", ONLY_THE_DATASET, name)
        key = name if revision else TABLE
        if key not in indexes:
            indexes[key] = at_revision(revision) if revision else index
        return tables.describe(indexes[key])

    try:
        with (
            duckdb.connect(config=_SETTINGS) as connection,
            cancellation.interrupting(connection.interrupt),
        ):
            tree = sorted_outside(parse(connection, spelling))
            values = _values(tree, parameters, spelling)
            outputs = _translate(connection, tree, spelling, dataset, returns, seed)
            batches = max(map(tables.batches, indexes.values()), default=0)
            chance.make_repeatable(tree, seed, batches)
            _set_up(connection, tree, indexes, callbacks, seed, cancellation)
            table = _result(connection, tree, values)
    except duckdb.Error as error:
        cancellation.check()
        raise callbacks.failure or explained(error, spelling, index) from None
    except RecursionError:
        raise DatasetError("the query is nested too deeply", "simplify it") from None
    except RuntimeError as error:  # How DuckDB reports Ctrl-C.
        if isinstance(error.__cause__, KeyboardInterrupt):
            raise error.__cause__ from None
        raise
    cancellation.check()
    columns, table = results.typed(table, outputs)
    for name, column in columns.items():
        guard.check(column, table[name])
    return Index.in_memory(index.repository, columns, table)


def _set_up(
    connection: Any,
    tree: exp.Expr,
    indexes: Mapping[str, Index],
    callbacks: Callbacks,
    seed: int,
    cancellation: Cancellation,
) -> None:
    """Gives DuckDB the tables, functions and settings that the query needs, and then locks it."""
    is_plain, draws = ordering.is_plain(tree), chance.draws(tree)
    used = _used_names(tree)
    files = []
    for name, index in indexes.items():
        cancellation.check()
        files += tables.register(connection, name, index, used, as_stored=is_plain or draws)
    calls_python = callbacks.register(connection, sql_of(tree))
    # Python is no faster on DuckDB's threads, and they would race for the order of rows.
    if calls_python or not is_plain:
        connection.execute("SET threads = 1")
        chance.set_seed(connection, seed)
    if not draws and not any(map(ordering.is_long_in, tree.walk())):
        # DuckDB would make a join of an IN with a few values too, and so lose the order of rows.
        connection.execute("SET disabled_optimizers = 'in_clause'")
    _lock(connection, files)


def _values(tree: exp.Expr, parameters: Mapping[str, Any], spelling: Spelling) -> dict[str, Any]:
    """The values of the parameters that the query uses.

    A NULL is written into the tree instead, since it has no type.
    """
    given = for_sql(parameters)
    values = {}
    for place in list(tree.find_all(exp.Placeholder)):
        if place.name not in given:
            message = f"the parameter {shown(place.name)} has no value"
            hint = "write $NAME, and give its value in `parameters`"
            raise spelling.error_at_name(message, hint, place.name)
        if given[place.name] is None:
            place.replace(exp.Null())
        else:
            values[place.name] = given[place.name]
    return values


def _translate(
    connection: Any,
    tree: exp.Expr,
    spelling: Spelling,
    dataset: Callable[[str], Table],
    returns: Mapping[str, str],
    seed: int,
) -> Table:
    """Changes the tree in place, and gives the columns of its result."""
    restore_json_arrows(tree)
    try:
        outputs = Translation(dataset, returns, seed, partial(_ask, connection)).query(tree)
    except NotAValue as error:
        if error.function and not has_function(connection, error.function):
            raise no_function(error.function, spelling) from None
        raise
    json_values.read_numbers(tree)
    positions.note_counting_from_one(tree)
    nans.null_for_nan(tree)
    return outputs


def _ask(connection: Any, sql: str) -> list[tuple[str, int]] | None:
    """Runs SQL that gives one row, and returns its names and values, or None on an error."""
    try:
        answer = connection.sql(sql)
        return list(zip(answer.columns, answer.fetchall()[0], strict=True))
    except duckdb.Error:
        return None


def _result(connection: Any, tree: exp.Expr, values: dict[str, Any]) -> pa.Table:
    def run(query: exp.Expr) -> pa.Table:
        return connection.sql(sql_of(query), params=values or None).to_arrow_table()

    if chance.draws(tree):
        return run(tree)
    try:
        return run(ordering.in_stored_order(tree))
    except duckdb.BinderException:
        # Either the query is wrong, and the error should be about what the user wrote, or it
        # cannot take more keys to sort by. On one thread, it is repeatable without them.
        return run(tree)


def _used_names(tree: exp.Expr) -> set[str] | None:
    """The lower-case names in the query, or None if it may use columns that it does not name."""
    tables = list(tree.find_all(exp.Table))
    table_names = {table.alias_or_name.lower() for table in tables}
    has_star = any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
    has_natural_join = any(join.method for join in tree.find_all(exp.Join))
    renames_by_position = any(table.alias_column_names for table in tables)
    has_whole_row = any(column.name.lower() in table_names for column in tree.find_all(exp.Column))
    if has_star or has_natural_join or renames_by_position or has_whole_row:
        return None
    if tree.find(exp.Columns, exp.PositionalColumn, exp.Pivot):
        return None
    return {each.name.lower() for each in tree.find_all(exp.Identifier)}


def _lock(connection: Any, files: list[str]) -> None:
    """Forbids DuckDB every file but these, and any further change of its settings."""
    if files:
        connection.execute("SET allowed_paths = ?", [files])
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
