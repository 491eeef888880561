"""Serves audio and video in the ranges that a player asks for, so that seeking is cheap."""

import re
from functools import lru_cache
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.repository import Repository
from amlio.datasets.reading.links import read_link
from amlio.datasets.stores import Bytes
from amlio.datasets.viewer.responses import Answer

_MEDIA_TYPES = {"mp3": "mpeg", "m4a": "mp4", "ts": "mp2t"}
_LONGEST_RANGE = 2**21


class Recordings:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._linked = lru_cache(maxsize=2)(read_link)

    def answer(self, kind: str, cell: Any, byte_range: str | None) -> Answer:
        is_link = isinstance(cell, str)
        size = len(self._linked(cell)) if is_link else cell["length"]
        extension = (cell.rpartition(".")[2] if is_link else cell["format"]).lower()
        subtype = _MEDIA_TYPES.get(
            extension, extension if re.fullmatch("[a-z0-9]+", extension) else "mp4"
        )
        start, end, headers = 0, size, {"Accept-Ranges": "bytes"}
        if asked := re.fullmatch(r"bytes=(?:(\d+)-(\d*)|-(\d+))", byte_range or ""):
            start = max(size - int(asked[3]), 0) if asked[3] else int(asked[1])
            end = min(int(asked[2] or size) + 1, size, start + _LONGEST_RANGE)
            if start >= end:
                return Answer(b"", "text/plain", 416, {"Content-Range": f"bytes */{size}"})
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        if is_link:
            body: Bytes = self._linked(cell)[start:end]
        else:
            body = self._repository.read_chunk(cell["chunk"], cell["offset"] + start, end - start)
        if len(body) != end - start:
            raise DatasetError("the chunk is cut short", "run `amlio dataset verify`")
        return Answer(body, f"{kind}/{subtype}", 206 if asked else 200, headers)
