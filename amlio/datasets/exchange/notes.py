"""Tells the user what an import or export left out or changed."""

from collections import defaultdict

from amlio.datasets.errors import some
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter


class Notes:
    """Gathers the columns, files or fields that each remark is about, to give it one line."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[object, None]] = defaultdict(dict)

    def add(self, remark: str, *subjects: object) -> None:
        for subject in subjects:
            self._subjects[remark][subject] = None

    def report(self) -> None:
        reporter = Reporter()
        for remark, subjects in self._subjects.items():
            reporter.note(f"{remark}: {some(map(shown, subjects))}")
