"""What a measured run, such as a trial of `tune`, gives beside the job's own result."""

from collections.abc import Mapping
from typing import NamedTuple

from amlio.backends.local.inputs import InputFiles
from amlio.backends.local.processes import Ending
from amlio.mounts.tracer import Tracer
from amlio.vocabulary.settings import SETTINGS

CUT = Ending("Canceled", error="it was cut short", is_abrupt=True)


class Cost(NamedTuple):
    seconds: float = 0
    """Downloads and the command, without the time to mount."""
    requests: int = 0
    bytes: int = 0


class Trace(NamedTuple):
    tracer: Tracer
    data: InputFiles
    download_seconds: float
    is_copy: bool
    """Whether the input was copied, and so did not come through the data runtime."""


def attribute_lifetime_ms(variables: Mapping[str, str]) -> int | None:
    """How long a mount caches names and attributes. None means for ever."""
    value = variables.get(SETTINGS["attribute_cache_ttl"].variable)
    if value is None:
        return None
    return int(value) if value.isdecimal() else 0  # In doubt, the tracer should hide nothing.
