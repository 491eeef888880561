"""Tells whether a job's code chooses an MLflow tracking address for itself.

Such code fails if it is handed the id of a run that its own store does not have.

This matches words on purpose. `scripts/imports.py` follows only the Python imports that it can
prove, while an address may also be set by a shell script, a notebook or a module that a Hydra file
names. A miss would fail the job, and a false match only makes it start its own run.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SCRIPTS = (".py", ".sh", ".ipynb")
_SETTINGS = (".yml", ".yaml")
"""They may name modules to import, as Hydra's do."""
_COMMAND, _WORD = "the command", re.compile(r"\w+")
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
    """The name of the first script that sets an address, or "the command".

    None if nothing does, or if some script cannot run without MLFLOW_RUN_ID.
    """
    texts = {_COMMAND: _COMMENT_LINE.sub("", command), **dict(_texts_in(code))}
    if not any(map(_is_about_tracking, texts.values())):
        return None  # As in most jobs, which are spared the rest.
    used = {name: texts[name] for name in _maybe_used(texts) if not name.endswith(_SETTINGS)}
    if any(map(_NEEDS_THE_RUN_ID.search, used.values())):
        return None
    return next((name for name, text in used.items() if _SETS_AN_ADDRESS.search(text)), None)


def _is_about_tracking(text: str) -> bool:
    return "set_tracking_uri" in text or "MLFLOW_" in text


def _maybe_used(texts: dict[str, str]) -> list[str]:
    """The command, the scripts that it names, and so on. A code folder often holds others."""
    used, called = [_COMMAND], {name: _word_for(name) for name in texts}
    for name in used:  # It grows meanwhile.
        words = set(_WORD.findall(texts[name]))
        used += [other for other in texts if called[other] in words and other not in used]
    if len(used) == 1:  # Some other program, such as make, starts the scripts.
        return list(texts)
    return used


def _word_for(name: str) -> str:
    """The word by which a command, an import or a setting would name the file."""
    path = Path(name)
    stem = path.parent.name if path.stem in ("__init__", "__main__") else path.stem
    return re.split(r"\W", stem)[-1]


def _texts_in(code: Path) -> Iterator[tuple[str, str]]:
    for folder, _, names in os.walk(code):
        for name in sorted(names):
            if name.endswith((*_SCRIPTS, *_SETTINGS)):
                with suppress(OSError):
                    text = Path(folder, name).read_text(errors="replace")
                    yield os.path.relpath(Path(folder, name), code), _COMMENT_LINE.sub("", text)
