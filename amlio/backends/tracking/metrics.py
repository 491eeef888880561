"""What every kind of store tells of a run's metrics."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from amlio.diagnostics import AmlioError

RUN_TAG = "amlio.run"
"""Marks the runs that a job's script starts, with an id that no other job has."""
PARENT_TAG = "mlflow.parentRunId"


class Unreadable(AmlioError):
    pass


class LoggedValue(NamedTuple):
    step: int
    timestamp: int
    value: float


class Store(Protocol):
    """A place where MLflow keeps runs. Each method may raise Unreadable."""

    def first_run_tagged(self, tag_value: str) -> str | None:
        """The earliest run with this RUN_TAG that has metrics and is not nested."""

    def history(self, run_id: str, metric: str) -> list[float]:
        """A metric's values, in the order in which they were logged."""

    def last_metrics(self, run_id: str) -> dict[str, float]: ...


def last_value(points: Iterable[LoggedValue]) -> float:
    """The value that MLflow shows: by highest step, then latest time, then highest value."""
    return max(points).value


def for_json(value: object) -> object:
    """The value, with NaN and the infinities as the texts that MLflow's REST API uses."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    if math.isnan(value):
        return "NaN"
    return "Infinity" if value > 0 else "-Infinity"
