"""`amlio download`."""

from pathlib import Path

import click

from amlio.backends import ENDED, STALLED
from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.cli.base import Command
from amlio.cli.jobs import reporting_job_options
from amlio.cli.options import PATH, out_option, overwrite_option
from amlio.cli.render import echo, print_json
from amlio.diagnostics import AmlioError, UsageError, printable, shown
from amlio.diagnostics.reporter import Reporter
from amlio.storage.arrivals import move_in, staging_in


@click.command("download", cls=Command)
@reporting_job_options
@out_option
@click.option(
    "-p", "--download-path", type=PATH, metavar="DIR", help="Another name for --out, as in az."
)
@click.option("--output", "--output-name", metavar="OUTPUT", help="Fetch only this named output.")
@click.option("--all", "everything", is_flag=True, help="Fetch everything, which is the default.")
@overwrite_option
def command(
    name: str,
    chosen: BackendChoice,
    out: Path | None,
    download_path: Path | None,
    output: str | None,
    everything: bool,
    overwrite: bool,
    output_format: str,
) -> None:
    """Fetch the outputs and logs of a job that has ended.

    The files go to DIR/named-outputs and DIR/artifacts. Without --out, DIR is ./NAME. If a file of
    yours is in the way, amlio moves it to DIR/amlio-kept.

    \b
    Example:
      amlio download my-job --output model --out results
    """
    if out and download_path:
        raise UsageError("--download-path is another name for --out", "pass one of them")
    if everything and output is not None:
        raise UsageError("--all cannot go with the name of one output", "pass one of them")
    reporter = Reporter()
    jobs = jobs_for(name, chosen, reporter)
    job = jobs.status(name)
    if job.status not in (*ENDED, *STALLED):
        raise AmlioError(
            f"job {shown(name)} is {job.status}", "wait for it with `amlio logs --follow`"
        )
    folder = out or download_path or Path(job.name)
    with staging_in(folder) as staging:
        jobs.download(name, staging, output)
        if not any(staging.iterdir()):
            message = f"job {shown(name)} has no logs or outputs to download"
            raise AmlioError(message, f"see how it ended with `amlio status {name}`")
        move_in(staging, folder, reporter, overwrite=overwrite)
    if output_format == "json":
        print_json({"name": job.name, "status": job.status, "folder": str(folder.absolute())})
    else:
        echo(printable(f"downloaded {job.name} to {folder}"))
