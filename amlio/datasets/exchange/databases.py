"""Imports a table or a SELECT from any database that SQLAlchemy has a driver for."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange.database_columns import DatabaseColumn
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.sources import Source
from amlio.datasets.values.columns import Columns
from amlio.diagnostics import did_you_mean, shown
from amlio.diagnostics.extras import require_extra

_BATCH_ROWS = 1000
_Batch = list[tuple[Any, ...]]


def read(
    source: str, declared: Columns, table: str | None = None, select: str | None = None
) -> Source:
    require_extra("ingest")
    if table and select:
        raise DatasetError("--table and --select both choose the rows", "pass one of them")
    columns: Columns = {}

    def samples() -> Iterator[tuple[str, dict[str, Any]]]:
        notes = Notes()
        # The last row may change a column's type, and a query may not give the same rows twice.
        # So the rows wait in a file until all have been seen.
        with tempfile.TemporaryFile() as waiting:
            with _query(source, table, select) as (heading, batches):
                readers = _readers(heading, declared, notes)
                total = 0
                for batch in batches:
                    for reader, values in zip(readers, zip(*batch, strict=True), strict=True):
                        reader.survey(total + 1, values)
                    pickle.dump(batch, waiting)
                    total += len(batch)
            columns.update({reader.name: reader.settle() for reader in readers})
            waiting.seek(0)
            number = 0
            while number < total:
                for row in pickle.load(waiting):
                    number += 1
                    pairs = zip(readers, row, strict=True)
                    yield f"row {number}", {r.name: r.value(value) for r, value in pairs}
        notes.report()

    return Source(columns, samples())


def _readers(
    heading: list[tuple[str, str]], declared: Columns, notes: Notes
) -> list[DatabaseColumn]:
    readers: dict[str, DatabaseColumn] = {}
    for name, sqlite_type in heading:
        if name in readers:
            raise DatasetError(f"two columns are called {shown(name)}", "rename one with AS")
        readers[name] = DatabaseColumn(name, sqlite_type, declared.get(name), notes)
    return list(readers.values())


@contextmanager
def _query(
    source: str, table: str | None, select: str | None
) -> Iterator[tuple[list[tuple[str, str]], Iterator[_Batch]]]:
    """Each column's name and SQLite type, and the rows. The transaction is never committed."""
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(source if "://" in source else "sqlite://")
        if url.get_backend_name() == "sqlite":
            path = Path(url.database or source).absolute()
            path.stat()
            url = url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:
            connection.execution_options(yield_per=_BATCH_ROWS, no_parameters=True)
            select = select or _select_all(connection, table)
            types = _sqlite_types(connection, select) if engine.name == "sqlite" else []
            result = connection.exec_driver_sql(select)
            heading = list(zip_longest(result.keys(), types, fillvalue=""))
            yield heading, ([_storable(row) for row in batch] for batch in result.partitions())
    except ImportError as error:
        message = f"the database's driver {shown(error.name)} is not installed"
        raise DatasetError(
            message, "install it, or name yours as in postgresql+psycopg://"
        ) from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
        said = reason(getattr(error, "orig", None) or error)
        raise DatasetError(
            f"cannot read the database: {said}", "check the URL and the SQL"
        ) from None


def _select_all(connection: Any, table: str | None) -> str:
    """Plain SQL, because SQLAlchemy's own types round numbers and take "false" for True."""
    import sqlalchemy

    schema, name = _choose_table(sqlalchemy.inspect(connection), table)
    # SQLAlchemy doubles a percent sign for drivers that fill in parameters, but none are passed.
    preparer = type(connection.dialect)(paramstyle="named").identifier_preparer
    return f"SELECT * FROM {preparer.format_table(sqlalchemy.table(name, schema=schema))}"


def _sqlite_types(connection: Any, select: str) -> list[str]:
    """The declared type of each column of the result, which SQLite tells only of a view."""
    import sqlalchemy

    try:
        connection.exec_driver_sql(f"CREATE TEMP VIEW amlio_import AS {select}")
        described = connection.exec_driver_sql("PRAGMA temp.table_info(amlio_import)")
        return [column.type for column in described]
    except sqlalchemy.exc.DBAPIError:
        return []  # Running the statement itself gives the better message.


def _choose_table(inspector: Any, wanted: str | None) -> tuple[str | None, str]:
    schema, _, name = (wanted or "").rpartition(".")
    names = [*inspector.get_table_names(schema or None), *inspector.get_view_names(schema or None)]
    if name in names or (not wanted and len(names) == 1):
        return schema or None, name or names[0]
    message = f"there is no table {shown(wanted)}" if wanted else "no table is chosen"
    hint = did_you_mean(name, names) or f"pass --select, or --table with one of: {', '.join(names)}"
    raise DatasetError(message, hint)


def _storable(row: Any) -> tuple[Any, ...]:
    """Some drivers give a BLOB as a view of their own memory."""
    return tuple([bytes(value) if type(value) is memoryview else value for value in row])
