"""Works out the folders that a script adds to `sys.path`, from the usual ways to write them."""

import ast
import posixpath
import re
from collections.abc import Mapping

from amlio.scripts.lookup import within_code
from amlio.scripts.modules import Module
from amlio.scripts.outline import dotted_name, outline_of, plain_calls, text_of
from amlio.scripts.session import CODE_ROOT

# Deep enough that a script can go up a few folders, and still be seen to have left the code.
_ABOVE = "/<above>" * 8
_AS_IT_IS = ("str", "fspath", "normpath", "as_posix")
_ABSOLUTE = ("abspath", "realpath", "resolve", "absolute")
_JOINS = ("os.path.join", "path.join", "osp.join", "join")
_DEEPEST = 20
_CHANGES_THE_PATH = re.compile(
    r"sys\.(path|modules|meta_path)\b|from sys import|import sys as|addsitedir|rootutils|chdir"
)
_ADDING = {"sys.path.append": 0, "sys.path.insert": 1, "site.addsitedir": 0}
"""The calls that add a folder, each with the position of the argument that names it."""
_OTHER_CHANGES = re.compile(
    r"sys\.(path|modules|meta_path)(\[[^\]\n]*\])? *\+?=[^=]|sys\.(path\.extend|meta_path\.)"
    r"|sys\.modules\.(update|setdefault)|from sys import.*\bpath\b|import sys as|rootutils"
)


class _Unknown(Exception):
    """The expression is not one of the usual ways to write a path."""


def extend_search_path(
    folders: list[str | None], module: Module, working_folder: str | None
) -> None:
    """Adds to `folders` what the module adds to `sys.path`, and None for any unreadable change."""
    if module.tree is None or not module.mentions(_CHANGES_THE_PATH):
        return
    content = module.source.content
    if module.mentions(_OTHER_CHANGES):
        folders.append(None)
    if "chdir" in content:
        working_folder = None

    statements = [each.node for each in outline_of(module.tree)]
    variables = _variables(statements)
    calls: list[ast.Call] = []
    for statement in statements:
        calls += [call for call in plain_calls(statement) if dotted_name(call) in _ADDING]
    for call in calls:
        position = _ADDING[dotted_name(call)]
        argument = call.args[position] if len(call.args) > position else None
        added = _added_folder(argument, module.path, working_folder, variables)
        if dotted_name(call) == "sys.path.insert":
            folders.insert(0, added)
        else:
            folders.append(added)

    has_unread_calls = len(calls) < sum(content.count(name) for name in _ADDING)
    if has_unread_calls:
        folders.append(None)


def _variables(statements: list[ast.stmt]) -> dict[str, ast.expr | None]:
    """The expression that each variable is given, or None if it is assigned several times."""
    variables: dict[str, ast.expr | None] = {}
    for node in statements:
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
        for target in targets:
            if isinstance(target, ast.Name):
                value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
                variables[target.id] = None if target.id in variables else value
    return variables


def _added_folder(
    node: ast.expr | None,
    file: str,
    working_folder: str | None,
    names: Mapping[str, ast.expr | None],
) -> str | None:
    """The folder within the code that an expression names, or None if it is unknown.

    `names` holds the expression that each of the file's variables is given.
    """
    top = _ABOVE + CODE_ROOT
    here = None if working_folder is None else posixpath.join(top, working_folder)
    try:
        path = _Evaluation(posixpath.join(top, file), here, names).path(node, 0)
    except _Unknown:
        return None
    if path.startswith("/<above>"):
        return posixpath.relpath(path, top)
    return within_code(path, working_folder)


class _Evaluation:
    """Evaluates expressions of `os.path` and `pathlib` as the node would."""

    def __init__(self, file: str, here: str | None, names: Mapping[str, ast.expr | None]) -> None:
        self._file, self._here, self._names = file, here, names

    def path(self, node: ast.expr | None, depth: int) -> str:
        if node is None or depth > _DEEPEST:
            raise _Unknown
        if (text := text_of(node)) is not None:
            return text
        if isinstance(node, ast.Name):
            if node.id == "__file__":
                return self._file
            return self.path(self._names.get(node.id), depth + 1)
        if isinstance(node, ast.Attribute) and node.attr in ("parent", "pardir"):
            return ".." if node.attr == "pardir" else self._up(node.value, 1, depth)
        if isinstance(node, ast.Subscript) and dotted_name(node.value).endswith(".parents"):
            levels = getattr(node.slice, "value", None)
            if isinstance(node.value, ast.Attribute) and isinstance(levels, int) and levels < 8:
                return self._up(node.value.value, levels + 1, depth)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Div):
            left, right = self.path(node.left, depth + 1), self.path(node.right, depth + 1)
            return left + right if isinstance(node.op, ast.Add) else posixpath.join(left, right)
        if isinstance(node, ast.Call) and not node.keywords:
            return self._call(node, depth)
        raise _Unknown

    def _call(self, call: ast.Call, depth: int) -> str:
        name = dotted_name(call).rpartition(".")[2]
        if name in ("getcwd", "cwd"):
            return self._absolute(".")
        operands = list(call.args)
        is_method = name in ("resolve", "absolute", "as_posix", "joinpath")
        if is_method and isinstance(call.func, ast.Attribute):
            operands.insert(0, call.func.value)
        if name == "dirname" and len(operands) == 1:
            return posixpath.dirname(self.path(operands[0], depth + 1))
        is_join = name in ("Path", "joinpath") or dotted_name(call) in _JOINS
        if not operands or not (is_join or name in (*_AS_IT_IS, *_ABSOLUTE)):
            raise _Unknown
        path = posixpath.join(*(self.path(each, depth + 1) for each in operands))
        return self._absolute(path) if name in _ABSOLUTE else path

    def _up(self, node: ast.expr, levels: int, depth: int) -> str:
        path = self.path(node, depth + 1).rstrip("/")
        for _ in range(levels):
            path = posixpath.dirname(path)
        return path

    def _absolute(self, path: str) -> str:
        if path.startswith("/"):
            return posixpath.normpath(path)
        if self._here is None:
            raise _Unknown
        return posixpath.normpath(posixpath.join(self._here, path))
