"""Every command, and one good run of each that reports."""

import os

import click

from amlio.cli import main
from tests.support.cli import job_file, write
from tests.support.media import class_folders


def contexts(context=None):
    context = context or click.Context(
        main, info_name="amlio", terminal_width=80, **main.context_settings
    )
    yield context
    group = context.command
    if not isinstance(group, click.Group):
        return
    for name in (*group.list_commands(context), *group.aliases):
        yield from contexts(click.Context(group.get_command(context, name), context, name))


def tour():
    """Each run needs those before it."""
    class_folders(each=40)
    write("t.csv", "a,b\n1,x\n")
    write("steps.py", "def same(sample): return sample")
    write("bad.yml", "comand: ls\nenvironment: azureml:e:1\n")
    write(".amlignore", "")
    write("src/.env")
    write("src/kept")
    write("linked/a")
    os.symlink("nowhere", "linked/b")
    job_file(
        "cat ${{inputs.data}}/*/* > ${{outputs.out}}/all",
        name="first",
        code="src",
        inputs={
            "data": {
                "type": "uri_folder",
                "path": "images",
                "expect": {"size": "9TB", "files": 10**8},
            }
        },
        outputs={"out": {"type": "uri_folder"}},
        amlio={"settings": {"read_threads": 4}},
    )
    return [
        *("validate bad.yml", "compile bad.yml", "compile job.yml --explain", "profiles"),
        "compile job.yml --set display_name=changed",
        *("profiles --settings", "plan job.yml --vm Standard_NC24ads_A100_v4", "doctor --local"),
        *("submit job.yml --local --dry-run", "submit job.yml --local", "list --local"),
        *("status first", "cancel first", "download first", "diagnose first", "clean --dry-run"),
        *("tune job.yml --budget 0 --latency-ms 0", "replicate linked copy"),
        *(
            f"dataset {each}"
            for each in (
                *(
                    "pack images ds",
                    "unpack ds out",
                    "info ds",
                    "tag ds v1",
                    "checkout ds b --create",
                ),
                *("commit ds --update 1 label=elk", "diff ds", "checkout ds main", "merge ds b"),
                *(
                    "checkout ds b --delete",
                    "log ds",
                    "compact ds",
                    "expire ds --keep 1",
                    "gc ds",
                    "query ds FROM\tdataset",
                    "verify ds",
                ),
                *(
                    "materialize ds dense",
                    "transform ds steps.py:same --workers 0",
                    "import t.csv table",
                ),
                "export ds out.parquet",
            )
        ),
    ]
