"""How one local job is to be run."""

from typing import TYPE_CHECKING, NamedTuple

from amlio.workspace.locating import Workspace

if TYPE_CHECKING:
    from amlio.mounts.simulated_store import Shaping


class RunOptions(NamedTuple):
    preempt_after: float | None = None
    detached: bool = False
    """If its data is missing, a detached job is kept as failed, since no one sees the error."""
    parent: str | None = None
    shaping: "Shaping | None" = None
    """The simulated store's latency and bandwidth. Setting it makes this a measured run."""
    workspace: Workspace | None = None
    """Used only for the job's AZUREML_ARM_ variables."""
    experiment: str | None = None
    """The parent's experiment."""
    parallel: int = 1
    """How many steps or trials may run at once."""
    reuse: bool = False
    label: str | None = None
    """Tells this job's output from that of others which run beside it."""
    cut_after: float | None = None
    """Seconds of downloads and command together, after which a measured run is given up."""
    traced: frozenset[str] = frozenset()
    """The inputs of a measured run whose every read is written down."""
