"""What the page can ask for."""

import threading
from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files
from itertools import islice
from typing import Any

import numpy as np

from amlio.datasets.format.repository import BRANCHES, TAGS, Repository
from amlio.datasets.reading.samples import row_of
from amlio.datasets.versions.history import ancestors
from amlio.datasets.viewer import pictures
from amlio.datasets.viewer.recordings import Recordings
from amlio.datasets.viewer.responses import Answer, as_json
from amlio.datasets.viewer.selections import Selection

_PAGE = {"/": ("index.html", "text/html"), "/viewer.css": ("viewer.css", "text/css")} | {
    f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("viewer", "grid", "tiles")
}
_MOST_COMMITS, _MOST_SAMPLES, _LARGEST_SIDE = 50, 256, 2048


class Answers:
    def __init__(self, repository: Repository, start_at: str) -> None:
        self._repository, self._start_at = repository, start_at
        self._selections = lru_cache(maxsize=4)(self._select)
        self._recordings = Recordings(repository)
        self._lock = threading.Lock()

    def to(self, path: str, asked: Mapping[str, str], byte_range: str | None) -> Answer:
        """Raises LookupError or ValueError if there is no such thing."""
        if path in _PAGE:
            name, kind = _PAGE[path]
            content = files(__package__).joinpath("page").joinpath(name).read_bytes()
            return Answer(content, f"{kind}; charset=utf-8")
        if path == "/api/versions":
            return as_json(self._versions(asked.get("at") or self._start_at))
        with self._lock:  # The many requests of one screen must not each run its query.
            selection = self._selections(
                asked["at"], asked.get("query", ""), asked.get("since", "")
            )
        if path == "/api/summary":
            return as_json(selection.summary)
        if not 0 <= (position := int(asked["position"])) < len(selection.index):
            raise IndexError(position)
        if path == "/api/samples":
            end = min(position + min(int(asked["count"]), _MOST_SAMPLES), len(selection.index))
            return as_json([selection.describe(each) for each in range(position, end)])
        sample, name = selection.sample(position), asked["column"]
        kind = selection.index.columns[name].type
        if path == "/picture" and kind in ("image", "mask", "array", "computed"):
            draw = pictures.draw_mask if kind == "mask" else pictures.draw_picture
            side = min(max(int(asked["side"]), 1), _LARGEST_SIDE)
            return Answer(*draw(np.asarray(sample[name]), side))
        if path == "/recording" and kind in ("audio", "video") and row_of(sample)[name]:
            return self._recordings.answer(kind, row_of(sample)[name], byte_range)
        raise KeyError(path)

    def _select(self, at: str, query: str, since: str) -> Selection:
        """The page names commits by id, so what is cached never goes stale."""
        old = self._repository.commit(since) if since else None
        return Selection(self._repository, self._repository.commit(at), query, old)

    def _versions(self, at: str) -> dict[str, Any]:
        repository = self._repository
        log = list(islice(ancestors(repository, repository.resolve(at)), _MOST_COMMITS))
        return {
            "dataset": repository.store.label,
            "at": at,
            "branches": repository.names(BRANCHES),
            "tags": repository.names(TAGS),
            "commits": [{"id": each.id, "message": each.message} for each in log],
            "colours": pictures.COLOURS,
        }
