"""Profiles: named sets of settings, one for each way of reading data."""

from collections.abc import Mapping
from typing import NamedTuple

from amlio.vocabulary.settings.table import BY_VARIABLE, SETTINGS, Applies


class Profile(NamedTuple):
    name: str
    when: str
    variables: Mapping[str, str]
    relies_on: frozenset[str] = frozenset()
    """Variables of the caches that it needs, which another input's profile may not turn off."""
    source: str = "built in"
    instead_of: str | None = None
    """The profile that this one improves on, from Microsoft's guide "Access data in a job"."""
    why: str | None = None
    """What makes it better than `instead_of`."""

    @property
    def needs_mount(self) -> bool:
        return any(BY_VARIABLE[name].applies is not Applies.TRANSFER for name in self.variables)


class Conflict(NamedTuple):
    variable: str
    first: str
    second: str


class Merged(NamedTuple):
    """For each variable, the key of the profile that sets it, or that needs it left unset."""

    set_by: dict[str, str]
    left_unset_for: dict[str, str]
    conflicts: list[Conflict]


def _variables(**settings: str) -> dict[str, str]:
    return {SETTINGS[name].variable: value for name, value in settings.items()}


_MB = 2**20
_BLOCKS = _variables(block_based_cache_enabled="true")
_WHOLE_FILES = _variables(block_based_cache_enabled="false")
_NO_CACHES = _variables(block_file_cache_enabled="false", memory_cache_size="0")

PROFILES = {
    profile.name: profile
    for profile in (
        Profile(
            "sequential",
            "A large file, read once from start to end",
            _BLOCKS | _NO_CACHES | _variables(read_buffer_block_count="80"),
        ),
        Profile("multi-thread", "A large file, read once by several threads", _BLOCKS | _NO_CACHES),
        Profile("small-files", "Very many small files, each read once", _BLOCKS | _NO_CACHES),
        Profile(
            "multi-epoch",
            "Very many small files, read again in every epoch",
            _BLOCKS,
            relies_on=frozenset(_NO_CACHES),
        ),
        Profile("random-seek", "Seeks within large files (over 128 MB)", _WHOLE_FILES),
        Profile(
            "sparse-seek",
            "A few small reads in large files",
            _BLOCKS | _variables(read_block_size="65536", read_buffer_block_count="1"),
        ),
        Profile(
            "download-many",
            "Very many small files, in download mode",
            _variables(thread_count="64", downloader_threads="64"),
        ),
        Profile(
            "threaded-parts",
            "A large file, read once by threads that each take their own part",
            # The memory cache keeps the first blocks that it sees, which are those that the threads
            # share. This is enough for the read-ahead of 8 threads: 32 blocks of 2 MB for each.
            _BLOCKS | _NO_CACHES | _variables(memory_cache_size=str(512 * _MB)),
            relies_on=frozenset({SETTINGS["memory_cache_size"].variable}),
            instead_of="multi-thread",
            why="Each thread reads ahead into the next thread's part. This profile keeps those "
            "blocks in up to 512 MB of memory for each mount, so that they are not fetched twice. "
            "It gains most on files that fit in that memory, and little on one of 3 GB.",
        ),
        Profile(
            "dense-seek",
            "Many seeks within large files, which may not fit the cache",
            _WHOLE_FILES | _variables(read_block_size=str(_MB), read_buffer_block_count="4"),
            instead_of="random-seek",
            why="The two profiles behave alike on a file that fits the cache. In a larger file, "
            "this one reads 4 MB ahead after each seek instead of 64 MB. The cost is that, on a "
            "fast network, reads of 16 MB or more from such a file are slower.",
        ),
    )
}
RESERVED_NAMES = frozenset(
    {
        "sequential",
        "multi-thread",
        "small-files",
        "multi-epoch",
        "random-seek",
        "sparse-seek",
        "download-many",
    }
)
"""No project can have a profile of these names. Add none: a project may be using it already."""
BEYOND_PROFILES = (
    "No mount setting helps a script that waits for one small file at a time. For such a script, "
    "put `prefetch: data` on the input, with no profile or with one that keeps a cache, such as "
    "`multi-epoch`."
)


def preferred_to(name: str, profiles: Mapping[str, Profile]) -> Profile | None:
    """The one of these profiles that should be chosen in place of the named one."""
    return next((each for each in profiles.values() if each.instead_of == name), None)


def merge(profiles: Mapping[str, Profile]) -> Merged:
    """Combines the profiles of several inputs, since settings hold for the whole job.

    A cache that one input needs stays on: data read once loses little by being cached, while data
    read again would be fetched again in every epoch.
    """
    needed = {name: key for key, profile in profiles.items() for name in profile.relies_on}
    merged = Merged({}, {}, [])
    for key, profile in profiles.items():
        for name, value in profile.variables.items():
            if name in needed and value == _NO_CACHES.get(name):
                merged.left_unset_for[name] = needed[name]
                continue
            first = merged.set_by.setdefault(name, key)
            if profiles[first].variables[name] != value:
                merged.conflicts.append(Conflict(name, first, key))
    for name in merged.set_by:
        merged.left_unset_for.pop(name, None)
    return merged
