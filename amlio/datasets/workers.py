"""What the worker processes of a transform and of a loader both need."""

import os

import cloudpickle

from amlio.datasets.errors import DatasetError, reason


def thread_limits() -> dict[str, str]:
    """Variables without which each worker's libraries would start a thread for every core."""
    return {name: os.environ.get(name, "1") for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS")}


def pickled_for_workers(work: object, what: str, without_workers: str) -> bytes:
    """Pickles the work, lambdas too. The other arguments are for the error and its hint."""
    try:
        return bytes(cloudpickle.dumps(work))
    except Exception as error:
        message = f"cannot send {what} to a worker: {reason(error)}"
        hint = f"make that object inside the function, or pass {without_workers}"
        raise DatasetError(message, hint) from None
