"""Reads a registered component's definition, which the service spells in its own way."""

from collections.abc import Mapping
from typing import Any

from amlio.spec.assembly import command_job
from amlio.spec.command import CommandJob
from amlio.spec.components import PORT_DATA_TYPES, ComponentWithPorts
from amlio.spec.compute import Distribution
from amlio.spec.graph import Step
from amlio.spec.records import read_as
from amlio.spec.steps import component_class
from amlio.syntax.document import Document
from amlio.syntax.trees import mapping_at
from amlio.vocabulary.modes import LITERAL_TYPES

_TYPES_WITH_FIXED_PORTS = ("command", "pipeline", "parallel", "spark")
_MODES = {
    "readonlymount": "ro_mount",
    "readwritemount": "rw_mount",
    "evalmount": "eval_mount",
    "evaldownload": "eval_download",
}


def read_registered(definition: Mapping[str, Any], step: Step) -> ComponentWithPorts | None:
    """Reads a component's ports, nodes and processes. None if its ports are not fixed.

    It has no file, so all of it is reported where the step names it.
    """
    if "registered" not in step.resolved:
        step.resolved["registered"] = _read(definition, step)
    component: ComponentWithPorts | None = step.resolved["registered"]
    return component


def with_registered(job: CommandJob, definition: Mapping[str, Any]) -> CommandJob:
    """A step's job, with what its registered component adds."""
    step = job.step
    if step is None or not job.lacks_its_component:
        return job
    component = read_registered(definition, step)
    if component is None or component.TYPE != "command":
        return job
    if "as run" not in step.resolved:
        step.resolved["as run"] = command_job(step, component)
    whole: CommandJob = step.resolved["as run"]
    return whole


def _read(definition: Mapping[str, Any], step: Step) -> ComponentWithPorts | None:
    fields = dict(definition)
    kind = fields.get("type", "command")
    is_a_flow = any(key.startswith("flow") for key in fields) or "promptflow" in str(fields)
    if kind not in _TYPES_WITH_FIXED_PORTS or (kind == "parallel" and is_a_flow):
        return None
    data = _ports_and_nodes(fields)
    user = step.node
    document = Document(data, user.document.base, user.at(step.definition_key).position())
    component = read_as(component_class(data), document, user.project, user.target)
    return component if isinstance(component, ComponentWithPorts) else None


def as_a_file(definition: Mapping[str, Any]) -> dict[str, Any]:
    """The definition as a component file would have it, without a pipeline's steps."""
    fields = dict(definition)
    data = _only(fields, "name", "version", "display_name") | _ports_and_nodes(fields)
    data["is_deterministic"] = str(fields.get("is_deterministic")).lower() != "false"
    for name, port in data["inputs"].items():
        given = mapping_at(fields, "inputs", name)
        port |= _only(given, "default")
        if str(given.get("optional")).lower() != "true":
            port.pop("optional", None)
    for key in ("resources", "distribution"):
        for name, value in data.get(key, {}).items():
            if isinstance(value, str) and value.isdecimal():
                data[key][name] = int(value)
    data |= _only(fields, "command", "code", "environment", "environment_variables")
    if isinstance(data.get("environment"), str):
        data["environment"] = "azureml:" + data["environment"].removeprefix("azureml:")
    return data


def _ports_and_nodes(fields: dict[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = {"type": fields.get("type", "command")}
    for side in ("inputs", "outputs"):
        data[side] = {
            name: _port(mapping_at(fields, side, name)) for name in mapping_at(fields, side)
        }
    if resources := _only(mapping_at(fields, "resources"), "instance_count", "instance_type"):
        data["resources"] = resources
    if distribution := mapping_at(fields, "distribution"):
        framework = distribution.get("type") or distribution.get("distribution_type")
        own = _only(distribution, *Distribution.KEYS_BY_TYPE.get(str(framework).lower(), ()))
        data["distribution"] = {"type": str(framework).lower(), **own}
    return data


def _port(port: dict[str, Any]) -> dict[str, Any]:
    """A port in a file's spelling. The service writes `String` for `string`, "True" for true."""
    kind, mode = str(port.get("type")).lower(), str(port.get("mode")).lower()
    fields: dict[str, Any] = {}
    if kind in PORT_DATA_TYPES:
        fields = {"type": kind}
        if port.get("mode"):
            fields["mode"] = _MODES.get(mode, mode)
    elif kind in LITERAL_TYPES:
        fields = {"type": kind} | _only(port, "min", "max", "enum")
    if port.get("default") is not None or str(port.get("optional")).lower() == "true":
        fields["optional"] = True
    return fields


def _only(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: fields[key] for key in keys if fields.get(key) is not None}
