"""Check, tune, rehearse and submit Azure ML jobs.

The public Python interface is `__all__`, here and in `amlio.datasets`. All else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from amlio.api.builder import command
    from amlio.api.ports import Input, Output
    from amlio.api.submission import submit
    from amlio.backends import JobResult
    from amlio.diagnostics import AmlioError, AzureError, InvalidJob, JobWarning

__version__ = "0.1.0"
__all__ = [
    "AmlioError",
    "AzureError",
    "Input",
    "InvalidJob",
    "JobResult",
    "JobWarning",
    "Output",
    "command",
    "submit",
]

# Loaded on first use: the SDK takes seconds to import, and the command line rarely needs it.
_MODULE_OF = {
    "Input": "amlio.api.ports",
    "JobResult": "amlio.backends",
    "Output": "amlio.api.ports",
    "command": "amlio.api.builder",
    "submit": "amlio.api.submission",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'amlio' has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF.get(name, "amlio.diagnostics")), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
