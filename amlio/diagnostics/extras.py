"""The optional parts of amlio, and how to get one that is missing."""

from importlib.util import find_spec
from typing import NamedTuple

from amlio.diagnostics.errors import AmlioError


class Extra(NamedTuple):
    purpose: str
    modules: tuple[str, ...]


EXTRAS = {
    "mount": Extra("the data runtime", ("mltable", "trustme")),
    "datasets": Extra(
        "the dataset layer",
        (
            *("av", "cloudpickle", "duckdb", "loky", "numpy", "obstore", "PIL", "pyarrow"),
            *("pycocotools", "simplejpeg", "sqlglot"),
        ),
    ),
    "ingest": Extra("support for databases and Airbyte", ("airbyte_protocol", "sqlalchemy")),
    "envs": Extra("support for solving and building environments", ("msgpack", "rattler", "uv")),
    "tracking": Extra("Optuna, for Bayesian sampling,", ("optuna",)),
    "ray": Extra("Ray", ("ray",)),
}


class MissingExtra(AmlioError, ImportError):
    pass


def missing_extra(name: str) -> MissingExtra | None:
    if all(map(find_spec, EXTRAS[name].modules)):
        return None
    hint = f'install the extra amlio[{name}]: in a clone, pip install ".[{name}]"'
    return MissingExtra(f"{EXTRAS[name].purpose} is not installed", hint)


def require_extra(name: str) -> None:
    if error := missing_extra(name):
        raise error
