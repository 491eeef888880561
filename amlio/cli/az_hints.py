"""What to write in place of the commands and flags of `az ml job` that amlio does not have."""

from collections.abc import Sequence
from itertools import takewhile

_PREFIXES = ("az", "ml", "job")
_LEFT_TO_AZ = ("update", "archive", "restore", "connect-ssh", "show-services")
_SAVE_AS = "`amlio pull NAME` writes a submitted job to a file"
_ARCHIVED = "amlio lists no archived jobs; use `az ml job list` for them"
_FLAG_HINTS = {
    ("submit", "--skip-validation"): (
        "amlio always checks the files; --no-check-workspace skips asking the workspace,"
        " and `# amlio: ignore[RULE]` silences one finding"
    ),
    ("submit", "--save-as"): _SAVE_AS,
    ("submit", "-a"): _SAVE_AS,
    ("cancel", "--no-wait"): "leave it out; amlio does not wait for an Azure job to end",
    ("list", "-p"): "write --parent-job-name",
    ("list", "--include-archived"): _ARCHIVED,
    ("list", "--archived-only"): _ARCHIVED,
}


def command_hint(words: Sequence[str]) -> str | None:
    """The fix for a line whose first word is one of az's, or None."""
    prefix = list(takewhile(lambda word: word in _PREFIXES, words))
    verb = words[len(prefix)] if len(words) > len(prefix) else None
    if verb in _LEFT_TO_AZ:
        return f"use `az ml job {verb}`, which works on the jobs that amlio submits"
    if not prefix:
        return None
    if "job" not in prefix:
        return "amlio replaces `az ml job`, as in `amlio create -f job.yml`; use az for the rest"
    example = verb if verb and verb.isalpha() else "create"
    return f"amlio replaces all of `az ml job`, so write `amlio {example} ...`"


def flag_hint(command: str | None, flag: str) -> str | None:
    """The fix for a flag that az has in this command, or None."""
    return _FLAG_HINTS.get((command or "", flag))
