"""Rewrites a requirement from its parts, so that uv can take none of its text for an option."""

from packaging.markers import UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import Specifier
from packaging.version import Version

from amlio.environments.requirements import normalised
from amlio.environments.solving.blame import Wanted

_LINUX = {
    "implementation_name": "cpython",
    "os_name": "posix",
    "platform_machine": "x86_64",
    "platform_python_implementation": "CPython",
    "platform_release": "6.8",
    "platform_system": "Linux",
    "platform_version": "",
    "sys_platform": "linux",
}


def wanted_by_pip(text: str, python: str) -> Wanted:
    """A requirement and its ever looser forms, for `solve_or_blame`.

    It has no forms if it is not for this system, and no name if it cannot be read.
    """
    versions = dict.fromkeys(("python_full_version", "implementation_version"), python)
    system = _LINUX | versions | {"python_version": python.rpartition(".")[0]}
    try:
        read = Requirement(text)
        applies = read.marker is None or read.marker.evaluate(system)
        # `===` takes any text at all, and is used with plain versions.
        clauses = [Specifier(str(each).replace("===", "==")) for each in read.specifier]
    except (ValueError, UndefinedEnvironmentName):
        return Wanted("", [])
    name = normalised(read.name)
    if read.url or not applies:
        return Wanted(name, [])
    bare = f"{name}[{','.join(sorted(map(normalised, read.extras)))}]" if read.extras else name
    forms = [bare + ",".join(sorted(map(str, clauses)))]
    if len(clauses) == 1 and clauses[0].operator == "==" and "*" not in clauses[0].version:
        pinned = Version(clauses[0].version)
        if pinned.local:
            forms.append(f"{bare}=={pinned.public}")
        forms.append(f"{bare}=={pinned.major}.{pinned.minor}.*")
    return Wanted(name, [*forms, bare] if clauses else forms)
