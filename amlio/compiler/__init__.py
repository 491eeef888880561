"""Turns a checked job into a Plan: a plain Azure ML job, its generated files, and their origins."""

from amlio.compiler.command import compile_command
from amlio.compiler.composite import compile_composite
from amlio.compiler.draft import Draft
from amlio.compiler.passes import drop_amlio_keys, drop_anchor_holders
from amlio.compiler.plan import CommandPlan, Origin, Plan
from amlio.spec import CommandJob, CompositeJob, Job

__all__ = ["CommandPlan", "Origin", "Plan", "compile_job"]


def compile_job(job: Job) -> Plan:
    """Compiles a job. Equal jobs give equal plans, and no file is written."""
    if isinstance(job, CommandJob):
        return compile_command(job)
    if isinstance(job, CompositeJob):
        return compile_composite(job)
    draft = drop_amlio_keys(job, Draft(job.document.data))
    draft = drop_anchor_holders(job, draft)
    return Plan(source=job, data=draft.data, origins=draft.origins, generated={})
