"""VM sizes.

The GPU sizes, and the cores and bandwidth of the others, are from Microsoft's guide "Access data in
a job". The disks of the D sizes are from Azure's page on the Dv2 series.
"""

from typing import NamedTuple

PREFIX = "Standard_"


class Vm(NamedTuple):
    name: str
    cores: int
    disk_gib: float
    gbps: float


VMS = {
    PREFIX + name: Vm(PREFIX + name, *figures)
    for name, figures in {
        "ND96asr_v4": (96, 6000, 24),
        "ND96amsr_A100_v4": (96, 6400, 24),
        "NC6s_v3": (6, 736, 24),
        "NC12s_v3": (12, 1474, 24),
        "NC24s_v3": (24, 2948, 24),
        "NC24rs_v3": (24, 2948, 24),
        "NC4as_T4_v3": (4, 180, 8),
        "NC8as_T4_v3": (8, 360, 8),
        "NC16as_T4_v3": (16, 360, 8),
        "NC64as_T4_v3": (64, 2880, 32),
        "D2_v2": (2, 100, 1.5),
        "D5_v2": (16, 800, 12),
        "D15_v2": (20, 1000, 25),
    }.items()
}
