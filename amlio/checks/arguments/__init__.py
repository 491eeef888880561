"""Rules that compare a command with the argument parser of its script."""

from amlio.checks.arguments import rules  # noqa: F401
