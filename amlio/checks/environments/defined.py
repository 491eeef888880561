"""What the rules about environments share."""

import re

from amlio.environments.contents import NOTHING_KNOWN, Contents, contents_of
from amlio.environments.markers import holds
from amlio.environments.requirements import INDEX_OPTIONS, Requirement
from amlio.spec.assets import Environment

_MAIN_CHANNELS = ("conda-forge", "defaults", "anaconda", "nodefaults", "pytorch", "nvidia")
# Such an index holds PyTorch's builds for one device, and nothing under a name of its own.
_OF_PYTORCH = re.compile(r"/whl/(nightly/)?(cpu|cu\d+|rocm[\d.]+|torch_stable\.html)/?$")


def defined_by(environment: Environment) -> Contents:
    """What an environment installs. It is empty for a reference, whose file is checked apart."""
    return contents_of(environment) if environment.fields else NOTHING_KNOWN


def is_unsure(contents: Contents, requirement: Requirement) -> bool:
    """Whether the build may pass even though this cannot be installed."""
    is_conditional = holds(requirement.marker, contents.python) is None
    return is_conditional or requirement.run in contents.installs.unsure_runs


def is_skipped(contents: Contents, requirement: Requirement) -> bool:
    """Whether the requirement's marker rules it out on a Linux node with this Python."""
    return holds(requirement.marker, contents.python) is False


def uses_other_registries(contents: Contents) -> bool:
    """Whether a name may mean something else than on PyPI and conda's main channels."""
    if contents.docker and re.search(r"pip3?[. ]conf", contents.docker.text):
        return True
    indexes = (each.value for each in contents.installs.pip_options if each.name in INDEX_OPTIONS)
    if not all(map(_OF_PYTORCH.search, indexes)):
        return True
    return any(each not in _MAIN_CHANNELS for each in contents.channels)
