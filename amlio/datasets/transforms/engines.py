"""Where tasks run: in this process, in a pool of processes, or on Ray."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import NamedTuple

import cloudpickle

from amlio.datasets.errors import DatasetError
from amlio.datasets.transforms.inputs import Task
from amlio.datasets.transforms.tasks import Failure, Job, run_pickled, run_task
from amlio.datasets.workers import pickled_for_workers, thread_limits
from amlio.diagnostics import shown
from amlio.diagnostics.extras import require_extra
from amlio.system.cores import cores

_IDLE_SECONDS = 60  # After which the workers of a killed run end by themselves.


class Engine(NamedTuple):
    submit: Callable[[Task], "Future[Failure | None]"]
    at_once: int


def check_engine(name: str, workers: int | None) -> None:
    if name not in ("processes", "ray"):
        raise DatasetError(f"there is no engine {shown(name)}", 'choose "processes" or "ray"')
    if workers is not None and (not isinstance(workers, int) or workers < 0):
        raise DatasetError(f"workers cannot be {shown(workers)}", "give 0 or more")
    if name == "ray":
        require_extra("ray")


def runs_in_this_process(job: Job, workers: int | None) -> bool:
    return workers == 0 or not (job.source.store.is_shared and job.target.store.is_shared)


def start_engine(name: str, job: Job, workers: int | None) -> AbstractContextManager[Engine]:
    if runs_in_this_process(job, workers):
        return _in_this_process(job)
    return _on_ray(job, workers) if name == "ray" else _in_processes(job, workers or cores())


@contextmanager
def _in_this_process(job: Job) -> Iterator[Engine]:
    def submit(task: Task) -> "Future[Failure | None]":
        future: Future[Failure | None] = Future()
        future.set_result(run_task(job, task))
        return future

    yield Engine(submit, 1)


@contextmanager
def _in_processes(job: Job, workers: int) -> Iterator[Engine]:
    """Runs tasks in a pool of processes.

    loky, unlike multiprocessing, takes lambdas and does not run the user's script again.
    """
    import loky

    pickled = _pickled(job)
    pool = loky.ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, env=thread_limits())
    try:
        yield Engine(lambda task: pool.submit(run_pickled, pickled, task), 2 * workers)
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _on_ray(job: Job, workers: int | None) -> Iterator[Engine]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    # Other machines have the installed packages, but not the user's own modules.
    pickled = _pickled(job, by_value=_users_modules(job))
    is_ours = not ray.is_initialized()
    if is_ours:
        ray.init(include_dashboard=False, logging_level="warning")
    try:
        remote, shared = ray.remote(run_pickled), ray.put(pickled)
        at_once = workers or 2 * max(int(ray.cluster_resources().get("CPU", 0)), 1)
        yield Engine(lambda task: remote.remote(shared, task).future(), at_once)
    finally:
        if is_ours:
            ray.shutdown()


def _users_modules(job: Job) -> list[ModuleType]:
    """The modules that define the job's functions, except those of installed packages."""
    names = {getattr(function, "__module__", "") for function in job.functions}
    modules = filter(None, map(sys.modules.get, names))
    return [each for each in modules if "site-packages" not in str(getattr(each, "__file__", ""))]


def _pickled(job: Job, by_value: Sequence[ModuleType] = ()) -> bytes:
    for module in by_value:
        cloudpickle.register_pickle_by_value(module)
    try:
        return pickled_for_workers(job, "the functions", "workers=0")
    finally:
        for module in by_value:
            cloudpickle.unregister_pickle_by_value(module)
