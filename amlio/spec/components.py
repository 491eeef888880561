"""Components: work with declared inputs and outputs, for steps to use.

`steps.py` has the pipeline component, which holds steps.
"""

from amlio.spec.assets import Asset, HasCommand
from amlio.spec.compute import (
    MISPLACED_IN_A_COMMAND,
    Distribution,
    HasOptions,
    HasProcesses,
    Resources,
)
from amlio.spec.engines import ParallelWork, SparkWork
from amlio.spec.fields import (
    NOT_NULL,
    SCALAR,
    TEXT,
    any_of,
    choice,
    flag,
    items,
    mapping,
    number,
    record,
    records,
    text,
)
from amlio.spec.ports import AMLIO_INPUT_KEYS, AmlioInputKeys
from amlio.spec.records import Record
from amlio.spec.shapes import Form
from amlio.vocabulary.modes import ALL_MODES, DATA_TYPES, LITERAL_TYPES

ANY_PATH = "path"
"""The type of a port that takes a file or a folder."""
PORT_DATA_TYPES = (*DATA_TYPES, ANY_PATH)
_MODES = (*ALL_MODES, "mount", "link")
_ONLY_IN_A_STEP = "a component only declares inputs and outputs: give the path in the step"


class Port(Record):
    REQUIRED = ["type"]
    MISPLACED = {"path": _ONLY_IN_A_STEP}

    type = choice("The type of the input or output.", *PORT_DATA_TYPES, *LITERAL_TYPES)
    description = text("A description, which the studio shows.")
    mode = choice("How the data gets to the node, or from the node to storage.", *_MODES)

    @property
    def name(self) -> str:
        return str(self.spot.route[-1])


class OutputPort(Port):
    early_available = flag("Whether later steps get a literal output before this step has ended.")
    is_control = flag("Whether the output may be the condition of a branch or a loop.")


class InputPort(Port, AmlioInputKeys):
    MISPLACED = {
        **Port.MISPLACED,
        "required": "write `optional: true` for an input that a step may leave out",
    }
    KEYS_BY_TYPE = {
        **dict.fromkeys(PORT_DATA_TYPES, ("mode", *AMLIO_INPUT_KEYS)),
        **dict.fromkeys(("integer", "number"), ("default", "min", "max", "enum")),
        **dict.fromkeys(("string", "boolean"), ("default", "enum")),
    }

    optional = flag("Whether a step may leave this input out.")
    default = any_of(SCALAR, "The value to use if a step gives none.")
    min = number("The smallest value that a step may give.")
    max = number("The largest value that a step may give.")
    enum = items("The only values that a step may give.", "[small, large]")

    @property
    def is_required(self) -> bool:
        has_fault = self.spot.file.has_fault_within(self.spot.route)
        return not (self.optional or "default" in self or has_fault)


class Component(Asset, HasOptions):
    """A component whose ports amlio cannot know, such as a prompt flow."""

    KIND = "component"
    TYPE = ""
    IS_OPEN = True

    name = any_of((), "The name to register it under.")
    version = any_of((), "The version to register. The default is the next one.")


class ComponentWithPorts(Component):
    IS_OPEN = False
    IS_LENIENT = True

    display_name = text("The name shown in the studio.")
    is_deterministic = flag("Whether a step with the same inputs may be reused.", default=True)
    inputs = records(
        InputPort,
        "The inputs, by name. Refer to one as `${{inputs.NAME}}`.",
        "{data: {type: uri_folder}}",
    )
    outputs = records(
        OutputPort,
        "The outputs, by name. Refer to one as `${{outputs.NAME}}`.",
        "{model: {type: uri_folder}}",
    )


class _ComponentResources(Resources):
    IS_LENIENT = True


class _ComponentDistribution(Distribution):
    IS_LENIENT = True


class _HasIncludes(Record):
    additional_includes = items("More files and folders to upload with the code.", "[../common]")
    properties = mapping("Names and values that cannot be changed later, unlike tags.", NOT_NULL)


class CommandComponent(ComponentWithPorts, HasCommand, HasProcesses, _HasIncludes):
    """A component that runs a command."""

    TYPE = "command"
    REQUIRED = ["command", "environment"]
    MISPLACED = MISPLACED_IN_A_COMMAND | {"timeout": "move it under the step's `limits`"}

    type = choice("The type of the component. The default is `command`.", TYPE)
    resources = record(
        _ComponentResources, "The nodes that the component runs on.", "{instance_count: 2}"
    )
    distribution = record(
        _ComponentDistribution, "How processes are started on the nodes.", "{type: pytorch}"
    )


class ParallelComponent(ComponentWithPorts, ParallelWork):
    """A component that runs a function on mini-batches."""

    TYPE = "parallel"
    REQUIRED = ["type"]

    type = choice("The type of the component.", TYPE)
    resources = record(
        _ComponentResources, "The nodes that the component runs on.", "{instance_count: 2}"
    )


class SparkComponent(ComponentWithPorts, SparkWork, _HasIncludes):
    """A component that runs on Spark."""

    TYPE = "spark"
    REQUIRED = ["type", "entry"]

    type = choice("The type of the component.", TYPE)


class Registered(Record):
    """What the SDK asks of a component that is loaded by itself, and not for a step."""

    name = text(
        "The name to register it under.",
        "NAME",
        form=Form(
            r"[a-z][a-z0-9_]*", "use lower-case letters, digits and _, starting with a letter"
        ),
    )
    version = any_of(SCALAR, "The version to register. The default is the next one.")
    tags = mapping("Tags, as names and values. You can change them later.", TEXT)
