"""Tells whether a job's code chooses an MLflow tracking address for itself.

Such code fails if it is handed the id of a run that its own store does not have.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SCRIPTS = (".py", ".sh", ".ipynb")
_SETS_AN_ADDRESS = re.compile(
    r"""
    set_tracking_uri\(
        # It may just pass on the address that it was given.
        (?! \s* (os\.)?(environ|getenv)[.\w]* [\[(] ['"]MLFLOW_TRACKING_URI['"]
          | \s* (mlflow\.)?get_tracking_uri\( )
    | MLFLOW_TRACKING_URI ['"]\] \s* =(?!=)
    | (?<![\w'"]) MLFLOW_TRACKING_URI=
    """,
    re.VERBOSE,
)
_NEEDS_THE_RUN_ID = re.compile(r"""environ\[['"]MLFLOW_RUN_ID['"]\](?!\s*=[^=])""")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)


def what_sets_an_address(command: str, code: Path) -> str | None:
    """The first script that does, or the command. None too if one cannot do without a run's id."""
    sources = [("the command", command), *_scripts_about_tracking(code)]
    texts = {name: _COMMENT_LINE.sub("", source) for name, source in sources}
    if any(map(_NEEDS_THE_RUN_ID.search, texts.values())):
        return None
    return next((name for name, text in texts.items() if _SETS_AN_ADDRESS.search(text)), None)


def _scripts_about_tracking(code: Path) -> Iterator[tuple[str, str]]:
    for folder, _, names in os.walk(code):
        for path in (Path(folder, name) for name in sorted(names) if name.endswith(_SCRIPTS)):
            with suppress(OSError):
                content = path.read_bytes()
                if b"set_tracking_uri" in content or b"MLFLOW_" in content:
                    yield str(path.relative_to(code)), content.decode(errors="replace")
