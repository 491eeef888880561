"""A connection to a workspace in which each failed request becomes one clear error."""

from collections.abc import Iterator
from contextlib import contextmanager

from azure.ai.ml import MLClient

from amlio.backends.azure import failures, sdk
from amlio.diagnostics import AmlioError
from amlio.diagnostics.secrets import remember_environment
from amlio.workspace.locating import Workspace


@contextmanager
def session(workspace: Workspace, *, show_progress: bool = False) -> Iterator[MLClient]:
    remember_environment()
    with sdk.quiet(keep_progress=show_progress):
        client = sdk.connect(workspace, show_progress=show_progress)
        try:
            yield client
        except AmlioError:
            raise
        except Exception as error:
            if (wire := failures.wire_error(error)) is None:
                raise
            missing = failures.status_of(wire) == 404 and _is_missing(client, workspace)
            raise failures.explain(wire, workspace, workspace_missing=missing) from error


def _is_missing(client: MLClient, workspace: Workspace) -> bool:
    """Whether the workspace itself is missing. A 404 may also be about something in it."""
    try:
        client.workspaces.get(workspace.name)
    except Exception as error:
        return failures.status_of(error) == 404
    return False
