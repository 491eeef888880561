"""Rules about names that cannot be installed on a node."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from amlio.checks.environments.defined import (
    defined_by,
    is_skipped,
    is_unsure,
    uses_other_registries,
)
from amlio.checks.registry import ERROR, Problem, rule
from amlio.diagnostics import count, shown
from amlio.environments.contents import Contents
from amlio.environments.requirements import Requirement
from amlio.environments.versions import pip_range
from amlio.spec.assets import Environment


class _Placeholder(NamedTuple):
    """A name that people give pip in place of the real package's."""

    meant: str
    refusing: str = ""
    """The releases under this name that refuse to install, if it has any that do install."""


# Not the whole standard library: some of its modules have a backport of the same name.
_STANDARD_MODULES = {
    *("collections", "copy", "csv", "glob", "io", "itertools", "json", "math", "operator", "os"),
    *("pickle", "platform", "queue", "random", "re", "shutil", "socket", "sqlite3", "string"),
    *("struct", "subprocess", "sys", "tarfile", "tempfile", "threading", "tkinter", "traceback"),
    *("unittest", "urllib", "warnings", "zipfile"),
}
_STANDARD_ONLY_TO_PIP = {"abc", "base64", "gc", "gzip", "time"}  # conda has programs of such names.
_PLACEHOLDERS = {
    "sklearn": _Placeholder("scikit-learn", refusing=">0.0"),
    "pytorch": _Placeholder("torch"),
    "skimage": _Placeholder("scikit-image"),
    "cv2": _Placeholder("opencv-python-headless"),
    "opencv": _Placeholder("opencv-python-headless"),
    "pil": _Placeholder("pillow"),
    "yaml": _Placeholder("pyyaml"),
    "dateutil": _Placeholder("python-dateutil"),
    "tensorflow-gpu": _Placeholder("tensorflow", refusing=">=2.12"),
    "azure-storage": _Placeholder("azure-storage-blob", refusing=">=0.37"),
    "azure": _Placeholder("azure-ai-ml", refusing=">=5"),
}
_OTHER_NAMES_IN_CONDA = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "cv2": "opencv",
    "torch": "pytorch",
}
_SUSPECTS = {
    *_STANDARD_MODULES,
    *_STANDARD_ONLY_TO_PIP,
    *_PLACEHOLDERS,
    *_OTHER_NAMES_IN_CONDA,
    "python",
    "pkg-resources",
}
_BUILD_FOR_ONE_SYSTEM = r"(?:py\d+)?h[0-9a-f]{7}_"  # One for all is named like pyhd8ed1ab_0.
_SYSTEM_OF = {
    "conda": {
        **dict.fromkeys(("vc", "vc14-runtime", "vs2015-runtime", "ucrt", "winpty"), "Windows"),
        "python-app": "macOS",
    },
    "pip": {
        **dict.fromkeys(("pywin32", "pypiwin32", "windows-curses"), "Windows"),
        **dict.fromkeys(("pyobjc", "pyobjc-core", "tensorflow-macos", "tensorflow-metal"), "macOS"),
    },
}


@rule("not-a-package", ERROR, only_on_azure=True)
def not_a_package(environment: Environment) -> Iterator[Problem]:
    """A requirement names a standard module, or a name such as `sklearn` that does not install."""
    contents = defined_by(environment)
    for each in (*contents.installs.conda, *contents.installs.pip):
        if each.name not in _SUSPECTS or each.location or is_skipped(contents, each):
            continue
        if found := _why_no_package(contents, each):
            message, fix = found
            # An index of the user's own may have a package of any name.
            is_doubtful = is_unsure(contents, each) or uses_other_registries(contents)
            yield Problem(each.at, message, fix, is_doubtful=is_doubtful)


def _why_no_package(contents: Contents, requirement: Requirement) -> tuple[str, str] | None:
    """The message and the fix, or None if the requirement may install after all."""
    name = requirement.name
    if name in _STANDARD_MODULES or (
        name in _STANDARD_ONLY_TO_PIP and requirement.installer == "pip"
    ):
        return f"{shown(name)} is part of Python, and not a package", "remove it"
    if requirement.installer == "conda":
        meant = _OTHER_NAMES_IN_CONDA.get(name)
        if meant is None or "::" in requirement.text:
            return None
        return f"conda has no package called {shown(name)}", f"write {shown(meant)}"
    if name == "pkg-resources":  # Some of Ubuntu's releases put it in the output of `pip freeze`.
        return "pip cannot install 'pkg-resources', which is part of setuptools", "remove it"
    if name == "python":
        return "pip cannot install Python", "ask conda for it, or choose an image that has it"
    if name not in _PLACEHOLDERS or _may_be_installed(contents, requirement):
        return None
    meant, refusing = _PLACEHOLDERS[name]
    is_late_sklearn = re.fullmatch(r"==0\.0\.post(?!1$)\d+", requirement.versions)
    if not is_late_sklearn and not requirement.range.newest_is_in(pip_range(refusing)):
        return None
    return f"pip cannot install a package called {shown(name)}", f"write {shown(meant)}"


def _may_be_installed(contents: Contents, requirement: Requirement) -> bool:
    """Whether the build may get past a placeholder's name.

    conda or the base image may have installed it already, another line may pin an old release, and
    `sklearn` has a variable that lets it install.
    """
    if contents.docker and "SKLEARN_ALLOW" in contents.docker.text:
        return True
    if not _PLACEHOLDERS[requirement.name].refusing:
        return False  # No release of it installs.
    if len(contents.named([requirement.name])) > 1 or contents.constraints:
        return True
    may_be_in_image = contents.docker is not None and not contents.image.is_bare
    return may_be_in_image and requirement.name != "sklearn"


@rule("not-for-linux", ERROR, only_on_azure=True)
def not_for_linux(environment: Environment) -> Iterator[Problem]:
    """A package or build exists only for Windows or macOS, as in a file that was exported there."""
    contents = defined_by(environment)
    requirements = (*contents.installs.conda, *contents.installs.pip)
    foreign = [
        each
        for each in requirements
        if each.name in _SYSTEM_OF[each.installer] and not is_skipped(contents, each)
    ]
    built = [each for each in contents.installs.conda if each.build]
    if not (foreign or built) or _is_for_windows(environment, contents):
        return
    fix = "export with `conda env export --from-history`, or list only what the job imports"
    if foreign:
        first = foreign[0]
        message = f"{shown(first.name)} exists only for {_SYSTEM_OF[first.installer][first.name]}"
        if len(foreign) > 1:
            message += f", and Linux also lacks {count(len(foreign) - 1, 'more package')}"
        is_export = built or len(foreign) > 1
        is_doubtful = is_unsure(contents, first)
        yield Problem(first.at, message, fix if is_export else "remove it", is_doubtful=is_doubtful)
    elif system := _exported_from(contents):
        compiled = (each for each in built if re.match(_BUILD_FOR_ONE_SYSTEM, each.build))
        if python := next((each for each in compiled if each.name == "python"), None):
            message = f"the file was exported on {system}, whose builds do not exist for Linux"
            yield Problem(python.at, message, fix, is_doubtful=True)


def _is_for_windows(environment: Environment, contents: Contents) -> bool:
    image = contents.docker.dockerfile.base.value if contents.docker else environment.image
    return environment.os_type == "windows" or "windows" in (image or "").lower()


def _exported_from(contents: Contents) -> str | None:
    """The system on which the file was exported, going by the folder in its `prefix`."""
    for file in contents.installs.conda_files:
        prefix = str(file.data.get("prefix")) if isinstance(file.data, dict) else ""
        if re.match(r"[A-Za-z]:[\\/]", prefix):
            return "Windows"
        if prefix.startswith(("/Users/", "/opt/homebrew/")):
            return "macOS"
    return None
