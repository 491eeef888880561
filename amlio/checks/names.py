"""Rules about the names of computes, datastores and assets that a script was meant to fill in."""

import re
from collections.abc import Iterator

from amlio.checks.registry import Problem, also
from amlio.diagnostics import Route, shown
from amlio.spec.spots import SpecFile
from amlio.syntax.trees import texts_in

_ASSET_KEYS = ("environment", "component", "trial")
_PLAIN_NAME_KEYS = ("compute", "default_compute", "datastore", "default_datastore", "image")
# The keys of these mappings are the user's own, so a `compute` among them names nothing.
_PORTS = ("inputs", "outputs")
_FREE_MAPPINGS = {"environment_variables", "tags", "properties", "conf", "conda_file", "values"}

# No name holds any of these characters, so they need not look like a variable as other text must.
_PLACEHOLDER = re.compile(
    r"\$\{[^{}]*\}|\$\([^()]*\)|\$[A-Za-z_]\w*|%[A-Za-z_]\w*%|#\{[^{}]*\}#?|\{\{[^{}]*\}\}"
)
_EMPTY_PARTS = {
    "name": re.compile(
        r"^\s*$|^azureml:\s*(?:[:@]|$)"
        r"|/(?:environments|components|data|models|computes)/(?:/|$)"
    ),
    "registry": re.compile(r"^azureml://registries//"),
    "version": re.compile(r"^azureml:[^/]+[:@]$|/(?:versions|labels)/$"),
}
# `invalid-environment` reports an environment of this form.
_ENVIRONMENT_WITHOUT_VERSION = re.compile(r"azureml:(?!AzureML-)[^:@/]*[:@]?")


def _names_in(file: SpecFile) -> Iterator[tuple[Route, str]]:
    """Each text that names a compute, a datastore, an image, an environment or a component."""
    for route, text in texts_in(file.values):
        if route[-1] in _ASSET_KEYS:
            is_a_name = text.startswith("azureml:")  # Other text is a path, or has its own error.
            if route[-1] == "environment" and _ENVIRONMENT_WITHOUT_VERSION.fullmatch(text):
                continue
        else:
            is_a_name = route[-1] in _PLAIN_NAME_KEYS
        if is_a_name and not _is_the_users_own(route):
            yield route, text


def _is_the_users_own(route: Route) -> bool:
    is_a_port = len(route) > 1 and route[-2] in (*_PORTS, "search_space")
    return is_a_port or not _FREE_MAPPINGS.isdisjoint(route)


@also("unexpanded-variable")
def variable_in_a_name(file: SpecFile) -> Iterator[Problem]:
    for route, text in _names_in(file):
        found = _PLACEHOLDER.search(text)
        if found and "${{" not in text:  # That is a binding, or an `unexpanded-expression`.
            message = f"{shown(found[0])} stays plain text; Azure ML does not expand it in a name"
            fix = "write the name out, or pass it with --set"
            yield Problem(route, message, fix, within=found.span())


@also("invalid-name")
def name_with_an_empty_part(file: SpecFile) -> Iterator[Problem]:
    for route, text in _names_in(file):
        part = next((part for part, form in _EMPTY_PARTS.items() if form.search(text)), None)
        if part is not None:
            message = f"the {part} in {shown(text)} is empty"
            fix = "write it out; if a script fills it in, check that its variable is set"
            yield Problem(route, message, fix, is_doubtful=True)
