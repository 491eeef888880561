"""Keeps secrets out of all that amlio says.

A secret is remembered when it is read, and from then on starred out by its value, since a message
may quote it far from the name that gave it away. Stars keep a text's length, and so its columns.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from amlio.diagnostics.secret_forms import find_all_to_hide, find_named_values, find_secrets
from amlio.diagnostics.secret_names import (
    is_plain_word,
    is_secret_name,
    is_template,
    is_worth_hiding,
)

_SHORTEST = 6
_WHOLE_WORD = re.compile(r"(?<![\w/.:-])[A-Za-z]+(?![\w/:-]|\.\w)")
_MOST_SEARCHED_FOR = 100
_known: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
"""The remembered secrets, by their first characters."""
_plain_words: set[str] = set()
"""Secrets that are hidden only as whole words, and only where a user's text is quoted."""


def remember(secret: str) -> None:
    """Hides a secret from now on, also as it looks once escaped, and each of its lines."""
    if is_plain_word(secret):
        _plain_words.add(secret)
        redact_line.cache_clear()
        return
    escaped = json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(secret, "", errors="replace")
    lines = (line.strip() for line in secret.splitlines())
    for form in {secret, unquote(secret), *escaped, *lines}:
        if len(form) >= _SHORTEST and form not in _known[form[:_SHORTEST]]:
            _known[form[:_SHORTEST]] |= {form}
            redact_line.cache_clear()


def remember_those_in(text: str) -> None:
    for _, (start, end) in find_secrets(text):
        if is_worth_hiding("secret", text[start:end]):
            remember(text[start:end].rstrip("="))
    for name, (start, end) in find_named_values(text):
        # Where the value ends depends on what it stands in: a shell command, a URL, a YAML list.
        for value in (text[start:end], re.split(r"[;&,)\]}\"'`\s]", text[start:end])[0]):
            may_be_prose = is_plain_word(value) and not name.startswith("--")
            if is_worth_hiding(name, value) and not may_be_prose:
                remember(value)


def remember_environment() -> None:
    """Hides the secrets in variables, which a local job inherits and Azure's libraries read."""
    for name, value in os.environ.items():
        if is_worth_hiding(name, value) and not os.path.exists(value):
            remember(value)


def remembered() -> set[str]:
    """All the remembered secrets, so that another process can hide them too."""
    return _plain_words.union(*_known.values())


def forget() -> None:
    _known.clear()
    _plain_words.clear()
    redact_line.cache_clear()


def without_known(text: str) -> str:
    """The text with the remembered secrets starred out, and nothing else changed."""
    return _starred(text, _known_spans(text)) if _known else text


def redact(text: str) -> str:
    """A user's or a service's text with all secrets starred out, also those not met before."""
    spans = [*(each.span for each in find_all_to_hide(text)), *_known_spans(text)]
    if _plain_words:
        spans += [word.span() for word in _WHOLE_WORD.finditer(text) if word[0] in _plain_words]
    return _starred(text, spans)


@lru_cache(maxsize=8)
def redact_line(line: str) -> str:
    """`redact` with a cache, since one line may have thousands of findings."""
    return redact(line)


def redact_data(data: Any, name: str = "") -> Any:
    """A copy of parsed YAML or JSON with its secrets starred out. `name` is the value's key."""
    if isinstance(data, dict):
        return {redact_data(key): redact_data(value, str(key)) for key, value in data.items()}
    if isinstance(data, list):
        return [redact_data(item, name) for item in data]
    if isinstance(data, str):
        is_secret = data and is_secret_name(name) and not is_template(data)
        return "*" * 8 if is_secret else redact(data)
    return data if without_known(str(data)) == str(data) else "*" * 8


def _known_spans(text: str) -> Iterator[tuple[int, int]]:
    for start in _places_to_look(text):
        for secret in _known.get(text[start : start + _SHORTEST], ()):
            if text.startswith(secret, start):
                yield start, start + len(secret)


def _places_to_look(text: str) -> Iterable[int]:
    if len(_known) > _MOST_SEARCHED_FOR:
        return range(len(text))  # Slower than a few searches, but linear.
    heads = (head for head in list(_known) if head in text)
    return [each.start() for head in heads for each in re.finditer(f"(?={re.escape(head)})", text)]


def _starred(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        start = max(start, done)
        if end > start:
            pieces += [text[done:start], re.sub(r"[^\n]", "*", text[start:end])]
            done = end
    return "".join(pieces) + text[done:]
