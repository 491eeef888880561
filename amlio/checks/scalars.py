"""Rules about single values: what YAML makes of them, and secrets among them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from amlio.checks.registry import WARNING, Problem, also, rule
from amlio.checks.unexpanded import SECRETS_PAGE
from amlio.diagnostics import Route, shown
from amlio.diagnostics.secret_forms import find_named_values, find_secrets
from amlio.diagnostics.secret_names import (
    is_secret_name,
    is_suspect_name,
    is_template,
    looks_random,
    suits,
)
from amlio.spec import CommandJob
from amlio.spec.assets import Asset
from amlio.spec.spots import SpecFile
from amlio.syntax.secret_values import name_of
from amlio.syntax.trees import texts_in
from amlio.vocabulary.settings import BY_VARIABLE, variable_text

_SECRET_FIX = f"replace it, and use Key Vault, a datastore or an identity; see {SECRETS_PAGE}"
_NOT_A_SECRET = re.compile(r"\$|[<\[{/.]|https?://|azureml:|.*\s|(?i:true|false|none)$")
_SHORTEST_SECRET = 8


def _free_values(job: CommandJob) -> Iterator[tuple[Route, Any]]:
    """Values that reach the job as text, whatever YAML takes them for."""
    for name, value in job.variables.items():
        if name not in BY_VARIABLE:
            yield ("environment_variables", name), value
    for port in job.inputs.values():
        yield ((*port.route, "value") if port.fields else port.route), port.value
    for output in job.outputs.values():
        yield (*output.route, "version"), output.fields.get("version")


def _changes(route: Route, written: str, value: Any) -> bool:
    """Whether YAML's reading of the written text loses something that was probably meant."""
    if isinstance(value, bool):
        return written.lower() not in ("true", "false")
    if written == str(value):
        return False
    if isinstance(value, int):
        return re.match(r"[-+]?0\d|.*:", written) is not None
    # 0.50 is a rate and loses nothing; 3.10 is a version.
    is_version = re.search(r"(?i)ver|tag|release|rev|python|cuda", str(route[-1]))
    loses_zero = re.fullmatch(r"\d+\.\d+0" if is_version else r"[1-9]\d*\.10", written)
    return ":" in written or loses_zero is not None


@rule("yaml-changes-value", WARNING)
def yaml_changes_value(job: CommandJob) -> Iterator[Problem]:
    """YAML reads unquoted text as something else: `no` as false, `1.10` as 1.1, `010` as 8."""
    for route, value in _free_values(job):
        yield from _if_changed(job.file, route, value)


@also("yaml-changes-value")
def yaml_changes_a_version(asset: Asset) -> Iterator[Problem]:
    version = asset.at("version")
    return _if_changed(version.file, version.route, version.value)


def _if_changed(file: SpecFile, route: Route, value: Any) -> Iterator[Problem]:
    if not isinstance(value, int | float):
        return
    written = file.document.written(file.as_written(route))
    if written and _changes(route, written, value):
        arrives = str(value) if route[0] == "inputs" else variable_text(value)
        message, quoted = f"YAML reads {shown(written)} as {arrives}", json.dumps(written)
        fix = f"write {quoted} to keep it as it is, or {variable_text(value)} if that is meant"
        # `flag: yes` may well mean true, so only numbers are quoted unasked.
        yield Problem(route, message, fix, replacement=None if isinstance(value, bool) else quoted)


def _could_be_secret(name: str, value: str) -> bool:
    if is_template(value):
        return False
    if (is_secret_name(name) or is_suspect_name(name)) and suits(name, value):
        return True
    return (
        is_secret_name(name) and len(value) >= _SHORTEST_SECRET and not _NOT_A_SECRET.match(value)
    )


@rule("secret", WARNING)
def secret(file: SpecFile) -> Iterator[Problem]:
    """The file holds a key, password or signature, which anyone who can see the job can read."""
    for route, text in texts_in(file.document.data):
        if len(text) < _SHORTEST_SECRET:
            continue
        name = name_of(route)
        if found := min(find_secrets(text), key=lambda each: each.span, default=None):
            message = f"{found.what} would be stored in clear text with the job"
            yield Problem(route, message, _SECRET_FIX, within=found.span)
        elif _could_be_secret(name, text):
            message = f"{shown(name)} looks like a secret, and would be stored with the job"
            yield Problem(route, message, _SECRET_FIX, key=True)
        else:
            for inner_name, span in find_named_values(text):
                value = text[slice(*span)]
                # Other values may be prose, where a word after `token:` is just a word.
                is_clear = name == "command" or looks_random(value.partition("&")[0])
                if is_clear and _could_be_secret(inner_name, value):
                    message = "this looks like a secret, and would be stored with the job"
                    yield Problem(route, message, _SECRET_FIX, within=span)
