"""A schedule may give its job another compute, environment, identity, nodes or paths."""

from amlio.checks.workspace.mentions import DataPath, Mention
from amlio.spec import Job
from amlio.spec.compute import Identity
from amlio.spec.placement import Placement
from amlio.spec.schedule import Schedule
from amlio.spec.spots import Spot


def as_scheduled(
    subject: Mention | DataPath | Placement, schedule: Schedule
) -> Mention | DataPath | Placement | None:
    """The subject with the schedule's changes, or None if the schedule replaces it."""
    if not isinstance(schedule.job, Job) or subject.spot.file is not schedule.job.file:
        return subject
    replacement = _replacement(subject.spot, schedule)
    if not isinstance(subject, Placement):
        return None if replacement else subject
    placement = subject.on(replacement) if replacement else subject
    changes = schedule.create_job
    if "resources" in changes:
        placement = placement._replace(resources=changes.at("resources"))
    if "identity" in changes:
        placement = placement._replace(identity=Identity(changes.at("identity")))
    has_other_data = any(port.is_data for port in changes.inputs.values())
    return placement._replace(has_other_data=has_other_data)


def _replacement(spot: Spot, schedule: Schedule) -> Spot | None:
    depth = 2 if spot.route[0] in ("inputs", "outputs", "settings") else 1
    there = schedule.create_job.at(*spot.route[:depth])
    return None if there.value is None else there
