"""Reads a tracking server through MLflow's REST API, which a workspace has too."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests

from amlio.backends.tracking.metrics import PARENT_TAG, RUN_TAG, Unreadable

_TIMEOUT_SECONDS = 5
_SECONDS_BEFORE_RETRY = 30
_PAGE_SIZE = 1000
_silent_until: dict[str, float] = {}
"""When to ask each address again after a timeout, so that not every trial waits for it."""


class Server:
    def __init__(
        self, address: str, authorization: str | None = None, verify: bool | str = True
    ) -> None:
        """`address` holds no secret. `verify` is that of `requests`."""
        self._address, self._verify = address.rstrip("/"), verify
        self._headers = {"Authorization": authorization} if authorization else {}

    def first_run_tagged(self, tag_value: str) -> str | None:
        with self._explaining():
            experiments = self._listed("POST", "experiments/search", "experiments")
            search = {
                "experiment_ids": [each["experiment_id"] for each in experiments],
                "filter": f"tags.`{RUN_TAG}` = '{tag_value}'",
                "order_by": ["attributes.start_time ASC"],
            }
            for run in self._listed("POST", "runs/search", "runs", **search):
                is_nested = any(tag["key"] == PARENT_TAG for tag in run["data"]["tags"])
                if run["data"].get("metrics") and not is_nested:
                    return str(run["info"]["run_id"])
        return None

    def history(self, run_id: str, metric: str) -> list[float]:
        with self._explaining():
            wanted = {"run_id": run_id, "metric_key": metric}
            points = list(self._listed("GET", "metrics/get-history", "metrics", **wanted))
            points.sort(key=lambda point: (int(point["timestamp"]), int(point.get("step", 0))))
            return [_value(point) for point in points]

    def last_metrics(self, run_id: str) -> dict[str, float]:
        with self._explaining():
            run = self._ask("GET", "runs/get", {"run_id": run_id})["run"]
            return {each["key"]: _value(each) for each in run.get("data", {}).get("metrics", [])}

    def _listed(self, method: str, path: str, field: str, **parameters: object) -> Iterator[Any]:
        parameters["max_results"] = _PAGE_SIZE
        while True:
            page = self._ask(method, path, parameters)
            yield from page.get(field, [])
            if not page.get("next_page_token"):
                return
            parameters["page_token"] = page["next_page_token"]

    def _ask(self, method: str, path: str, parameters: dict[str, Any]) -> Any:
        if time.monotonic() < _silent_until.get(self._address, 0):
            raise requests.Timeout
        try:
            reply = requests.request(
                method,
                f"{self._address}/api/2.0/mlflow/{path}",
                params=parameters if method == "GET" else None,
                json=parameters if method == "POST" else None,
                headers=self._headers,
                verify=self._verify,
                timeout=_TIMEOUT_SECONDS,
            )
        except requests.Timeout:
            _silent_until[self._address] = time.monotonic() + _SECONDS_BEFORE_RETRY
            raise
        reply.raise_for_status()
        return reply.json()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        server = f"the tracking server {self._address}"
        try:
            yield
        except requests.HTTPError as error:
            message = f"{server} answers with status {error.response.status_code}"
            raise Unreadable(message, "check the address and your access to it") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Unreadable(f"{server} does not answer as MLflow", "check the address") from error
        except OSError as error:
            message = f"{server} does not answer ({type(error).__name__})"
            raise Unreadable(message, "check that it is running") from error


def _value(metric: dict[str, Any]) -> float:
    """A metric's value. The server may leave out a zero, and sends NaN as text."""
    return float(metric.get("value", 0))
