"""VM sizes.

The GPU sizes, and the cores and bandwidth of the others, are from Microsoft's guide "Access data in
a job". The disks of the D sizes are from Azure's page on the Dv2 series.
"""

import re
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

# From Azure's page on each series of GPU sizes. A part of a GPU is one device.
_SIZES_BY_GPUS = {
    1: """NC6 NC6s_v2 NC6s_v3 ND6s NV6 NV12s_v3 NC4as_T4_v3 NC8as_T4_v3 NC16as_T4_v3 NV6ads_A10_v5
        NV12ads_A10_v5 NV18ads_A10_v5 NV36ads_A10_v5 NV36adms_A10_v5 NC24ads_A100_v4
        NC40ads_H100_v5""",
    2: """NC12 NC12s_v2 NC12s_v3 ND12s NV12 NV24s_v3 NV72ads_A10_v5 NC48ads_A100_v4
        NC80adis_H100_v5""",
    4: """NC24 NC24r NC24s_v2 NC24rs_v2 NC24s_v3 NC24rs_v3 ND24s ND24rs NV24 NV48s_v3 NC64as_T4_v3
        NC96ads_A100_v4""",
    8: """ND40rs_v2 ND96asr_v4 ND96amsr_A100_v4 ND96isr_H100_v5 ND96isr_H200_v5
        ND96isr_MI300X_v5""",
}
_GPUS = {name.lower(): gpus for gpus, names in _SIZES_BY_GPUS.items() for name in names.split()}
_WITHOUT_GPUS = re.compile(r"standard_([abdefglm][a-z]?|h[bcx]?)\d.*")


def gpus_of(size: str) -> int | None:
    """None for a size that is not known, such as an instance type of Kubernetes."""
    name = size.lower()
    if _WITHOUT_GPUS.fullmatch(name):
        return 0
    return _GPUS.get(name.removeprefix(PREFIX.lower())) if name.startswith(PREFIX.lower()) else None
