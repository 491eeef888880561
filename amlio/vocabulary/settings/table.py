"""Each setting of Azure ML's data runtime: its names, its values and what it applies to."""

import re
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from amlio.vocabulary.settings.units import parse_duration, parse_size, variable_text

_LARGEST = 2**63 - 1


class Applies(Enum):
    TRANSFER = "any transfer"
    MOUNT = "mounts"
    BLOCK_MOUNT = "mounts in block mode"


class Kind(NamedTuple):
    expected: str
    convert: Callable[[object], str]
    """Gives the text that the runtime takes, or raises ValueError."""
    native: str = r"[0-9]+"
    """What the runtime reads without conversion."""


def _within(number: int, least: int) -> str:
    if not least <= number <= _LARGEST:
        raise ValueError(number)
    return str(number)


def _switch(value: object) -> str:
    text = variable_text(value).strip().lower()
    if text not in ("true", "false"):
        raise ValueError(value)
    return text


def _share(value: object) -> str:
    text = str(value).strip()
    share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    if not 0 <= share <= 1:
        raise ValueError(value)
    return str(round(share, 4))


def _seconds(value: object) -> str:
    seconds, milliseconds = divmod(parse_duration(value, "s"), 1000)
    return _within(seconds + 1 if milliseconds else seconds, 0)


_SWITCH = Kind("true or false", _switch, r"(?i)true|false")
_COUNT = Kind("a whole number, 0 or more", lambda value: _within(int(str(value)), 0))
_POSITIVE = Kind("a whole number, 1 or more", lambda value: _within(int(str(value)), 1))
_SIZE = Kind("a size such as 128MB", lambda value: _within(parse_size(value), 0))
_BLOCK = Kind("a size above zero, such as 4MB", lambda value: _within(parse_size(value), 1))
_CACHE = Kind(
    "a size such as 500GB, or -10GB to leave that much free",
    lambda value: _within(parse_size(value), -_LARGEST),
    r"(?i)-?[0-9]+( ?[KMG]B)?",
)
_SHARE = Kind("a share from 0 to 1, such as 0.7 or 70%", _share, r"[0-9]*\.?[0-9]+")
_MILLISECONDS = Kind(
    "a duration such as 30s; a bare number is milliseconds",
    lambda value: _within(parse_duration(value, "ms"), 0),
)
_SECONDS = Kind("a duration such as 2m; a bare number is seconds", _seconds)


class Setting(NamedTuple):
    variable: str
    kind: Kind
    applies: Applies
    default: str
    """As Microsoft's guide "Access data in a job" gives it."""
    effect: str

    @property
    def name(self) -> str:
        """The short name: the variable without its prefix, in lower case."""
        return re.sub("^(DATASET_MOUNT|AZUREML_DATASET|DATASET|RSLEX)_", "", self.variable).lower()

    def accepts(self, value: object) -> bool:
        try:
            self.kind.convert(value)
        except ValueError:
            return False
        return True

    def convert_if_needed(self, value: object) -> str:
        """Like `kind.convert`, but text that the runtime already reads is left as it is."""
        converted, text = self.kind.convert(value), variable_text(value)
        return text if re.fullmatch(self.kind.native, text) else converted


def _mount(suffix: str, kind: Kind, default: str, effect: str) -> Setting:
    return Setting(f"DATASET_MOUNT_{suffix}", kind, Applies.MOUNT, default, effect)


def _block(suffix: str, kind: Kind, default: str, effect: str) -> Setting:
    return Setting(f"DATASET_MOUNT_{suffix}", kind, Applies.BLOCK_MOUNT, default, effect)


def _transfer(variable: str, kind: Kind, default: str, effect: str) -> Setting:
    return Setting(variable, kind, Applies.TRANSFER, default, effect)


BLOCK_MODE = _mount(
    "BLOCK_BASED_CACHE_ENABLED",
    _SWITCH,
    "false",
    "Stream files in blocks; when off, opening a file waits for its download",
)
_TABLE = (
    BLOCK_MODE,
    _mount("READ_BLOCK_SIZE", _BLOCK, "2MB", "Size of one streamed read"),
    _mount("READ_BUFFER_BLOCK_COUNT", _POSITIVE, "32", "Blocks read ahead, held in memory"),
    _mount("READ_THREADS", _POSITIVE, "4 per core", "Threads that read ahead"),
    _mount("CACHE_SIZE", _CACHE, "unlimited", "Limit of the disk cache"),
    _mount("FILE_CACHE_PRUNE_THRESHOLD", _SHARE, "1.0", "How full the cache gets before pruning"),
    _mount("FILE_CACHE_PRUNE_TARGET", _SHARE, "0.7", "How full pruning leaves the cache"),
    _mount("ATTRIBUTE_CACHE_TTL", _MILLISECONDS, "for ever", "How long file attributes are kept"),
    _block("MEMORY_CACHE_SIZE", _SIZE, "128MB", "Blocks kept in memory; 0 keeps none"),
    _block("BLOCK_FILE_CACHE_ENABLED", _SWITCH, "true", "Keep blocks on disk"),
    _block(
        "BLOCK_FILE_CACHE_MAX_QUEUE_SIZE",
        _SIZE,
        "512MB",
        "Memory for blocks that wait to be written",
    ),
    _block("BLOCK_FILE_CACHE_WRITE_THREADS", _POSITIVE, "2 per core", "Threads that write blocks"),
    Setting(
        "DATASET_UNMOUNT_TIMEOUT_SECONDS",
        _SECONDS,
        Applies.MOUNT,
        "30s",
        "How long an unmount waits for pending writes",
    ),
    _transfer("DATASET_RESERVED_FREE_DISK_SPACE", _SIZE, "150MB", "Disk space to leave free"),
    _transfer("RSLEX_DOWNLOADER_THREADS", _POSITIVE, "4 per core", "Concurrent downloads"),
    _transfer("RSLEX_THREAD_COUNT", _POSITIVE, "not documented", "Files downloaded at once"),
    _transfer("AZUREML_DATASET_HTTP_RETRY_COUNT", _COUNT, "7", "Retries of one request"),
)
SETTINGS = {setting.name: setting for setting in _TABLE}
BY_VARIABLE = {setting.variable: setting for setting in _TABLE}


def find_setting(name: object) -> Setting | None:
    """Finds a setting by its short name or by its variable."""
    return SETTINGS.get(str(name)) or BY_VARIABLE.get(str(name))
