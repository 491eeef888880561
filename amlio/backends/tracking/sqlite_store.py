"""Reads MLflow's SQLite database directly, since MLflow's client might migrate it."""

import math
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from amlio.backends.tracking.metrics import PARENT_TAG, RUN_TAG, LoggedValue, Unreadable, last_value
from amlio.diagnostics import shown

_FIRST_RUN_TAGGED = """
    SELECT run_uuid FROM runs
    WHERE run_uuid IN (SELECT run_uuid FROM tags WHERE key = ? AND value = ?)
      AND run_uuid NOT IN (SELECT run_uuid FROM tags WHERE key = ?)
      AND EXISTS (SELECT 1 FROM metrics WHERE metrics.run_uuid = runs.run_uuid)
    ORDER BY start_time LIMIT 1
"""
_POINTS = """
    SELECT key, step, timestamp, value, is_nan FROM metrics
    WHERE run_uuid = ? ORDER BY rowid
"""


class SqliteStore:
    def __init__(self, file: Path) -> None:
        self._file = file

    def first_run_tagged(self, tag_value: str) -> str | None:
        rows = self._rows(_FIRST_RUN_TAGGED, RUN_TAG, tag_value, PARENT_TAG)
        return str(rows[0][0]) if rows else None

    def history(self, run_id: str, metric: str) -> list[float]:
        return [point.value for point in self._points(run_id).get(metric, [])]

    def last_metrics(self, run_id: str) -> dict[str, float]:
        return {name: last_value(points) for name, points in self._points(run_id).items()}

    def _points(self, run_id: str) -> dict[str, list[LoggedValue]]:
        points = defaultdict(list)
        for name, step, timestamp, value, is_nan in self._rows(_POINTS, run_id):
            points[name].append(LoggedValue(step, timestamp, math.nan if is_nan else value))
        return points

    def _rows(self, query: str, *values: str) -> list[Any]:
        """A query's rows. There are none until the job's MLflow has made the tables."""
        if not self._file.exists():
            return []
        try:
            with closing(sqlite3.connect(f"{self._file.as_uri()}?mode=ro", uri=True)) as database:
                return database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            if str(error).startswith(("no such table", "no such column")):
                return []
            message = f"{shown(self._file)} cannot be read: {error}"
            raise Unreadable(message, "check that it is MLflow's database") from error
