"""Typed documents for each kind of Azure ML file, which remember where each value was written."""

from amlio.spec.command import CommandJob
from amlio.spec.composite import CompositeJob, PipelineJob, SweepJob
from amlio.spec.job import Job
from amlio.spec.job_kinds import read_job
from amlio.spec.overrides import Overrides, apply_overrides
from amlio.spec.ports import Input, Output, Source
from amlio.spec.project import Project, find_project
from amlio.spec.spots import Target

__all__ = [
    "CommandJob",
    "CompositeJob",
    "Input",
    "Job",
    "Output",
    "Overrides",
    "PipelineJob",
    "Project",
    "Source",
    "SweepJob",
    "Target",
    "apply_overrides",
    "find_project",
    "read_job",
]
