"""Rules that need the workspace's answers. They run with `--online`, and in `submit`."""

from amlio.checks.workspace import computes, data, existence, identities  # noqa: F401
