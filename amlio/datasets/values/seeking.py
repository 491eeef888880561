"""Decodes some frames of a video from the key frames before them.

A file does not number its frames. If each packet holds one frame, then frame n is the one with the
nth smallest timestamp. Where the packets or the decoded frames cast doubt on that, nothing is
skipped. FFmpeg's own seeking is not used, since in several containers it only lands nearby.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import av
import numpy as np

# Their settings can stand in any packet, and hold for all that follow.
_MPEG_CODECS = ("h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4")
# In these, a key frame needs nothing that comes before it.
_OTHER_CODECS = ("vp8", "vp9", "av1", "libdav1d", "flv", "mjpeg", "prores", "ffv1")
_FARTHEST_REORDERING = 32  # More than this is a jump in the timestamps.
_LONGEST_EMPTY_MPEG4_PACKET = 19
_MOST_GAPS = 3
# An HEVC unit "end of sequence", after a start code or after its length.
_ENDS_OF_SEQUENCE = (b"\0\0\1\x48\1", b"\0\0\2\x48\1")


class CannotSeek(Exception):
    """The decoder gave other frames than the timestamps promised."""


class Start(NamedTuple):
    """Where decoding can begin."""

    frame: int
    packet: int


class Timeline(NamedTuple):
    length: int
    """The number of frames. Without `times`, it is a guess."""
    times: list[int]
    """Each frame's timestamp. It is empty if they cannot be trusted."""
    starts: list[Start]


def read_timeline(container: Any, stream: Any) -> Timeline:
    """Reads every packet, and decodes none."""
    codec = stream.codec_context.name
    is_trusted = codec in (*_MPEG_CODECS, *_OTHER_CODECS)
    stored: list[int] = []
    key_packets: dict[int, int] = {}  # By timestamp.
    for number, packet in enumerate(container.demux(stream)):
        if not packet.size or packet.is_discard:  # An edit list has packets decoded but not shown.
            continue
        if packet.pts is None or packet.is_corrupt or _may_upset_the_count(codec, packet):
            is_trusted = False
        if packet.is_keyframe:
            key_packets[packet.pts] = number
        stored.append(packet.pts)
    if not is_trusted or len(set(stored)) < len(stored):
        return Timeline(len(stored), [], [])
    times = sorted(stored)
    frame_at = {time: frame for frame, time in enumerate(times)}
    starts = [Start(frame_at[time], packet) for time, packet in key_packets.items()]
    has_jump = any(
        abs(frame_at[t] - place) > _FARTHEST_REORDERING for place, t in enumerate(stored)
    )
    if has_jump or starts != sorted(starts):
        return Timeline(len(stored), [], [])
    return Timeline(len(stored), times, [Start(0, 0), *(each for each in starts if each.frame)])


def doubtful_frames(timeline: Timeline, last: int) -> set[int]:
    """The frames up to `last` that tell whether the decoder drops any.

    It does so where their references are missing: at the start of a clip that was cut, and between
    a gap in the timestamps and the next key frame. With a variable rate, gaps are many and mean
    nothing, so only the widest are looked at.
    """
    gaps = np.diff(timeline.times)
    usual = np.median(gaps) if len(gaps) else 0
    widest = np.argsort(-gaps[:last])[:_MOST_GAPS]
    group_ends = [start.frame - 1 for start in timeline.starts[1:]] + [last]
    doubtful = {0}
    for before_gap in widest:
        if gaps[before_gap] > 1.5 * usual:
            doubtful.add(min(end for end in group_ends if end >= before_gap))
    return doubtful


class Seeker:
    """Goes through a clip once, and passes over the packets that no wanted frame needs."""

    def __init__(self, container: Any, stream: Any, timeline: Timeline) -> None:
        self._packets = container.demux(stream)
        self._next_packet = 0
        self._codec = stream.codec_context
        self._timeline = timeline

    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, Any]]:
        """The frames of these numbers, in the clip's order and each with its number."""
        starts = self._timeline.starts
        run = self._checked_run(starts[0])
        try:
            for number in sorted(wanted):
                start = starts[bisect_right(starts, number, key=lambda each: each.frame) - 1]
                if start.packet > self._next_packet:
                    self._skip_to(start.packet)
                    run = self._checked_run(start)
                yield next(each for each in run if each[0] == number)
        except av.FFmpegError:
            raise CannotSeek from None

    def _skip_to(self, packet_number: int) -> None:
        self._codec.skip_frame = "ALL"
        while self._next_packet < packet_number:
            packet = next(self._packets)
            self._next_packet += 1
            if self._codec.name in _MPEG_CODECS:
                with suppress(av.InvalidDataError):  # Some complain that they gave no frame.
                    packet.decode()  # Now it reads only the settings.
        self._codec.skip_frame = "DEFAULT"
        self._codec.flush_buffers()

    def _checked_run(self, start: Start) -> Iterator[tuple[int, Any]]:
        """Yields frames from a key frame on, each once the next has the expected timestamp.

        That shows up timestamps that count packets, where the frames come in another order.
        """
        times, decoded = self._timeline.times, self._decoded()
        frame = next(decoded, None)
        if start.frame:
            # In an open group of pictures, these follow the key frame but are shown before it.
            while frame and frame.pts is not None and frame.pts < times[start.frame]:
                frame = next(decoded, None)
            if not frame or not frame.key_frame:
                raise CannotSeek
        for number in range(start.frame, len(times)):
            following = next(decoded, None)
            found = [each.pts for each in (frame, following) if each]
            # An interlaced frame may take two packets.
            if not frame or found != times[number : number + 2] or frame.interlaced_frame:
                raise CannotSeek
            yield number, frame
            frame = following

    def _decoded(self) -> Iterator[Any]:
        while (packet := next(self._packets, None)) is not None:
            self._next_packet += 1
            yield from packet.decode()


def _may_upset_the_count(codec: str, packet: Any) -> bool:
    """Whether it may hold no frame, hold a hidden one, or make the decoder drop some near it."""
    data = memoryview(packet)
    if codec == "hevc":  # It stands last in a packet, or first in the next.
        return any(mark in bytes(data[:6]) or mark == data[-5:] for mark in _ENDS_OF_SEQUENCE)
    if codec == "mpeg4":
        return len(data) <= _LONGEST_EMPTY_MPEG4_PACKET
    if codec == "vp8":
        return not data[0] & 0b1_0000  # The flag show_frame.
    if codec == "vp9":
        is_superframe = data[-1] >> 5 == 0b110  # It joins hidden frames to one that is shown.
        is_profile_3 = data[0] >> 4 == 0b1011  # Its flags come one bit later.
        flags = data[0] << 1 if is_profile_3 else data[0]
        return not is_superframe and not flags & 0b1010  # show_existing_frame and show_frame.
    return False
