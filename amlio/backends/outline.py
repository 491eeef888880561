"""What `diagnose` needs to know of a job, so that its fixes can name the job's own keys."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from amlio.diagnostics import InvalidJob
from amlio.spec import CommandJob
from amlio.spec.local_paths import Role, environment_paths, local_paths
from amlio.syntax.document import load_document
from amlio.syntax.trees import mapping_at

_SIZE_NAME = re.compile(r"batch|workers|^bsz?$", re.IGNORECASE)
_FLAG_WITH_NUMBER = re.compile(r"(?<!\S)(--[\w.-]+)[ =](\d{1,9})(?!\S)")
_TYPES = {
    "processes_per_node": int,
    "timeout": int,
    "outputs": list,
    "sizes": dict,
    "is_built_here": bool,
}
"""The types of the fields that are not text."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Outline:
    """A job's main settings, with None for those unset. It has no command, and so no secret."""

    file: str | None = None
    """The job's file. This and the next three are absolute paths on this machine."""
    code: str | None = None
    conda_file: str | None = None
    dockerfile: str | None = None
    environment: str | None = None
    """The name of a registered environment, or of an image that is used as it is."""
    is_built_here: bool = False
    """A local job ran in its own environment, and not in one of this machine."""
    compute: str | None = None
    instance_type: str | None = None
    shm_size: str | None = None
    distribution: str | None = None
    processes_per_node: int | None = None
    identity: str | None = None
    timeout: int | None = None
    outputs: list[str] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    """Batch sizes and counts of workers, by `inputs.NAME` or by flag."""

    def to_record(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Outline":
        """Reads a stored outline. Advice can do without a field that is unknown or damaged."""
        types = {each.name: _TYPES.get(each.name, str) for each in fields(cls)}
        known = record.keys() & types.keys()
        return cls(
            **{name: record[name] for name in known if isinstance(record[name], types[name])}
        )


def outline_of(job: CommandJob) -> Outline:
    document = job.document
    file = document.base / Path(document.start.file).name
    code = next((each for each in local_paths(document.data) if each.role is Role.CODE), None)
    literals = {name: port.value for name, port in job.inputs.items() if not port.is_data}
    compute = document.data.get("compute")
    return Outline(
        file=str(file) if file.is_file() else None,
        code=str(code.resolve(document.base)) if code else None,
        **_environment(document.data.get("environment"), document.base, file),
        compute=compute.removeprefix("azureml:") if isinstance(compute, str) else None,
        instance_type=job.resources.instance_type,
        shm_size=job.resources.shm_size,
        distribution=job.distribution.type,
        processes_per_node=job.distribution.process_count_per_instance,
        identity=job.identity.type,
        timeout=job.limits.timeout,
        outputs=list(map(str, job.outputs)),
        sizes=sizes_in(job.command, literals),
    )


def sizes_in(command: str, literals: Mapping[str, object]) -> dict[str, int]:
    """The numbers that a job which ran out of memory might lower."""
    found = {}
    for name, value in literals.items():
        if _SIZE_NAME.search(str(name)) and re.fullmatch(r"\d{1,9}", str(value)):
            found[f"inputs.{name}"] = int(str(value))
    for flag, number in _FLAG_WITH_NUMBER.findall(command):
        if _SIZE_NAME.search(flag.lstrip("-")):
            found[flag] = int(number)
    return found


def _environment(written: object, base: Path, file: Path) -> dict[str, Any]:
    """Where the environment's packages are listed. `written` stands in `file`."""
    paths = {each.route: each.resolve(base) for each in environment_paths((), written)}
    if () in paths:
        file = paths[()]  # The environment has a file of its own.
        try:
            written = load_document(file).data
        except InvalidJob:
            return {}
        return _environment(written, file.parent, file)
    if not isinstance(written, dict):
        return {"environment": written} if isinstance(written, str) else {}
    if context := paths.get(("build", "path")):
        name = mapping_at(written, "build").get("dockerfile_path") or "Dockerfile"
        return {"dockerfile": str(context / str(name))}
    if conda_file := paths.get(("conda_file",)):
        return {"conda_file": str(conda_file)}
    if isinstance(written.get("conda_file"), dict):
        return {"conda_file": str(file)} if file.is_file() else {}
    return {"environment": str(written["image"])} if written.get("image") else {}
