"""Chooses the class that a file is read as."""

from amlio.spec.assets import DataAsset, Environment, EnvironmentFile
from amlio.spec.components import (
    CommandComponent,
    Component,
    ParallelComponent,
    Registered,
    SparkComponent,
)
from amlio.spec.job_kinds import read_job
from amlio.spec.mltable import MLTable
from amlio.spec.project import Project
from amlio.spec.records import Spec, read_as
from amlio.spec.schedule import Schedule
from amlio.spec.spots import Target
from amlio.spec.steps import PipelineComponent, component_class
from amlio.syntax.document import Document


class CommandComponentFile(Registered, CommandComponent):
    """An Azure ML command component."""

    REQUIRED = ["name", *CommandComponent.REQUIRED]


class PipelineComponentFile(Registered, PipelineComponent):
    """An Azure ML pipeline component."""

    REQUIRED = ["name", *PipelineComponent.REQUIRED]


class ParallelComponentFile(Registered, ParallelComponent):
    """An Azure ML parallel component."""

    REQUIRED = ["name", *ParallelComponent.REQUIRED]


class SparkComponentFile(Registered, SparkComponent):
    """An Azure ML Spark component."""

    REQUIRED = ["name", *SparkComponent.REQUIRED]


COMPONENT_CLASSES: dict[str, type[Component]] = {
    kind.TYPE: kind
    for kind in (
        CommandComponentFile,
        PipelineComponentFile,
        ParallelComponentFile,
        SparkComponentFile,
    )
}
ASSET_CLASSES: dict[str, type[Spec]] = {
    kind.KIND: kind for kind in (EnvironmentFile, DataAsset, Schedule)
}


def read_spec(kind: str, document: Document, project: Project) -> Spec:
    """Reads a document as a job, component, environment, data, schedule or mltable file."""
    if kind == "job":
        return read_job(document, project)
    if kind == "component":
        chosen = COMPONENT_CLASSES.get(component_class(document.data).TYPE, Component)
        return read_as(chosen, document, project, Target.TEMPLATE)
    if kind == MLTable.KIND:
        return read_as(MLTable, document, project, Target.AZURE)
    return read_as(ASSET_CLASSES[kind], document, project, Target.AZURE)


def read_as_used(spec: Spec) -> Spec | None:
    """A component or environment as a job would use it, which asks less than registering it."""
    if isinstance(spec, Component):
        return read_as(
            component_class(spec.document.data), spec.document, spec.project, spec.target
        )
    if isinstance(spec, Environment):
        return read_as(Environment, spec.document, spec.project, spec.target)
    return None
