"""The temporary files that describe a Python job during one submission."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from amlio.api.findings import caller, refusal
from amlio.diagnostics import Finding, InvalidJob, Position
from amlio.storage.files import remove_tree
from amlio.syntax.document import load_document
from amlio.syntax.dump import dump_yaml


class Scratch:
    """Holds the files. On leaving, removes them and points their findings at the user's code."""

    def __init__(self) -> None:
        self._folders: list[Path] = []
        self._steps: dict[str, dict[int, Position]] = {}
        """For each component's file, the place of each step, by the line on which it starts."""
        self._code: dict[Path, Path] = {}
        """The code that each merged folder was made from."""

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, InvalidJob):
            error.findings = tuple(each.redacted() for each in self.relocated(error.findings))
            error.args = (error.findings, *error.args[1:])
        for folder in self._folders:
            remove_tree(folder)

    def component_file(self, fields: dict[str, Any], places: Mapping[str, Position]) -> str:
        """Writes a pipeline component, and returns its path."""
        file = self._new_folder() / "component.yml"
        # Nobody typed this file, so how YAML reads it cannot surprise.
        options = fields.get("amlio", {})
        options = options | {"ignore": [*options.get("ignore", ()), "yaml-changes-value"]}
        fields = {"amlio": options} | {key: fields[key] for key in fields if key != "amlio"}
        file.write_text(dump_yaml(fields), encoding="utf-8")
        document = load_document(file)
        lines = {document.position(("jobs", name)).line: place for name, place in places.items()}
        self._steps[str(file)] = {0: caller()} | lines
        return file.as_posix()

    def merged_code(self, component: Any) -> str:
        """A folder with a component's code and `additional_includes`, which no job can name."""
        from amlio.api.internals import copy_merged_code

        folder = self._new_folder() / "code"
        if all(isinstance(include, str) for include in component.additional_includes):
            complaints = copy_merged_code(component, folder)
        else:
            complaints = ["one is an artifact, and not a file or folder of this machine"]
        if complaints:
            message = f"the component's `additional_includes` cannot be added: {complaints[0]}"
            raise refusal(
                "missing-file", message, f"correct them; they start at {component.base_path}"
            )
        self._code[folder] = Path(component.base_path, component.code or "")
        return folder.as_posix()

    def relocated(self, findings: Iterable[Finding]) -> list[Finding]:
        return [each._replace(position=self._original(each.position)) for each in findings]

    def _original(self, position: Position) -> Position:
        file = Path(os.path.abspath(position.file))
        if steps := self._steps.get(str(file)):
            return steps[max(line for line in steps if line <= position.line)]
        for folder, code in self._code.items():
            if file.is_relative_to(folder) and (own := code / file.relative_to(folder)).exists():
                return position._replace(file=os.path.normpath(own))
        return position

    def _new_folder(self) -> Path:
        self._folders.append(Path(tempfile.mkdtemp(prefix="amlio-")).resolve())
        return self._folders[-1]
