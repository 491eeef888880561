"""The rule about how much a submission uploads. Only `submit` lists that."""

import os
from collections import Counter
from collections.abc import Iterator

from amlio.checks.facts import Facts, UploadedFiles
from amlio.checks.registry import WARNING, Problem, rule
from amlio.diagnostics import shown
from amlio.spec import CommandJob, Job
from amlio.vocabulary.settings import human_size

_LARGE = 100 * 2**20
_MOST_NAMED = 3


@rule("large-upload", WARNING)
def large_upload(job: Job, facts: Facts) -> Iterator[Problem]:
    """`submit` is about to upload 100 MB or more."""
    is_a_step = isinstance(job, CommandJob) and job.step is not None
    if not facts.uploads or is_a_step:
        return
    by_size = facts.uploads
    for upload in (each for each in by_size if each.size >= _LARGE):
        message = f"{human_size(upload.size)} are uploaded from {_name(upload)}"
        if not upload.is_one_file:
            message += f"; the largest parts are {_largest_parts(upload)}"
        yield Problem(upload.route, message, _fix(upload))
    total = sum(each.size for each in by_size)
    if total >= _LARGE > by_size[0].size:
        largest = by_size[:_MOST_NAMED]
        parts = ", ".join(f"{_name(each)} ({human_size(each.size)})" for each in largest)
        message = f"{human_size(total)} are uploaded in all; the largest parts are {parts}"
        yield Problem(by_size[0].route, message, _fix(by_size[0]))


def _name(upload: UploadedFiles) -> str:
    return shown(os.path.relpath(upload.root))


def _largest_parts(upload: UploadedFiles) -> str:
    sizes: Counter[str] = Counter()
    for name, size in upload.files.items():
        top, slash, _ = name.partition("/")
        sizes[top + slash] += size
    least = sizes.total() / 100
    largest = ((name, size) for name, size in sizes.most_common(_MOST_NAMED) if size >= least)
    parts = [f"{shown(name)} ({human_size(size)})" for name, size in largest]
    return ", ".join(parts) or f"{len(sizes):,} small ones"


def _fix(upload: UploadedFiles) -> str:
    to_a_datastore = "copy data to a datastore once, with `amlio replicate`"
    if upload.is_one_file:
        return to_a_datastore
    ignore_file = upload.root / ".amlignore"
    fix = f"list what the job does not need in {shown(os.path.relpath(ignore_file))}"
    if not os.path.exists(ignore_file) and os.path.exists(upload.root / ".gitignore"):
        fix += ", with the lines of the .gitignore that it replaces"
    return f"{fix}; {to_a_datastore}"
