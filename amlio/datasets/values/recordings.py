"""Opens audio and video, through PyAV. Importing this module loads FFmpeg."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import av

from amlio.datasets.errors import BadValue, reason
from amlio.datasets.stores import Bytes
from amlio.datasets.values.encoded import Encoded

# Only containers that stand alone: a playlist could make FFmpeg open other files or hosts.
_EXTENSIONS = {
    **{name: name for name in ("wav", "mp3", "flac", "ogg", "aac", "aiff", "avi", "mpeg", "flv")},
    **{name: name for name in ("amr", "caf", "w64", "au", "ac3", "eac3", "wv", "nut", "gif")},
    "nistsphere": "sph",
    "yuv4mpegpipe": "y4m",
    "mov": "mp4",  # Also 3GP and M4A.
    "matroska": "webm",
    "mpegts": "ts",
    "asf": "wmv",
}
# As plain `options`, they crash PyAV 14 and 15 on FLV and MPEG files.
_OPTIONS = {"format_whitelist": ",".join(_EXTENSIONS), "protocol_whitelist": "none"}


def describe_recording(data: bytes, kind: str) -> Encoded:
    with opened_stream(data, kind) as (container, stream):
        extension = _EXTENSIONS[container.format.name.partition(",")[0]]
        if kind == "audio":
            is_exact = extension in ("wav", "flac") and stream.duration
            shape = (stream.duration, stream.channels) if is_exact else None
            return Encoded(data, "m4a" if extension == "mp4" else extension, "float32", shape)
        frames = sum(not p.is_discard for p in container.demux(stream) if p.size)
        return Encoded(data, extension, "uint8", (frames, stream.height, stream.width, 3))


@contextmanager
def opened_stream(data: Bytes | IO[bytes], kind: str) -> Iterator[tuple[Any, Any]]:
    """The container, and its first stream of that kind."""
    file = io.BytesIO(data) if isinstance(data, Bytes) else data
    try:
        with av.open(file, "r", container_options=_OPTIONS) as container:
            if not (streams := getattr(container.streams, kind)):
                raise ValueError(f"it has no {kind} stream")
            if streams[0].codec_context is None:
                raise ValueError("FFmpeg lacks its codec")
            yield container, streams[0]
    except (av.FFmpegError, ValueError, EOFError, OSError) as error:
        said = getattr(error, "strerror", None) or reason(error)
        raise BadValue(f"not readable {kind}: {said}", "replace it, or leave it out") from None
