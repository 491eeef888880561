"""Puts the winning trial into a job file."""

from pathlib import Path

from amlio.advise.tune.candidates import Access, Candidate
from amlio.advise.tune.edits import Changes, changed, changes_for, first_new
from amlio.checks import check
from amlio.diagnostics import AmlioError, dotted, shown
from amlio.spec import CommandJob, Overrides, Project, Target
from amlio.spec.records import read_as
from amlio.spec.tuning import runtime_settings
from amlio.syntax.document import Document, load_document
from amlio.syntax.editing import edit_file
from amlio.syntax.trees import REMOVE, value_at


def write_winner(path: Path, measured: CommandJob, winner: Candidate) -> str | None:
    """Edits a job file to read its data as the winner did. Gives the changes in words, if any.

    `measured` is the file's job with any overrides, of which only the winner's part is written.
    """
    before = _read(load_document(path), measured.project)
    changes = changes_for(winner, before, measured)
    after = _read(changed(before.document, changes), measured.project)
    if measured.document.values_files:
        _refuse_what_a_values_file_hides(before, after, measured, winner)
    _refuse_inputs_that_the_file_lacks(before, measured, winner)
    if _settings_and_access(before) == _settings_and_access(after):
        return None
    if finding := first_new(check(before).findings, check(after).findings):
        flag = "--values" if measured.document.values_files else "--set"
        message = f"the winner does not suit the file without {flag}: {finding.message}"
        raise AmlioError(message, f"{finding.hint}; the file is as it was")
    words = _in_words(changes, before.document)
    try:
        return words if edit_file(path, changes) else None
    except AmlioError as error:
        hint = f"the file is as it was, so by hand: {words}"
        raise AmlioError(error.message, hint) from error


def _read(document: Document, project: Project) -> CommandJob:
    return read_as(CommandJob, document, project, Target.AZURE)


def _settings_and_access(job: CommandJob) -> tuple[dict[str, str], list[Access]]:
    return runtime_settings(job), [Access.of(port) for port in job.data_inputs]


def _refuse_what_a_values_file_hides(
    before: CommandJob, after: CommandJob, measured: CommandJob, winner: Candidate
) -> None:
    """Raises if the values files, laid over the changed job again, would undo the winner."""
    files, project = measured.document.values_files, measured.project
    values = Overrides(values=files)
    variant = _read(values.applied_to(before.document), project)
    changes = changes_for(winner, variant, measured)
    wanted = _read(changed(variant.document, changes), project)
    actual = _read(values.applied_to(after.document), project)
    if _settings_and_access(actual) == _settings_and_access(wanted):
        return
    sources = (variant.document.source(route) for route in changes)
    hiding = next((each for each in sources if each is not variant.document), files[-1])
    message = f"{shown(hiding.start.file)} would override the winner, so nothing was written"
    words = _in_words(changes, variant.document)
    raise AmlioError(message, f"in {shown(files[-1].start.file)}, by hand: {words}")


def _refuse_inputs_that_the_file_lacks(
    job: CommandJob, measured: CommandJob, winner: Candidate
) -> None:
    written = {port.name for port in job.data_inputs}
    for name, access in winner.access.items():
        if name not in written and access != Access.of(measured.inputs[name]):
            message = f"the winner changes input {shown(name)}, whose data only --set gives"
            raise AmlioError(message, "put the input into the file; the file is as it was")


def _in_words(changes: Changes, document: Document) -> str:
    return ", ".join(
        f"remove {dotted(route)}" if value is REMOVE else f"set {dotted(route)} to {value}"
        for route, value in changes.items()
        if value_at(document.data, route) != value
    )
