"""The passes that need nothing on the node."""

from dataclasses import replace

from amlio.compiler.draft import Change, Draft
from amlio.compiler.plan import Origin
from amlio.diagnostics import Route
from amlio.spec import CommandJob, Job
from amlio.spec.local_paths import Role
from amlio.spec.ports import COMPILED_INPUT_KEYS
from amlio.spec.records import Spec
from amlio.spec.shapes import Fault
from amlio.spec.tuning import tuning
from amlio.syntax.anchors import holds_anchors
from amlio.syntax.trees import REMOVE, mapping_at, updated, value_at
from amlio.vocabulary.settings import variable_text

VARIABLES = "environment_variables"


def write_variables_as_text(job: CommandJob, draft: Draft) -> Draft:
    """Turns each variable into text. The SDK would send `1` and `true` as number and boolean."""
    changes = []
    for name, value in job.variables.items():
        if not isinstance(value, str):
            route = (VARIABLES, name)
            changes.append(Change(route, variable_text(value), "written as text", job.at(*route)))
    return draft.with_changes(changes)


def apply_tuning(job: CommandJob, draft: Draft) -> Draft:
    """Sets the data runtime's variables from profiles and settings."""
    changes, unchanged = [], []
    for variable, choice in tuning(job).choices.items():
        route, value, source = (VARIABLES, variable), choice.value, job.at(*choice.route)
        if value is None:
            unchanged.append(Origin(route, None, choice.why, source))
        elif choice.route != route:
            changes.append(Change(route, value, choice.why, source))
        elif value != value_at(draft.data, route):
            changes.append(Change(route, value, "in the runtime's own unit", source))
        else:
            unchanged.append(Origin(route, value, f"as written under {VARIABLES}", source))
    return draft.with_changes(changes).with_origins(*unchanged)


def drop_file_prefixes(job: CommandJob, draft: Draft) -> Draft:
    """Turns `file:./data` into `./data`. The SDK would look for an asset called `file`."""
    changes, why = [], "without file:, which the SDK misreads"
    for local in job.local_paths:
        if local.role in (Role.CODE, Role.DATA) and value_at(draft.data, local.route) != local.path:
            changes.append(Change(local.route, local.path, why, job.at(*local.route)))
    return draft.with_changes(changes)


def drop_amlio_keys(job: Job, draft: Draft) -> Draft:
    ours: list[Route] = [("amlio",)] if "amlio" in draft.data else []
    for port in job.data_inputs:
        fields = mapping_at(draft.data, *port.route)
        ours += [(*port.route, key) for key in COMPILED_INPUT_KEYS if key in fields]
    return replace(draft, data=updated(draft.data, dict.fromkeys(ours, REMOVE)))


def drop_anchor_holders(job: Job, draft: Draft) -> Draft:
    return draft.with_changes(anchor_holder_removals(job))


def anchor_holder_removals(spec: Spec) -> list[Change]:
    """The changes that remove keys such as `x-defaults: &defaults`, which the SDK refuses."""
    return [
        Change(each.route, REMOVE, "it only holds YAML anchors", spec.at(*each.route))
        for each in spec.file.mismatches
        if each.fault is Fault.UNKNOWN_KEY and holds_anchors(spec.document, each.route)
    ]
