"""Turns a checked job into a Plan: a stock Azure ML job, its generated files, and their origins."""

from functools import reduce

from amlio.compiler import composite, passes, prologue, tables
from amlio.compiler.plan import Draft, Origin, Plan
from amlio.spec import CommandJob, CompositeJob, Job

__all__ = ["Origin", "Plan", "compile_job"]

_PASSES = (
    passes.write_variables_as_text,
    passes.apply_tuning,
    passes.drop_file_prefixes,
    tables.write_mltables,
    prologue.spread_copies,
    prologue.link_paths,
    prologue.run_preflight,
    prologue.export_variables,
    prologue.add_helpers,  # After the user's variables, since it adds to their PYTHONPATH.
    prologue.prepend,
    passes.drop_amlio_keys,
)


def compile_job(job: Job) -> Plan:
    """Pure: equal jobs give equal plans, and nothing of the user's is read or written."""
    if isinstance(job, CommandJob):
        draft = reduce(lambda draft, step: step(job, draft), _PASSES, Draft(job.document.data))
    elif isinstance(job, CompositeJob):
        draft = passes.drop_amlio_keys(job, composite.compile_steps(job, compile_job))
    else:
        draft = passes.drop_amlio_keys(job, Draft(job.document.data))
    return Plan(job, draft.data, draft.origins, draft.generated, draft.moved)
