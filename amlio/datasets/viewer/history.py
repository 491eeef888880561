"""The versions that the page offers."""

import hashlib
import json
from functools import lru_cache
from itertools import islice
from typing import Any

from amlio.datasets.format.repository import BRANCHES, TAGS, Repository
from amlio.datasets.versions.history import ancestors

_COMMITS_AT_FIRST = 50


class History:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.commits = lru_cache(maxsize=32)(self._commits)

    def versions(self, at: str, since: str, listed: str) -> dict[str, Any]:
        """What `at` and `since` stand for now, and the latest commits of `listed` or else `at`."""
        repository = self._repository
        branches, tags = repository.names(BRANCHES), repository.names(TAGS)
        named = tags | branches
        at_id = named.get(at) or repository.resolve(at).id
        return {
            "dataset": repository.store.label,
            "at": at,
            "at_id": at_id,
            "since_id": since and (named.get(since) or repository.resolve(since).id),
            "branches": branches,
            "tags": tags,
            "heads": hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()[:8],
            **self.commits(named.get(listed, at_id), _COMMITS_AT_FIRST),
        }

    def _commits(self, newest: str, count: int) -> dict[str, Any]:
        log = ancestors(self._repository, self._repository.commit(newest))
        commits = [{"id": each.id, "message": each.message} for each in islice(log, count + 1)]
        return {"commits": commits[:count], "has_older": len(commits) > count}
