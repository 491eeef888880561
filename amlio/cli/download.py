"""`amlio download`."""

from pathlib import Path

import click

from amlio.backends import ENDED, STALLED
from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.cli.base import Command
from amlio.cli.jobs import reporting_job_options
from amlio.cli.options import out_option, overwrite_option
from amlio.cli.render import echo, print_json
from amlio.diagnostics import AmlioError, printable, shown
from amlio.diagnostics.reporter import Reporter
from amlio.storage.arrivals import move_in, staging_in


@click.command("download", cls=Command)
@reporting_job_options
@out_option
@click.option("--output", metavar="OUTPUT", help="Fetch only this named output.")
@overwrite_option
def command(
    name: str,
    chosen: BackendChoice,
    out: Path | None,
    output: str | None,
    overwrite: bool,
    output_format: str,
) -> None:
    """Fetch the outputs and logs of a job that has ended.

    They go to DIR/named-outputs and DIR/artifacts. Without --out, DIR is ./NAME. A file that is in
    the way moves to DIR/amlio-kept.

    \b
    Example:
      amlio download my-job --output model --out results
    """
    reporter = Reporter()
    jobs = jobs_for(name, chosen, reporter)
    job = jobs.status(name)
    if job.status not in (*ENDED, *STALLED):
        raise AmlioError(
            f"job {shown(name)} is {job.status}", "wait for it with `amlio logs --follow`"
        )
    folder = out or Path(job.name)
    with staging_in(folder) as staging:
        jobs.download(name, staging, output)
        move_in(staging, folder, reporter, overwrite=overwrite)
    if output_format == "json":
        print_json({"name": job.name, "status": job.status, "folder": str(folder.absolute())})
    else:
        echo(printable(f"downloaded {job.name} to {folder}"))
