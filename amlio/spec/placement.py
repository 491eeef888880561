"""Where a job or a step runs: its compute, its nodes and its identity, whoever states them."""

from typing import NamedTuple

from amlio.spec import bindings
from amlio.spec.command import CommandJob
from amlio.spec.components import Component
from amlio.spec.compute import HasNodes, Identity
from amlio.spec.graph import Step
from amlio.spec.job import Job
from amlio.spec.records import Spec
from amlio.spec.spots import Spot, Target
from amlio.vocabulary.references import COMPUTES, Name, is_serverless, is_this_machine, parse_name


class Placement(NamedTuple):
    work: CommandJob | Step
    """A command, or a step of another kind that takes nodes, such as a parallel one."""
    spot: Spot
    """Where its compute is named. For a job that names none, the job's `compute` key."""
    compute: Name | None
    """None if it is serverless, or is not known before the job runs."""
    is_serverless: bool
    resources: Spot
    identity: Identity | None
    is_spot: bool
    """Whether it asks for serverless nodes that may be evicted."""
    has_other_data: bool = False
    """Whether a schedule replaces the data that the work itself names."""

    @property
    def nodes(self) -> int | None:
        """The number of nodes. None if a pipeline decides that as it runs."""
        stated = self.resources.at("instance_count").value
        if stated is None and isinstance(self.resources.value, dict | None):
            return 1
        return stated if isinstance(stated, int) else None

    @property
    def sure_nodes(self) -> int | None:
        """Like `nodes`, but also None if a registered component may decide the number."""
        is_open = isinstance(self.work, CommandJob) and self.work.lacks_its_component
        return None if is_open and "instance_count" not in self.resources.mapping else self.nodes

    @property
    def instance_type(self) -> str | None:
        stated = self.resources.at("instance_type").value
        return stated if isinstance(stated, str) and "${{" not in stated else None

    def on(self, spot: Spot) -> "Placement":
        """The same work, on the compute that is named there."""
        text = spot.value if isinstance(spot.value, str) else ""
        return self._replace(
            spot=spot, compute=compute_named(text), is_serverless=is_serverless(text)
        )


def placement_of(work: CommandJob | Step) -> Placement:
    """Where a command or a step runs, by its own keys and those of the pipelines around it."""
    if isinstance(work, Step):
        step: Step | None = work
        own: Spec = work.node
    else:
        step, own = work.step, work
    holders: list[Spec] = [each.node for each in step.lineage()] if step else [own]
    spot = _compute_spot(step) if step else own.at("compute")
    node = holders[0]
    is_spot = isinstance(node, HasNodes) and node.queue_settings.job_tier == "spot"
    identities = (Identity(each.at("identity")) for each in (own, *holders) if "identity" in each)
    unplaced = Placement(
        work=work,
        spot=spot,
        compute=None,
        is_serverless=False,
        resources=own.at("resources"),
        identity=next(identities, None),
        is_spot=is_spot,
    )
    if own.target is Target.LOCAL or isinstance(holders[-1], Component):
        return unplaced
    if spot.value is None and len(holders) == 1:  # Only a step must be given a compute.
        return unplaced._replace(is_serverless=True)
    return unplaced.on(spot)


def placement_of_automl(job: Job) -> Placement | None:
    """Where an AutoML job runs. None for a job of another type."""
    return placement_of(Step("", job, definition=job)) if job.type == "automl" else None


def compute_named(text: str) -> Name | None:
    """The workspace's compute that a text names. None for serverless, local or anything else."""
    if is_serverless(text) or is_this_machine(text):
        return None
    name = parse_name(text, COMPUTES)
    return name if name and name.kind == COMPUTES else None


def compute_spots(step: Step) -> list[Spot]:
    """Where a step names a compute, for itself or as the default of its own steps."""
    stated = (step.node.at("settings", "default_compute"), step.node.at("compute"))
    return [_followed(step, spot) for spot in stated if spot.value is not None]


def _compute_spot(step: Step) -> Spot:
    """Where a step's compute is named: in the step, or else in the nearest pipeline around it."""
    spots = (spot for each in step.lineage() for spot in compute_spots(each))
    return next(spots, step.node.at("compute"))


def _followed(step: Step, spot: Spot) -> Spot:
    """The spot itself or, if it holds a binding, the spot of the literal that is bound."""
    literal = bindings.bound_literal(step, spot.value)
    return literal.spot if literal else spot
