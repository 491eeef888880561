"""How amlio says that something is wrong: findings, errors, and text that is safe to show."""

from amlio.diagnostics.errors import AmlioError, AzureError, InvalidJob, JobWarning, UsageError
from amlio.diagnostics.findings import Edit, Finding, Position, Route, Severity, Span, dotted
from amlio.diagnostics.secrets import redact, redact_data
from amlio.diagnostics.wording import closest, count, did_you_mean, one_of, printable, shown

__all__ = [
    "AmlioError",
    "AzureError",
    "Edit",
    "Finding",
    "InvalidJob",
    "JobWarning",
    "Position",
    "Route",
    "Severity",
    "Span",
    "UsageError",
    "closest",
    "count",
    "did_you_mean",
    "dotted",
    "one_of",
    "printable",
    "redact",
    "redact_data",
    "shown",
]
