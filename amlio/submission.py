"""Chooses the back end for a Plan."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from amlio.backends import Backend
from amlio.backends.azure.workspace import NoWorkspace, find_workspace
from amlio.compiler import Plan
from amlio.diagnostics import UsageError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec import Target


class Where(NamedTuple):
    subscription: str | None
    group: str | None
    workspace: str | None
    datastores: Mapping[str, Path]


def backend_for(plan: Plan, where: Where, reporter: Reporter, *, dry_run: bool = False) -> Backend:
    if plan.source.target is Target.LOCAL:
        from amlio.backends.local.backend import LocalBackend
        from amlio.backends.local.datastores import Datastores

        return LocalBackend(reporter, Datastores(where.datastores))
    if where.datastores:
        message = f"the folder for datastore {shown(min(where.datastores))} is for local runs only"
        raise UsageError(message, "add --local, or leave --datastore out")
    try:
        workspace = find_workspace(where.subscription, where.group, where.workspace)
    except NoWorkspace:
        if not dry_run:
            raise
        workspace = None
    from amlio.backends.azure.backend import AzureBackend

    return AzureBackend(reporter, workspace)
