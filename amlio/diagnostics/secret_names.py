"""Tells from a name and its value whether the value is a secret."""

import re
from functools import lru_cache

KEYWORD = r"key|secret|pass|pwd|token|pat(?![a-z])|sas|auth|credential|conn"
"""Every name that may stand for a secret holds one of these, in some case."""

_SURE_NAME = re.compile(
    r"(?:(?:api|access|account|secret|private|storage|subscription|license)[_-]?key"
    r"|secret|password|passwd|passphrase|[_-]pwd|token|conn(?:ection)?[_-]?str(?:ing)?)$",
    re.IGNORECASE,
)
# Beside one of these words a value is a secret only if it looks random: `SORT_KEY: date` is none.
_SUSPECT_WORDS = {
    *("key", "apikey", "secret", "password", "pass", "pwd", "token", "pat", "sas"),
    *("auth", "credential", "credentials"),
}
_HARMLESS_WORDS = {
    *("id", "name", "version", "hash", "sha", "checksum", "fingerprint", "path", "file", "dir"),
    *("public", "pub", "gpg", "cache", "sort", "partition", "row", "object", "s3", "idempotency"),
    *("shard", "routing", "lookup", "dedup", "group", "metric", "label", "column", "run", "model"),
    *("dataset", "data", "checkpoint", "experiment", "commit", "vault", "tenant"),
}
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_TOKEN = re.compile(r"[A-Za-z0-9_+/.~-]{16,512}={0,2}")
_WORDS_AND_A_NUMBER = re.compile(
    r"(?:[A-Z]?[a-z]{2,13}(?![a-z])|[A-Z]{2,5}(?![a-z])|\d{1,4}(?!\d))+"
)
_STANDS_FOR_ANOTHER = re.compile(
    r"(?s).*\$[{(].*|\$[A-Z_]+|\$[a-z_]+|<.*>|\[.*\]|\{.*\}|\*+|(?:https?://|azureml:|\.{1,2}/).*"
)


def is_secret_name(name: str) -> bool:
    """Whether any value of this name is hidden."""
    return _SURE_NAME.search(name) is not None


@lru_cache(maxsize=1024)
def is_suspect_name(name: str) -> bool:
    """Whether a value of this name is a secret if it looks random."""
    words = {word.lower() for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)}
    words |= {word.rstrip("0123456789") for word in words}
    return bool(words & _SUSPECT_WORDS) and not words & _HARMLESS_WORDS


def looks_random(value: str) -> bool:
    """True of keys and tokens, and not of words, dates, paths or the names of models."""
    if not _TOKEN.fullmatch(value):
        return False
    for run in re.findall(r"[A-Za-z0-9]{16,}", value):
        is_words = len(_PIECE.findall(run)) < 7 and _WORDS_AND_A_NUMBER.fullmatch(run)
        if not is_words and not run.isdecimal() and re.search(r"\d|[a-z][A-Z]", run):
            return True
    # Base64 and UUIDs: broken up by punctuation, and changing between letters and digits all along.
    runs = re.findall(r"[A-Za-z0-9]+", value)
    return len(value) >= 32 and len(_PIECE.findall(value)) - len(runs) > len(value) / 6


def is_worth_hiding(name: str, value: str) -> bool:
    """Whether the value is to be hidden wherever it stands, and not just beside its name.

    A reference, a path or a short word would take innocent text with it.
    """
    if not is_secret_name(name):
        return is_suspect_name(name) and looks_random(value)
    if len(value) < 6 or _STANDS_FOR_ANOTHER.fullmatch(value):
        return False
    if value.startswith("/"):
        return looks_random(value)
    if name.lower().endswith("token"):  # It may be a tokenizer's: a word, or a number.
        return re.fullmatch(r"[A-Za-z_ ]{1,15}|\d{1,7}", value) is None
    return len(value) >= 8 or not value.isalpha()
