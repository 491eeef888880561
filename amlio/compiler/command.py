"""Compiles a command job, or a step that runs a command."""

from amlio.compiler import passes, precompiled, prefetch, prologue, tables
from amlio.compiler.draft import Draft
from amlio.compiler.plan import CommandPlan
from amlio.spec import CommandJob

_PASSES = (
    precompiled.read_earlier_prologue,
    passes.write_variables_as_text,
    passes.apply_tuning,
    passes.drop_file_prefixes,
    tables.generate_tables,
    prologue.spread_copies,
    prologue.link_paths,
    prologue.run_preflight,
    prefetch.start_prefetching,  # After the checks, and before a PATH that the user exports.
    prologue.export_variables,
    prologue.add_helpers,  # After the user's variables, since it adds to their PYTHONPATH.
    prologue.prepend,
    passes.drop_amlio_keys,
    passes.drop_anchor_holders,
)


def compile_command(job: CommandJob) -> CommandPlan:
    draft = Draft(job.document.data)
    for apply in _PASSES:
        draft = apply(job, draft)
    return CommandPlan(
        source=job,
        data=draft.data,
        origins=draft.origins,
        generated=draft.generated,
        moved=draft.moved,
        copies=draft.copies,
        links=draft.links,
    )
