"""`--web`: opens a job's page in Azure ML studio."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from amlio.backends import JobResult
from amlio.diagnostics.reporter import Reporter

web_option = click.option("-e", "--web", is_flag=True, help="Open the job's page in the studio.")


def studio_page(job: JobResult) -> str | None:
    """The job's address in the studio. A local job has none."""
    return job.url if job.url and not job.url.startswith("file:") else None


def open_in_studio(job: JobResult, reporter: Reporter) -> None:
    """Opens the job's page. A failure is only noted, since the job exists in any case."""
    page = studio_page(job)
    if page is None:
        reporter.note(f"--web opens nothing, as {job.name} has no page in the studio")
        return
    import webbrowser

    try:
        with _away_from_the_terminal():
            is_open = webbrowser.open(page)
    except (webbrowser.Error, OSError):
        is_open = False
    if not is_open:
        reporter.note(f"no browser could be opened; the job's page is {page}")


@contextmanager
def _away_from_the_terminal() -> Iterator[None]:
    """Keeps a browser from writing to stdout, which a script may be reading.

    TERM is hidden too. On a machine without a display, Python would otherwise start a text
    browser such as lynx, which cannot show the studio, and wait for it.
    """
    stdout = os.dup(1)
    terminal = os.environ.pop("TERM", None)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
        if terminal is not None:
            os.environ["TERM"] = terminal
