"""Rewrites the files of a branch's head that hold deleted data, or are small."""

from dataclasses import dataclass

from amlio.datasets.format.repository import Repository


@dataclass(frozen=True)
class Compacted:
    commit: str


def compact(repository: Repository, branch: str, dry_run: bool) -> Compacted:
    raise NotImplementedError
