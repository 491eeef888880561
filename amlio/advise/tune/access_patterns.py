"""Which strategies and settings can help a given way of reading, and why others cannot."""

import math
from typing import NamedTuple

from amlio.advise.tune.candidates import Strategy
from amlio.advise.tune.readings import READ_AGAIN, Pattern, TracedReading
from amlio.mounts.simulated_store import Shaping
from amlio.vocabulary.settings import PROFILES, Profile

_MANY_FILES = 8
_LARGE_FILE = 2 * 2**20  # One block. A smaller file is one request under any profile.
_SMALLEST_TO_SKIM = 256 * 2**10
_SMALL_PART = 0.2
_FILES_AT_ONCE = 64
_COSTLY = "fetching what the script does not read would take longer than it waits"


class AccessPattern(NamedTuple):
    """What a reading means for the choice of trials. Inputs of one pattern are changed together."""

    is_copy: bool
    is_downloaded: bool
    is_unread: bool
    many: bool
    large: bool
    skims: bool
    """It reads only a small part of each file that it opens."""
    seeks: bool
    reads_little: bool
    """It needs only a small part of the input."""
    rest_is_costly: bool
    """To fetch what it does not read would take longer than it now waits."""
    rereads: bool
    fits_the_cache: bool
    at_once: bool
    by_name: bool

    @property
    def is_bound_by_latency(self) -> bool:
        return self.many and not self.large and not self.rest_is_costly


class Baseline(NamedTuple):
    """The run that the readings are of."""

    seconds: float
    store: Shaping
    cache_room: float


def reads_little(reading: TracedReading) -> bool:
    return reading.bytes_read < _SMALL_PART * reading.bytes


def _seconds_for_the_rest(reading: TracedReading, store: Shaping) -> float:
    """The least time in which the bytes that the script does not read could be fetched.

    A guess that is too low only costs a trial, which is then cut short.
    """
    requests = (reading.files - reading.files_read) * store.latency / _FILES_AT_ONCE
    return requests + (reading.bytes - reading.bytes_read) / (store.bytes_per_second or math.inf)


def pattern_of(reading: TracedReading, baseline: Baseline) -> AccessPattern:
    opened = reading.files_read
    file_size = reading.opened_bytes / max(1, opened)
    skims = file_size > _SMALLEST_TO_SKIM and reading.bytes_read < _SMALL_PART * opened * file_size
    waited = reading.waiting * baseline.seconds
    return AccessPattern(
        is_copy=reading.is_copy,
        is_downloaded=reading.is_downloaded,
        is_unread=reading.pattern is Pattern.UNREAD,
        many=opened >= _MANY_FILES,
        large=file_size > _LARGE_FILE,
        skims=skims,
        seeks=reading.pattern is Pattern.SEEKING,
        reads_little=reads_little(reading),
        rest_is_costly=_seconds_for_the_rest(reading, baseline.store) > waited,
        rereads=reading.passes >= READ_AGAIN,
        fits_the_cache=reading.bytes_read <= baseline.cache_room,
        at_once=reading.shares_files or reading.readers > 1,
        by_name=reading.by_name,
    )


def likeliest_first(strategies: list[Strategy], pattern: AccessPattern) -> list[Strategy]:
    """Sorts strategies by their chance to win.

    The sooner a fast trial runs, the sooner the slow ones are cut short.
    """
    if pattern.is_bound_by_latency:
        return sorted(strategies, key=lambda s: (s.is_mount, s.prefetch != "data", not s.prefetch))
    return sorted(strategies, key=lambda s: (not s.is_mount, bool(s.prefetch)))


def is_the_users(profile: Profile | None) -> bool:
    """Whether a profile comes from pyproject.toml, and not from amlio."""
    return profile is not None and profile != PROFILES.get(profile.name)


def objection_to(strategy: Strategy, pattern: AccessPattern) -> str | None:
    """Why the strategy cannot win, or None if it is worth a trial."""
    if not strategy.is_mount:
        return _against_a_download(strategy, pattern)
    if strategy.prefetch == "data":
        return _against_prefetching_data(pattern)
    if pattern.is_downloaded and pattern.is_bound_by_latency and not pattern.reads_little:
        return "a mount would make the script wait for each of its small files"
    if strategy.prefetch == "names":
        return _against_prefetching_names(pattern)
    if strategy.profile is None or is_the_users(strategy.profile):
        return None
    return _against_a_mount_profile(strategy.profile, pattern)


def _against_a_download(strategy: Strategy, pattern: AccessPattern) -> str | None:
    if pattern.is_downloaded:
        return None
    if pattern.is_unread:
        return "the script opens no file"
    if pattern.rest_is_costly:
        return _COSTLY
    return None if strategy.profile else "a download is tried with its profile"


def _against_prefetching_data(pattern: AccessPattern) -> str | None:
    if pattern.is_unread:
        return "the script opens no file"
    if pattern.rest_is_costly:
        return _COSTLY
    return None if pattern.many or not pattern.large else "the script opens only a few files"


def _against_prefetching_names(pattern: AccessPattern) -> str | None:
    if pattern.is_unread:
        return None  # It may still wait, to list files or to look them up.
    if not pattern.many:
        return "the script opens only a few files"
    return None if pattern.by_name else "the script lists the files itself"


def _against_a_mount_profile(profile: Profile, pattern: AccessPattern) -> str | None:
    if pattern.is_unread:
        return "the script opens no file"
    streams = pattern.large and not pattern.skims
    # Enough seeks reach most blocks, and then read-ahead into a cache is not wasted.
    seeks_far = pattern.large and pattern.seeks
    needs_no_cache = not (pattern.rereads and pattern.fits_the_cache)
    suits = {
        "sequential": streams and needs_no_cache and not pattern.seeks,
        "multi-thread": seeks_far or (streams and needs_no_cache and pattern.at_once),
        "small-files": not pattern.large and needs_no_cache,
        "multi-epoch": streams or seeks_far or (pattern.rereads and not pattern.skims),
        "random-seek": pattern.seeks,
        "sparse-seek": pattern.skims or seeks_far,
    }
    if suits.get(profile.instead_of or profile.name, True):
        return None
    return "made for another way of reading"


def is_worth_a_step(name: str, value: str, pattern: AccessPattern) -> bool:
    """Whether a value of one of the searched settings could matter."""
    if name == "thread_count":
        return pattern.many
    if not pattern.large:
        return False
    if name == "downloader_threads":
        return True
    if pattern.skims:
        return (name, value) in (("read_block_size", "256KB"), ("read_buffer_block_count", "4"))
    return pattern.seeks or (name, value) != ("read_block_size", "256KB")
