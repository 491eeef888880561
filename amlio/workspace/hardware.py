"""What each node of a job is, according to the workspace or else to amlio's table."""

from typing import NamedTuple

from amlio.vocabulary.references import Name
from amlio.vocabulary.vms import gpus_of
from amlio.workspace.resources import KUBERNETES, Compute, Unanswered, VmSize
from amlio.workspace.survey import Survey


class Hardware(NamedTuple):
    size: str | None = None
    """A VM size, or an instance type of Kubernetes."""
    gpus: int | None = None
    figures: VmSize | Unanswered | None = None
    """What the workspace says of the size, or None where it has nothing to say."""


def hardware_of(survey: Survey | None, compute: Name | None, instance_type: str | None) -> Hardware:
    """The hardware of a job's nodes. Without a compute, the job is taken to be serverless."""
    if survey is None:
        return _from_the_table(instance_type)
    if compute is None:
        return _of_size(survey, survey.region, instance_type)
    found = survey.answer(compute)
    if isinstance(found, Unanswered):
        return _from_the_table(instance_type)._replace(figures=found)
    if not isinstance(found, Compute):
        return Hardware()
    if found.kind == KUBERNETES:
        name = instance_type or found.default_instance_type
        return Hardware(name, found.instance_types.get(name or ""))
    # A cluster has one size, whatever the job asks for.
    return _of_size(survey, found.region or survey.region, found.size)


def _of_size(survey: Survey, region: str | None, size: str | None) -> Hardware:
    known = _from_the_table(size)
    if size is None:
        return known
    sizes = survey.sizes_in(region)
    if isinstance(sizes, Unanswered):
        return known._replace(figures=sizes)
    figures = sizes.get(size.lower())
    if figures is None:
        return known
    return Hardware(figures.name, known.gpus if figures.gpus is None else figures.gpus, figures)


def _from_the_table(size: str | None) -> Hardware:
    return Hardware(size, gpus_of(size)) if size else Hardware()
