"""What rules can know only if someone has looked outside the files."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from amlio.environments.contents import Contents, contents_of
from amlio.spec.assets import Environment
from amlio.spec.components import ComponentWithPorts


@dataclass(frozen=True)
class Facts:
    """Plain data: rules never ask for anything themselves. Offline, all of it is missing."""

    components: Mapping[str, ComponentWithPorts] = field(default_factory=dict)
    """Registered components, by the reference that a step has, such as `azureml:train:3`."""

    def contents(self, environment: Environment) -> Contents:
        """What an environment holds."""
        return contents_of(environment)
