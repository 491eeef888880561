"""VM sizes, from Azure's page on each series and its lists of retired ones.

The bandwidth of the NCv3 series is from Microsoft's guide "Access data in a job".
"""

import re
import time
from collections.abc import Mapping
from typing import NamedTuple

PREFIX = "Standard_"
UNKNOWN = 0
"""In place of a figure that is not known."""


class Vm(NamedTuple):
    name: str
    cores: int
    disk_gib: float
    """The disk that a job can count on."""
    gbps: float
    memory_gb: float = UNKNOWN
    gpus: int | None = None
    """A part of a GPU is one device. None if it is not known."""
    gpu_gb: int = UNKNOWN
    """The memory of each."""
    page_disk_gib: float | None = None
    """What Azure's page promises, where that counts NVMe disks which a job may not get."""
    retires: str | None = None
    """The day that Azure has set for its end, such as 2025-09-30."""
    is_disk_inferred: bool = False
    """Whether `disk_gib` is a guess from a similar size."""

    @property
    def is_retired(self) -> bool:
        return self.retires is not None and self.retires <= time.strftime("%Y-%m-%d")


def _series(*sizes: Vm, retires: str | None = None) -> list[Vm]:
    return [
        size._replace(name=PREFIX + size.name, gpus=size.gpus or 0, retires=retires)
        for size in sizes
    ]


# Name, cores, disk, Gbit/s, memory; then the number of GPUs, and the memory of each.
_TABLE = (
    *_series(
        Vm("NC4as_T4_v3", 4, 176, 8, 28, 1, 16),
        Vm("NC8as_T4_v3", 8, 352, 8, 56, 1, 16),
        Vm("NC16as_T4_v3", 16, 352, 8, 110, 1, 16),
        Vm("NC64as_T4_v3", 64, 2816, 32, 440, 4, 16),
    ),
    *_series(
        Vm("NV6ads_A10_v5", 6, 180, 5, 55, 1, 4),
        Vm("NV12ads_A10_v5", 12, 360, 10, 110, 1, 8),
        Vm("NV18ads_A10_v5", 18, 720, 20, 220, 1, 12),
        Vm("NV36ads_A10_v5", 36, 1440, 40, 440, 1, 24),
        Vm("NV36adms_A10_v5", 36, 2880, 80, 880, 1, 24),
        Vm("NV72ads_A10_v5", 72, 2880, 80, 880, 2, 24),
    ),
    *_series(
        Vm("NC24ads_A100_v4", 24, 64, 20, 220, 1, 80),
        Vm("NC48ads_A100_v4", 48, 128, 40, 440, 2, 80),
        Vm("NC96ads_A100_v4", 96, 256, 80, 880, 4, 80),
    ),
    *_series(
        # A user's cluster of the first had 128 GB. The second is taken to have twice that.
        Vm("NC40ads_H100_v5", 40, 128, 40, 320, 1, 94, page_disk_gib=3576),
        Vm("NC80adis_H100_v5", 80, 256, 80, 640, 2, 94, page_disk_gib=7152, is_disk_inferred=True),
    ),
    *_series(
        Vm("ND40rs_v2", 40, 2948, 24, 672, 8, 32),
        Vm("ND96asr_v4", 96, 6000, 24, 900, 8, 40),
        Vm("ND96amsr_A100_v4", 96, 6400, 24, 1900, 8, 80),
        # It is taken to have the disk of the next two, whose pages list their NVMe disks apart.
        Vm(
            "ND96isr_H100_v5", 96, 1000, 80, 1900, 8, 80, page_disk_gib=28000, is_disk_inferred=True
        ),
        Vm("ND96isr_H200_v5", 96, 1024, 80, 1850, 8, 141),
        Vm("ND96isr_MI300X_v5", 96, 1000, 80, 1850, 8, 192),
    ),
    *_series(
        Vm("D2_v3", 2, 50, 1, 8),
        Vm("D4_v3", 4, 100, 2, 16),
        Vm("D8_v3", 8, 200, 4, 32),
        Vm("D16_v3", 16, 400, 8, 64),
        Vm("D32_v3", 32, 800, 16, 128),
        Vm("D48_v3", 48, 1200, 24, 192),
        Vm("D64_v3", 64, 1600, 30, 256),
    ),
    *_series(
        Vm("D2s_v3", 2, 16, 1, 8),
        Vm("D4s_v3", 4, 32, 2, 16),
        Vm("D8s_v3", 8, 64, 4, 32),
        Vm("D16s_v3", 16, 128, 8, 64),
        Vm("D32s_v3", 32, 256, 16, 128),
        Vm("D48s_v3", 48, 384, 24, 192),
        Vm("D64s_v3", 64, 512, 30, 256),
    ),
    *_series(
        Vm("D2ds_v4", 2, 75, 5, 8),
        Vm("D4ds_v4", 4, 150, 10, 16),
        Vm("D8ds_v4", 8, 300, 12.5, 32),
        Vm("D16ds_v4", 16, 600, 12.5, 64),
        Vm("D32ds_v4", 32, 1200, 16, 128),
        Vm("D48ds_v4", 48, 1800, 24, 192),
        Vm("D64ds_v4", 64, 2400, 30, 256),
    ),
    *_series(
        Vm("D2ds_v5", 2, 75, 12.5, 8),
        Vm("D4ds_v5", 4, 150, 12.5, 16),
        Vm("D8ds_v5", 8, 300, 12.5, 32),
        Vm("D16ds_v5", 16, 600, 12.5, 64),
        Vm("D32ds_v5", 32, 1200, 16, 128),
        Vm("D48ds_v5", 48, 1800, 24, 192),
        Vm("D64ds_v5", 64, 2400, 30, 256),
        Vm("D96ds_v5", 96, 3600, 35, 384),
    ),
    *_series(
        Vm("E2_v3", 2, 50, 1, 16),
        Vm("E4_v3", 4, 100, 2, 32),
        Vm("E8_v3", 8, 200, 4, 64),
        Vm("E16_v3", 16, 400, 8, 128),
        Vm("E20_v3", 20, 500, 10, 160),
        Vm("E32_v3", 32, 800, 16, 256),
        Vm("E48_v3", 48, 1200, 24, 384),
        Vm("E64_v3", 64, 1600, 30, 432),
    ),
    *_series(
        Vm("E2s_v3", 2, 32, 1, 16),
        Vm("E4s_v3", 4, 64, 2, 32),
        Vm("E8s_v3", 8, 128, 4, 64),
        Vm("E16s_v3", 16, 256, 8, 128),
        Vm("E20s_v3", 20, 320, 10, 160),
        Vm("E32s_v3", 32, 512, 16, 256),
        Vm("E48s_v3", 48, 768, 24, 384),
        Vm("E64s_v3", 64, 864, 30, 432),
    ),
    *_series(
        Vm("E2ds_v4", 2, 75, 5, 16),
        Vm("E4ds_v4", 4, 150, 10, 32),
        Vm("E8ds_v4", 8, 300, 12.5, 64),
        Vm("E16ds_v4", 16, 600, 12.5, 128),
        Vm("E20ds_v4", 20, 750, 16, 160),
        Vm("E32ds_v4", 32, 1200, 16, 256),
        Vm("E48ds_v4", 48, 1800, 24, 384),
        Vm("E64ds_v4", 64, 2400, 30, 504),
    ),
    *_series(
        Vm("F2s_v2", 2, 16, 5, 4),
        Vm("F4s_v2", 4, 32, 10, 8),
        Vm("F8s_v2", 8, 64, 12.5, 16),
        Vm("F16s_v2", 16, 128, 12.5, 32),
        Vm("F32s_v2", 32, 256, 16, 64),
        Vm("F48s_v2", 48, 384, 21, 96),
        Vm("F64s_v2", 64, 512, 28, 128),
        Vm("F72s_v2", 72, 576, 30, 144),
        retires="2028-11-15",
    ),
    *_series(
        Vm("D1_v2", 1, 50, 0.75, 3.5),
        Vm("D2_v2", 2, 100, 1.5, 7),
        Vm("D3_v2", 4, 200, 3, 14),
        Vm("D4_v2", 8, 400, 6, 28),
        Vm("D5_v2", 16, 800, 12, 56),
        Vm("D11_v2", 2, 100, 1.5, 14),
        Vm("D12_v2", 4, 200, 3, 28),
        Vm("D13_v2", 8, 400, 6, 56),
        Vm("D14_v2", 16, 800, 12, 112),
        Vm("D15_v2", 20, 1000, 25, 140),
        retires="2028-05-01",
    ),
    *_series(
        Vm("DS1_v2", 1, 7, 0.75, 3.5),
        Vm("DS2_v2", 2, 14, 1.5, 7),
        Vm("DS3_v2", 4, 28, 3, 14),
        Vm("DS4_v2", 8, 56, 6, 28),
        Vm("DS5_v2", 16, 112, 12, 56),
        Vm("DS11_v2", 2, 28, 1.5, 14),
        Vm("DS12_v2", 4, 56, 3, 28),
        Vm("DS13_v2", 8, 112, 6, 56),
        Vm("DS14_v2", 16, 224, 12, 112),
        Vm("DS15_v2", 20, 280, 25, 140),
        retires="2028-05-01",
    ),
    *_series(
        Vm("NV12s_v3", 12, 320, 6, 112, 1, 8),
        Vm("NV24s_v3", 24, 640, 12, 224, 2, 8),
        Vm("NV48s_v3", 48, 1280, 24, 448, 4, 8),
        retires="2026-09-30",
    ),
    *_series(
        Vm("NC6s_v3", 6, 736, 24, 112, 1, 16),
        Vm("NC12s_v3", 12, 1474, 24, 224, 2, 16),
        Vm("NC24s_v3", 24, 2948, 24, 448, 4, 16),
        Vm("NC24rs_v3", 24, 2948, 24, 448, 4, 16),
        retires="2025-09-30",
    ),
    *_series(
        Vm("NC6", 6, 340, UNKNOWN, 56, 1, 12),
        Vm("NC12", 12, 680, UNKNOWN, 112, 2, 12),
        Vm("NC24", 24, 1440, UNKNOWN, 224, 4, 12),
        Vm("NC24r", 24, 1440, UNKNOWN, 224, 4, 12),
        Vm("NC6s_v2", 6, 736, UNKNOWN, 112, 1, 16),
        Vm("NC12s_v2", 12, 1474, UNKNOWN, 224, 2, 16),
        Vm("NC24s_v2", 24, 2948, UNKNOWN, 448, 4, 16),
        Vm("NC24rs_v2", 24, 2948, UNKNOWN, 448, 4, 16),
        Vm("ND6s", 6, 736, UNKNOWN, 112, 1, 24),
        Vm("ND12s", 12, 1474, UNKNOWN, 224, 2, 24),
        Vm("ND24s", 24, 2948, UNKNOWN, 448, 4, 24),
        Vm("ND24rs", 24, 2948, UNKNOWN, 448, 4, 24),
        Vm("NV6", 6, 340, UNKNOWN, 56, 1, 8),
        Vm("NV12", 12, 680, UNKNOWN, 112, 2, 8),
        Vm("NV24", 24, 1440, UNKNOWN, 224, 4, 8),
        retires="2023-08-31",
    ),
)
VMS = {size.name: size for size in _TABLE}

_WITHOUT_GPUS = re.compile(r"standard_([abdefglm][a-z]?|h[bcx]?)\d.*")


def short_name(size: str) -> str:
    """The name in lower case and without `Standard_`, which is how names are compared."""
    return size.lower().removeprefix(PREFIX.lower())


def find_vm(size: str, known: Mapping[str, Vm] = VMS) -> Vm | None:
    """Finds a size by its name, with or without the prefix. Of two spellings, the later wins."""
    wanted = short_name(size)
    matches = [vm for vm in known.values() if short_name(vm.name) == wanted]
    return matches[-1] if matches else None


def gpus_of(size: str) -> int | None:
    """The number of GPUs of a size. None if it is unknown, as a Kubernetes instance type is."""
    name = size.lower()
    if _WITHOUT_GPUS.fullmatch(name):
        return 0
    vm = find_vm(name) if name.startswith(PREFIX.lower()) else None
    return vm.gpus if vm else None
