"""Spells NumPy's subscripts as calls that SQL parsers take, and finds errors in the user's text."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.dialects import DuckDB
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from amlio.datasets.errors import DatasetError
from amlio.datasets.query.trees import sql_of
from amlio.diagnostics import closest, printable

PREFIX = "__"
"""Marks our functions, so that sqlglot takes them for no dialect's."""
INDEX, SLICE, ELLIPSIS = "__index", "__slice", "__ellipsis"
# After these, a bracket starts a list.
_BEFORE_A_VALUE = re.compile(
    r"(?i)(?:.*\s)?(select|distinct|all|from|where|having|qualify|on|by|as|and|or|not|in|is|case"
    r"|when|then|else|between|like|array|values|for|if)"
)
_BEFORE_A_QUANTIFIER = re.compile(r"(?i)[<>=!]+|i?like|union|except|intersect|by")
_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)
_COLONS = {TokenType.COLON: ",", TokenType.DCOLON: ",NULL,"}
_KEYWORDS = ("SELECT", "FROM", "WHERE", "GROUP", "HAVING", "QUALIFY", "ORDER", "LIMIT")
_SHOWN_AROUND = 36
_TYPE_NAMES = {
    word for word, kind in DuckDB.Tokenizer.KEYWORDS.items() if kind in DuckDB.Parser.TYPE_TOKENS
}


class QueryError(DatasetError):
    """An error that shows the user's line, with a mark under the place."""

    def __init__(self, message: str, hint: str, text: str = "", at: int = 0) -> None:
        lines_before = text[:at].split("\n")
        before = lines_before[-1]
        after = text[at:].partition("\n")[0].rstrip("\r")
        super().__init__(f"query:{len(lines_before)}:{len(before) + 1}: {message}", hint)
        shown_before = before[-_SHOWN_AROUND:]
        word = re.match(r"\w+", after)
        mark = " " * len(shown_before) + "^" * (word.end() if word else 1)
        self.excerpt = f"{printable(shown_before + after[:_SHOWN_AROUND])}\n{mark}"

    def __str__(self) -> str:
        first, _, fix = super().__str__().partition("\n")
        return "\n".join([first, *(f"  | {line}" for line in self.excerpt.split("\n")), fix])


@dataclass
class _Bracket:
    is_subscript: bool
    marks: list[int] = field(default_factory=list)
    """Of the tokens: the opening one, then each comma and colon."""


class Spelling:
    """The user's query as `original`, and as the `text` that SQL parsers accept."""

    def __init__(self, original: str, functions: Collection[str]) -> None:
        self.original = original
        self._tokens = _tokenize(original)
        self._replaced: dict[int, str] = {}
        self._scan(functions)
        pieces, done = [], 0
        self._edits = sorted(
            (self._tokens[n].start, self._tokens[n].end + 1, new)
            for n, new in self._replaced.items()
        )
        for start, end, new in self._edits:
            pieces += [original[done:start], new]
            done = end
        self.text = "".join(pieces) + original[done:]

    def error(self, message: str, hint: str, at: int) -> QueryError:
        """An error at the offset `at` in `text`, shown at the matching place in `original`."""
        return QueryError(message, hint, self.original, self._original_place(at))

    def syntax_error(self, message: str, at: int) -> QueryError:
        """A parser's error, moved back to a misspelt keyword if one comes just before it."""
        place = self._original_place(at)
        for token in [each for each in self._tokens if each.start <= place][-2:]:
            is_name = token.token_type == TokenType.VAR and token.text.upper() not in _KEYWORDS
            if is_name and (meant := closest(token.text, _KEYWORDS, cutoff=0.75)):
                return QueryError(message, f"did you mean {meant}?", self.original, token.start)
        return self.error(message, "correct the query at the mark, or just before it", at)

    def error_at_name(self, message: str, hint: str, name: str) -> DatasetError:
        for token in self._tokens:
            if token.text.lower() == name.lower():
                return QueryError(message, hint, self.original, token.start)
        return DatasetError(message, hint)

    def _original_place(self, at: int) -> int:
        for start, end, new in self._edits:
            if at < start + len(new):
                return min(at, start)
            at -= len(new) - (end - start)
        return min(at, len(self.original.rstrip()))

    def _scan(self, functions: Collection[str]) -> None:
        open_brackets: list[_Bracket] = []
        for number, token in enumerate(self._tokens):
            kind = token.token_type
            inner = open_brackets[-1] if open_brackets else _Bracket(False)
            if kind == TokenType.L_PAREN and self._is_call(number - 1, functions):
                self._replaced[number - 1] = PREFIX + self._source(number - 1)
            if kind in _OPENING:
                is_subscript = kind == TokenType.L_BRACKET and self._is_subscript(number, inner)
                open_brackets.append(_Bracket(is_subscript, [number]))
            elif kind in _CLOSING and open_brackets:
                if open_brackets.pop().is_subscript:
                    if kind != TokenType.R_BRACKET:
                        raise self._unclosed(inner)
                    self._spell([*inner.marks, number])
            elif kind == TokenType.COMMA or kind in _COLONS:
                inner.marks.append(number)
        if open_brackets:
            raise self._unclosed(open_brackets[-1])

    def _unclosed(self, bracket: _Bracket) -> QueryError:
        token = self._tokens[bracket.marks[0]]
        message = f"syntax error: this {token.text} is never closed"
        return QueryError(message, "close it", self.original, token.start)

    def _source(self, number: int) -> str:
        token = self._tokens[number] if number >= 0 else None
        return self.original[token.start : token.end + 1] if token else ""

    def _is_call(self, number: int, functions: Collection[str]) -> bool:
        name, before = self._source(number).lower(), self._source(number - 1)
        is_quantifier = name in ("any", "all") and _BEFORE_A_QUANTIFIER.fullmatch(before)
        return name in functions and before != "." and not is_quantifier

    def _is_subscript(self, number: int, inner: _Bracket) -> bool:
        before, earlier = self._source(number - 1), self._source(number - 2).lower()
        is_type = earlier == "as" or (earlier == "::" and not inner.is_subscript)
        if not re.search(r"""[\w"')\]]$""", before) or _BEFORE_A_VALUE.fullmatch(before):
            return False
        is_empty = self.original[self._tokens[number].end + 1 :].lstrip().startswith("]")
        return not is_type and not is_empty

    def _spell(self, marks: list[int]) -> None:
        """`a[1:, ::2]` becomes `a[__index(__slice(1,NULL), __slice(NULL,NULL,2))]`."""
        spelt = dict.fromkeys(marks, ",") | {marks[0]: f"[{INDEX}(", marks[-1]: ")]"}
        limits = [n for n in marks if self._tokens[n].token_type not in _COLONS]
        for first, last in pairwise(limits):
            colons = [n for n in marks if first < n < last]
            inside = "".join(map(self._source, range(first + 1, last))).lower()
            if inside in ("...", "none"):
                self._replaced |= dict.fromkeys(range(first + 1, last), "")
                spelt[first] += f"{ELLIPSIS}()" if inside == "..." else "NULL"
            if sum(len(self._source(n)) for n in colons) > 2 or not inside:
                hint = "write INDEX or START:STOP:STEP; put a cast in parentheses"
                at = self._tokens[colons[-1] if colons else last].start
                raise QueryError("syntax error in a subscript", hint, self.original, at)
            if colons:
                spelt[first] += f"{SLICE}("
                spelt |= {n: _COLONS[self._tokens[n].token_type] for n in colons}
                for number in (n for n in (first, *colons) if n + 1 in spelt):
                    spelt[number] += "NULL"
                spelt[last] = ")" + spelt[last]
        self._replaced |= spelt
        # sqlglot would take `text[0]` for a type.
        name = self._source(marks[0] - 1)
        if name.upper() in _TYPE_NAMES and self._source(marks[0] - 2) not in (".", "$"):
            self._replaced[marks[0] - 1] = f'"{name}"'


def written(node: exp.Expr) -> str:
    """An expression much as the user wrote it, to name its column."""

    def restore(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.Column) and isinstance(part.parent, exp.Bracket):
            is_quoted_here = part.name.upper() in _TYPE_NAMES and not part.table
            return exp.Var(this=part.name) if is_quoted_here else part
        if not isinstance(part, exp.Anonymous) or not part.name.startswith(PREFIX):
            return part
        texts, name = [written(each) for each in part.expressions], part.name.lower()
        if name == SLICE:
            return exp.Var(this=":".join("" if text == "NULL" else text for text in texts))
        if name in (INDEX, ELLIPSIS):
            return exp.Var(this=", ".join(texts) or "...")
        return exp.Var(this=f"{part.name.removeprefix(PREFIX)}({', '.join(texts)})")

    return sql_of(node.transform(restore), functions="upper")


def _tokenize(text: str) -> list[Token]:
    try:
        return sqlglot.tokenize(text, read="duckdb")
    except TokenError:
        closed = re.match(r"""(?s)(?:'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|(?!/\*)[^'"])*""", text)
        message = "syntax error: this quote or comment is never closed"
        raise QueryError(message, "close it", text, closed.end() if closed else 0) from None
