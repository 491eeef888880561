"""The git commit that a job's code is from. The SDK would take that of the working directory."""

import re
import subprocess
from pathlib import Path


def git_properties(code: Path) -> dict[str, str]:
    """The job properties that name the code's commit. Empty if the code is in no repository."""
    folder = code if code.is_dir() else code.parent

    def git(*arguments: str) -> str:
        try:
            # Without this option, `status` refreshes the index, and so writes to the code folder.
            command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
            done = subprocess.run(command, capture_output=True, timeout=30, check=True)
        except (OSError, subprocess.SubprocessError):
            return ""
        return done.stdout.decode(errors="replace").strip()

    if not (commit := git("rev-parse", "HEAD")):
        return {}
    remote_without_password = re.sub(r"(?<=://)[^/]*@", "", git("ls-remote", "--get-url"))
    properties = {
        "mlflow.source.git.commit": commit,
        "mlflow.source.git.branch": git("symbolic-ref", "--short", "HEAD"),
        "mlflow.source.git.repoURL": remote_without_password,
        "azureml.git.dirty": str(bool(git("status", "--porcelain", "."))),
    }
    return {name: value for name, value in properties.items() if value}
