"""Drops old commits."""

from dataclasses import dataclass
from datetime import timedelta

from amlio.datasets.format.repository import Repository


@dataclass(frozen=True)
class Expired:
    commits: list[str]


def expire(
    repository: Repository, keep: int | None, older_than: float | timedelta | None, dry_run: bool
) -> Expired:
    raise NotImplementedError
