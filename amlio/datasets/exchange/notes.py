"""Tells the user what an import or export left out or changed."""

from collections import defaultdict

from amlio.datasets.errors import some
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter


class Notes:
    """Gathers the columns, files, fields or lines that each remark is about, to make it once."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[object, None]] = defaultdict(dict)
        self._lines: dict[str, list[int]] = defaultdict(list)

    def add(self, remark: str, *subjects: object) -> None:
        for subject in subjects:
            self._subjects[remark][subject] = None

    def add_line(self, remark: str, line: int) -> None:
        self._lines[remark].append(line)

    def report(self) -> None:
        reporter = Reporter()
        for remark, lines in self._lines.items():
            reporter.note(f"{remark}: {'line' if len(lines) == 1 else 'lines'} {some(lines)}")
        for remark, subjects in self._subjects.items():
            reporter.note(f"{remark}: {some(map(shown, subjects))}")
