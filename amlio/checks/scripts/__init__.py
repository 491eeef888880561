"""Rules about the scripts that a command runs."""

# Importing a module registers its rules.
from amlio.checks.scripts import (  # noqa: F401
    gpus,
    identity,
    line_ends,
    local_imports,
    metrics,
    packages,
    starts,
    syntax,
    variables,
    versions,
)
