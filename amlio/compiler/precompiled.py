"""Recovers the replicas, shards and links of an already compiled job from its command."""

from dataclasses import replace

from amlio.compiler.draft import Draft
from amlio.compiler.plan import Copies, Link
from amlio.spec import CommandJob
from amlio.spec.earlier_prologue import prologue_calls


def read_earlier_prologue(job: CommandJob, draft: Draft) -> Draft:
    """Adds the copies and links that the command, as it was given, already asks the node for."""
    copies, links = list(draft.copies), list(draft.links)
    for call in prologue_calls(job, "amlio_pick"):
        kind, name, *_ = call.arguments
        copies.append(Copies(name, kind, tuple(port.name for port in call.inputs)))
    for call in prologue_calls(job, "amlio_link"):
        _, link_path, *_ = call.arguments
        links.append(Link(link_path, call.inputs[0].route))
    return replace(draft, copies=tuple(copies), links=tuple(links))
