"""Rules about the limits that Azure ML documents for a job."""

from collections.abc import Iterator

from amlio.checks.registry import ERROR, Problem, rule
from amlio.diagnostics import shown
from amlio.spec import Job

_MOST_LABELS = 50
_LONGEST_KEY = 100
_LONGEST_VALUE = 1000
_LONGEST_DISPLAY_NAME = 256
_LONGEST_DESCRIPTION = 5000
_MOST_INPUTS = 200
_MOST_OUTPUTS = 20


@rule("service-limit", ERROR, only_on_azure=True)
def service_limit(job: Job) -> Iterator[Problem]:
    """The job has more tags, inputs or outputs, or a longer text, than Azure ML allows."""
    # Each copy becomes an input of its own.
    inputs = sum(len(port.sources) if port.has_copies else 1 for port in job.data_inputs)
    for key, size, most, unit in (
        ("tags", len(job.tags), _MOST_LABELS, "tags"),
        ("properties", len(job.properties), _MOST_LABELS, "properties"),
        ("inputs", inputs, _MOST_INPUTS, "data inputs"),
        ("outputs", len(job.outputs), _MOST_OUTPUTS, "outputs"),
        ("display_name", len(job.display_name or ""), _LONGEST_DISPLAY_NAME, "characters"),
        ("description", len(job.description or ""), _LONGEST_DESCRIPTION, "characters"),
    ):
        if size > most:
            message = f"`{key}` has {size:,} {unit}, and Azure ML allows {most:,}"
            # Those two limits are documented for "datasets", which may not mean every path.
            is_doubtful = key in ("inputs", "outputs")
            fix = f"use {most:,} or fewer"
            yield Problem(job.at(key), message, fix, key=True, is_doubtful=is_doubtful)
    for key, labels in ("tags", job.tags), ("properties", job.properties):
        for name, value in labels.items():
            if len(str(name)) > _LONGEST_KEY:
                message = f"a key of `{key}` may have {_LONGEST_KEY} characters"
                yield Problem(job.at(key, name), message, "shorten it", key=True)
            elif isinstance(value, str) and len(value) > _LONGEST_VALUE:
                message = (
                    f"{shown(name)} has {len(value):,} characters, and may have {_LONGEST_VALUE:,}"
                )
                yield Problem(job.at(key, name), message, "shorten it")
