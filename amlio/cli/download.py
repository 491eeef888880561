"""`amlio download`."""

from pathlib import Path

import click

from amlio.backends import ENDED
from amlio.cli.base import Command
from amlio.cli.jobs import reporting_job_options
from amlio.cli.options import out_option
from amlio.cli.render import print_json
from amlio.diagnostics import AmlioError, printable, shown
from amlio.diagnostics.reporter import Reporter
from amlio.submission import Where, jobs_for


@click.command("download", cls=Command)
@reporting_job_options
@out_option
@click.option("--output", metavar="OUTPUT", help="Fetch only this named output.")
def command(
    name: str, where: Where, out: Path | None, output: str | None, output_format: str
) -> None:
    """Fetch the outputs and logs of a job that has ended.

    They go to DIR/named-outputs and DIR/artifacts. Without --out, DIR is ./NAME.

    \b
    Example:
      amlio download my-job --output model --out results
    """
    jobs = jobs_for(name, where, Reporter())
    job = jobs.status(name)
    if job.status not in ENDED:
        raise AmlioError(
            f"job {shown(name)} is {job.status}", "wait for it with `amlio logs --follow`"
        )
    folder = out or Path(job.name)
    jobs.download(name, folder, output)
    if output_format == "json":
        print_json({"name": job.name, "status": job.status, "folder": str(folder.absolute())})
    else:
        click.echo(printable(f"downloaded {job.name} to {folder}"))
