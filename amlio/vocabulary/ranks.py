"""The variables by which a process learns its rank, and what sets them."""

_RENDEZVOUS = {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"}
_PYTORCH = {*_RENDEZVOUS, "RANK", "LOCAL_RANK", "WORLD_SIZE"}
_OPEN_MPI = {
    f"OMPI_COMM_WORLD_{name}" for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE", "NODE_RANK")
}

SET_BY = {
    "pytorch": _PYTORCH,
    "mpi": _RENDEZVOUS | _OPEN_MPI,
    "tensorflow": {"TF_CONFIG"},
}
"""By the `type` of a job's distribution."""

SET_BY_TORCHRUN = _PYTORCH - {"NODE_RANK"}
"""And by DeepSpeed's and Accelerate's launchers."""
SET_BY_MPIRUN = _OPEN_MPI


def distribution_for(variable: str) -> str | None:
    """The type of distribution that sets a variable, or None if none does."""
    return next((kind for kind, names in SET_BY.items() if variable in names), None)
