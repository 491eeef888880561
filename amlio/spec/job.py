"""What jobs of every type have."""

from functools import cached_property

from amlio.spec.compute import HasIdentity, HasServices
from amlio.spec.engines import HasSparkResources, SparkWork
from amlio.spec.fields import mapping, set_by_azure
from amlio.spec.ports import Input
from amlio.spec.records import Field
from amlio.spec.shapes import Shape
from amlio.spec.steps import Labelled, Node
from amlio.vocabulary.modes import JOB_TYPES


def type_field(kind: str) -> Field[str]:
    """The `type` key of a job class. It reads as `kind`, even if it is misspelt or absent."""
    doc = "The type of the job. The default is `command`."
    return Field(Shape(("string",), doc, kind, choices=JOB_TYPES), lambda _: kind)


class Job(Node, Labelled, HasIdentity, HasServices):
    type = Field(
        Shape(("string",), "The type of the job.", choices=JOB_TYPES),
        lambda spot: str(spot.written),
    )
    id = set_by_azure()
    status = set_by_azure()
    creation_context = set_by_azure()
    log_files = set_by_azure()

    @property
    def is_from_python(self) -> bool:
        return self.document.text is None

    @cached_property
    def data_inputs(self) -> list[Input]:
        return [each for each in self.inputs.values() if each.is_data]


class SparkJob(Job, SparkWork, HasSparkResources):
    """An Azure ML Spark job."""

    KIND = "spark"
    REQUIRED = ["type", "entry"]

    type = type_field("spark")
    properties = mapping("Names and values that cannot be changed later, unlike tags.")


class OtherJob(Job):
    """A job of a type whose other keys amlio does not know, such as AutoML."""

    KIND = "other"
    IS_OPEN = True
