"""What a measured run, such as a trial of `tune`, gives beside the job's own result."""

from typing import NamedTuple

from amlio.backends.local.inputs import InputFiles
from amlio.backends.local.processes import Ending
from amlio.mounts.tracer import Tracer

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
    """It did not come through the runtime."""
