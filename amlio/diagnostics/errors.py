"""The failures that amlio reports without a traceback, each with its exit status."""

from collections.abc import Iterable

from amlio.diagnostics.findings import Finding, Position, Severity
from amlio.diagnostics.secrets import redact
from amlio.diagnostics.wording import printable


class AmlioError(Exception):
    """Something went wrong that the user can put right; `hint` says how."""

    exit_status = 1

    def __init__(self, message: str, hint: str = "") -> None:
        self.message, self.hint = redact(message), redact(hint)
        super().__init__(self.message, self.hint)

    def __str__(self) -> str:
        fix = f"\n  fix: {printable(self.hint)}" if self.hint else ""
        return printable(self.message) + fix


class UsageError(AmlioError):
    exit_status = 2


class AzureError(AmlioError):
    """Azure could not be reached, or refused."""

    exit_status = 3


class InternalError(AmlioError):
    """A fault in amlio itself, and not in the job."""

    exit_status = 70  # EX_SOFTWARE, of sysexits.h.


def message_of(error: Exception) -> str:
    """What went wrong, without the hint."""
    return error.message if isinstance(error, AmlioError) else str(error)


def with_its_fix(error: Exception) -> str:
    """What went wrong and any hint, on one line."""
    hint = error.hint if isinstance(error, AmlioError) else ""
    return "; ".join(filter(None, (message_of(error), hint)))


def not_signed_in(error: Exception) -> AzureError:
    """The error for a failed sign-in, with Azure's reason if one was tried and refused."""
    hint = "run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"
    # azure-identity's chain gives what each credential said only as text.
    for line in str(error).splitlines():
        if "AADSTS" in line or "Authentication failed" in line:
            return AzureError(f"could not sign in to Azure: {line.strip()[:300]}", hint)
    return AzureError("you are not signed in to Azure", hint)


class InvalidJob(AmlioError):
    """The job has an error, or a warning that is to stop it. Its text lists every finding."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(each.redacted()._replace(edit=None) for each in findings)
        errors = (each for each in self.findings if each.severity is Severity.ERROR)
        first = next(errors, self.findings[0])
        super().__init__(first.message, first.hint)
        self.args = (self.findings,)  # So that it survives pickling.

    @classmethod
    def at(cls, position: Position, rule: str, message: str, hint: str) -> "InvalidJob":
        return cls([Finding(position, Severity.ERROR, rule, message, hint)])

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class JobWarning(UserWarning):
    """A finding that does not stop the job, as the Python interface reports it."""
