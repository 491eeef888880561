"""The formats in which `validate` reports."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from amlio import __version__
from amlio.checks import RULES
from amlio.checks.files import Report
from amlio.checks.runner import SkippedRule
from amlio.cli.render import print_findings, print_json, print_utf8
from amlio.diagnostics import Finding, Position, printable

NOTHING_FOUND = (
    "found no job, component, environment, data asset or schedule, so nothing was checked;"
    " name a file to have it checked"
)
_GITHUB_TEXT = {"%": "%25"}
_GITHUB_PROPERTY = _GITHUB_TEXT | {":": "%3A", ",": "%2C"}
_PIPELINES_TEXT = {"%": "%AZP25"}
_PIPELINES_PROPERTY = _PIPELINES_TEXT | {";": "%3B", "]": "%5D"}


def _escaped(text: str, escapes: Mapping[str, str]) -> str:
    return printable(text).translate({ord(old): new for old, new in escapes.items()})


def _sentence(finding: Finding) -> str:
    return f"{finding.message} (fix: {finding.hint})"


def _findings_in_files(report: Report) -> list[Finding]:
    """The findings for a CI system, which can show one only in a file.

    A finding in an option such as `--set` moves to the top of the job that the option changes.
    """
    findings = []
    for finding in report.findings:
        at, job = finding.position, report.checked_file.get(finding)
        if job and at.file.startswith("--") and not os.path.lexists(at.file):
            message = f"in {at.file} {at.source_line}: {finding.message}"
            finding = finding._replace(position=Position(str(job)), message=message)
        findings.append(finding)
    return findings


def _in_repository(file: str) -> str:
    """In GitHub Actions, the file's path from its repository's root, where GitHub looks for it.

    Anywhere else, and for a place that is no file of the checkout, the name stays as it is.
    """
    if not os.environ.get("GITHUB_WORKSPACE") or not os.path.lexists(file):
        return file
    workspace = Path(os.environ["GITHUB_WORKSPACE"]).resolve()
    path = Path(os.path.realpath(file))
    if not path.is_relative_to(workspace):
        return file
    # The checkout may be a folder of the workspace. A repository further in is a submodule.
    folders = (folder for folder in reversed(path.parents) if folder.is_relative_to(workspace))
    root = next((folder for folder in folders if os.path.exists(folder / ".git")), workspace)
    return path.relative_to(root).as_posix()


def _github(finding: Finding) -> str:
    at = finding.position
    file = _escaped(_in_repository(at.file), _GITHUB_PROPERTY)
    place = f"file={file},line={at.line},col={at.column},endColumn={at.column + at.width - 1}"
    text = _escaped(_sentence(finding), _GITHUB_TEXT)
    return f"::{finding.severity.value} {place},title={finding.rule}::{text}\n"


def _azure_pipelines(finding: Finding) -> str:
    at = finding.position
    file = _escaped(at.file, _PIPELINES_PROPERTY)
    place = f"sourcepath={file};linenumber={at.line};columnnumber={at.column}"
    properties = f"type={finding.severity.value};{place};code={finding.rule};"
    return f"##vso[task.logissue {properties}]{_escaped(_sentence(finding), _PIPELINES_TEXT)}\n"


def _skip_sentence(skipped: SkippedRule) -> str:
    return f"skipped {skipped.rule}: {skipped.reason}"


def _github_lines(report: Report) -> Iterator[str]:
    yield from map(_github, _findings_in_files(report))
    if report.found_nothing:
        yield f"::warning title=amlio::{NOTHING_FOUND}\n"
    for each in report.skipped:
        yield f"::notice title={each.rule}::{_escaped(_skip_sentence(each), _GITHUB_TEXT)}\n"


def _azure_pipelines_lines(report: Report) -> Iterator[str]:
    yield from map(_azure_pipelines, _findings_in_files(report))
    if report.found_nothing:
        yield f"##vso[task.logissue type=warning;]{NOTHING_FOUND}\n"
    for each in report.skipped:  # Azure Pipelines has no level below a warning.
        text = _escaped(_skip_sentence(each), _PIPELINES_TEXT)
        yield f"##vso[task.logissue type=warning;code={each.rule};]{text}\n"


def _sarif(report: Report) -> dict[str, object]:
    names = sorted({finding.rule for finding in report.findings})
    rules = [
        {
            "id": name,
            "shortDescription": {"text": RULES[name].summary},
            "defaultConfiguration": {"level": RULES[name].severity.value},
        }
        for name in names
    ]
    run: dict[str, object] = {
        "tool": {"driver": {"name": "amlio", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [
            _sarif_result(each, names.index(each.rule)) for each in _findings_in_files(report)
        ],
    }
    if report.skipped:
        notes = [
            {"level": "note", "message": _sarif_message(_skip_sentence(each))}
            for each in report.skipped
        ]
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": notes}]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _sarif_message(text: str) -> dict[str, str]:
    """A message for SARIF, in which `[text](address)` would be a link unless it is escaped."""
    return {"text": text.replace("](", "\\](")}


def _sarif_result(finding: Finding, rule_index: int) -> dict[str, object]:
    at = finding.position
    path = Path(_in_repository(at.file))
    if path.is_relative_to(Path.cwd()):  # Code scanning matches paths from the repository's root.
        path = path.relative_to(Path.cwd())
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    region = {"startLine": at.line, "startColumn": at.column, "endColumn": at.column + at.width}
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity.value,
        "message": _sarif_message(_sentence(finding)),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    }


def _json(report: Report) -> dict[str, object]:
    findings = [finding.to_json() for finding in report.findings]
    return {
        "findings": findings,
        "files": report.files,
        "kinds": dict(report.kinds),
        "fixed": report.fixed,
        "skipped": [each._asdict() for each in report.skipped],
    }


REPORTS: dict[str, Callable[[Report], None]] = {
    "text": lambda report: print_findings(report.findings, sys.stdout),
    "json": lambda report: print_json(_json(report)),
    "sarif": lambda report: print_json(_sarif(report)),
    "github": lambda report: print_utf8("".join(_github_lines(report))),
    "azure-pipelines": lambda report: print_utf8("".join(_azure_pipelines_lines(report))),
}
