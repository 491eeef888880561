"""What a process finds around it on a node: its command, variables, working folder and links."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from amlio import shell
from amlio.backends.local.invocation import Invocation
from amlio.backends.local.ranks import RANK_VARIABLE
from amlio.diagnostics import AmlioError, shown
from amlio.system.home import amlio_home
from amlio.vocabulary import expressions
from amlio.vocabulary.locations import DEFAULT_DATASTORE
from amlio.workspace.locating import Workspace

Values = Mapping[tuple[str, str], Path | str]
"""By scope and name: the path or URI of each data input and output."""
_LINKS_PREFIX = "amlio-"
_PATH_PREFIXES = {"inputs": "AZURE_ML_INPUT_", "outputs": "AZURE_ML_OUTPUT_"}
_OF_ANOTHER_JOB = ("AMLIO_INPUT_", "AMLIO_OUTPUT_", "AZUREML_PARAMETER_", *_PATH_PREFIXES.values())
"""Prefixes of variables that a job must not inherit, as when amlio itself runs in a job."""
_WORKSPACE_VARIABLES = (
    "AZUREML_ARM_SUBSCRIPTION",
    "AZUREML_ARM_RESOURCEGROUP",
    "AZUREML_ARM_WORKSPACE_NAME",
)
_LONGEST_VARIABLE = 30_000  # Characters. Linux starts no process with one of over 128 KB.


def job_macros(name: str) -> dict[str, str]:
    return dict(zip(expressions.JOB_MACROS, (name, DEFAULT_DATASTORE), strict=True))


def command_line(invocation: Invocation, name: str, values: Values) -> str:
    """The command with its expressions filled in.

    A literal is pasted in as Azure ML pastes it. A path is quoted to suit its place.
    """
    ports = {*values, *(("inputs", port) for port in invocation.inputs)}
    text = expressions.resolve_optional_blocks(invocation.command, lambda r: r.target in ports)
    places = shell.scan(expressions.mask(text, shell.HOLE, shell.FILLER)).places
    filled, macros = [], job_macros(name)
    for reference, place in zip(expressions.references(text), places, strict=False):
        if reference.target in values:
            filled.append((reference.span, shell.literal(str(values[reference.target]), place)))
        elif reference.scope == "inputs" and reference.name in invocation.inputs:
            filled.append((reference.span, str(invocation.inputs[reference.name].value)))
        elif reference.scope in macros:
            filled.append((reference.span, macros[reference.scope]))
    return expressions.splice(text, filled)


def environment(
    invocation: Invocation,
    name: str,
    values: Values,
    inherited: Mapping[str, str],
    context: Mapping[str, str],
) -> dict[str, str]:
    """The variables that all of a job's processes share.

    `context` has those that name its workspace, experiment, pipeline and MLflow run.
    """
    variables = {
        key: value
        for key, value in inherited.items()
        if not RANK_VARIABLE.fullmatch(key) and not key.startswith(_OF_ANOTHER_JOB)
    }
    variables |= {"PYTHONUNBUFFERED": "1", "AZUREML_RUN_ID": name, **context}
    paths = {_PATH_PREFIXES[side] + port: str(value) for (side, port), value in values.items()}
    variables |= {key.upper(): path for key, path in paths.items()} | paths
    for port in invocation.inputs.values():
        if not port.is_data and _fits_a_variable(text := str(port.value)):
            variables[f"AZUREML_PARAMETER_{port.name}"] = text
    return variables | invocation.variables


def context_variables(workspace: Workspace | None, experiment: str, root: str) -> dict[str, str]:
    """The variables that name the job's workspace, experiment and root job.

    Without a workspace, variables that the user has set stay, and the others say `local`.
    """
    parts = workspace or [os.environ.get(name, "local") for name in _WORKSPACE_VARIABLES]
    return dict(zip(_WORKSPACE_VARIABLES, parts, strict=True)) | {
        "AZUREML_ARM_PROJECT_NAME": experiment,
        "AZUREML_ROOT_RUN_ID": root,
    }


def _fits_a_variable(text: str) -> bool:
    return "\0" not in text and len(text) < _LONGEST_VARIABLE


@contextmanager
def plain_paths(values: Values) -> Iterator[Values]:
    """Replaces each path that has spaces or quotes by a temporary link whose path has none.

    A node's paths have none, so commands rely on that even inside `python -c`.
    """
    folders = {
        key: value if value.is_dir() else value.parent
        for key, value in values.items()
        if isinstance(value, Path)
    }
    awkward = {key: folder for key, folder in folders.items() if not shell.is_plain(str(folder))}
    if not awkward:
        yield values
        return
    with tempfile.TemporaryDirectory(prefix=_LINKS_PREFIX) as links:
        plain = dict(values)
        for key, folder in awkward.items():
            link = Path(links, "-".join(key))
            link.symlink_to(folder)
            plain[key] = link / Path(values[key]).relative_to(folder)
        yield plain


def check_link(path: Path) -> None:
    if path.exists() or (path.is_symlink() and not _is_a_jobs_data(path.readlink())):
        message = f"{shown(path)} exists on this machine, and a local run replaces nothing"
        raise AmlioError(message, "for this run, --set another path_on_compute")


@contextmanager
def links_removed(paths: list[Path]) -> Iterator[None]:
    """Removes the links that the job's command makes for `path_on_compute`, before and after."""
    made = {parent for path in paths for parent in path.parents if not parent.exists()}

    def remove() -> None:
        for path in paths:
            if path.is_symlink() and _is_a_jobs_data(path.readlink()):
                path.unlink()

    remove()  # What a killed run left.
    try:
        yield
    finally:
        remove()
        for folder in sorted(made, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def _is_a_jobs_data(target: Path) -> bool:
    in_plain_paths = str(target).startswith(os.path.join(tempfile.gettempdir(), _LINKS_PREFIX))
    return in_plain_paths or target.is_relative_to(amlio_home() / "jobs")
