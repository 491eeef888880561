"""Tells a script's syntax errors from syntax that only some versions of Python accept."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from amlio.scripts.modules import Source, parse
from amlio.scripts.outline import Reach, Statement, dotted_name, outline_of
from amlio.scripts.standard_library import Version, python_name

OWN_VERSION: Version = sys.version_info[:2]
NOTEBOOK_LINE = re.compile(r"\s*(\w+ *= *)?(%%?[a-z]|![\w./ ])")


class Feature(NamedTuple):
    """A piece of syntax, the version of Python that introduced it, and where it is used."""

    what: str
    since: Version
    line: int = 1


class Refusal(NamedTuple):
    """Where an older Python gives up on a script, and why."""

    line: int
    reason: str


# amlio's own Python cannot parse what is newer than itself, and so goes by the look of the line.
_NEW_SYNTAX = {
    r"\s*except\s*\*": Feature("`except*`", (3, 11)),
    r".*(\[|: ?|\[.*, ?)\*\w": Feature("a star in a subscript or annotation", (3, 11)),
    r"\s*type \w+ *[=\[]": Feature("a `type` statement", (3, 12)),
    r"\s*(async )?(def|class) \w+ *\[": Feature("a type parameter", (3, 12)),
    r"\s*except\*? [\w.]+(, *[\w.]+)+ *:": Feature("`except` without brackets", (3, 14)),
    r"\s*lazy (import|from) ": Feature("a lazy import", (3, 15)),
    r".*[\[{(]\*.* for ": Feature("unpacking in a comprehension", (3, 15)),
}
# Within its braces: its own kind of quote, a backslash or a line break.
_NEW_F_STRING = (
    r"""(?i)(?<![\w"'])r?fr?(["'])(?:(?!\1)[^\\\n{]|\{\{|\\.|\{(?!\{)(?:(?!\1)[^}\\\n]){0,200}\}){0,500}"""
    r"""\{(?!\{)(?:(?!\1)[^}\\\n]){0,200}(?:\1|[\\\n])"""
)
_F_STRING = Feature("this f-string", (3, 12))
_TEMPLATE = Feature("a template string", (3, 14))
_STRING_OR_COMMENT = (
    r"""(?s)#[^\n]*|(?P<prefix>\b[A-Za-z]{1,2})?"""
    r"""(?:(?P<long>\"{3}|'{3})(?:\\.|[^\\])*?(?P=long)|(?P<short>["'])(?:\\.|[^\\\n])*?(?:(?P=short)|\n))"""
)
_MAY_BE_NEW = re.compile(
    r"match |:=|except ?\*|with \(|, */|type \w|(?:def|class) \w+\[|except .*,"
)
_GENERIC_BUILTINS = ("list", "dict", "tuple", "set", "frozenset", "type")
_BUILTIN_TYPES = (*_GENERIC_BUILTINS, "str", "int", "float", "bool", "bytes")


@lru_cache(512)
def error_in(source: Source) -> SyntaxError | None:
    """The syntax error that amlio's own Python finds in the source, if any.

    Compiling runs nothing, and finds more errors than parsing does.
    """
    if source.tree is None:
        return source.error
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source.tree, "<script>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        pass
    return None


def newer_feature(source: Source, error: SyntaxError) -> Feature | None:
    """The syntax of a Python newer than amlio's that may explain this error, if any."""
    number = error.lineno or 1
    line = "".join(source.content.split("\n")[number - 1 : number])[:1000]
    if NOTEBOOK_LINE.match(line):
        return None
    for pattern, feature in _NEW_SYNTAX.items():
        if feature.since > OWN_VERSION and re.match(pattern, line):
            return feature._replace(line=number)
    # An older Python ends such a string too early, and may stumble only lines later.
    if string := _new_string(source.content, newer_than=OWN_VERSION):
        return string
    is_in_f_string = error.msg.startswith("f-string") and _F_STRING.since > OWN_VERSION
    return _F_STRING._replace(line=number) if is_in_f_string else None


def _new_string(content: str, newer_than: Version) -> Feature | None:
    """The first string literal that needs a Python newer than the given version."""
    for found in re.finditer(_STRING_OR_COMMENT, content):
        prefix = (found["prefix"] or "").lower().strip("r")
        if prefix == "t":
            feature = _TEMPLATE
        elif prefix == "f" and re.compile(_NEW_F_STRING).match(content, found.start()):
            feature = _F_STRING
        else:
            continue
        if feature.since > newer_than:
            return feature._replace(line=content.count("\n", 0, found.start()) + 1)
    return None


@lru_cache(512)
def refused_by(source: Source, version: Version) -> Refusal | None:
    """The line at which a Python older than amlio's gives up, and why."""
    if source.tree is None or not (3, 7) <= version < OWN_VERSION:
        return None
    if _F_STRING.since <= OWN_VERSION and (string := _new_string(source.content, version)):
        return Refusal(string.line, f"{string.what} needs {python_name(string.since)}")
    if not _MAY_BE_NEW.search(source.content):
        return None
    try:
        parse(source.content, version)
    except SyntaxError as error:
        return _refusal_from(error, source.tree)
    return None


def _refusal_from(error: SyntaxError, tree: ast.Module) -> Refusal | None:
    """Turns an older Python's error into a refusal, or None if the error is spurious.

    The parser points at the end of a compound statement, but users look for its start.
    """
    line, reason = error.lineno or 1, error.msg.replace(" and greater", " and later")
    reason = reason[0].lower() + reason[1:]
    kinds = {"pattern matching": "Match", "except*": "TryStar", "parenthesized context": "With"}
    kind = next((kinds[word] for word in kinds if word in reason), None)
    if kind is None:
        return Refusal(line, reason)
    nodes = [each.node for each in outline_of(tree) if type(each.node).__name__ == kind]
    if kind == "With":  # `with (a):` has always worked, though the parser says otherwise.
        nodes = [node for node in nodes if _has_as_in_brackets(node)]
    before = [node.lineno for node in nodes if node.lineno <= line]
    return Refusal(max(before), reason) if before else None


def _has_as_in_brackets(node: ast.stmt) -> bool:
    if not isinstance(node, ast.With) or not any(item.optional_vars for item in node.items):
        return False
    first = node.items[0].context_expr
    is_bracketed = first.lineno > node.lineno or first.col_offset > node.col_offset + len("with ")
    return is_bracketed and len(node.items) > 1


def new_annotations(
    tree: ast.Module, version: Version
) -> Iterator[tuple[ast.expr, Feature, Reach]]:
    """The annotations, such as `list[int]`, that this version parses but fails to evaluate."""
    top = outline_of(tree).top
    if version >= (3, 10) or any(map(_postpones_annotations, top)):
        return
    for statement in top:
        reach = Reach.POSSIBLE if statement.needs_main else statement.reach
        for annotation in _annotations(statement.node):
            for node in ast.walk(annotation):
                feature = _feature_of_annotation(node)
                if feature and version < feature.since and isinstance(node, ast.expr):
                    yield node, feature, reach


def _postpones_annotations(statement: Statement) -> bool:
    node = statement.node
    return isinstance(node, ast.ImportFrom) and any(a.name == "annotations" for a in node.names)


def _annotations(node: ast.stmt) -> list[ast.expr]:
    if isinstance(node, ast.AnnAssign):
        return [node.annotation]
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return []
    parameters = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
    annotations = [each.annotation for each in parameters] + [node.returns]
    return [each for each in annotations if each is not None]


def _feature_of_annotation(node: ast.AST) -> Feature | None:
    if isinstance(node, ast.Subscript) and dotted_name(node.value) in _GENERIC_BUILTINS:
        return Feature(f"`{dotted_name(node.value)}[...]`", (3, 9))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        for side in node.left, node.right:
            if ast.unparse(side) in ("None", *_BUILTIN_TYPES):
                return Feature("`|` between types", (3, 10))
    return None
