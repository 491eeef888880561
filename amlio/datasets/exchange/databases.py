"""Imports a table or a SELECT from any database that SQLAlchemy has a driver for."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange.arrow import plain_value
from amlio.datasets.exchange.sources import Source, default_text_column
from amlio.datasets.values.columns import Column, Columns
from amlio.datasets.values.encoding import infer
from amlio.diagnostics import did_you_mean, shown
from amlio.diagnostics.extras import require_extra

_SURVEYED_ROWS = 10_000


def read(
    source: str, declared: Columns, table: str | None = None, select: str | None = None
) -> Source:
    require_extra("ingest")
    if table and select:
        raise DatasetError("--table and --select both choose the rows", "pass one of them")
    columns: Columns = {}

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        found = _rows(source, table, select)
        names = next(found)
        first = list(islice(found, _SURVEYED_ROWS))
        for place, name in enumerate(names):
            if name in columns:
                raise DatasetError(f"two columns are called {shown(name)}", "rename one with AS")
            columns[name] = declared.get(name) or _likely_column(
                name, [row[place] for row in first]
            )
        for number, row in enumerate(chain(first, found), 1):
            yield f"row {number}", dict(zip(names, row, strict=True))

    return Source(columns, rows())


def _rows(source: str, table: str | None, select: str | None) -> Iterator[list[Any]]:
    """The names, and then the rows. The transaction is never committed."""
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(source if "://" in source else "sqlite://")
        if url.get_backend_name() == "sqlite":
            path = Path(url.database or source).absolute()
            path.stat()
            url = url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:
            connection.execution_options(yield_per=1000, no_parameters=True)
            if select:
                result = connection.exec_driver_sql(select)
            else:
                schema, name = _choose_table(sqlalchemy.inspect(connection), table)
                known = sqlalchemy.Table(
                    name, sqlalchemy.MetaData(schema), autoload_with=connection
                )
                result = connection.execute(known.select())
            yield list(result.keys())
            yield from (plain_value(tuple(row)) for row in result)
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


def _choose_table(inspector: Any, wanted: str | None) -> tuple[str | None, str]:
    schema, _, name = (wanted or "").rpartition(".")
    names = [*inspector.get_table_names(schema or None), *inspector.get_view_names(schema or None)]
    if name in names or (not wanted and len(names) == 1):
        return schema or None, name or names[0]
    message = f"there is no table {shown(wanted)}" if wanted else "no table is chosen"
    hint = did_you_mean(name, names) or f"pass --select, or --table with one of: {', '.join(names)}"
    raise DatasetError(message, hint)


def _likely_column(name: str, values: list[Any]) -> Column:
    kinds = {infer(value).type for value in values if value is not None}
    if name.lower() == "label" or "text" in kinds or not kinds:
        return default_text_column(name)
    return Column(
        "float" if kinds == {"int", "float"} else kinds.pop() if len(kinds) == 1 else "json"
    )
