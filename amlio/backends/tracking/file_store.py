"""Reads MLflow's file store: a folder for each experiment, and in it one for each run."""

import math
from pathlib import Path
from typing import Any

import yaml

from amlio.backends.tracking.metrics import PARENT_TAG, RUN_TAG, LoggedValue, Unreadable, last_value
from amlio.diagnostics import shown

META = "meta.yaml"


class FileStore:
    def __init__(self, root: Path) -> None:
        self.root = root

    def run_folder(self, run_id: str) -> Path | None:
        return next(self.root.glob(f"*/{run_id}"), None)

    def runs_tagged(self, tag_value: str) -> list[Path]:
        tags = self.root.glob(f"*/*/tags/{RUN_TAG}")
        return [tag.parent.parent for tag in tags if _text(tag) == tag_value]

    def first_run_tagged(self, tag_value: str) -> str | None:
        found = []
        for run in self.runs_tagged(tag_value):
            is_nested = (run / "tags" / PARENT_TAG).exists()
            if any((run / "metrics").glob("*")) and not is_nested:
                found.append((read_meta(run).get("start_time") or math.inf, run.name))
        if not found:
            return None
        _, earliest = min(found)
        return earliest

    def artifact_folders(self, run: Path) -> list[tuple[str, Path]]:
        """The folders with a run's artifacts, each after the artifact path at which it lies.

        MLflow 3 keeps a logged model beside the runs, but still finds it as `runs:/RUN/NAME`.
        """
        models = []
        for folder in run.parent.glob("models/*"):
            meta = read_meta(folder)
            if meta.get("source_run_id") == run.name and meta.get("name"):
                models.append((meta.get("creation_timestamp") or 0, str(meta["name"]), folder))
        newest = {name: folder / "artifacts" for _, name, folder in sorted(models)}
        return [("", run / "artifacts"), *newest.items()]

    def history(self, run_id: str, metric: str) -> list[float]:
        file = self._metric_files(run_id).get(metric)
        return [point.value for point in _points(file)] if file else []

    def last_metrics(self, run_id: str) -> dict[str, float]:
        logged = {name: _points(file) for name, file in self._metric_files(run_id).items()}
        return {name: last_value(points) for name, points in logged.items() if points}

    def _metric_files(self, run_id: str) -> dict[str, Path]:
        """The file of each metric, by the metric's name. A name with slashes makes folders."""
        run = self.run_folder(run_id)
        if run is None:
            return {}
        files = (path for path in (run / "metrics").rglob("*") if path.is_file())
        return {file.relative_to(run / "metrics").as_posix(): file for file in files}


def read_meta(folder: Path) -> dict[str, Any]:
    """A folder's meta.yaml. Empty if it is missing or damaged, as while MLflow writes it."""
    try:
        meta = yaml.load(_text(folder / META), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        return {}
    return meta if isinstance(meta, dict) else {}


def _points(file: Path) -> list[LoggedValue]:
    """Each line has a time, a value and a step. A last line without its end is being written."""
    *lines, _unfinished = _text(file).split("\n")
    try:
        rows = [line.split(" ")[:3] for line in lines]
        return [LoggedValue(int(step), int(time), float(value)) for time, value, step in rows]
    except ValueError as error:
        raise Unreadable(f"{shown(file)} is damaged", "repair or remove it") from error


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""
    except OSError as error:
        message = f"{shown(file)} cannot be read: {error.strerror}"
        raise Unreadable(message, "check its permissions") from error
