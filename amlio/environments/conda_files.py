"""Reads a conda file, or the mapping that stands in place of one."""

from functools import lru_cache
from typing import Any

from amlio.diagnostics import InvalidJob
from amlio.environments.conda_specs import add_conda_spec
from amlio.environments.pip_lines import add_pip_line
from amlio.environments.requirements import CondaFile, Installs
from amlio.syntax.nodes import Duplicate, Node, parse_yaml
from amlio.syntax.text import Text

KEYS = ("name", "channels", "dependencies", "prefix", "variables")
_MOST_ENTRIES = 5000
_LONGEST_KEPT = 100_000


def parse_conda_file(text: Text) -> CondaFile | InvalidJob:
    if len(text.content) <= _LONGEST_KEPT and (parsed := _parsed(text.content)):
        root, duplicates = parsed
    else:
        try:
            root, duplicates = parse_yaml(text)
        except InvalidJob as error:
            return error
    return CondaFile(root.value if root else None, text, root, tuple(duplicates))


@lru_cache(maxsize=128)
def _parsed(content: str) -> tuple[Node | None, list[Duplicate]] | None:
    """Parses once for each content. None for invalid YAML, whose error has to name the file."""
    try:
        return parse_yaml(Text("", content))
    except InvalidJob:
        return None


def add_conda_file(installs: Installs, file: CondaFile) -> None:
    """Adds the file as two runs: conda installs its own packages, and then runs pip once."""
    installs.conda_files.append(file)
    data = file.data if isinstance(file.data, dict) else {}
    channels, dependencies = data.get("channels"), data.get("dependencies")
    if isinstance(channels, list):
        installs.channels += [each for each in channels if isinstance(each, str)]
    if not isinstance(dependencies, list) or len(dependencies) > _MOST_ENTRIES:
        installs.is_complete = False
        return
    if file.duplicates or "pip" in data:  # Some of what was meant is lost.
        installs.is_complete = False
    installs.run += 1
    _add_conda_specs(installs, file, dependencies)
    installs.run += 1
    sections = [index for index, entry in enumerate(dependencies) if _is_pip_section(entry)]
    if sections:  # Of several, conda keeps the last.
        _add_pip_section(installs, file, sections[-1], dependencies[sections[-1]]["pip"])
    specs = [each for each in dependencies if isinstance(each, str)]
    has_other_entries = len(specs) + len(sections) < len(dependencies)
    if len(sections) > 1 or has_other_entries:
        installs.is_complete = False


def _add_conda_specs(installs: Installs, file: CondaFile, dependencies: list[Any]) -> None:
    """Adds conda's entries, up to an empty `- pip:`.

    What follows that was meant for pip. It is one mistake, so its lines are not reported.
    """
    unindented = {"pip": None}
    end = dependencies.index(unindented) if unindented in dependencies else len(dependencies)
    astray = Installs()
    for index, entry in enumerate(dependencies):
        if isinstance(entry, str):
            at = file.place("dependencies", index)
            add_conda_spec(installs if index < end else astray, entry, at)
    if any(not each.is_doubtful for each in astray.misread):
        installs.conda_files[-1] = file._replace(has_pip_lines_astray=True)


def _is_pip_section(entry: Any) -> bool:
    return isinstance(entry, dict) and len(entry) == 1 and isinstance(entry.get("pip"), list)


def _add_pip_section(installs: Installs, file: CondaFile, index: int, lines: list[Any]) -> None:
    for number, line in enumerate(lines):
        if isinstance(line, str) and not installs.is_full():
            add_pip_line(installs, line, file.place("dependencies", index, "pip", number))
        else:
            installs.is_complete = False
