"""Names for what `spec` refuses before there is a job to check. These cannot be silenced."""

from amlio.checks.registry import ERROR, RULES, Rule

_SUMMARIES = {
    "unreadable-file": "The file does not exist or cannot be read.",
    "file-encoding": "The file is not UTF-8 or UTF-16 text.",
    "file-limit": "The file is too large, too deeply nested, or has too many aliases.",
    "yaml-syntax": "The file is not one valid YAML document.",
    "not-a-job": "The file is empty, or is not a mapping of keys.",
    "project-config": "`[tool.amlio]` in pyproject.toml has a mistake.",
    "invalid-override": "A `--set` names no place in the job, or would drop an input's data.",
}
RULES.update({name: Rule(name, ERROR, summary) for name, summary in _SUMMARIES.items()})
