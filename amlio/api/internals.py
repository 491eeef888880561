"""The SDK's private names. Each is looked up when it is needed, since a release may move it."""

from importlib import import_module
from typing import Any

import azure.ai.ml as sdk

from amlio.diagnostics import AmlioError

_PIPELINE_BUILDER = "azure.ai.ml.dsl._pipeline_component_builder"


def private(owner: object, name: str) -> Any:
    """A private attribute of one of the SDK's objects."""
    try:
        return getattr(owner, name)
    except AttributeError as error:
        raise _moved(f"{type(owner).__name__}.{name}") from error


def is_inside_pipeline() -> bool:
    """Whether a `@dsl.pipeline` function is running."""
    try:
        is_inside = import_module(_PIPELINE_BUILDER)._is_inside_dsl_pipeline_func
    except (ImportError, AttributeError) as error:
        raise _moved(f"{_PIPELINE_BUILDER}._is_inside_dsl_pipeline_func") from error
    return bool(is_inside())


def _moved(name: str) -> AmlioError:
    return AmlioError(
        f"amlio needs {name} for this, and azure-ai-ml {sdk.__version__} does not have it",
        "upgrade amlio, or install an earlier azure-ai-ml, or write the job as a file",
    )
