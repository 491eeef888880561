"""Keeps a second run from writing over the outputs of the first without a word."""

import re
from collections.abc import Iterator

from amlio.diagnostics import Route, dotted
from amlio.syntax.trees import REMOVE, mapping_at, updated
from amlio.workspace.replies import Reply

_RUN_NAME = "${{name}}"
_NAMES_THE_RUN = re.compile(r"\$\{\{\s*name\s*\}\}")
_STEP_NAME = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A job spells these in one way, and the steps of a pipeline in others.
_ASSET_NAME_KEYS = ("assetName", "asset_name", "name")
_ASSET_VERSION_KEYS = ("assetVersion", "asset_version", "version")


def with_fresh_outputs(request: Reply, job_name: str) -> tuple[Reply, list[str]]:
    """The request without the places and versions of the earlier run, and notes for the user."""
    changes: dict[Route, object] = {}
    notes = []
    own_runs = _names_of_own_runs(request, job_name)
    for route, output in _outputs_of(request):
        if route == ("outputs", "default") and "/ExperimentRun/dcid." in output.get("uri", ""):
            changes[route] = REMOVE  # The run's logs, which Azure lists as an output.
            continue
        fresh = dict(output)
        if _is_azures_choice(fresh, route, job_name):
            del fresh["uri"]
        notes += _free_the_path(fresh, route, own_runs)
        notes += _free_the_asset(fresh, route, own_runs)
        changes[route] = fresh
    return updated(request, changes), notes


def _names_of_own_runs(request: Reply, job_name: str) -> str:
    """A pattern for the job's name, and for the names that Azure gives its steps or trials."""
    name = re.escape(job_name)
    if request["jobType"] == "Pipeline":
        return rf"(?:{name}|(?<=azureml[/_]){_STEP_NAME})"
    if request["jobType"] == "Sweep":
        return rf"{name}(?:_\d+)?"
    return name


def _outputs_of(job: Reply) -> Iterator[tuple[Route, Reply]]:
    """The outputs of a job or a pipeline component, and those of its steps."""
    holders: list[Route] = [(), *(("jobs", step) for step in mapping_at(job, "jobs"))]
    for holder in holders:
        for name, output in mapping_at(job, *holder, "outputs").items():
            if isinstance(output, dict):
                yield (*holder, "outputs", name), output


def _is_azures_choice(output: Reply, route: Route, job_name: str) -> bool:
    """Whether the output is in the very folder that Azure ML gives to one without a path."""
    default_folder = f"/datastores/workspaceblobstore/paths/azureml/{job_name}/{route[-1]}"
    path: str = output.get("uri", "")
    return path.rstrip("/").endswith(default_folder)


def _free_the_path(output: Reply, route: Route, own_runs: str) -> list[str]:
    """Takes the earlier run out of the output's path, in place. Returns the notes on it."""
    path = output.get("uri")
    if not path or _NAMES_THE_RUN.search(path):
        return []
    datastore, separator, folders = path.partition("/paths/")
    whole_folder = rf"(?<![^/]){own_runs}(?![^/])"
    fresh_folders = re.sub(whole_folder, _RUN_NAME, folders)
    if fresh_folders != folders:
        output["uri"] = datastore + separator + fresh_folders
        return [f"{dotted(route)} went to {path}; {_RUN_NAME} gives each run a folder of its own"]
    return [
        f"{dotted(route)} has the fixed path {path}, so a new run writes over the files there; "
        "change or remove `path` to keep them"
    ]


def _free_the_asset(output: Reply, route: Route, own_runs: str) -> list[str]:
    """Takes out the asset version that the run registered, in place. Returns the notes on it."""
    name_key = next((key for key in _ASSET_NAME_KEYS if key in output), "")
    versions = [output.pop(key) for key in _ASSET_VERSION_KEYS if key in output]
    name = output.get(name_key, "")
    if re.match(rf"azureml_{own_runs}_output_", name):
        del output[name_key]  # Azure made the name up.
        return []
    if not versions:
        return []
    return [
        f"{dotted(route)} was registered as {name}:{versions[0]}; "
        "`version` is left out, so that a new run registers a new version"
    ]


def fixed_in(component: Reply) -> Iterator[str]:
    """Notes on the outputs that a pipeline component fixes, which the job file does not show."""
    for route, output in _outputs_of(component):
        path = output.get("uri") or output.get("path")
        # A path that an input gives is as fixed as that input.
        if path and not _NAMES_THE_RUN.search(path) and not path.startswith("${{parent.outputs."):
            yield f"{dotted(route)} has the fixed path {path}, so a new run writes over its files"
        if version := output.get("version"):
            yield f"{dotted(route)} registers the fixed version {version}, which exists already"
