"""Tells whether a job's code chooses an MLflow tracking address for itself.

Such code fails if it is handed the id of a run that its own store does not have.

This matches words on purpose. `scripts/imports.py` follows only the Python imports that it can
prove, while an address may also be set by a shell script, a notebook or a module that a Hydra file
names. A miss would fail the job, and a false match only makes it start its own run.
"""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SCRIPTS = (".py", ".sh", ".ipynb")
_SETTINGS = (".yml", ".yaml")
"""They may name modules to import, as Hydra's do."""
_COMMAND, _WORD = "the command", re.compile(r"\w+")
_GIVEN_ADDRESS = re.compile(
    r"""(os\.)?(environ|getenv)[.\w]*[\[(]\s*['"]MLFLOW_TRACKING_URI['"]"""
    r"|(mlflow\.)?get_tracking_uri\("
)
_CALL = re.compile(r"set_tracking_uri\(\s*(uri\s*=\s*)?")
_ONLY_A_NAME = re.compile(r"(\w+)[\s,]*\)")
_SETS_THE_VARIABLE = re.compile(
    r"""MLFLOW_TRACKING_URI['"]\]\s*=(?!=)|(?<![\w'"])MLFLOW_TRACKING_URI="""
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
    return next((name for name, text in used.items() if _sets_an_address(text)), None)


def _sets_an_address(text: str) -> bool:
    """Whether a script does more than pass on the address that it was given."""
    for call in _CALL.finditer(text):
        if _GIVEN_ADDRESS.match(text, call.end()):
            continue
        name = _ONLY_A_NAME.match(text, call.end())
        if not name or not _holds_the_given_address(name[1], text):
            return True
    return _SETS_THE_VARIABLE.search(text) is not None


def _holds_the_given_address(variable: str, script: str) -> bool:
    """Whether a Python script gives the variable that address, and never any other value."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Such as of a stray backslash in the user's text.
            nodes = list(ast.walk(ast.parse(script.removeprefix("\ufeff"))))
    except (SyntaxError, ValueError, RecursionError):
        return False
    bindings = [node for node in nodes if _name_bound_by(node) == variable]
    given_it: list[ast.AST] = []
    for node in nodes:
        if not isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            continue
        if isinstance(node.value, ast.Call | ast.Subscript | ast.BoolOp) and _GIVEN_ADDRESS.match(
            ast.unparse(node.value)
        ):
            given_it += node.targets if isinstance(node, ast.Assign) else [node.target]
    return bool(bindings) and all(binding in given_it for binding in bindings)


def _name_bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name
    return node.arg if isinstance(node, ast.arg) else None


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
