"""Named rules: a file in, findings out."""

# Importing a module registers its rules.
from amlio.checks import (  # noqa: F401
    arguments,
    assets,
    bindings,
    command,
    component_files,
    components,
    compute,
    copies,
    engines,
    environments,
    file_or_folder,
    limits,
    loading,
    mltable_contents,
    mltables,
    names,
    overrides,
    paths,
    pipelines,
    ports,
    prefetch,
    references,
    scalars,
    schedules,
    scripts,
    settings,
    silencing,
    solved,
    step_order,
    step_ports,
    structure,
    sweeps,
    unexpanded,
    unloadable,
    uploads,
    workspace,
)
from amlio.checks.registry import RULES, Rule
from amlio.checks.runner import check

__all__ = ["RULES", "Rule", "check"]
