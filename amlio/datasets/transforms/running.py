"""Cuts a transform into tasks, and runs those that have no checkpoint yet."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from amlio.datasets.errors import DatasetError, reason, sample_name
from amlio.datasets.format.segments import Row
from amlio.datasets.format.writer import take_lease
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import row_batches
from amlio.datasets.transforms.engines import Engine, start_engine
from amlio.datasets.transforms.tasks import Failure, Job, checkpoint_file
from amlio.diagnostics.reporter import Advance, Reporter

_FEWEST_TASKS, _TASK_ROWS = 64, 4096


class WorkerTraceback(Exception):
    """Shows, as an error's cause, where in the user's function it arose."""


def run_tasks(job: Job, index: Index, engine: str, workers: int | None, reporter: Reporter) -> int:
    """Gives the number of tasks. Their sizes do not depend on the engine or the workers."""
    done = {file.name for file in job.target.store.files("writers")}
    batches = row_batches(index, index.columns, min(len(index) // _FEWEST_TASKS + 1, _TASK_ROWS))
    tasks = 0

    def undone(advance: Advance) -> Iterator[tuple[int, list[Row]]]:
        nonlocal tasks
        for tasks, rows in enumerate(batches, 1):
            if checkpoint_file(job.token, tasks) in done:
                reporter.note_once("resuming the last run of this transform")
                advance(len(rows))
            else:
                yield tasks, rows

    with (
        start_engine(engine, job, workers) as started,
        reporter.transfer("transforming", len(index), in_bytes=False) as advance,
    ):
        take_lease(job.target.store, job.token, outlives_process=True)
        failures = _run(started, undone(advance), advance)
    if failures:
        message, hint, trace = failures[min(failures)]
        error = DatasetError(message, f"{hint}; nothing was committed, and {_outlook(job)}")
        raise error from WorkerTraceback(trace)
    return tasks


def _outlook(job: Job) -> str:
    if job.unseen is None:
        return "a rerun of the same code resumes"
    return (
        f"a rerun starts again, since amlio cannot tell whether {job.unseen} has changed "
        '(a run that is named with resume="NAME" resumes all the same)'
    )


def _run(
    engine: Engine, tasks: Iterator[tuple[int, list[Row]]], advance: Advance
) -> dict[int, Failure]:
    """After a failure, the tasks under way still finish, so that their work is kept."""
    running: dict[Future[Failure | None], tuple[int, list[Row]]] = {}
    failures: dict[int, Failure] = {}
    while True:
        while not failures and len(running) < engine.at_once and (task := next(tasks, None)):
            try:
                running[engine.submit(*task)] = task
            except RuntimeError as error:  # A worker has just died, and the pool with it.
                failures[task[0]] = _death(error, task[1])
        if not running:
            return failures
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            number, rows = running.pop(future)
            if death := future.exception():
                last = max(running.values(), key=lambda each: each[0], default=(number, rows))
                failures[number] = _death(death, rows + (last[1] if last[0] > number else []))
            elif failure := future.result():
                failures[number] = failure
            advance(len(rows))


def _death(error: BaseException, rows: list[Row]) -> Failure:
    where = f"from {sample_name(rows[0])} to {sample_name(rows[-1])}"
    hint = "with workers=0 the functions run in this process, where the cause shows"
    return Failure(f"a worker failed on the samples {where}: {reason(error)}", hint, str(error))
