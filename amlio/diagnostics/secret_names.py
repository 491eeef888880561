"""Tells from a name and its value whether the value is a secret."""

import re
from functools import lru_cache
from itertools import pairwise

KEYWORD = r"key|secret|pass|pwd|token|pat(?![a-z])|sas|auth|credential|conn"
"""Every name that may stand for a secret holds one of these, in some case."""

_SURE_NAME = re.compile(
    r"(?:(?:api|access|account|secret|private|storage|subscription|license)[_-]?key|api[_-]?keys"
    r"|secret|password|passwd|passphrase|token|conn(?:ection)?[_-]?str(?:ing)?"
    r"|(?<!cur)(?<!current)(?<!old)(?<!orig)(?<!job)[_-]pwd)$",
    re.IGNORECASE,
)
# Beside one of these words a value is a secret only if it looks like one: `SORT_KEY: date` is none.
_SUSPECT_WORDS = {"secret", "password", "token", "apikey"}
_SUSPECT_LAST_WORDS = {"key", "pass", "pat", "sas", "auth", "credential", "credentials"}
_QUALIFIERS = {"", "prod", "dev", "test", "staging", "primary", "secondary", "value", "base"}
_HARMLESS_WORDS = {
    *("id", "name", "version", "hash", "sha", "checksum", "fingerprint", "path", "file", "dir"),
    *("public", "pub", "gpg", "cache", "sort", "partition", "row", "object", "s3", "idempotency"),
    *("shard", "routing", "lookup", "dedup", "group", "metric", "label", "column", "run", "model"),
    *("dataset", "data", "checkpoint", "experiment", "commit", "vault", "tenant"),
}
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_TOKEN = re.compile(r"[A-Za-z0-9_+/.~-]{16,512}={0,2}")
_WORD_OR_NUMBER = re.compile(r"[A-Z]?[a-z]{2,13}|[A-Z]{2,5}|\d{1,4}")
_FILE_ENDING = re.compile(r"\.[a-z]{2,11}\d?$")
_STANDS_FOR_ANOTHER = re.compile(
    r"(?s).*\$[{(].*|\$[A-Z_]+|\$[a-z_]+|<.*>|\[.*\]|\{.*\}|\*+|(?:https?://|azureml:|\.{1,2}/).*"
)
_LONGEST_TEMPLATE = 1000
# `${X:-default}` and `${{ secrets.X || 'default' }}` are not among these: a default may be secret.
_PLACEHOLDER = re.compile(
    r"\$\{\{(?![^{}]*\|\| *['\"][^'\"])[^{}]*(?:\}\}|$)|\$\{[\w.]+(?::?-)?\}|\$\([A-Za-z_][\w.-]+\)"
    r"|\$[A-Z]+(?:_[A-Z]+)+\b|%[A-Z]+(?:_[A-Z]+)+%"
)
# `InstrumentationKey=` is long and mixed enough to pass for a key. A key's padding ends its value.
_NAME_OF_A_SETTING = re.compile(
    r"(?<![^\s;,?&])[A-Za-z][a-z]+(?:[A-Z][a-z]{1,20}){0,3}=(?=[^=\s;,&])"
)
# The parts of a value that give no secret away. \0 stands for a placeholder.
_HARMLESS_PART = re.compile(
    r"""
    bearer | basic | token |                    # The scheme of a header, or nothing.
    | (?!\w*(?:key|pass\w*|pwd?|sig|signature|secret|token|pat|auth|sas|credentials?|code)=)
      [a-z]{1,40} = [^=$][^$]*                  # A setting such as `Server=db`.
    | (?:\w{1,40}=)?                            # A placeholder, perhaps after `Key=`,
      (?:[\w+]+://)? (?:[\w.@\0-]+:)?           # or after `https://user:`,
      (?:[a-z]{2,4}[_-])?                       # or after a token's prefix, such as `hf_`,
      \0 [\0_:/.-]* (?:@[\w.:/\0-]+)? [}\]]*    # and perhaps before `@host`.
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_template(value: str) -> bool:
    """Whether the value has a placeholder in place of its secret, as `Key=${KEY}` has."""
    marked, placeholders = _PLACEHOLDER.subn("\0", value)
    if not placeholders or len(marked) > _LONGEST_TEMPLATE:
        return False
    parts = re.split(r"[\s;,?&'\"]", marked)
    words = re.split(r"[\s;,?&'\"=:@\0]", _NAME_OF_A_SETTING.sub("", marked))
    return all(map(_HARMLESS_PART.fullmatch, parts)) and not any(map(looks_random, words))


def is_secret_name(name: str) -> bool:
    """Whether any value of this name is hidden."""
    return _SURE_NAME.search(name) is not None


@lru_cache(maxsize=1024)
def is_suspect_name(name: str) -> bool:
    """Whether a value of this name may be a secret. `suits` then tells."""
    words = [word.lower() for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)]
    if not _HARMLESS_WORDS.isdisjoint(words):
        return False
    words = [bare for word in words if (bare := word.rstrip("0123456789")) not in _QUALIFIERS]
    is_api_key = ("api", "key") in pairwise(words)
    return is_api_key or bool(_SUSPECT_WORDS & set(words) or _SUSPECT_LAST_WORDS & set(words[-1:]))


def suits(name: str, value: str) -> bool:
    """Whether the value of a suspect name looks like a secret."""
    if looks_random(value):
        return True
    # People choose passwords. They mix more than `SECOND_PASS: stage2_eval` does.
    is_mixed = re.search(r"\d", value) and re.search(r"[A-Z!@#%^&*+]|\d[a-z]", value)
    is_one_word = re.fullmatch(r"[^\s$/]{8,}", value)
    return bool(name.lower().endswith("pass") and is_mixed and is_one_word)


def may_be_a_key(name: str, value: str) -> bool:
    """Whether to hide a value after a suspect flag, though it is too short to be sure of."""
    if not name.startswith("--") or _FILE_ENDING.search(value) or "$" in value:
        return False
    runs = re.findall(r"[A-Za-z0-9]{10,}", value)
    return any(re.search(r"\d[A-Za-z]{1,30}\d", run) for run in runs)


def looks_random(value: str) -> bool:
    """Whether it looks like a key or a token, and not like a word, date, path or model's name."""
    if not _TOKEN.fullmatch(value) or _FILE_ENDING.search(value):
        return False
    for run in re.findall(r"[A-Za-z0-9]{16,}", value):
        if re.search(r"\d|[a-z][A-Z]", run) and not run.isdecimal() and not _is_words(run):
            return True
    # Base64 and UUIDs: broken up by punctuation, and changing between letters and digits all along.
    runs = re.findall(r"[A-Za-z0-9]+", value)
    return len(value) >= 32 and len(_PIECE.findall(value)) - len(runs) > len(value) / 6


def _is_words(run: str) -> bool:
    """Whether it is a few words and at most one long number, as `ValidationAccuracyTop5` is."""
    pieces = _PIECE.findall(run)
    is_short = len(pieces) < 7 and len(re.findall(r"\d{3,}", run)) < 2
    return is_short and all(map(_WORD_OR_NUMBER.fullmatch, pieces))


def is_plain_word(value: str) -> bool:
    """Whether it is a word such as `postgres`: a poor password, but common in names and paths."""
    return re.fullmatch(r"[A-Za-z][a-z]{0,11}", value) is not None


def is_worth_hiding(name: str, value: str) -> bool:
    """Whether the value is to be hidden wherever it stands, and not just beside its name.

    A reference, a path or a short word would take innocent text with it.
    """
    if not is_secret_name(name):
        return is_suspect_name(name) and suits(name, value)
    if len(value) < 6 or _STANDS_FOR_ANOTHER.fullmatch(value) or is_template(value):
        return False
    if value.startswith("/"):
        return looks_random(value)
    if name.lower().endswith("token"):  # It may be a tokenizer's: a word, or a number.
        return re.fullmatch(r"[A-Za-z_ ]{1,15}|\d{1,7}", value) is None
    return len(value) >= 8 or not value.isalpha()
