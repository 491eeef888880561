"""Chooses between Azure and this machine."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from amlio.backends import Backend, Jobs, is_generated_name
from amlio.backends.local.catalog import Catalog
from amlio.compiler import Plan
from amlio.diagnostics import AmlioError, UsageError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec import Target
from amlio.workspace.locating import NoWorkspace, Workspace, find_workspace

MOST_AT_ONCE = 256
"""The most steps or trials that a local job may run at once."""


class BackendChoice(NamedTuple):
    """What the user's flags say about where a job, or its data, is."""

    local: bool
    subscription: str | None
    group: str | None
    workspace: str | None
    datastores: Mapping[str, Path]
    assets: Mapping[str, Path] = {}

    @property
    def names_azure(self) -> bool:
        return not self.local and bool(self.subscription or self.group or self.workspace)

    def find(self) -> Workspace:
        return find_workspace(self.subscription, self.group, self.workspace)

    def find_if_chosen(self) -> Workspace | None:
        """The workspace, or None with --local or if no workspace is named anywhere."""
        try:
            return None if self.local else self.find()
        except NoWorkspace:
            if self.names_azure:
                raise
            return None

    def find_for_a_local_run(self) -> Workspace | None:
        """The workspace, or None if it is not named in full: a local run can do without."""
        try:
            return self.find()
        except UsageError:
            return None


class LocalChoices(NamedTuple):
    """How a job is rehearsed on this machine."""

    detach: bool = False
    preempt_after: float | None = None
    env: str | None = None
    parallel: int | None = None
    reuse: bool = False


def backend_for(
    plan: Plan,
    chosen: BackendChoice,
    local: LocalChoices,
    catalog: Catalog,
    reporter: Reporter,
    *,
    dry_run: bool = False,
    check_workspace: bool = True,
) -> Backend:
    if plan.source.target is Target.LOCAL:
        from amlio.backends.local.backend import LocalBackend
        from amlio.backends.local.datastores import Datastores
        from amlio.backends.local.options import RunOptions
        from amlio.backends.local.pythons import Pythons
        from amlio.backends.local.workspace import LocalWorkspace

        pythons = Pythons(local.env, catalog)
        local_workspace = LocalWorkspace(Datastores(chosen.datastores), catalog, pythons)
        options = RunOptions(
            preempt_after=local.preempt_after,
            detached=local.detach,
            workspace=chosen.find_for_a_local_run(),
            parallel=local.parallel or 1,
            reuse=local.reuse,
        )
        return LocalBackend(reporter, local_workspace, options)
    _refuse_local_flags(chosen, local)
    workspace = chosen.find_if_chosen() if dry_run else chosen.find()
    from amlio.backends.azure.backend import AzureBackend

    return AzureBackend(reporter, workspace, compare_copies=check_workspace)


def catalog_for(folder: Path, chosen: BackendChoice, reporter: Reporter) -> Catalog:
    """The named assets that a local run of a job in `folder` can use."""
    return Catalog(folder, chosen.assets, chosen.find_for_a_local_run, reporter)


def _refuse_local_flags(chosen: BackendChoice, local: LocalChoices) -> None:
    is_given = {
        "--datastore": bool(chosen.datastores),
        "--asset": bool(chosen.assets),
        "--preempt-after": local.preempt_after is not None,
        "--env": local.env is not None,
        "--parallel": local.parallel is not None,
        "--reuse": local.reuse,
    }
    for flag, given in is_given.items():
        if given:
            raise UsageError(f"{flag} is for local runs only", "add --local, or leave it out")


def jobs_for(name: str | None, chosen: BackendChoice, reporter: Reporter) -> Jobs:
    """The back end that has the job. A local job's name means that job, unless flags name Azure."""
    from amlio.backends.local.jobs import JobFolder
    from amlio.backends.local.lifecycle import LocalJobs

    if name == "":
        raise AmlioError("the job's name is empty", "give a name that `amlio list` shows")
    if name is not None and not chosen.names_azure and JobFolder(name).exists:
        _note_a_possible_namesake(name, chosen, reporter)
        return LocalJobs(reporter)
    workspace = chosen.find_if_chosen()
    if workspace is None:
        return LocalJobs(reporter)
    from amlio.backends.azure.lifecycle import AzureJobs

    return AzureJobs(reporter, workspace)


def _note_a_possible_namesake(name: str, chosen: BackendChoice, reporter: Reporter) -> None:
    """Says that the local job was chosen, if the workspace may have a job of the same name."""
    if chosen.local or is_generated_name(name):
        return
    if workspace := chosen.find_for_a_local_run():
        reporter.note(
            f"this is the local job {shown(name)}; "
            f"for an Azure job of that name, add -w {workspace.name}"
        )
