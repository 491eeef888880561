"""Translates the parameters of a search space, which Azure writes as lists or as calls."""

import ast
import re
from typing import Any

_DISTRIBUTION_ARGUMENTS = {
    "randint": ("upper",),
    **dict.fromkeys(("uniform", "loguniform"), ("min_value", "max_value")),
    **dict.fromkeys(("quniform", "qloguniform"), ("min_value", "max_value", "q")),
    **dict.fromkeys(("normal", "lognormal"), ("mu", "sigma")),
    **dict.fromkeys(("qnormal", "qlognormal"), ("mu", "sigma", "q")),
}
_CALL = re.compile(r"(?P<kind>[a-z]+)\((?P<arguments>.*)\)", re.DOTALL)


def as_parameter(value: Any) -> Any:
    """Translates a sweep's `[type, arguments]`. An option of a choice may hold more of them."""
    match value:
        case ["choice", [list(options)]]:
            return {"type": "choice", "values": [_option(option) for option in options]}
        case [str(kind), list(arguments)] if kind in _DISTRIBUTION_ARGUMENTS:
            names = _DISTRIBUTION_ARGUMENTS[kind]
            return {"type": kind} | dict(zip(names, arguments, strict=False))
    return value


def _option(option: Any) -> Any:
    if isinstance(option, dict):
        return {name: as_parameter(value) for name, value in option.items()}
    return option


def as_automl_parameter(value: Any) -> Any:
    """Translates an AutoML step's distribution, which is text such as `uniform(0.1,0.5)`."""
    call = _CALL.fullmatch(value) if isinstance(value, str) else None
    if call is None or call["kind"] not in ("choice", *_DISTRIBUTION_ARGUMENTS):
        return value
    try:
        arguments = ast.literal_eval(f"[{call['arguments']}]")
    except (ValueError, SyntaxError):
        return value
    if call["kind"] == "choice":
        return {"type": "choice", "values": arguments}
    return as_parameter([call["kind"], arguments])
