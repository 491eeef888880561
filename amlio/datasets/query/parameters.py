"""The values that fill in a query's `$name`."""

from collections.abc import Mapping
from typing import Any

from amlio.datasets.reading.describing import json_value


def for_sql(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: json_value(value) for name, value in parameters.items()}


def for_lineage(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON, which a saved view and a commit keep."""
    return {name: json_value(value) for name, value in parameters.items()}
