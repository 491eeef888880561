"""Serves audio and video in the ranges that a player asks for, so that seeking is cheap."""

import re
from typing import Any

from amlio.datasets.viewer.files import Files
from amlio.datasets.viewer.responses import Answer

_MEDIA_TYPES = {"mp3": "mpeg", "m4a": "mp4", "ts": "mp2t"}
_LONGEST_RANGE = 2**21


def recording(files: Files, kind: str, cell: Any, byte_range: str | None) -> Answer:
    size = files.size(cell)
    extension = (cell.rpartition(".")[2] if isinstance(cell, str) else cell["format"]).lower()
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
    return Answer(files.read(cell, start, end), f"{kind}/{subtype}", 206 if asked else 200, headers)
