"""Times whole processes."""

import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

AMLIO = str(Path(sys.executable).with_name("amlio"))
# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import os, sys, time
null = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=null)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(commands: list[list[object]], runs: int, status: int = 0) -> list[Cost]:
    """Medians. The commands take turns, so that a busy moment falls on all of them."""
    samples: list[list[Cost]] = [[] for _ in commands]
    for _ in range(runs):
        for command, taken in zip(commands, samples, strict=True):
            arguments = [sys.executable, "-Sc", _MEASURE, *map(str, command)]
            seconds, megabytes, ended = subprocess.check_output(arguments, text=True).split()
            assert int(ended) == status, f"{command} exited with {ended}"
            taken.append(Cost(float(seconds), float(megabytes)))
    return [Cost(*map(statistics.median, zip(*taken, strict=True))) for taken in samples]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
