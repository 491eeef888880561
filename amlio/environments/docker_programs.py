"""What a program in a RUN, other than pip and conda, may do to the image."""

import re

_SYSTEM_INSTALLERS = ("apt", "apt-get", "apk", "yum", "dnf", "tdnf")
_WRITE_NOTHING = (
    *("cd", "set", "true", ":", "ls", "pwd", "which", "rm", "rmdir", "mkdir", "chmod", "chown"),
    *("useradd", "groupadd", "adduser", "addgroup", "usermod", "ldconfig", "locale-gen"),
    *("update-ca-certificates", "apt-key", "add-apt-repository", "fi", "done"),
)
_INSTALL_NOTHING = ("echo", "printf", "cat", "sed", "touch", "tee", "grep", "curl", "wget", "ln")
_MANAGE_PYTHONS = ("uv", "virtualenv", "pyenv", "poetry", "pixi")
_PYTHON_ITSELF = r"python[\d.]*(?:-(?:pip|dev|devel|venv|distutils|is-python3))?(?:=.*)?"


def may_write_files(program: str) -> bool:
    """Whether it may create or edit a file that pip or conda reads later."""
    return program not in _SYSTEM_INSTALLERS and program not in _WRITE_NOTHING


def may_install_packages(program: str, arguments: list[str]) -> bool:
    """Whether it may add a Python package."""
    if program in _SYSTEM_INSTALLERS:
        return any(map(_may_be_a_python_package, arguments))
    if program in _INSTALL_NOTHING:
        return _mention_python(arguments)
    return program not in _WRITE_NOTHING


def may_switch_python(program: str, arguments: list[str]) -> bool:
    """Whether `python` may mean another interpreter afterwards."""
    if program in ("ln", "update-alternatives"):
        return _mention_python(arguments)
    return program in _MANAGE_PYTHONS


def _may_be_a_python_package(name: str) -> bool:
    """python3-numpy is one, and a variable may stand for one."""
    return name.startswith(("py", "$")) and not re.fullmatch(_PYTHON_ITSELF, name)


def _mention_python(arguments: list[str]) -> bool:
    return any("python" in each for each in arguments)
