"""`command()`: the SDK's function, behind amlio's checks and compiler."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import azure.ai.ml as sdk
from azure.ai.ml.entities import Command, Environment

from amlio.api import documents
from amlio.api.findings import refuse_unknown_keywords, warn
from amlio.api.guards import guard
from amlio.api.ports import Input
from amlio.api.values import plain, without_none
from amlio.backends.export import with_cached_files
from amlio.compiler import Plan
from amlio.prepare import prepare
from amlio.spec import Target
from amlio.spec.compute import Distribution
from amlio.vocabulary import expressions

_SDK_KEYWORDS = {*inspect.signature(sdk.command).parameters} - {"kwargs"}
# The SDK's `command` passes these on to the job although its signature does not name them.
_PASSED_ON = {"resources", "limits", "queue_settings", "base_path", "comment", "version"}
_OWN_KEYWORDS = ("profile", "settings", "preflight", "helpers", "ignore")
_SAME_IN_A_FILE = ("command", "code", "name", "experiment_name", "environment_variables")


def command(
    *,
    profile: str | None = None,
    settings: Mapping[str, object] | None = None,
    preflight: bool | None = None,
    helpers: bool | None = None,
    ignore: Sequence[str] | None = None,
    **kwargs: Any,
) -> Command:
    """Like `azure.ai.ml.command`, whose keywords it takes and whose `Command` it returns.

    The further keywords are the keys under `amlio` in a job file. An error raises `InvalidJob`,
    and a warning is a `JobWarning`.
    """
    refuse_unknown_keywords("command", kwargs, (*_SDK_KEYWORDS, *_PASSED_ON, *_OWN_KEYWORDS))
    inputs = _as_objects(kwargs.get("inputs"), Input)
    data = _job_file(kwargs, inputs)
    options = without_none(
        profile=profile, settings=settings, preflight=preflight, helpers=helpers, ignore=ignore
    )
    if options:
        data["amlio"] = options
    plan, findings = prepare(documents.document(data, kwargs.get("base_path")), Target.TEMPLATE)
    warn(findings)
    # Steps and sweeps lose what is assigned to a Command later, so all goes in as keywords.
    keywords = kwargs | _compiled_keywords(plan, kwargs, inputs)
    reported_rules = [finding.rule for finding in findings]
    return guard(sdk.command(**keywords), plan, [*(ignore or ()), *reported_rules])


def _as_objects(ports: Mapping[str, Any] | None, kind: type) -> dict[str, Any]:
    """The inputs or outputs, with an object for each that was given as a dict."""
    return {
        name: kind(**value) if isinstance(value, Mapping) else value
        for name, value in (ports or {}).items()
    }


def _job_file(kwargs: dict[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
    """The part of the job that rules and passes read. The rest goes to the SDK untouched."""
    outputs = _as_objects(kwargs.get("outputs"), sdk.Output)
    nodes = kwargs.get("instance_count") or _field(kwargs.get("resources"), "instance_count")
    size = kwargs.get("instance_type") or _field(kwargs.get("resources"), "instance_type")
    data = without_none(
        **{key: kwargs.get(key) for key in _SAME_IN_A_FILE},
        inputs={name: documents.input_fields(value) for name, value in inputs.items()},
        outputs={name: documents.output_fields(value) for name, value in outputs.items()},
        distribution=_distribution(kwargs.get("distribution")),
        resources=without_none(
            instance_count=nodes, instance_type=size, shm_size=kwargs.get("shm_size")
        ),
        limits=without_none(timeout=kwargs.get("timeout")),
    )
    if isinstance(environment := kwargs.get("environment"), str):
        data["environment"] = documents.asset_reference(environment)
    elif isinstance(environment, Environment) and environment.image and not environment.id:
        data["environment"] = without_none(
            image=environment.image, conda_file=environment.conda_file
        )
    if identity := kwargs.get("identity"):
        data["identity"] = {"type": plain(_field(identity, "type"))}
    return data


def _field(value: Any, name: str) -> Any:
    """A field of something that the SDK takes as an object or as a dict."""
    if isinstance(value, dict):
        return value.get(name)
    return getattr(value, name, None)


def _distribution(value: Any) -> dict[str, Any] | None:
    if value is None:
        return None
    kind = str(_field(value, "type") or _field(value, "distribution_type")).lower()
    counts = {key: _field(value, key) for key in Distribution.KEYS_BY_TYPE.get(kind, ())}
    return without_none(type=kind, **counts)


def _compiled_keywords(plan: Plan, kwargs: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The keywords for the SDK's `command` that the compiler has decided."""
    data = with_cached_files(plan)
    inputs = {}
    for name, fields in data["inputs"].items():
        if isinstance(fields, dict):
            inputs[name] = _sdk_data_input(fields, given.get(name))
        else:
            inputs[name] = _sdk_literal_input(given.get(name))
    keywords = {
        # `.sweep()` finds a reference only if it has no blanks inside.
        "command": _without_blanks(data["command"]),
        "inputs": inputs,
        "environment_variables": data.get("environment_variables"),
    }
    if isinstance(environment := kwargs.get("environment"), str):
        keywords["environment"] = documents.sdk_reference(environment)
    return keywords


def _sdk_data_input(fields: dict[str, Any], original: Any) -> sdk.Input:
    """The SDK's input for compiled fields, with those of the original that a job file lacks."""
    arguments = dict(fields)
    if fields.get("path"):
        arguments["path"] = documents.sdk_reference(fields["path"])
    for name in ("description", "optional"):
        arguments[name] = getattr(original, name, None)
    return sdk.Input(**arguments)


def _sdk_literal_input(value: Any) -> Any:
    if not isinstance(value, Input):
        return value
    names = ("type", "default", "optional", "min", "max", "enum", "description")
    return sdk.Input(**{name: getattr(value, name) for name in names})


def _without_blanks(text: str) -> str:
    return expressions.substitute(text, lambda found: expressions.expression(*found.target))
