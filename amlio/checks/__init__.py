"""Named rules: a file in, findings out."""

# Importing a module registers its rules.
from amlio.checks import (  # noqa: F401
    assets,
    bindings,
    command,
    components,
    compute,
    copies,
    engines,
    limits,
    loading,
    mltable_contents,
    mltables,
    overrides,
    paths,
    pipelines,
    ports,
    references,
    scalars,
    schedules,
    settings,
    silencing,
    structure,
    sweeps,
    unloadable,
)
from amlio.checks.registry import RULES, Rule
from amlio.checks.runner import check

__all__ = ["RULES", "Rule", "check"]
