"""Finds secrets in running text: by their own form, or by the name in front of them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from amlio.diagnostics.secret_names import (
    KEYWORD,
    is_secret_name,
    is_suspect_name,
    is_template,
    looks_random,
    may_be_a_key,
    suits,
)


class Found(NamedTuple):
    what: str
    """The kind of secret or, for a named value, its name."""
    span: tuple[int, int]


_GAP = r"(?:\s|\\\n){1,80}"
_USER_FLAG = rf"(?:-[sSLkf]{{0,4}}u|--user|--proxy-user)(?:=|{_GAP})?[\"']?[\w.@${{}}+-]{{0,100}}:"
_SAME_COMMAND = r"[^;&|\n]{0,300}?"
_LITERAL = r"([^\s\"'$<{/-][^\s\"']{0,300})"
_IN_A_STRING = r"([^;\s\"'$<{/.`][^;\s\"']{0,300})"
# A forum has `/t/TOPIC/NUMBER` where a conda channel has `/t/TOKEN/NAME`.
_CONDA_TOKEN = r"://[^/\s]{1,200}(?:/conda)?/t/([\w.~+=-]{1,300})(?![\w.~+=-]|/\d+(?![\w-]))"
# Text that is a secret wherever it stands; group 1 is the part to hide. Each pattern stands under
# a piece of text that it needs, so that nearly all are never even compiled.
_FORMS = {
    "a SAS signature": {
        "sig": r"(?:\b|%26)sig(?:=|%3[Dd])([^&\s\"'$<{][^&\s\"']*)",
    },
    "a storage or service key": {
        "Key=": r"(?:Account|SharedAccess)Key=([^;\s\"'$<{][^;\s\"']*)",
    },
    "a signed URL": {
        "-Signature=": r"X-(?:Amz|Goog)-Signature=(\w+)",
    },
    "a password in a URL": {
        "://": r"://[^/\s:@]{0,200}:([^/\s@$<{][^/\s]{0,200})@",
        "@": r"://\w{1,99}:(?!\d+/)([^/\s@$<{][^\s@\"',;]{0,200})@[\w.-]+[:/]",
    },
    "a webhook's key": {
        "hooks.slack": r"hooks\.slack\.com/services/\w+/\w+/(\w{20,})",
    },
    "a password in a connection string": {
        ";": rf";[ \t]?(?i:pwd|password)={_IN_A_STRING}",
        "={": r";[ \t]?(?i:pwd|password)=(\{[^}\s]{0,99}\d[^}\s]{0,99}\})",
        "Pwd=": rf"Pwd={_IN_A_STRING}",
        "PWD=": rf"PWD={_IN_A_STRING};\w+=",
    },
    "an access token": {
        "_": r"\b((?:gh[pousr]_|github_pat_|hf_)[A-Za-z0-9_-]{30,})",
        "-": r"\b((?:sk-|pypi-AgE)[\w-]{30,}|(?:glpat-|xox[abprs]-\d)[\w-]{20,})",
        "AIzaSy": r"(AIzaSy[\w-]{20,})",
        ".eyJ": r"(eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{10,})",
    },
    "a client secret": {
        "Q~": r"(?<![\w~.-])([\w~.-]{3}\dQ~[\w~.-]{31,36})(?![\w~-])",
    },
    "a bearer token": {
        "Bearer ": r"Bearer ([\w.+/=-]{20,})",
        "SharedKey ": r"SharedKey \w{3,24}:([\w.+/=-]{20,})",
        "uthorization": r"uthorization[\"']?: [\"']?(?i:basic|token) ([\w.+/=-]{12,})",
    },
    "an AWS access key": {
        "AKIA": r"\b(AKIA[0-9A-Z]{16})\b",
    },
    "a private key": {
        "PRIVATE KEY": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([^-]+)",
    },
    "a password": {
        "curl": rf"curl\s{_SAME_COMMAND}(?<!\S){_USER_FLAG}{_LITERAL}",
        "login": rf"(?<![\w/.-])login\s{_SAME_COMMAND}(?<!\S)-p{_GAP}[\"']?{_LITERAL}",
        "sshpass": rf"sshpass{_GAP}-p\s?[\"']?{_LITERAL}",
        "mysql": rf"mysql\w{{0,5}}\s{_SAME_COMMAND}(?<!\S)-p[\"']?{_LITERAL}",
        # Other programs use -u for `user:group` too, and a group's name has no digit.
        "-u": rf"(?<!\S)(?<!python )(?<!python3 ){_USER_FLAG}"
        r"((?=\S{0,99}\d)[A-Za-z][^\s\"'./:]{7,300})",
    },
}
# The same, but only if that part looks random: `https://team@host` and `login azure` hold none.
_FORMS_IF_RANDOM = {
    "a token in a URL": {
        "@": r"https?://([^/\s:@]{16,300}):?(?:x-oauth-basic)?@",
        "/t/": _CONDA_TOKEN,
        "code=": r"[?&]code=([\w+/.~-]{20,300}={0,2})",
    },
    "an access token": {
        "login": rf"login(?:{_GAP}--(?:relogin|cloud|verify)){{0,3}}{_GAP}[\"']?{_LITERAL}",
        "login(": r"login\([\"']([\w.+/=-]{16,512})[\"']",
        " login": rf"echo{_GAP}[\"']?{_LITERAL}[\"']? ?\|[^|;\n]{{0,99}} login",
    },
}
# Too doubtful to warn of, but hidden where they stand.
_DOUBTFUL_FORMS = {
    "a token in a URL": {
        "@": r"https?://((?=\w{0,300}\d[A-Za-z])\w{8,300}):?@",
        "/t/": _CONDA_TOKEN,
    },
}
_LISTED_ARGUMENT = re.compile(
    r"""(?<=[\[( ,])(?P<opening>[ub]?\\?(?P<quote>["']))"""
    r"""(?P<word>(?:(?!(?P=quote))[^\n]){0,2000}?)(?P<closing>\\?(?P=quote)[,\])])"""
)

# `API_KEY: value`, `API_KEY=value` and `--api-key value`, up to the start of the value.
_NAME_AND_SIGN = re.compile(
    rf"(?P<tail>(?:{KEYWORD})[\w-]{{0,40}})"
    r"(?:[\"']?[ \t]{0,20}(?P<sign>[:=])[ \t]{0,40}"
    r"(?:(?:&[\w-]{1,40}|!!str)[ \t]{1,9}(?=\S))?"  # YAML's anchor or tag.
    r"(?:(?:[|>][-+]?)?\n[ \t]{1,80}(?!\S{0,99}:\s))?"  # YAML's value on the next line.
    rf"|{_GAP}(?!-))",
    re.IGNORECASE,
)
_NAME_HEAD = re.compile(r"(?<![\w-])[\w-]*\Z")
_VALUE = re.compile(r"\"([^\"$\n][^\"\n]*)|'([^'$\n][^'\n]*)|([^\s\"'$|>{]\S*)")
_REST_OF_LINE = re.compile(r"[^\s\"'$|>{#]\S*(?:[ \t]+[^\s#]\S*)*")
_DEFAULT = re.compile(r"[\"']?\$\{\w+:?[-=]([^${}\n]+)")
_NO_DEFAULT = re.compile(r":(?:-\}|[?+])")
_TOKEN = re.compile(r"[\"']?([\w+/.~-]{16,512}={0,2})")
_WORD = re.compile(r"[\"']?([^\s\"']{8,99})")
_REFERENCE = re.compile(r"[\"']?\$(?:\{\{ ?(?:parent\.)?inputs\.|\{)?(\w+)")


def find_secrets(text: str) -> Iterator[Found]:
    """Each piece of text that is a secret by its form alone."""
    yield from _matches(text, _FORMS)
    for found in _matches(text, _FORMS_IF_RANDOM):
        if looks_random(text[slice(*found.span)]):
            yield found


def find_all_to_hide(text: str) -> Iterator[Found]:
    """Each secret and possible secret, also in a list such as `['--password', 'X']`."""
    for each in {text, _as_command_line(text)}:
        yield from find_secrets(each)
        yield from find_named_values(each)
        yield from _matches(each, _DOUBTFUL_FORMS)


def _as_command_line(text: str) -> str:
    """The text with each quoted item of a list as a bare word, in the same place."""
    if "'," not in text and '",' not in text:
        return text

    def bare(item: re.Match[str]) -> str:
        word = re.sub(r"\s", "_", item["word"])
        return " " * len(item["opening"]) + word + " " * len(item["closing"])

    return _LISTED_ARGUMENT.sub(bare, text)


def _matches(text: str, forms: dict[str, dict[str, str]]) -> Iterator[Found]:
    for what, patterns in forms.items():
        for needed, pattern in patterns.items():
            if needed not in text:
                continue
            for match in re.finditer(pattern, text):
                if not is_template(match[1]):
                    yield Found(what, match.span(1))


class _Name(NamedTuple):
    text: str
    value_start: int
    is_certain: bool
    """It gives its value away alone: it is a secret's name, and a flag or has `:` or `=`."""
    is_yaml_key: bool


def find_named_values(text: str) -> Iterator[Found]:
    """Each value that follows a name such as `--api-key` or `PASSWORD=`, and is no reference."""
    done = 0
    for name in _names(text):
        if name.value_start >= done and (value := _value_of(name, text)):
            span = value.span(value.lastindex or 0)
            if not is_template(text[slice(*span)]):
                done = value.end()
                yield Found(name.text, span)


def find_named_references(text: str) -> Iterator[str]:
    """The inputs and variables that are given as a secret: `k`, in `--api-key ${{inputs.k}}`."""
    starts = [name.value_start for name in _names(text) if name.is_certain]
    starts += [login.end() for login in re.finditer(r"(?:wandb|huggingface-cli) login +", text)]
    for start in starts:
        if reference := _REFERENCE.match(text, start):
            yield reference[1]


def _value_of(name: _Name, text: str) -> re.Match[str] | None:
    if name.is_certain:
        start = name.value_start
        if name.is_yaml_key and (line := _REST_OF_LINE.match(text, start)):
            return line
        return _VALUE.match(text, start) or _DEFAULT.match(text, start)
    for pattern in (_TOKEN, _WORD):
        value = pattern.match(text, name.value_start)
        if value and (suits(name.text, value[1]) or may_be_a_key(name.text, value[1])):
            return value
    return None


def _names(text: str) -> Iterator[_Name]:
    for match in _NAME_AND_SIGN.finditer(text):
        before = text[max(0, match.start() - 120) : match.start()]
        head = _NAME_HEAD.search(before)
        name = (head[0] if head else "") + match["tail"]
        is_in_braces = head is not None and before[: head.start()].endswith("${")
        if is_in_braces and _NO_DEFAULT.match(text, match.end("tail")):
            continue  # `${TOKEN:-}` and `${TOKEN:?message}` give the name no value.
        is_joined = bool(match["sign"]) or name.startswith("--")
        # Without a sign, as in `aws configure set NAME VALUE`, it may also be a word of a sentence.
        is_identifier = is_secret_name(name) and not name.isalpha()
        if is_identifier or (is_joined and (is_secret_name(name) or is_suspect_name(name))):
            starts_line = head is not None and not before[: head.start()].split("\n")[-1].strip()
            is_yaml_key = starts_line and match["sign"] == ":"
            yield _Name(name, match.end(), is_joined and is_secret_name(name), is_yaml_key)
