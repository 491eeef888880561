"""How one local job is to be run."""

from typing import TYPE_CHECKING, NamedTuple

from amlio.workspace.locating import Workspace

if TYPE_CHECKING:
    from amlio.mounts.simulated_store import Shaping


class RunOptions(NamedTuple):
    preempt_after: float | None = None
    detached: bool = False
    """No one is watching, so a job whose data cannot be had is kept, to say so."""
    parent: str | None = None
    shaping: "Shaping | None" = None
    workspace: Workspace | None = None
    """Only for the variables that name it."""
    experiment: str | None = None
    """The parent's."""
    parallel: int = 1
    """How many steps or trials may run at once."""
    reuse: bool = False
    label: str | None = None
    """Tells this job's output from that of others which run beside it."""
    cut_after: float | None = None
    """Seconds of downloads and command together, after which a measured run is given up."""
    traced: frozenset[str] = frozenset()
    """The inputs of a measured run whose every read is written down."""
