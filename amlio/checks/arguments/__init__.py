"""Rules that hold a command against the parser of its script."""

from amlio.checks.arguments import rules  # noqa: F401
