"""Rules about where data and code are."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.checks.unexpanded import fix_for_expression
from amlio.diagnostics import Route, Span, did_you_mean, one_of, shown
from amlio.spec import CommandJob, Input, Job, Source, Target
from amlio.spec.local_paths import LocalPath, Role
from amlio.spec.records import Spec
from amlio.spec.shapes import INVALID
from amlio.syntax.text import nearby_name
from amlio.vocabulary import expressions, locations
from amlio.vocabulary.locations import Blob, Datastore, Malformed, Other, Web
from amlio.vocabulary.placeholders import foreign_expressions

_FILE_ENDING = re.compile(
    r"\.(csv|tsv|jsonl?|txt|zip|tar|tgz|gz|pkl|npy|npz|pt|pth|h5|onnx|safetensors|xlsx|db)$", re.I
)
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_READABLE_SCHEMES = ("azureml", "adl", "abfs", "abfss", "wasb", "wasbs", "runs", "models")
_ENVIRONMENT_KEYS = ("environment", "conda_file")
PLACEHOLDER = re.compile(r"<[^<>]{1,100}>")


def _sources(job: CommandJob) -> Iterator[tuple[Input, Source]]:
    return ((port, source) for port in job.data_inputs for source in port.sources)


def _all_sources(job: CommandJob) -> Iterator[Source]:
    yield from (source for _, source in _sources(job))
    yield from (output.destination for output in job.outputs.values() if output.destination)


@rule("malformed-path", ERROR)
def malformed_path(job: CommandJob) -> Iterator[Problem]:
    """A URI or an asset reference is not in a form that Azure ML reads."""
    for source in _all_sources(job):
        location = source.location
        if isinstance(location, Malformed):
            whole = (0, len(source.text))
            fix = f"write {shown(location.corrected)}" if location.corrected else location.fix
            yield Problem(
                source.route, location.reason, fix, within=whole, replacement=location.corrected
            )
    for port, source in _sources(job):
        if port.path_key == "paths" and isinstance(source.location, locations.Asset):
            message = "an MLTable lists storage paths, not assets"
            yield Problem(source.route, message, f"write {locations.DATASTORE_FORM}")
        may_be_bound = job.target is Target.TEMPLATE or job.step is not None
        if not may_be_bound and (found := expressions.references(source.text)):
            message = "a command job's input path cannot hold an expression"
            fix = _fix_if_foreign(source.text, found[0].span) or "write the path out"
            yield Problem(source.route, message, fix, within=found[0].span)


def _fix_if_foreign(text: str, span: Span) -> str | None:
    """The fix for the expression at this span, if it is another service's."""
    for found in foreign_expressions(text):
        if found.span == span:
            return fix_for_expression(found)
    return None


@rule("unsupported-uri", ERROR)
def unsupported_uri(job: CommandJob) -> Iterator[Problem]:
    """An input is to be mounted or downloaded from a store that Azure ML cannot read."""
    for port, source in _sources(job):
        scheme = source.text.partition(":")[0].lower()
        is_foreign = isinstance(source.location, Other) and scheme not in _READABLE_SCHEMES
        if is_foreign and "${{" not in source.text and port.mode not in ("direct", None):
            fix = did_you_mean(scheme, ("azureml", "wasbs", "abfss", "https"))
            message = f"Azure ML cannot mount or download from {shown(scheme + '://')}"
            yield Problem(source.route, message, fix or "use `mode: direct` and read it yourself")


@rule("missing-file", ERROR)
def missing_file(spec: Spec) -> Iterator[Problem]:
    """A local file or folder does not exist."""
    is_whole_file = not spec.spot.route and spec.document.text is not None
    if not is_whole_file and not (isinstance(spec, Job) and spec.is_from_python):
        return  # The file that it stands in is looked at.
    for local in spec.local_paths:
        is_of_an_environment = local.role is Role.BUILD or local.route[-1] in _ENVIRONMENT_KEYS
        unused = spec.target is Target.LOCAL and is_of_an_environment
        wanted = local.without_pattern()
        path = wanted.resolve(spec.document.base)
        may_be_zipped = local.role is Role.INCLUDE and path.suffix == ".zip"
        if unused or may_be_zipped or os.path.exists(path):
            continue
        depths = range(len(local.route) + 1)
        if any(spec.at(*local.route[:depth]).value is INVALID for depth in depths):
            continue  # It has a finding already.
        fix = _fix_for_missing(spec, local, path)
        role = "file or folder" if local.role in (Role.DATA, Role.SELECTION) else local.role.value
        message = f"the {role} {shown(wanted.path)} does not exist"
        is_template = "{{" in local.path and not isinstance(spec, Job)  # Another tool fills it in.
        yield Problem(local.route, message, fix, is_doubtful=is_template)


def _fix_for_missing(spec: Spec, local: LocalPath, resolved: Path) -> str:
    if _WINDOWS_PATH.match(local.path) or ("\\" in local.path and os.sep == "/"):
        return "use a path relative to the job file, with forward slashes"
    if local.role is Role.DEFINITION and re.fullmatch(r"[\w-]+[:@][\w.]+", local.path):
        return f"for a registered one, write {shown('azureml:' + local.path)}"
    if local.path.startswith("~"):
        return "~ is not expanded here; write the path out"
    near = nearby_name(resolved, besides=spec.document.start.file)
    return near or f"paths start at {shown(spec.document.source(local.route).base)}"


@rule("doubtful-type", WARNING)
def doubtful_type(job: CommandJob) -> Iterator[Problem]:
    """A remote path looks like a file but has `type: uri_folder`, or the other way round."""
    for port, source in _sources(job):
        location = source.location
        if port.mode == "direct" or not isinstance(location, Blob | Datastore | Web):
            continue
        path = location.url.partition("?")[0] if isinstance(location, Web) else location.path
        if port.type == "uri_folder" and _FILE_ENDING.search(path):
            message = "the path looks like one file, but the input is a uri_folder"
            yield Problem(source.route, message, "write `type: uri_file`, or end a folder with /")
        elif port.type == "uri_file" and path.endswith("/"):
            message = "the path ends like a folder, but the input is a uri_file"
            yield Problem(source.route, message, "write `type: uri_folder`")


@rule("https-folder", WARNING)
def https_folder(job: CommandJob) -> Iterator[Problem]:
    """A folder is given by its https address, which users report Azure ML fails to mount."""
    for port, source in _sources(job):
        location = source.location
        if port.type != "uri_folder" or port.mode == "direct" or not source.text.startswith("http"):
            continue
        if isinstance(location, Blob) and not _FILE_ENDING.search(location.path):
            message = "Azure ML may not find a folder by its https address"
            yield Problem(source.route, message, f"write {shown(locations.wasbs_uri(location))}")


@rule("odd-path", WARNING)
def odd_path(job: CommandJob) -> Iterator[Problem]:
    """A storage path has backslashes, `..` or a wildcard, which storage takes literally."""
    for source in _all_sources(job):
        route, text, location = source.route, source.text, source.location
        if not isinstance(location, Blob | Datastore):
            continue
        if "\\" in location.path:
            message, forward = "storage separates folders with /, not \\", text.replace("\\", "/")
            fix = f"write {shown(forward)}"
            yield Problem(route, message, fix, within=(0, len(text)), replacement=forward)
        elif ".." in location.path.split("/"):
            yield Problem(route, "storage has no parent folders for `..`", "write the path out")
        elif "*" in location.path and not source.selects:
            fix = "to select files by pattern, use `paths` on an mltable input"
            yield Problem(route, "a wildcard in `path` is taken literally", fix)


@rule("output-path", ERROR)
def output_path(job: CommandJob) -> Iterator[Problem]:
    """An output's path is not a datastore URI, or holds an unknown expression."""
    for output in job.outputs.values():
        if (source := output.destination) is None or isinstance(source.location, Malformed):
            continue
        if isinstance(source.location, locations.Asset):
            fix = f"to register an asset, write `name: {source.location.name}` in place of `path`"
            yield Problem(source.route, "an output's path cannot be an asset", fix)
        elif not isinstance(source.location, Datastore) and output.mode != "direct":
            message = f"output {shown(output.name)} can only be written to a datastore"
            fix = f"write {locations.DATASTORE_FORM}, or leave `path` out"
            yield Problem(source.route, message, fix)
        else:
            yield from _unknown_output_macros(job, source)


def _unknown_output_macros(job: CommandJob, path: Source) -> Iterator[Problem]:
    for found in expressions.references(path.text):
        is_binding = job.step is not None and found.scope in ("parent", "inputs")
        is_macro = not found.name and found.scope in expressions.OUTPUT_MACROS
        if is_binding or is_macro:
            continue
        macros = [expressions.expression(name, "") for name in expressions.OUTPUT_MACROS]
        message = "an output path cannot hold this expression"
        fix = _fix_if_foreign(path.text, found.span) or f"use {one_of(macros)}"
        yield Problem(path.route, message, fix, within=found.span)


@rule("remote-code", WARNING)
def remote_code(job: CommandJob) -> Iterator[Problem]:
    """`code` is in a form that the SDK refuses or misreads."""
    code = job.code or ""
    if code.startswith("git+") or re.fullmatch(r"azureml:[^/]+", code):
        fix = "give a local folder, or the code asset's full resource id"
        yield Problem(("code",), f"the SDK cannot submit {shown(code)} as code", fix)


@rule("placeholder", WARNING)
def placeholder(job: CommandJob) -> Iterator[Problem]:
    """A `<placeholder>` from a sample was never filled in."""
    named: list[tuple[Route, str]] = [
        (("compute",), job.compute or ""),
        (("environment",), job.environment.reference or ""),
    ]
    for source in _all_sources(job):
        if not isinstance(source.location, locations.Local | Malformed):
            named.append((source.route, source.text))
    for route, text in named:
        if found := PLACEHOLDER.search(text):
            message = f"{shown(found[0])} looks like a placeholder"
            yield Problem(route, message, "put the real value in its place", within=found.span())
