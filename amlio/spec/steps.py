"""The steps of a pipeline as they are written, and the component that holds steps."""

from collections.abc import Hashable
from functools import cached_property, lru_cache
from typing import Any

from amlio.diagnostics import Route, closest
from amlio.spec.assets import HasCommand, environment_field
from amlio.spec.automl import AutoMLWork
from amlio.spec.components import (
    CommandComponent,
    Component,
    ComponentWithPorts,
    ParallelComponent,
    SparkComponent,
)
from amlio.spec.compute import (
    MISPLACED_IN_A_COMMAND,
    HasIdentity,
    HasLimits,
    HasNodes,
    HasOptions,
    HasProcesses,
    HasServices,
)
from amlio.spec.engines import HasSparkResources, ParallelWork, SparkWork
from amlio.spec.fields import (
    NOT_NULL,
    TEXT,
    any_of,
    choice,
    holding_records,
    labels,
    mapping,
    named,
    record,
    schema_address,
    text,
)
from amlio.spec.ports import OUTPUT, inputs_field, outputs_field
from amlio.spec.records import Field, Record, Spec
from amlio.spec.search import Search
from amlio.spec.shapes import Form, Mismatch, Shape, conform, is_bound, key_meant
from amlio.spec.spots import Spot

STEP_TYPES = (
    "command",
    "sweep",
    "pipeline",
    "parallel",
    "spark",
    "automl",
    "import",
    "data_transfer",
)
CONTROL_FLOW = ("if_else", "do_while", "parallel_for")
_BOUND_OUTPUT = OUTPUT._replace(
    types=("string", *OUTPUT.types),
    form=Form(
        r"\$\{\{.*\}\}", "write ${{parent.outputs.NAME}}, or a mapping such as {mode: upload}"
    ),
)


class Labelled(Record):
    """How a job is listed in the studio."""

    name = text("The job's unique name. If you give none, one is generated.")
    display_name = text("The name shown in the studio.")
    experiment_name = text("The experiment that the job is listed under.")
    description = text("A description in Markdown, which the studio shows.")
    tags = labels("Tags, as names and values. You can change them later.")


class Node(Spec, HasOptions):
    """What a job and a step have in common."""

    schema = schema_address()
    compute = text(
        "The compute: `azureml:NAME`, or `local` for your machine. A job with none is serverless."
    )
    inputs = inputs_field("The inputs, by name. Refer to one as `${{inputs.NAME}}`.")
    outputs = outputs_field("The outputs, by name. Refer to one as `${{outputs.NAME}}`.")
    properties = labels("Names and values that cannot be changed later, unlike tags.")


class StepNode(Node, Labelled):
    KIND = "step"
    IS_LENIENT = True
    TAKES_BINDINGS = True

    type = choice("The type of the step. The default is `command`.", *STEP_TYPES)
    outputs = outputs_field(
        "The step's outputs. Each may be bound to an output of the pipeline.", _BOUND_OUTPUT
    )
    comment = text("A comment, which the studio shows on the step.")
    tags = any_of((), "Tags, as names and values. You can change them later.")


def _component_field(kind: type[Component]) -> Field[Component]:
    doc = "The component: the path of its file, `azureml:NAME:VERSION`, or its keys."
    return record(kind, doc, "./component.yml", or_text=TEXT)


class InlineCommandStep(StepNode, HasCommand, HasProcesses, HasLimits, HasIdentity, HasServices):
    """A step that is written as a command job."""

    IS_LENIENT = False
    REQUIRED = ["command", "environment"]
    MISPLACED = MISPLACED_IN_A_COMMAND | {"comment": "write `description`"}

    tags = labels("Tags, as names and values. You can change them later.")
    parent_job_name = text("The name of the job that the studio shows as its parent.")

    @cached_property
    def unloadable_bindings(self) -> list[Route]:
        """Where it has a binding that the SDK takes only in a step with a component."""
        keys = ("environment", "distribution", "resources", "limits", "identity")
        own = {key: self.fields[key] for key in keys if key in self}
        found: list[Mismatch] = []
        conform(own, self.SHAPE._replace(takes_bindings=False), (), found)
        routes = [each.route for each in found if is_bound(each.value)]
        return [("environment",), *routes] if is_bound(own.get("environment")) else routes


class CommandStep(StepNode, HasProcesses, HasLimits, HasIdentity, HasServices):
    """A step that uses a command component."""

    REQUIRED = ["component"]
    MISPLACED = MISPLACED_IN_A_COMMAND | dict.fromkeys(
        ("command", "code", "environment"),
        "remove it, or move it to the component: the SDK takes only the component's own",
    )

    component = _component_field(CommandComponent)


class SweepStep(StepNode, Search, HasNodes, HasIdentity):
    """A step that sweeps a command component."""

    REQUIRED = ["type", "trial", "objective", "limits", "search_space"]

    trial = _component_field(CommandComponent)


class PipelineStep(StepNode):
    """A step that uses a pipeline component."""

    REQUIRED = ["type", "component"]

    component = text("A pipeline component's file, or `azureml:NAME:VERSION`.", "./component.yml")
    settings = any_of((), "Defaults for the inner steps, with the keys of a pipeline's `settings`.")


class ParallelStep(StepNode, ParallelWork, HasNodes, HasIdentity):
    """A step that runs a function, or a prompt flow, on mini-batches."""

    REQUIRED = ["type"]

    component = _component_field(ParallelComponent)
    environment = environment_field()
    variables = mapping(
        "The environment variables of the step's processes.", TEXT, key="environment_variables"
    )


class SparkStep(StepNode, SparkWork, HasSparkResources, HasIdentity):
    """A step that runs on Spark."""

    REQUIRED = ["type"]

    component = _component_field(SparkComponent)
    properties = mapping("Names and values that cannot be changed later, unlike tags.", NOT_NULL)


class AutoMLStep(StepNode, AutoMLWork):
    """A step that has Azure ML search for a model."""

    REQUIRED = ["type", "task"]

    tags = labels("Tags, as names and values. You can change them later.")


class OtherStep(Node):
    """A step of a type whose other keys amlio does not know, such as a data transfer."""

    KIND = "step"
    IS_OPEN = True
    TAKES_BINDINGS = True

    type = choice("The type of the step.", *STEP_TYPES, *CONTROL_FLOW)
    outputs = outputs_field(
        "The step's outputs. Each may be bound to an output of the pipeline.", _BOUND_OUTPUT
    )


_BY_TYPE: dict[str, type[Node]] = {
    "sweep": SweepStep,
    "pipeline": PipelineStep,
    "parallel": ParallelStep,
    "spark": SparkStep,
    "automl": AutoMLStep,
}
_MARKS = {"trial": "sweep", "entry": "spark", "input_data": "parallel", "primary_metric": "automl"}
STEP_IN_A_FILE = Shape(
    ("string", "object"),
    example="{component: ./component.yml}",
    form=Form("file:.+", "write `component: PATH` under it, or `file:PATH` for a step's own file"),
)


@lru_cache(256)  # The same few keys stand in every file.
def _may_mean_type(key: Hashable) -> bool:
    return key_meant(key, ["type"]) is not None


def type_meant(fields: dict[Any, Any], types: tuple[str, ...]) -> str | None:
    """The `type` of a mapping, though the key or its value be misspelt. None if it has none."""
    if fields.get("type") in types:
        return str(fields["type"])
    key = "type" if "type" in fields else next(filter(_may_mean_type, fields), None)
    if key is None:
        return None
    return closest(fields[key], types, cutoff=0.75) or str(fields[key])


def type_by_keys(fields: dict[Any, Any], marks: dict[str, str], default: str) -> str:
    """The type that a mapping's keys suggest. `marks` has keys that give a type away, in order."""
    for key, kind in marks.items():
        if key in fields:
            return kind
    return default


def step_class(fields: dict[Any, Any]) -> type[Node]:
    """The kind of step that was meant, so that one mistake in its `type` gives one finding."""
    kind = type_meant(fields, (*STEP_TYPES, *CONTROL_FLOW))
    if kind not in (*STEP_TYPES, *CONTROL_FLOW):
        kind = type_by_keys(fields, _MARKS, "command")
    if kind != "command":
        return _BY_TYPE.get(kind, OtherStep)
    if "component" in fields or not ("command" in fields or "environment" in fields):
        return CommandStep
    has_misspelt_component = any(key_meant(key, ["component"]) for key in fields)
    return CommandStep if has_misspelt_component else InlineCommandStep


def _step_shape(value: Any) -> Shape:
    return step_class(value).SHAPE if isinstance(value, dict) else STEP_IN_A_FILE


def _read_step(spot: Spot) -> Node:
    """Reads a step as its class. It is an empty Node if the step is a `file:` or no mapping."""
    written = spot.written
    return step_class(written)(spot) if isinstance(written, dict) else Node(spot)


_STEP_CLASSES: tuple[type[Node], ...] = (
    CommandStep,
    InlineCommandStep,
    *_BY_TYPE.values(),
    OtherStep,
)
_STEP = Shape(
    ("object",),
    "A step.",
    variants=(*(kind.SHAPE for kind in _STEP_CLASSES), STEP_IN_A_FILE),
    pick=_step_shape,
)


class HasSteps(Record):
    jobs = holding_records(
        named("The steps, by name.", "{train: {component: ./train.yml}}", _STEP, _read_step)
    )


class PipelineComponent(ComponentWithPorts, HasSteps):
    """A component that is made of steps."""

    TYPE = "pipeline"
    REQUIRED = ["type"]

    type = choice("The type of the component.", TYPE)


_COMPONENTS = {
    kind.TYPE: kind
    for kind in (CommandComponent, PipelineComponent, ParallelComponent, SparkComponent)
}
_OTHER_COMPONENT_TYPES = ("automl", "import", "data_transfer", "promptflow_parallel")


def is_prompt_flow(fields: dict[Any, Any]) -> bool:
    if "promptflow" in str(fields.get("$schema")).lower():
        return True
    has_flow_keys = "nodes" in fields or "flow" in fields or isinstance(fields.get("entry"), str)
    return has_flow_keys and not fields.keys() & {"type", "command"}


def component_class(fields: dict[Any, Any]) -> type[Component]:
    """The kind of component that was meant. It is `Component` for one that amlio cannot read."""
    kind = type_meant(fields, (*_COMPONENTS, *_OTHER_COMPONENT_TYPES))
    # Microsoft's internal components have types such as CommandComponent, and their own keys.
    is_internal = str(fields.get("type")).endswith("Component")
    if kind in _OTHER_COMPONENT_TYPES or is_internal or is_prompt_flow(fields):
        return Component
    if kind in _COMPONENTS:
        return _COMPONENTS[kind]
    marks = {"jobs": "pipeline", "task": "parallel", "entry": "spark"}
    return _COMPONENTS[type_by_keys(fields, marks, "command")]
