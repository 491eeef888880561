"""Which folders count as a job's repository."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from amlio.compiler.generated import FILES_FOLDER
from amlio.spec.discovery import yaml_files
from amlio.spec.local_paths import resolve_local
from amlio.system.home import amlio_home
from amlio.system.ignoring import patterns_in

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_COPIES_AND_RECORDS = (FILES_FOLDER, ".ipynb_checkpoints", "mlruns")
_SUBMODULE_PATH = re.compile(r'^\s*path\s*=\s*"?(.+?)"?\s*$', re.M)


def repository_root(job_folder: Path) -> Path:
    """Git's top level. Without git, the current folder or the project's, if it holds the job."""
    above = [job_folder, *job_folder.parents]
    for folder in above:
        if os.path.exists(folder / ".git"):
            return folder
    project = next((each for each in above if os.path.isfile(each / "pyproject.toml")), None)
    user_home = Path(os.path.realpath(os.path.expanduser("~")))
    for folder in reversed(above):
        if folder in (Path.cwd(), project) and not user_home.is_relative_to(folder):
            return folder
    return job_folder


def own_yaml_files(root: Path, job_folder: Path) -> Iterator[Path]:
    """The repository's own YAML files.

    Those that git ignores are left out, as are environments, amlio's home and other repositories.
    """
    home, gitignore_in = Path(os.path.realpath(amlio_home())), cache(_gitignore_in)

    @cache
    def is_ignored(path: Path, ending: str = "") -> bool:
        """As in git, the nearest .gitignore that has a pattern for it decides."""
        for above in path.parents[: len(path.parts) - len(root.parts)]:
            if spec := gitignore_in(above):
                verdict = spec.check_file(path.relative_to(above).as_posix() + ending).include
                if verdict is not None:
                    return verdict
        return False

    def is_skipped(folder: Path) -> bool:
        if job_folder.is_relative_to(folder):
            return False
        if folder == home or folder.name in _COPIES_AND_RECORDS:
            return True
        is_foreign = os.path.isdir(folder / "conda-meta") or os.path.exists(folder / ".git")
        return is_foreign or is_ignored(folder, "/")

    for file in yaml_files(root, is_skipped):
        # An ignored folder is searched only if it holds the job, and then its files count.
        if not is_ignored(file) or is_ignored(file.parent, "/"):
            yield file


def submodules(root: Path) -> Iterator[Path]:
    """The folders that `.gitmodules` lists, and their own submodules."""
    try:
        listed = (root / ".gitmodules").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return
    for path in _SUBMODULE_PATH.findall(listed):
        folder = resolve_local(root, path)
        if root in folder.parents:
            yield folder
            yield from submodules(folder)


def _gitignore_in(folder: Path) -> "GitIgnoreSpec | None":
    file = folder / ".gitignore"
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        return None
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns_in(file))
