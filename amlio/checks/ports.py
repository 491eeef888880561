"""Rules about inputs and outputs: their names, types and modes."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from amlio.checks.overrides import at_its_removal
from amlio.checks.registry import ERROR, WARNING, Problem, also, rule
from amlio.diagnostics import one_of, shown
from amlio.spec import CommandJob, CompositeJob, Input, Job, Output, Target
from amlio.spec.ports import PATH_KEYS
from amlio.spec.shapes import is_bound
from amlio.spec.steps import Node
from amlio.vocabulary import expressions, locations
from amlio.vocabulary.modes import DATA_TYPES, EVAL_MODES, INPUT_MODES, MODEL_TYPES, OUTPUT_MODES
from amlio.vocabulary.settings import parse_size

RESOURCE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,254}")
PORT_NAME = re.compile(rf"{expressions.NAME.pattern}(\.{expressions.NAME.pattern})*")
_ASSET_NAME = re.compile(r"[A-Za-z0-9_-]{1,255}")
_ASSET_VERSION = re.compile(r"\w[\w.+-]{0,254}", re.ASCII)


@rule("invalid-name", ERROR, essential=True)
def invalid_name(job: Job) -> Iterator[Problem]:
    """The name of a job, experiment, input, output, asset or variable has a forbidden character."""
    for key, name in ("name", job.name), ("experiment_name", job.experiment_name):
        if name is not None and not RESOURCE_NAME.fullmatch(name):
            fix = "use up to 255 letters, digits, - and _, starting with a letter or digit"
            message = f"{shown(name)} cannot be the job's `{key}`"
            yield Problem(job.at(key), message, fix, is_doubtful=_may_pass(job, key, name))


def _may_pass(job: Job, key: str, name: str) -> bool:
    """Whether the job may run although this name has a forbidden character."""
    may_have_spaces = job.type == "pipeline" and key == "experiment_name"  # As Microsoft's do.
    if may_have_spaces and RESOURCE_NAME.fullmatch(name.replace(" ", "_")):
        return True
    is_plain_folder_name = re.fullmatch(r"\w[\w .-]{0,200}", name) is not None
    return job.target is Target.LOCAL and isinstance(job, CompositeJob) and is_plain_folder_name


@also("invalid-name")
def invalid_port_name(job: Node) -> Iterator[Problem]:
    ports: list[Input | Output] = [*job.inputs.values(), *job.outputs.values()]
    for port in ports:
        if not isinstance(port.route[-1], str):
            message = f"YAML reads this name as {shown(port.name)}, not as text"
            yield Problem(port.route, message, "choose another name, or quote it", key=True)
        elif not PORT_NAME.fullmatch(port.name) or ("." in port.name and not _may_group(job)):
            better = re.sub(r"\W|^(?=\d)", "_", port.name, flags=re.ASCII)
            message = f"{shown(port.name)} is not a valid name: use letters, digits and _"
            yield Problem(port.route, message, f"rename it to {shown(better)}", key=True)
    for output in job.outputs.values():
        name, version = output.asset_name, output.asset_version
        if name is not None and not is_bound(name) and not _ASSET_NAME.fullmatch(name):
            message = f"{shown(name)} cannot be an asset's name"
            yield Problem((*output.route, "name"), message, "use letters, digits, - and _")
        if version is not None and not is_bound(version) and not _ASSET_VERSION.fullmatch(version):
            message = f"{shown(version)} cannot be an asset's version"
            yield Problem((*output.route, "version"), message, "use a number, such as 1")


def _may_group(node: Node) -> bool:
    """Whether it is a pipeline, whose inputs may be members of a group, as in `data.train`."""
    return node.fields.get("type") == "pipeline"


@also("invalid-name")
def invalid_variable_name(job: CommandJob) -> Iterator[Problem]:
    for name, value in job.variables.items():
        exported = isinstance(value, str) and any(map(job.port, expressions.references(value)))
        if not re.fullmatch(expressions.NAME if exported else "[^=\0]+", str(name)):
            message = f"{shown(name)} cannot be a variable's name"
            yield Problem(
                ("environment_variables", name), message, "use letters, digits and _", key=True
            )


@rule("invalid-mode", ERROR)
def invalid_mode(job: CommandJob) -> Iterator[Problem]:
    """An input or output has a `mode` that its `type` does not support."""
    for port in job.data_inputs:
        if port.mode == "rw_mount" and job.is_from_python and port.path_key != "paths":
            # The SDK refuses it in YAML only.
            message = f"input {shown(port.name)} is an rw_mount, which is documented for outputs"
            fix = "use ro_mount, and write to an output with the same path"
            yield Problem((*port.route, "mode"), message, fix, is_doubtful=True)
        elif port.path_key != "paths":
            yield from _mode_problems(port, "input", INPUT_MODES)
    for output in job.outputs.values():
        yield from _mode_problems(output, "output", OUTPUT_MODES)


def _mode_problems(
    port: Input | Output, side: str, table: dict[str, tuple[str, ...]]
) -> Iterator[Problem]:
    if port.type and port.mode and port.mode not in table[port.type]:
        fix = f"use {one_of(table[port.type])}"
        if port.mode in table["mltable"]:
            fix += ", or `type: mltable`"
        message = f"the {port.type} {side} {shown(port.name)} cannot have the mode {port.mode}"
        yield Problem((*port.route, "mode"), message, fix)


@rule("missing-path", ERROR, essential=True)
def missing_path(job: CommandJob) -> Iterator[Problem]:
    """A data input has no `path`, or an empty one."""
    reported = {
        each.route[1]
        for each in job.file.mismatches
        if each.route[:1] == ("inputs",) and each.route[2:]
    }
    for port in job.data_inputs:
        if port.path_key is None:
            if job.target is not Target.TEMPLATE and port.route[1] not in reported:
                message = f"input {shown(port.name)} has no `path`"
                problem = Problem(port.route, message, "add `path: ./data`, or a URI", key=True)
                yield at_its_removal(problem, job.file, (*port.route, "path"))
        elif port.fields[port.path_key] == []:
            message = f"`{port.path_key}` of input {shown(port.name)} is empty"
            yield Problem((*port.route, port.path_key), message, "list at least one path")
        for source in port.sources:
            if not source.text.strip():
                yield Problem(source.route, "the path is empty", "name a file, a folder or a URI")


@rule("several-paths", ERROR, essential=True)
def several_paths(job: CommandJob) -> Iterator[Problem]:
    """An input has more than one of `path`, `replicas`, `shards` and `paths`."""
    for port in job.data_inputs:
        keys = [key for key in PATH_KEYS if key in port.fields]
        if len(keys) > 1:
            message = f"input {shown(port.name)} has both `{keys[0]}` and `{keys[1]}`"
            fix = f"keep one: `{keys[1]}` takes the place of `{keys[0]}`"
            yield Problem((*port.route, keys[0]), message, fix, key=True)


@rule("paths-need-mltable", ERROR, essential=True)
def paths_need_mltable(job: CommandJob) -> Iterator[Problem]:
    """`paths` is on an input that is not an `mltable` in `eval_mount` or `eval_download` mode."""
    for port in job.data_inputs:
        if port.path_key != "paths":
            continue
        if port.type not in ("mltable", None):
            message = f"`paths` is for mltable inputs, and {shown(port.name)} is a {port.type}"
            fix = "write `type: mltable`, or give one `path`"
            yield Problem((*port.route, "paths"), message, fix, key=True)
        elif port.mode not in (*EVAL_MODES, None):
            message = f"with the mode {port.mode}, the job would not get the files in `paths`"
            yield Problem((*port.route, "mode"), message, f"use {one_of(EVAL_MODES)}")


@rule("path-on-compute", ERROR, essential=True)
def path_on_compute(job: CommandJob) -> Iterator[Problem]:
    """A `path_on_compute` is relative or taken, or its input has no single path on the node."""
    taken: dict[PurePosixPath, str] = {}
    for port in job.data_inputs:
        if (text := port.path_on_compute) is None:
            continue
        route, path = (*port.route, "path_on_compute"), PurePosixPath(text)
        instead = f"remove it and use {expressions.expression('inputs', port.name)}"
        if port.has_copies:
            message = f"ranks on one node may read different {port.path_key}, so one path cannot do"
            yield Problem(route, message, instead)
        elif port.mode == "direct":
            yield Problem(route, "a direct input is a URI, with no path on the node", instead)
        elif not path.is_absolute() or not path.name or re.search(r"[\0\n]|\$\{\{", text):
            yield Problem(route, f"{shown(text)} is not an absolute path", "write /data/NAME")
        elif overlap := next((each for each in (path, *path.parents) if each in taken), None):
            yield Problem(
                route, f"input {shown(taken[overlap])} is already there", "choose another path"
            )
        taken[path] = port.name


@rule("output-asset", ERROR)
def output_asset(job: CommandJob) -> Iterator[Problem]:
    """An output has a version but no name, or two register the same version."""
    seen: dict[tuple[bool, str, str], str] = {}
    for output in job.outputs.values():
        if output.asset_version is None:
            continue
        route = (*output.route, "version")
        if "name" not in output.fields:
            yield Problem(route, "a version needs an asset to belong to", "add `name: ASSET`")
        elif output.asset_name:
            asset = (output.type in MODEL_TYPES, output.asset_name, output.asset_version)
            if (other := seen.setdefault(asset, output.name)) != output.name:
                message = f"output {shown(other)} registers the same name and version"
                yield Problem(route, message, "give one of them another name")


@rule("invalid-expect", ERROR)
def invalid_expect(job: CommandJob) -> Iterator[Problem]:
    """`expect.size` is not a size."""
    for port in job.data_inputs:
        size = port.expect.size if port.expect else None
        if isinstance(size, str | int | float) and not _is_size(size):
            route = (*port.route, "expect", "size")
            yield Problem(route, f"{shown(size)} is not a size", "write one such as 500GB or 2TB")


def _is_size(value: object) -> bool:
    try:
        return parse_size(value) >= 0
    except ValueError:
        return False


@rule("uri-as-literal", WARNING)
def uri_as_literal(job: CommandJob) -> Iterator[Problem]:
    """A data URI is given as a plain string, so nothing is mounted."""
    for port in job.inputs.values():
        if not isinstance(port.value, str):
            continue
        if port.name == "type" and port.value in DATA_TYPES:
            message = "this declares a text input called 'type'"
            yield Problem(
                port.route, message, "indent it, with `path`, under an input's name", key=True
            )
        elif _is_a_data_uri(port.value):
            message = f"input {shown(port.name)} is plain text, so nothing is mounted"
            fix = "write {type: uri_folder, path: URI}; add `mode: direct` to pass only the URI"
            yield Problem(port.route, message, fix)


def _is_a_data_uri(text: str) -> bool:
    if not re.match(r"(azureml|wasbs?|abfss?):", text):
        return False
    return isinstance(locations.parse(text), locations.Datastore | locations.Blob | locations.Asset)
