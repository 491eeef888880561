"""All that is to be installed for a job: conda's packages, and then each run of pip."""

import hashlib
import json
import os
import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from amlio.environments.installed.stamps import digest
from amlio.environments.solving.answers import NoAnswer
from amlio.environments.solving.channels import conda_settings
from amlio.environments.solving.credentials import without_credentials, without_logins
from amlio.environments.solving.indexes import user_indexes

USUAL_PYTHON = "3.10"
"""The Python for files that name none. Azure ML's base images have it."""
_FORMAT = 1
_KEY_LENGTH = 20


class PipRun(NamedTuple):
    """One `pip install`. Its fields, in this order, are part of the cache's key."""

    lines: list[str]
    """As in a requirements file."""
    arguments: list[str]
    constraints: list[str]
    variables: Mapping[str, str]
    is_essential: bool = True
    """False where the image's build would go on after its failure."""
    attempt: int = 0
    """It runs only if so many just before it have failed, as the second in `a || b` does."""


@dataclass(frozen=True)
class Blueprint:
    source: str
    """What the user calls it, such as `conda.yml`."""
    channels: list[str]
    conda: list[str]
    pip: list[PipRun]
    files: Mapping[str, str] = field(default_factory=dict)
    """The user's files that pip reads, by their paths in the folder where it starts."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The environment variables that the job gets."""
    notes: list[str] = field(default_factory=list)
    """How it differs from what Azure ML would build."""

    @cached_property
    def key(self) -> str:
        """The name of its folder in the cache, which is equal for all that install the same.

        Logins are left out, since a weak password could be guessed from the digest.
        """
        files = {name: _digest_of_file(path) for name, path in self.files.items()}
        system = _FORMAT, sys.platform, platform.machine()
        deciding = system, self.channels, sorted(self.conda), self.pip, files, self._registries()
        text = json.dumps(deciding, indent=0, sort_keys=True)
        return digest([without_logins(text)])[:_KEY_LENGTH]

    def _registries(self) -> str:
        """Where the user's own settings send conda and pip."""
        try:
            conda = conda_settings()
            places: list[object] = [conda.alias, conda.groups, conda.mirrors, conda.former_aliases]
            if self.pip:
                pip = user_indexes()
                places += [pip.main, pip.extra, pip.links, pip.only_links]
        except NoAnswer:
            return "unreadable"  # The build fails, and says why.
        return without_credentials(json.dumps(places, indent=0, sort_keys=True))


def _digest_of_file(path: str) -> str:
    content = hashlib.sha256(b"program" if os.access(path, os.X_OK) else b"data")
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            content.update(block)
    return content.hexdigest()
