"""What a log's path says of it: what wrote it, and for which job, attempt and rank."""

import re
from enum import Enum, auto
from pathlib import PurePosixPath
from typing import NamedTuple

from amlio.backends import Log

_PROCESS = re.compile(
    r"(?:std_log|mpi_log|\d\d_driver_log|std(?:err|out)logs)\b|std_log_|\d\d_driver"
)
_BUILD = re.compile(r"image_build_log|build_log")
_SERVICE = re.compile(r"(?:hyperdrive|executionlogs)\.txt")
_RUNTIME = re.compile(r"rslex|data-capability")
_TEXT_SUFFIXES = (".log", ".txt", ".out", ".err")
_NOT_LOGS = (".py", ".sh", ".yml", ".yaml", ".toml", ".md", ".csv", ".ipynb")
_LOG_FOLDERS = ("user_logs", "azureml-logs", "system_logs", "logs")
_OUTPUT_FOLDERS = {"outputs", "named-outputs", "scratch"}
_RANK = re.compile(r"(?:process|rank|driver_log)[_-]?(\d{1,6})(?!\d)")
_NODE = re.compile(r"(?:node|worker|instance)[_-]?(\d{1,6})(?!\d)|tvmps_\w+")
_ATTEMPT = re.compile(r"(?:retry|attempt)[_-]?(\d{1,6})")
_PART_OF_A_JOB = re.compile(f"artifacts|(?:rank[_-]?)?\\d+|{_NODE.pattern}|{_ATTEMPT.pattern}")


class Subject(Enum):
    PROCESS = auto()
    """What a job's command printed."""
    BUILD = auto()
    SERVICE = auto()
    """Azure ML's own account of a pipeline or sweep."""
    RUNTIME = auto()
    """The data runtime."""
    ERROR_FIELD = auto()
    UNKNOWN = auto()
    """It may be a log."""
    OTHER = auto()
    """A file that is not read as text."""


class LogName(NamedTuple):
    file: str
    """As evidence names it."""
    subject: Subject
    job: str = ""
    """The folder of its job, where one folder holds several."""
    attempt: int = 0
    rank: int | None = None
    node: str | None = None

    @property
    def is_surely_an_error(self) -> bool:
        return PurePosixPath(self.file).name in ("error.txt", "error.json")

    @property
    def is_saved_error(self) -> bool:
        """Whether it may be the job's error field, which a download does not include."""
        return "error" in PurePosixPath(self.file).name


def name_of(log: Log, *, is_named_by_user: bool = False) -> LogName:
    path = PurePosixPath(log.place)
    subject = _subject(path)
    if subject is Subject.OTHER and is_named_by_user and path.suffix not in _NOT_LOGS:
        subject = Subject.UNKNOWN
    attempt, rank = _ATTEMPT.search(log.place), _RANK.search(path.name)
    node = _NODE.search(log.place)
    return LogName(
        file=log.name,
        subject=subject,
        job=_job(path),
        attempt=int(attempt[1]) if attempt else 0,
        rank=int(rank[1]) if rank else None,
        node=(node[1] or node[0]) if node else None,
    )


def _subject(path: PurePosixPath) -> Subject:
    folders = set(path.parts[:-1])
    if "user_logs" in folders:
        return Subject.PROCESS
    if folders & _OUTPUT_FOLDERS:
        return Subject.OTHER
    if _BUILD.search(path.name):
        return Subject.BUILD
    if _PROCESS.match(path.name):
        return Subject.PROCESS
    if _SERVICE.fullmatch(path.name):
        return Subject.SERVICE
    if "data_capability" in folders or _RUNTIME.match(path.name):
        return Subject.RUNTIME
    is_text = path.suffix in _TEXT_SUFFIXES or (path.suffix == ".json" and "error" in path.name)
    return Subject.UNKNOWN if is_text and "system_logs" not in folders else Subject.OTHER


def _job(path: PurePosixPath) -> str:
    parts = []
    for part in path.parts[:-1]:
        if part in _LOG_FOLDERS:
            break
        if not _PART_OF_A_JOB.fullmatch(part):
            parts.append(part)
    return "/".join(parts)
