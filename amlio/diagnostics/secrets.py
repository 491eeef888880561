"""Recognises secrets, to warn about them and to keep them out of everything that is printed."""

import re
from collections.abc import Iterator
from typing import Any

_NAME_ENDING = (
    r"(?:(?:api|access|account|secret|private|storage|subscription|license)[_-]?key"
    r"|secret|password|passwd|token|connection[_-]?string)"
)
_SECRET_NAME = re.compile(rf"{_NAME_ENDING}$", re.IGNORECASE)

# Text that is a secret wherever it stands. Group 1 is the part to hide.
_SECRET_FORMS = {
    "a SAS signature": r"\bsig(?:=|%3[Dd])([^&\s\"'$<{][^&\s\"']*)",
    "a storage or service key": r"(?:Account|SharedAccess)Key=([^;\s\"'$<{][^;\s\"']*)",
    "a signed URL": r"X-(?:Amz|Goog)-Signature=(\w+)",
    "a password in a URL": r"://[^/\s:@]{0,200}:([^/\s@$<{][^/\s@]{0,200})@",
    "an access token": r"\b((?:gh[pousr]_|github_pat_|hf_|sk-)[A-Za-z0-9_-]{30,})",
    "a bearer token": r"\b(?:Bearer |SharedKey \w{3,24}:)([\w.+/=-]{20,})",
    "an AWS access key": r"\b(AKIA[0-9A-Z]{16})\b",
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([^-]+)",
}
_SECRET = re.compile("|".join(_SECRET_FORMS.values()))
_KINDS = tuple(_SECRET_FORMS)
# `API_KEY: value`, `API_KEY=value` and `--api-key value`; references to variables are left alone.
_NAMED_VALUE = re.compile(
    rf"(?:{_NAME_ENDING}[\"']?[ \t]{{0,20}}[:=]|--[\w-]{{0,40}}{_NAME_ENDING} )[ \t]{{0,40}}"
    r"(\"[^\"$\n][^\"\n]*|'[^'$\n][^'\n]*|[^\s\"'$|>{-]\S*)",
    re.IGNORECASE,
)


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def find_secrets(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """The kind and place of each piece of text that is a secret by its form alone."""
    for match in _SECRET.finditer(text):
        group = match.lastindex or 1
        yield _KINDS[group - 1], match.span(group)


def find_named_values(text: str) -> Iterator[tuple[int, int]]:
    """The place of each value that follows a name such as `--api-key` or `PASSWORD=`."""
    for match in _NAMED_VALUE.finditer(text):
        yield match.start(1) + (match[1][0] in "\"'"), match.end(1)


def redact(text: str) -> str:
    """The text with secrets starred out, at its old length so that columns still match."""
    spans = sorted([*(span for _, span in find_secrets(text)), *find_named_values(text)])
    pieces, done = [], 0
    for start, end in spans:
        start = max(start, done)
        if end > start:
            pieces += [text[done:start], "*" * (end - start)]
            done = end
    return "".join(pieces) + text[done:]


def redact_data(data: Any, name: str = "") -> Any:
    if isinstance(data, dict):
        return {key: redact_data(value, str(key)) for key, value in data.items()}
    if isinstance(data, list):
        return [redact_data(item, name) for item in data]
    if isinstance(data, str):
        return "*" * 8 if data and is_secret_name(name) else redact(data)
    return data
