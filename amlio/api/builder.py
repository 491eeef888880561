"""`command()`: the SDK's function, behind amlio's checks and compiler."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import azure.ai.ml as sdk
from azure.ai.ml.entities import Command

from amlio.api import documents
from amlio.api.documents import without_none
from amlio.api.findings import warn
from amlio.api.guards import guard
from amlio.api.ports import Input
from amlio.backends.export import with_cached_files
from amlio.compiler import Plan
from amlio.diagnostics import did_you_mean
from amlio.prepare import prepare
from amlio.spec import Target
from amlio.spec.compute import Distribution
from amlio.vocabulary import expressions

_SDK_KEYWORDS = {*inspect.signature(sdk.command).parameters} - {"kwargs"}
# The SDK's `command` passes these on to the job although its signature does not name them.
_PASSED_ON = {"resources", "limits", "queue_settings", "base_path", "comment", "version"}
_OWN_KEYWORDS = ("profile", "settings", "preflight", "helpers", "ignore")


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
    for keyword in kwargs.keys() - _SDK_KEYWORDS - _PASSED_ON:  # The SDK would drop it.
        hint = did_you_mean(keyword, (*_SDK_KEYWORDS, *_OWN_KEYWORDS))
        raise TypeError(f"command() has no keyword {keyword!r}" + (f"; {hint}" if hint else ""))
    inputs = {
        name: Input(**value) if isinstance(value, Mapping) else value
        for name, value in (kwargs.get("inputs") or {}).items()
    }
    options = without_none(
        profile=profile, settings=settings, preflight=preflight, helpers=helpers, ignore=ignore
    )
    data = _job_file(kwargs, inputs) | without_none(amlio=options or None)
    plan, findings = prepare(documents.document(data, kwargs.get("base_path")), Target.TEMPLATE)
    warn(findings)
    # What is assigned to a Command afterwards is lost in steps and sweeps, so it is built once.
    job = sdk.command(**kwargs | _compiled_keywords(plan, kwargs, inputs))
    return guard(job, plan, [*(ignore or ()), *(finding.rule for finding in findings)])


def _job_file(kwargs: dict[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
    """The part of the job that rules and passes read. The rest goes to the SDK untouched."""
    outputs = {
        name: sdk.Output(**value) if isinstance(value, Mapping) else value
        for name, value in (kwargs.get("outputs") or {}).items()
    }
    environment, identity = kwargs.get("environment"), kwargs.get("identity")
    nodes = kwargs.get("instance_count") or _field(kwargs.get("resources"), "instance_count")
    same = ("command", "code", "name", "experiment_name", "environment_variables")
    return without_none(
        **{key: kwargs.get(key) for key in same},
        environment=documents.environment_reference(environment)
        if isinstance(environment, str)
        else None,
        inputs={name: documents.input_fields(value) for name, value in inputs.items()},
        outputs={name: documents.output_fields(value) for name, value in outputs.items()},
        distribution=_distribution(kwargs.get("distribution")),
        resources=without_none(instance_count=nodes, shm_size=kwargs.get("shm_size")),
        limits=without_none(timeout=kwargs.get("timeout")),
        identity=identity and {"type": _field(identity, "type")},
    )


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else getattr(value, name, None)


def _distribution(value: Any) -> dict[str, Any] | None:
    if value is None:
        return None
    kind = str(_field(value, "type") or _field(value, "distribution_type")).lower()
    return without_none(
        type=kind, **{k: _field(value, k) for k in Distribution.KEYS_BY_TYPE.get(kind, ())}
    )


def _compiled_keywords(plan: Plan, kwargs: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    data = with_cached_files(plan)
    inputs = {}
    for name, fields in data["inputs"].items():
        original = given.get(name)
        if not isinstance(fields, dict):
            inputs[name] = _stock_literal(original)
            continue
        extras = {key: getattr(original, key, None) for key in ("description", "optional")}
        path = fields.get("path") and documents.sdk_reference(fields["path"])
        arguments: dict[str, Any] = fields | extras | {"path": path}
        inputs[name] = sdk.Input(**arguments)
    keywords = {
        # `.sweep()` finds a reference only if it has no blanks inside.
        "command": _without_blanks(data["command"]),
        "inputs": inputs,
        "environment_variables": data.get("environment_variables"),
    }
    if isinstance(environment := kwargs.get("environment"), str):
        keywords["environment"] = documents.sdk_reference(environment)
    return keywords


def _stock_literal(value: Any) -> Any:
    if not isinstance(value, Input):
        return value
    names = ("type", "default", "optional", "min", "max", "enum", "description")
    return sdk.Input(**{name: getattr(value, name) for name in names})


def _without_blanks(text: str) -> str:
    return expressions.substitute(text, lambda found: expressions.expression(*found.target))
