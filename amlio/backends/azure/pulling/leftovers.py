"""Names what stays compiled in a pulled job, and the changes that it would hide or not survive."""

import re
from collections.abc import Iterator

from amlio.backends.azure.pulling.prologues import exported_by, is_surely_amlios, statements_of
from amlio.backends.azure.pulling.restoring import variable_holders
from amlio.backends.azure.pulling.sections import Section
from amlio.diagnostics import Route, dotted
from amlio.syntax.trees import mapping_at, texts_in
from amlio.vocabulary.settings import BY_VARIABLE


def in_command(holder: Section) -> Iterator[str]:
    """A note on the shell line that amlio added to a job's, trial's or component's command."""
    command = holder.get("command") or ""
    statements = statements_of(command)
    effects = []
    if variables := exported_by(statements):
        effects.append(f"exports {', '.join(variables)} over any value in `environment_variables`")
    for statement in statements:
        match statement.words:
            case ["amlio_pick", kind, name, *_]:
                effects.append(
                    f"picks among the inputs {name}_{kind}_N, for this number of {kind}s "
                    "and this type of distribution only"
                )
            case ["amlio_prefetch", _, _, _, _, name, *_]:
                effects.append(
                    f"prefetches {name}, for this mode, cache and number of nodes and "
                    "processes only"
                )
            case ["amlio_link", _, link]:
                effects.append(f"makes the link {link}")
            case ["amlio_space", _]:
                effects.append("runs the preflight checks")
            case ["export", assignment] if assignment.startswith("AMLIO_DISTRIBUTION="):
                effects.append("sets up amlio_runtime, for this type of distribution only")
    if not effects:
        return
    if is_surely_amlios(command):
        advice = "loses all of this; for such changes, edit the original job file"
    else:  # The user may have written the exports, and then has no other file to edit.
        advice = "needs the same line"
    yield (
        f"the command starts with a shell line that {'; '.join(effects)}. "
        f"Another command or component {advice}"
    )


def in_settings(job: Section) -> Iterator[str]:
    """Notes on the data runtime's settings that would win over a new profile."""
    ours = mapping_at(job, "amlio")
    if "profile" in ours:
        yield (
            f"Azure ML does not record which input had the profile {ours['profile']}, so it is "
            "`amlio.profile`, which replaces an input's; change it with --profile"
        )
    if "settings" in ours:
        yield (
            f"amlio.settings has {', '.join(ours['settings'])}, which no profile changes; "
            "before you use another profile, remove those that came from the old one"
        )
    for holder in variable_holders(job):
        if names := _runtime_variables(job, holder):
            yield (
                f"{dotted(holder)} has {names}, which no profile or setting changes; "
                "set these variables themselves, or remove them first"
            )


def in_nested_steps(component: Section) -> Iterator[str]:
    """Notes on the settings of a pipeline component's steps, which no job file can change."""
    for holder in variable_holders(component):
        if holder[0] == "jobs" and (names := _runtime_variables(component, holder)):
            yield f"{dotted(holder)} has {names}; to change these, edit the original job file"


def _runtime_variables(job: Section, holder: Route) -> str:
    return ", ".join(name for name in mapping_at(job, *holder) if name in BY_VARIABLE)


def unread_inputs(pipeline: Section) -> Iterator[str]:
    """Notes on the inputs whose replicas, `paths` or value the compiler gave to the steps."""
    if "jobs" not in pipeline:
        return
    texts = "\n".join(text for _, text in texts_in(pipeline))
    for name in mapping_at(pipeline, "inputs"):
        if not re.search(rf"\binputs\.{re.escape(name)}(?![\w-])", texts):
            yield (
                f"no step reads inputs.{name}, so a change to it has no effect; "
                "change what the steps have in its place, or edit the original job file"
            )
