"""Finds the secrets in a job's values and remembers them, so that no message shows them."""

from collections.abc import Callable
from typing import Any

from amlio.diagnostics import Route
from amlio.diagnostics.secret_forms import find_named_references
from amlio.diagnostics.secret_names import is_secret_name, is_worth_hiding
from amlio.diagnostics.secrets import remember, remember_those_in
from amlio.syntax.trees import scalars_in

_SHORTEST_IN_TEXT = 10  # No shorter text holds both a secret and what gives it away.


def name_of(route: Route) -> str:
    """The key that names a value, also in a list or in the long form `NAME: {value: ...}`."""
    keys = (key for key in reversed(route) if isinstance(key, str))
    return next((key for key in keys if key not in ("value", "default", "values")), "")


def remember_values(data: Any, written: Callable[[Route], str | None] = lambda _: None) -> None:
    """Hides the secrets in the data, also in the form in which `written` says the file has them."""
    values = [
        (route, name_of(route), str(value))
        for route, value in scalars_in(data)
        if value is not None and not isinstance(value, bool)
    ]
    passed_as_secrets: set[str] = set()
    for _, name, text in values:
        if len(text) >= _SHORTEST_IN_TEXT:
            remember_those_in(text)
        if "$" in text:
            named = f"{name}={text}" if is_secret_name(name) else text
            passed_as_secrets.update(find_named_references(named))
    for route, name, text in values:
        if is_worth_hiding("token" if name in passed_as_secrets else name, text):
            remember(text)
            if (source := written(route)) and source != text:
                remember(source.strip("\"'"))
