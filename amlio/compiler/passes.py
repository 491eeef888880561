"""The passes that need nothing on the node."""

from dataclasses import replace

from amlio.compiler.plan import Change, Draft, Origin
from amlio.diagnostics import Route
from amlio.spec import CommandJob, Job
from amlio.spec.local_paths import Role
from amlio.spec.ports import AMLIO_INPUT_KEYS
from amlio.spec.shapes import Fault
from amlio.spec.tuning import tuning
from amlio.syntax.anchors import holds_anchors
from amlio.syntax.trees import REMOVE, updated, value_at
from amlio.vocabulary.settings import variable_text

_VARIABLES = "environment_variables"


def write_variables_as_text(job: CommandJob, draft: Draft) -> Draft:
    """The SDK would send `1` and `true` as JSON's number and boolean."""
    return draft.changed(
        [
            Change((_VARIABLES, name), variable_text(value), "written as text", (_VARIABLES, name))
            for name, value in job.variables.items()
            if not isinstance(value, str)
        ]
    )


def apply_tuning(job: CommandJob, draft: Draft) -> Draft:
    changes, unset = [], []
    for variable, (value, why, source) in tuning(job).choices.items():
        route = (_VARIABLES, variable)
        if value is None:
            unset.append(Origin(route, None, why, source))
        elif source != route:
            changes.append(Change(route, value, why, source))
        elif value != value_at(draft.data, route):
            changes.append(Change(route, value, "in the runtime's own unit", source))
        else:
            unset.append(Origin(route, value, "as written under environment_variables", source))
    return draft.changed(changes).noted(unset)


def drop_file_prefixes(job: CommandJob, draft: Draft) -> Draft:
    """`file:./data` is documented, but the SDK looks it up as an asset called `file`."""
    return draft.changed(
        [
            Change(local.route, local.path, "without file:, which the SDK misreads", local.route)
            for local in job.local_paths
            if local.role in (Role.CODE, Role.DATA)
            and value_at(draft.data, local.route) != local.path
        ]
    )


def drop_amlio_keys(job: Job, draft: Draft) -> Draft:
    ours: list[Route] = [("amlio",)] if "amlio" in draft.data else []
    for port in job.data_inputs:
        left = value_at(draft.data, port.route) or ()
        ours += [
            (*port.route, key) for key in (*AMLIO_INPUT_KEYS, "path_on_compute") if key in left
        ]
    unknown = (each.route for each in job.file.mismatches if each.fault is Fault.UNKNOWN_KEY)
    holders = [
        Change(route, REMOVE, "it only holds YAML anchors", route)
        for route in unknown
        if holds_anchors(job.document, route)
    ]
    return replace(draft, data=updated(draft.data, dict.fromkeys(ours, REMOVE))).changed(holders)
