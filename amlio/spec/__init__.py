"""From a YAML file to a typed job that remembers where each value was written."""

from amlio.spec.job import Job, Target
from amlio.spec.overrides import apply_overrides
from amlio.spec.ports import Input, Output, Source
from amlio.spec.project import Project, find_project
from amlio.syntax.document import Document, load_document, parse_document

__all__ = [
    "Document",
    "Input",
    "Job",
    "Output",
    "Project",
    "Source",
    "Target",
    "apply_overrides",
    "find_project",
    "load_document",
    "parse_document",
]
