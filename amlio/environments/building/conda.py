"""Installs conda's packages. `conda_child.py` does the work, with rattler."""

import json
import os
import sys
from pathlib import Path

from amlio.diagnostics import count
from amlio.environments.building.blueprints import Blueprint
from amlio.environments.building.progress import BuildFailed, Progress
from amlio.environments.solving.channels import conda_settings
from amlio.environments.solving.conda import conda_question
from amlio.environments.solving.credentials import has_credentials, without_credentials
from amlio.environments.solving.programs import inherited_variables

_CHILD = "amlio.environments.building.conda_child"


def install_conda(
    blueprint: Blueprint, prefix: Path, downloads: Path, scratch: Path, progress: Progress
) -> list[str]:
    """Installs into `prefix`, and returns notes on how the result may differ from Azure ML's."""
    settings = conda_settings()
    question = conda_question(blueprint.conda, blueprint.channels, settings)
    stand_in = settings.locate("conda-forge")
    # rattler's listings record their addresses.
    has_secrets = any(map(has_credentials, [*question.addresses, *stand_in]))
    reply_file = scratch / "reply.json"
    request = question._asdict() | {
        "conda_forge": stand_in,
        "cache": str((scratch if has_secrets else downloads) / "listings"),
        "packages": str(downloads / "conda"),
        "prefix": str(prefix),
        "reply": str(reply_file),
        "parent": os.getpid(),
        "verifies_tls": settings.verifies_tls,
        "timeout": settings.timeout,
    }
    progress.say(f"conda: installing {count(len(question.specs), 'requirement')}")
    variables = inherited_variables() | dict(settings.variables)
    done = progress.run((sys.executable, "-m", _CHILD), json.dumps(request), scratch, variables)
    if not reply_file.exists():
        raise BuildFailed(f"rattler ended with status {done.status} and no answer")
    reply = json.loads(reply_file.read_bytes())
    if "failure" in reply:
        raise BuildFailed(reply["failure"])
    if has_secrets:
        _forget_credentials(prefix)
    return list(reply["notes"])


def _forget_credentials(prefix: Path) -> None:
    """Takes the logins out of each package's record, which says where it came from."""
    for path in prefix.glob("conda-meta/*.json"):
        record = json.loads(path.read_bytes())
        for key in record.keys() & {"url", "channel"}:
            record[key] = without_credentials(str(record[key]))
        path.write_text(json.dumps(record))
