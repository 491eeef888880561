"""A Python file, parsed but never run."""

import ast
import re
import warnings
from functools import cached_property, lru_cache
from importlib.util import decode_source

from amlio.syntax.text import Mark, Text

_MODULES_KEPT = 512


class Source:
    """What depends only on a file's bytes. Equal files share one, so it is a key for caches."""

    def __init__(self, raw: bytes) -> None:
        self.tree: ast.Module | None = None
        """None if this Python cannot parse it."""
        self.error: SyntaxError | None = None
        self.undecodable: int | None = None
        """The offset of the first character that Python cannot decode."""
        try:
            self.content = decode_source(raw)
        except (SyntaxError, UnicodeError, LookupError):
            self.content = Text("", raw.decode("utf-8", "replace")).content
            self.undecodable = max(0, self.content.find("\ufffd"))
            return
        try:
            self.tree = parse(self.content)
        except SyntaxError as error:
            self.error = error
        except (ValueError, RecursionError, MemoryError):
            pass  # A NUL, or nesting that another Python may take.


class Module:
    """A Python file at one path of the uploaded code."""

    def __init__(self, path: str, shown_as: str, raw: bytes) -> None:
        self.path = path
        """From the top of the code folder."""
        self.source = _source_of(raw)
        self.tree = self.source.tree
        self._shown_as = shown_as

    @cached_property
    def text(self) -> Text:
        return Text(self._shown_as, self.source.content)

    def mark(self, node: ast.stmt | ast.expr | ast.alias | ast.keyword) -> Mark:
        """The characters of a node, for a finding to point at."""
        start = self._offset(node.lineno, node.col_offset)
        return Mark(self.text, start, self._offset(node.end_lineno or 1, node.end_col_offset or 0))

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        """Whether the file's text has a match. This spares most files a walk of their tree."""
        return pattern.search(self.source.content) is not None

    def _offset(self, line: int, in_bytes: int) -> int:
        before = self.text.line(line).encode("utf-8", "replace")[:in_bytes]
        return self.text.offset(line, len(before.decode("utf-8", "replace")))


_source_of = lru_cache(_MODULES_KEPT)(Source)


def parse(content: str, version: tuple[int, int] | None = None) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Such as for "\d", which works.
        return ast.parse(content, feature_version=version)
