"""Registers the rules that are broken while a file is read, before there is a job to check.

The errors cannot be silenced, since there is then no job to go on with.
"""

from amlio.checks.registry import ERROR, RULES, WARNING, Rule

_ERRORS = {
    "unreadable-file": "The file does not exist or cannot be read.",
    "file-encoding": "The file is not UTF-8 or UTF-16 text.",
    "file-limit": "The file is too large, too deeply nested, or has too many aliases.",
    "yaml-syntax": "The file is not one valid YAML document.",
    "not-a-job": "The file is empty, or is not a mapping of keys.",
    "project-config": "`[tool.amlio]` in pyproject.toml has a mistake.",
    "invalid-override": "A `--set` or a values file cannot be applied, or drops an input's data.",
}
_WARNINGS = {
    "unclear-override": "A `null`, `{}` or empty key in a values file may not do what you mean.",
    "ambiguous-path": "A path in a values file could start at that file's folder or at the job's.",
}
RULES.update({name: Rule(name, WARNING, summary) for name, summary in _WARNINGS.items()})
RULES.update({name: Rule(name, ERROR, summary) for name, summary in _ERRORS.items()})
