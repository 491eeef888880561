"""What rules can know only if someone has looked outside the files."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from amlio.spec.components import ComponentWithPorts


@dataclass(frozen=True)
class Facts:
    """Plain data: rules never ask for anything themselves. Offline, all of it is missing."""

    components: Mapping[str, ComponentWithPorts] = field(default_factory=dict)
    """Registered components, by the reference that a step has, such as `azureml:train:3`."""
