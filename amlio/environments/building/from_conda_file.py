"""The blueprint of a conda file. Its lines reach conda and pip as they were written."""

import re
import shlex
from typing import Any

from amlio.diagnostics import AmlioError, InvalidJob, shown
from amlio.environments.building.blueprints import Blueprint, PipRun
from amlio.environments.contents import Contents
from amlio.environments.pip_lines import add_pip_line, is_local
from amlio.environments.requirements import CondaFile, Installs, PipOption, Place

_RULE = "local-run"
_AS_CONDA_RUNS_PIP = ["--upgrade", "--exists-action=b"]


def from_conda_file(contents: Contents) -> Blueprint:
    if contents.installs.unreadable:
        raise contents.installs.unreadable[0]
    if not contents.installs.conda_files:
        raise AmlioError("its conda file does not exist", "correct the path in `conda_file`")
    if contents.image.has_conda is False:
        message = "its image has no conda, so Azure ML cannot install the conda file"
        raise AmlioError(message, "use a Dockerfile, or an image that has conda")
    file = contents.installs.conda_files[0]
    if not isinstance(file.data, dict):
        raise refusal(
            file.place(), "this is not a conda file", "list packages under `dependencies`"
        )
    _refuse_local_files(contents)
    conda, pip = _dependencies(file)
    if pip and not any(each.name == "pip" for each in contents.conda):
        conda.append("pip")  # As conda does.
    pip = [_without_local_places(line, file.place()) for line in pip]
    notes = [
        f"left out {each.name} {shown(each.value)}, since Azure ML's build gets only the conda file"
        for each in contents.pip_options
        if _is_a_local_place(each)
    ]
    return Blueprint(
        source=contents.file_to_edit or "the conda file",
        channels=_texts(file, file.data.get("channels"), "channels"),
        conda=conda,
        pip=[PipRun(pip, _AS_CONDA_RUNS_PIP, constraints=[], variables={})] if pip else [],
        variables=_variables(file),
        notes=notes,
    )


def refusal(place: Place, message: str, fix: str) -> InvalidJob:
    return InvalidJob.at(place.position(), _RULE, message, fix)


def _dependencies(file: CondaFile) -> tuple[list[str], list[str]]:
    conda, pip = [], []
    for index, entry in enumerate(_list(file, file.data.get("dependencies"), "dependencies")):
        if isinstance(entry, dict) and list(entry) == ["pip"]:  # Of several, conda keeps the last.
            pip = _texts(file, entry["pip"], "dependencies", index, "pip")
        else:
            conda.append(_text(file, entry, "dependencies", index))
    return conda, pip


def _variables(file: CondaFile) -> dict[str, str]:
    variables = file.data.get("variables") or {}
    if not isinstance(variables, dict):
        raise refusal(file.place("variables"), "`variables` must be a mapping", "write NAME: VALUE")
    return {str(name): str(value) for name, value in variables.items()}


def _texts(file: CondaFile, value: Any, *route: Any) -> list[str]:
    entries = enumerate(_list(file, value, *route))
    return [_text(file, entry, *route, index) for index, entry in entries]


def _list(file: CondaFile, value: Any, *route: Any) -> list[Any]:
    if value is None or isinstance(value, list):
        return value or []
    raise refusal(file.place(*route), f"`{route[-1]}` must be a list", "start each line with `- `")


def _text(file: CondaFile, entry: Any, *route: Any) -> str:
    if not isinstance(entry, str):
        message = "conda cannot read this entry, since YAML does not read it as text"
        raise refusal(file.place(*route), message, "write one name on the line, or use quotes")
    return re.sub(r"(^|\s)#.*", "", entry).strip()


def _is_a_local_main_index(option: PipOption) -> bool:
    is_a_variable = option.value.startswith("$")
    return (
        option.name in ("--index-url", "--pypi-url")
        and is_local(option.value)
        and not is_a_variable
    )


def _is_a_local_place(option: PipOption) -> bool:
    """Whether it names a further, local source of packages, which pip skips if it is absent."""
    return option.name in ("--find-links", "--extra-index-url") and is_local(option.value)


def _without_local_places(line: str, place: Place) -> str:
    read = Installs()
    add_pip_line(read, line, place)
    kept = [each for each in read.pip_options if not _is_a_local_place(each)]
    if len(kept) == len(read.pip_options):
        return line
    return shlex.join(word for each in kept for word in (each.name, each.value) if word)


def _refuse_local_files(contents: Contents) -> None:
    named = [(each.location, each.at) for each in contents.pip if each.location]
    for option in contents.pip_options:
        if option.name in ("--requirement", "--constraint") or _is_a_local_main_index(option):
            named.append((option.value, option.at))
    for location, place in named:
        if is_local(location):
            message = (
                f"{shown(location)} is a local path, and Azure ML's build gets only the conda file"
            )
            fix = "list the packages here, install it in the job's command, or use a Dockerfile"
            raise refusal(place, message, fix)
