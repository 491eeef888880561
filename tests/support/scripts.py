"""Checks a job together with the files that it points to."""

from pathlib import Path

from amlio.checks.files import check_paths
from tests.support.cli import job_file, write


def image(python="3.11"):
    """An environment that has nothing but Python."""
    return {"image": f"python:{python}"}


def report(files, command="python train.py", **fields):
    """`files` start in the code folder. A text alone is train.py."""
    for name, content in ({"train.py": files} if isinstance(files, str | bytes) else files).items():
        write(Path("src", name), content)
    return check_paths([job_file(command, **{"code": "src", **fields})])


def said(files, command="python train.py", **fields):
    """Each finding as `error RULE FILE:LINE`."""
    return [
        f"{each.severity.value} {each.rule} {each.position.file}:{each.position.line}"
        for each in report(files, command, **fields).findings
    ]


def rules(files, command="python train.py", **fields):
    return [each.rule for each in report(files, command, **fields).findings]
