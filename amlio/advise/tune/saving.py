"""Puts the winning trial's settings into a job file."""

from pathlib import Path
from typing import Any

from amlio.advise.tune.search import Trial, fitting_profiles, tuned_variables
from amlio.compiler import CommandPlan
from amlio.diagnostics import Route
from amlio.spec import CommandJob
from amlio.spec.records import read_as
from amlio.syntax.document import load_document
from amlio.syntax.editing import edit_file
from amlio.syntax.trees import REMOVE
from amlio.vocabulary.settings import BY_VARIABLE, find_setting


def write_winner(path: Path, plan: CommandPlan, best: Trial) -> bool:
    """Afterwards the file compiles to the trial's settings. False if it already did."""
    job = read_as(CommandJob, load_document(path), plan.source.project, plan.source.target)
    varied = tuned_variables(plan)
    if best.name == "current" and not plan.source.document.overrides:
        return False
    changes: dict[Route, Any] = {
        ("environment_variables", n): REMOVE for n in job.variables if n in varied
    }
    for name in job.amlio.settings:
        if (setting := find_setting(name)) and setting.variable in varied:
            changes["amlio", "settings", name] = REMOVE
    fitting = {profile.name for profile in fitting_profiles(plan)}
    for port in job.data_inputs:
        if port.profile in fitting:
            changes[(*port.route, "profile")] = REMOVE
    if job.amlio.profile:
        changes["amlio", "profile"] = REMOVE
    if best.profile:
        # With one data input, the profile goes where a reader looks for it.
        holder = job.data_inputs[0].route if len(job.data_inputs) == 1 else ("amlio",)
        changes[(*holder, "profile")] = best.profile.name
    for variable, value in best.settings.items():
        if not best.profile or best.profile.variables.get(variable) != value:
            changes["amlio", "settings", BY_VARIABLE[variable].name] = _readable(variable, value)
    return edit_file(path, changes)


def _readable(variable: str, value: str) -> object:
    if not value.isdecimal():
        return {"true": True, "false": False}.get(value, value)
    for unit, size in (("MB", 2**20), ("KB", 2**10)) if variable.endswith("SIZE") else ():
        if int(value) and int(value) % size == 0:
            return f"{int(value) // size}{unit}"
    return int(value)
