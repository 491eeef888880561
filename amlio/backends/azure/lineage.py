"""The git commit that a job's code is from. The SDK would take that of the working directory."""

import re
import subprocess
from pathlib import Path


def git_properties(code: Path) -> dict[str, str]:
    def git(*arguments: str) -> str:
        folder = code if code.is_dir() else code.parent
        try:
            # Without this option, `status` refreshes the index, and so writes to the code folder.
            command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
            done = subprocess.run(command, capture_output=True, timeout=30, check=True)
        except (OSError, subprocess.SubprocessError):
            return ""
        return done.stdout.decode(errors="replace").strip()

    if not (commit := git("rev-parse", "HEAD")):
        return {}
    properties = {
        "mlflow.source.git.commit": commit,
        "mlflow.source.git.branch": git("symbolic-ref", "--short", "HEAD"),
        "mlflow.source.git.repoURL": re.sub(r"(?<=://)[^/]*@", "", git("ls-remote", "--get-url")),
        "azureml.git.dirty": str(bool(git("status", "--porcelain", "."))),
    }
    return {name: value for name, value in properties.items() if value}
