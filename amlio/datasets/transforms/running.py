"""Runs those of a transform's tasks that have no checkpoint yet."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.format.leases import take_lease
from amlio.datasets.transforms.engines import Engine, start_engine
from amlio.datasets.transforms.inputs import Item, Task, input_name
from amlio.datasets.transforms.tasks import Failure, Job, checkpoint_file
from amlio.diagnostics.reporter import Advance, Reporter


class WorkerTraceback(Exception):
    """Shows, as an error's cause, where in the user's function it arose."""


def run_tasks(
    job: Job,
    tasks: Iterable[Task],
    total: int | None,
    engine: str,
    workers: int | None,
    reporter: Reporter,
) -> list[str]:
    """Gives the checkpoints in the order of the tasks. `total` counts their inputs, if known."""
    done = {file.name for file in job.target.store.files("writers")}
    checkpoints: list[str] = []

    def undone(advance: Advance) -> Iterator[Task]:
        for task in tasks:
            checkpoints.append(checkpoint_file(job.token, task.key))
            if checkpoints[-1] in done:
                reporter.note_once("resuming the last run of this transform")
                advance(len(task.inputs))
            else:
                yield task

    with (
        start_engine(engine, job, workers) as started,
        reporter.transfer("transforming", total, in_bytes=False) as advance,
    ):
        take_lease(job.target.store, job.token, outlives_process=True)
        failures = _run(started, undone(advance), advance)
    if failures:
        message, hint, trace = failures[min(failures)]
        error = DatasetError(
            message, f"{hint}; nothing was committed, and {_what_a_rerun_does(job)}"
        )
        raise error from WorkerTraceback(trace)
    return checkpoints


def _what_a_rerun_does(job: Job) -> str:
    if job.unseen is None:
        return "a rerun of the same code resumes"
    return (
        f"a rerun starts again, since amlio cannot tell whether {job.unseen} has changed "
        '(a run that is named with resume="NAME" resumes all the same)'
    )


def _run(engine: Engine, tasks: Iterator[Task], advance: Advance) -> dict[int, Failure]:
    """Runs the tasks, and returns the failures by task number.

    After a failure, the tasks under way still finish, so that their work is kept.
    """
    running: dict[Future[Failure | None], Task] = {}
    failures: dict[int, Failure] = {}
    while True:
        while not failures and len(running) < engine.at_once and (task := next(tasks, None)):
            try:
                running[engine.submit(task)] = task
            except RuntimeError as error:  # A worker has just died, and the pool with it.
                failures[task.number] = _worker_failure(error, task, task)
        if not running:
            return failures
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            task = running.pop(future)
            if crash := future.exception():
                last = max([task, *running.values()], key=lambda each: each.number)
                failures[task.number] = _worker_failure(crash, task, last)
            elif failure := future.result():
                failures[task.number] = failure
            advance(len(task.inputs))


def _worker_failure(error: BaseException, first: Task, last: Task) -> Failure:
    nouns = "items" if isinstance(first.inputs[0], Item) else "samples"
    where = f"from {input_name(first.inputs[0])} to {input_name(last.inputs[-1])}"
    hint = "with workers=0 the functions run in this process, where the cause shows"
    return Failure(f"a worker failed on the {nouns} {where}: {reason(error)}", hint, str(error))
