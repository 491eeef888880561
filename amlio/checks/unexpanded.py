"""Rules about placeholders that nothing fills in, such as `${{secrets.X}}` and `${X}`."""

import re
from collections.abc import Iterator

from amlio.checks.registry import WARNING, Problem, also, rule
from amlio.diagnostics import Route, shown
from amlio.diagnostics.secret_names import is_secret_name, is_suspect_name
from amlio.spec import CommandJob, Source, Target
from amlio.spec.spots import SpecFile, Spot
from amlio.syntax.secret_values import name_of
from amlio.syntax.trees import texts_in
from amlio.vocabulary import expressions
from amlio.vocabulary.locations import Local, Malformed
from amlio.vocabulary.placeholders import Placeholder, foreign_expressions, variable_placeholders
from amlio.vocabulary.settings import BY_VARIABLE

SECRETS_PAGE = "amlio's docs/secrets.md"
_KEY_VAULT_FIX = f"have the script read the secret from Key Vault; see {SECRETS_PAGE}"
_OR_KEY_VAULT = f"for a secret, use Key Vault: see {SECRETS_PAGE}"

_VARIABLES = "environment_variables"
# Where any text passes. In other places, such as a job's name, an expression breaks another rule.
_FREE_MAPPINGS = (_VARIABLES, "inputs", "search_space", "tags", "properties", "conf")
_FREE_KEYS = (
    *("display_name", "compute", "default_compute", "default_datastore", "image"),
    *("args", "program_arguments", "docker_args"),
)
_VALUE_KEYS = ("value", "default", "values")
_HOLDS_A_TEMPLATE = re.compile(
    r"(?i)(?:^|_)(?:template|format|fmt|pattern|regexp?|prompt|cmd|command|ps[0-4])$"
)
_EXPANDS_AGAIN = re.compile(r"\b(?:eval|envsubst|expandvars|(?:ba)?sh +-\w*c)\b")


def fix_for_expression(placeholder: Placeholder, name: str = "") -> str:
    """What to write for another service's expression. `name` is the key that it is the value of."""
    if _is_for_a_secret(placeholder, name):
        return _KEY_VAULT_FIX
    return f"write the value, or pass it with --set; {_OR_KEY_VAULT}"


def _is_for_a_secret(placeholder: Placeholder, name: str) -> bool:
    names = (name, placeholder.name)
    has_a_secrets_name = any(is_secret_name(each) or is_suspect_name(each) for each in names)
    return placeholder.is_from_a_secret_store or has_a_secrets_name


@rule("unexpanded-expression", WARNING)
def unexpanded_expression(file: SpecFile) -> Iterator[Problem]:
    """`${{secrets.X}}`, or another service's expression, reaches the job as plain text."""
    for route, text in texts_in(file.values):
        if "${{" in text and _takes_any_text(route, text):
            yield from _expression_problem(route, text)


@also("unexpanded-expression")
def expression_in_a_path(job: CommandJob) -> Iterator[Problem]:
    if job.step or job.target is Target.TEMPLATE:  # In other jobs it is a `malformed-path`.
        for source in _remote_inputs(job):
            yield from _expression_problem(source.route, source.text)


def _expression_problem(route: Route, text: str) -> Iterator[Problem]:
    if found := next(foreign_expressions(text), None):
        written = shown(text[slice(*found.span)])
        message = f"{written} reaches the job as plain text; it works only in {found.filler.value}"
        yield Problem(route, message, fix_for_expression(found, name_of(route)), within=found.span)


def _takes_any_text(route: Route, text: str) -> bool:
    """Whether any text is valid here, so that no other rule reports an expression in it."""
    keys = [key for key in route if isinstance(key, str)]
    if len(keys) > 2 and keys[-1] in _VALUE_KEYS and keys[-3] in _FREE_MAPPINGS:
        return True
    if len(keys) > 1 and keys[-2] in _FREE_MAPPINGS:
        return not _is_invalid_setting(keys[-1], text)
    if keys and keys[-1] in ("environment", "component", "trial"):
        return text.startswith("azureml:")  # Anything else is a path, or has an error of its own.
    return bool(keys) and keys[-1] in _FREE_KEYS


def _is_invalid_setting(name: str, text: str) -> bool:
    """Whether the rules about the data runtime's variables report this value."""
    return name in BY_VARIABLE and not BY_VARIABLE[name].accepts(text)


@rule("unexpanded-variable", WARNING)
def unexpanded_variable(file: SpecFile) -> Iterator[Problem]:
    """`${X}` in a variable, a storage path or a name reaches the job as plain text."""
    for route, text in texts_in(file.values):
        if route[-2:-1] != (_VARIABLES,):
            continue
        holder, name = Spot(file, route[:-2]), str(route[-1])
        found = _first_placeholder(text, name)
        if found is None or _is_invalid_setting(name, text) or _may_be_expanded(holder, name):
            continue
        if text.startswith("$(", found.span[0]) and found.name in holder.at(_VARIABLES).mapping:
            continue  # Kubernetes compute may fill in one variable from another in this way.
        fix = _fix_for_variable(holder, name, found)
        yield Problem(route, _stays_text(text, found, "a variable"), fix, within=found.span)


@also("unexpanded-variable")
def variable_in_a_path(job: CommandJob) -> Iterator[Problem]:
    destinations = [each.destination for each in job.outputs.values() if each.destination]
    for source in (*_remote_inputs(job), *filter(_is_remote, destinations)):
        if found := _first_placeholder(source.text):
            message = _stays_text(source.text, found, "a path")
            fix = "write the path out, or pass it with --set"
            if "?" in source.text[: found.span[0]]:  # It stands for a SAS.
                fix = f"read the data through a datastore or an identity; see {SECRETS_PAGE}"
            yield Problem(source.route, message, fix, within=found.span)


def _remote_inputs(job: CommandJob) -> list[Source]:
    return [source for port in job.data_inputs for source in port.sources if _is_remote(source)]


def _is_remote(source: Source) -> bool:
    """Whether it is a valid remote path. The rules about paths report placeholders in others."""
    return not isinstance(source.location, Local | Malformed)


def _first_placeholder(text: str, own_name: str = "") -> Placeholder | None:
    """The first `${X}` or the like. None if the text has a `${{...}}` with its own finding."""
    if any(foreign_expressions(text)):
        return None
    return next(iter(variable_placeholders(text, own_name)), None)


def _may_be_expanded(holder: Spot, name: str) -> bool:
    """Whether the job seems to fill in this variable's placeholders itself."""
    if _HOLDS_A_TEMPLATE.search(name):
        return True
    command = str(holder.mapping.get("command"))
    uses_it = re.search(rf"\$\{{?{re.escape(name)}\b", command)
    return bool(uses_it and _EXPANDS_AGAIN.search(command))


def _stays_text(text: str, placeholder: Placeholder, where: str) -> str:
    written = text[slice(*placeholder.span)]
    if written.startswith("${"):
        written = "${" + placeholder.name + "}"  # Its default may be a secret.
    return f"{shown(written)} reaches the job as plain text; Azure ML does not expand it in {where}"


def _fix_for_variable(holder: Spot, name: str, placeholder: Placeholder) -> str:
    if _is_for_a_secret(placeholder, name):
        return _KEY_VAULT_FIX
    for scope in ("inputs", "outputs"):
        if placeholder.name in holder.at(scope).mapping:
            return f"did you mean {shown(expressions.expression(scope, placeholder.name))}?"
    return f"pass the value with --set, or export the variable in the command; {_OR_KEY_VAULT}"
