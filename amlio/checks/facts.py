"""What rules can know only if someone has looked outside the files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from amlio.environments.contents import Contents, contents_of
from amlio.spec.assets import Environment
from amlio.spec.components import ComponentWithPorts

if TYPE_CHECKING:
    from amlio.environments.solving.solutions import Solutions


@dataclass(frozen=True)
class Facts:
    """Plain data: rules never ask for anything themselves. Offline, all of it is missing."""

    components: Mapping[str, ComponentWithPorts] = field(default_factory=dict)
    """Registered components, by the reference that a step has, such as `azureml:train:3`."""
    solutions: "Solutions | None" = None
    """What conda and pip would make of each environment."""

    def contents(self, environment: Environment) -> Contents:
        """What an environment holds: every package with its version, if all of it was solved."""
        contents = contents_of(environment)
        if self.solutions is None:
            return contents
        packages = self.solutions.of(contents).packages
        return contents if packages is None else contents.with_solved(packages)
