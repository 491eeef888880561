"""What rules can know only if someone has looked outside the files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from amlio.diagnostics import Route
from amlio.environments.contents import Contents, contents_of, contents_of_registered
from amlio.spec import CommandJob
from amlio.spec.assets import Environment
from amlio.spec.components import ComponentWithPorts
from amlio.spec.graph import Step
from amlio.spec.placement import Placement
from amlio.spec.registered import read_registered, with_registered
from amlio.vocabulary.references import COMPONENTS, ENVIRONMENTS, parse_name
from amlio.workspace.hardware import Hardware, hardware_of
from amlio.workspace.resources import Answer, AssetVersion
from amlio.workspace.survey import Survey

if TYPE_CHECKING:
    from amlio.checks.defined_components import DefinedComponents
    from amlio.environments.solving.solutions import Solutions


class UploadedFiles(NamedTuple):
    route: Route
    root: Path
    files: Mapping[str, int]
    """Sizes by relative name. If the root is a file, its name here is empty."""

    @property
    def is_one_file(self) -> bool:
        return "" in self.files

    @property
    def size(self) -> int:
        return sum(self.files.values())


class Facts(NamedTuple):
    """What is known beyond the files. Rules never ask for it, and offline it is empty."""

    survey: Survey | None = None
    """What the workspace said."""
    solutions: "Solutions | None" = None
    """What conda and pip would make of each environment."""
    uploads: Sequence[UploadedFiles] = ()
    """Each once, the largest first."""
    defined: "DefinedComponents | None" = None
    """The components that the other files of the same run define."""
    assumed: Mapping[Step, ComponentWithPorts] = {}
    """For some steps, a file's component that is to stand in for the registered one."""

    @property
    def workspace(self) -> Survey:
        """The workspace's answers, for the rules in `checks/workspace`, which run only online."""
        assert self.survey is not None
        return self.survey

    def answer(self, text: object, kind: str) -> Answer | None:
        """What the workspace said about an `azureml:` name. None offline, or for other text."""
        if self.survey is None or not isinstance(text, str) or not text.startswith("azureml:"):
            return None
        name = parse_name(text, kind)
        return self.survey.found.get(name) if name else None

    def contents(self, environment: Environment) -> Contents:
        """What an environment holds: every package with its version, if all of it was solved."""
        found = self.answer(environment.reference, ENVIRONMENTS)
        if isinstance(found, AssetVersion) and found.image and not found.has_build:
            return contents_of_registered(environment, found.image, found.conda_file)
        contents = contents_of(environment)
        if self.solutions is None:
            return contents
        packages = self.solutions.of(contents).packages
        return contents if packages is None else contents.with_solved(packages)

    def registered(self, step: Step) -> ComponentWithPorts | None:
        """The registered component that a step uses, if its ports are known."""
        definition = self._definition(step)
        return self.assumed.get(step) if definition is None else read_registered(definition, step)

    def in_a_file(self, step: Step) -> ComponentWithPorts | None:
        """A step's registered component as a file defines it. None if the workspace was asked."""
        return self.defined.of(step) if self.defined and self.survey is None else None

    def as_run(self, job: CommandJob) -> CommandJob:
        """A step's job, with what its registered component adds."""
        definition = self._definition(job.step) if job.step else None
        return job if definition is None else with_registered(job, definition)

    def _definition(self, step: Step) -> Mapping[str, Any] | None:
        found = self.answer(step.node.fields.get(step.definition_key), COMPONENTS)
        return found.component if isinstance(found, AssetVersion) else None

    def hardware(self, placement: Placement) -> Hardware:
        if placement.compute is None and not placement.is_serverless:
            return hardware_of(None, None, placement.instance_type)
        return hardware_of(self.survey, placement.compute, placement.instance_type)
