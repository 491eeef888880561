"""Rules about conda files, requirements and Dockerfiles."""

# Importing a module registers its rules.
from amlio.checks.environments import (  # noqa: F401
    conda_files,
    docker,
    packages,
    pins,
    requirements,
)
