"""Serves audio and video in the ranges that a player asks for, so that seeking is cheap."""

import re
from http import HTTPStatus
from typing import Any

from amlio.datasets.viewer.files import Files
from amlio.datasets.viewer.responses import Answer

_MEDIA_TYPES = {"mp3": "mpeg", "m4a": "mp4", "ts": "mp2t"}
_LONGEST_RANGE = 2**21
_BYTE_RANGE = re.compile(r"bytes=(?:(?P<first>\d+)-(?P<last>\d*)|-(?P<suffix>\d+))")


def recording(files: Files, kind: str, cell: Any, byte_range: str | None) -> Answer:
    size = files.size(cell)
    media_type = f"{kind}/{_subtype(cell)}"
    headers = {"Accept-Ranges": "bytes"}
    asked = _BYTE_RANGE.fullmatch(byte_range or "")
    if not asked:
        return Answer(files.read(cell, 0, size), media_type, HTTPStatus.OK, headers)
    start = max(size - int(asked["suffix"]), 0) if asked["suffix"] else int(asked["first"])
    end = min(int(asked["last"] or size) + 1, size, start + _LONGEST_RANGE)
    if start >= end:
        status = HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
        return Answer(b"", "text/plain", status, {"Content-Range": f"bytes */{size}"})
    headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    return Answer(files.read(cell, start, end), media_type, HTTPStatus.PARTIAL_CONTENT, headers)


def _subtype(cell: Any) -> str:
    """The part of the media type after the slash, from a link's ending or a file's format."""
    extension = (cell.rpartition(".")[2] if isinstance(cell, str) else cell["format"]).lower()
    if not re.fullmatch("[a-z0-9]+", extension):
        return "mp4"
    return _MEDIA_TYPES.get(extension, extension)
