"""The data runtime's settings, and the profiles that bundle them."""

from amlio.vocabulary.settings.caches import Cache, cache_under
from amlio.vocabulary.settings.profiles import PROFILES, Conflict, Profile, merge
from amlio.vocabulary.settings.table import (
    BLOCK_MODE,
    BY_VARIABLE,
    SETTINGS,
    Applies,
    Setting,
    find_setting,
)
from amlio.vocabulary.settings.units import human_size, parse_duration, parse_size, variable_text

__all__ = [
    "BLOCK_MODE",
    "BY_VARIABLE",
    "PROFILES",
    "SETTINGS",
    "Applies",
    "Cache",
    "Conflict",
    "Profile",
    "Setting",
    "cache_under",
    "find_setting",
    "human_size",
    "merge",
    "parse_duration",
    "parse_size",
    "variable_text",
]
