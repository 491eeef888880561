"""Checks what amlio needs on this machine and on Azure."""

from collections.abc import Iterator
from typing import NamedTuple

from amlio.backends.choosing import BackendChoice
from amlio.diagnostics import AmlioError
from amlio.diagnostics.errors import not_signed_in
from amlio.diagnostics.extras import EXTRAS, missing_extra
from amlio.mounts.data_runtime import missing_fuse
from amlio.workspace.credentials import current_cloud, default_credential
from amlio.workspace.locating import NoWorkspace, Workspace

_CHOOSE = (
    "run `az configure --defaults group=GROUP workspace=NAME`, or pass -g, -w and --subscription"
)


class Check(NamedTuple):
    name: str
    found: str
    """What is said if there is no problem."""
    problem: AmlioError | None
    is_optional: bool = False


def checks(chosen: BackendChoice) -> Iterator[Check]:
    if not chosen.local:
        yield from _on_azure(chosen)
    for name, extra in EXTRAS.items():
        yield Check(
            f"extra {name}", f"{extra.purpose} is installed", missing_extra(name), is_optional=True
        )
    yield Check("FUSE", "local runs can mount", missing_fuse(), is_optional=True)


def _on_azure(chosen: BackendChoice) -> Iterator[Check]:
    try:
        workspace = chosen.find()
    except AmlioError as error:
        # Off Azure, waiting for a managed identity takes long, and there is nothing to use it on.
        yield _login(managed_identity=False)
        hint = _CHOOSE if isinstance(error, NoWorkspace) else error.hint
        yield Check("workspace", "", AmlioError(error.message, hint))
        return
    login = _login(managed_identity=True)
    yield login
    problem: AmlioError | None
    if login.problem:
        problem = AmlioError(f"{workspace} cannot be checked without a sign-in", "sign in first")
    else:
        problem = _problem_in_reaching(workspace)
    yield Check("workspace", f"{workspace} answers", problem)


def _login(*, managed_identity: bool) -> Check:
    problem = None
    try:
        credential = default_credential(managed_identity=managed_identity)
        credential.get_token(f"https://{current_cloud().management}/.default")
    except Exception as error:
        problem = not_signed_in(error)
    return Check("login", "you are signed in to Azure", problem)


def _problem_in_reaching(workspace: Workspace) -> AmlioError | None:
    from amlio.backends.azure.session import session

    try:
        with session(workspace) as client:
            client.workspaces.get(workspace.name)
    except AmlioError as error:
        return error
    return None
