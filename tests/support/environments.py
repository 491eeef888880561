"""Writes a job with a conda file or a Dockerfile, and tells what amlio makes of it."""

import json
from pathlib import Path

from amlio.checks import check
from amlio.environments.contents import contents_of
from amlio.spec import Project
from amlio.spec.kinds import read_spec
from amlio.syntax.document import load_document
from tests.support.cli import write

IMAGE = "mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04"


def job_with(environment):
    write("job.yml", f"command: ls\nenvironment: {json.dumps(environment)}\n")
    return read_spec("job", load_document(Path("job.yml")), Project())


def conda_job(content, image=IMAGE):
    write("conda.yml", content)
    return job_with({"image": image, "conda_file": "conda.yml"})


def packages_job(pip=(), conda=("python=3.11",), image=IMAGE):
    """conda's packages stand from line 2 on, and pip's after the line of `pip:`."""
    lines = ["dependencies:", *(f"  - {json.dumps(each)}" for each in conda)]
    if pip:
        lines += ["  - pip:", *(f"      - {json.dumps(each)}" for each in pip)]
    return conda_job("\n".join(lines) + "\n", image)


def docker_job(dockerfile, files=None):
    """The files are written into the build context."""
    for name, content in {"Dockerfile": dockerfile, **(files or {})}.items():
        write(Path("docker", name), content)
    return job_with({"build": {"path": "docker"}})


def contents(job):
    return contents_of(job.environment)


def findings(job):
    return check(job).findings


def found(job):
    """Each finding as `FILE:LINE SEVERITY RULE`."""
    return [
        f"{Path(each.position.file).name}:{each.position.line} {each.severity.value} {each.rule}"
        for each in findings(job)
    ]
