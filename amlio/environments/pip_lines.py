"""Reads one line of a requirements file. An entry under a conda file's `pip` is such a line too."""

import re
import shlex
from functools import lru_cache
from typing import NamedTuple

from amlio.diagnostics import did_you_mean, shown
from amlio.environments.markers import is_simple
from amlio.environments.requirements import (
    TEMPLATE,
    Installs,
    Misread,
    PipOption,
    Place,
    Requirement,
    normalised,
)

LONG_NAMES = {
    "-i": "--index-url",
    "-f": "--find-links",
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-C": "--config-settings",
}
_OF_ONE_REQUIREMENT = ("--hash", "--config-settings", "--global-option", "--install-option")
OPTIONS_WITH_VALUES = (
    *LONG_NAMES.values(),
    *("--extra-index-url", "--pypi-url", "--trusted-host", "--no-binary", "--only-binary"),
    *("--use-feature", "--all-releases", "--only-final", *_OF_ONE_REQUIREMENT),
)
SWITCHES = ("--pre", "--no-index", "--prefer-binary", "--require-hashes")
_ONLY_FOR_THE_COMMAND = (
    *("-U", "--upgrade", "--no-deps", "--no-cache-dir", "--force-reinstall", "--user"),
    *("--ignore-installed", "--no-build-isolation", "--use-deprecated", "-q", "--quiet"),
)
_ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tar.xz", ".txz")
_LONGEST = 2000

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
_CLAUSE = (
    r" *(?:(?:[<>]=?|[=!]=|~=(?= *\d+\.\d)) *\d+(?:\.\d+)*(?:\.post\d+)?|==\d+(?:\.\d+)*\.\*) *"
)
_NAME_AND_EXTRAS = r"([A-Za-z0-9][\w.-]*(?<![._-])) *(?:\[([a-z0-9]+(?:[,_-][a-z0-9]+)*)\])?"

# Each pattern with its replacement. The first that gives a valid requirement is suggested.
_CORRECTIONS = (
    (r"^([^=<>!~]+?) *==? *([^=]+)=\w+$", r"\1==\2"),  # a=1.2=py_0, with conda's build string
    (r"(?<![=<>!~])=([<>])", r"\1="),  # a=>1
    (r"(?<![=<>!~])=(\d+(?:\.\d+)?)$", r"==\1.*"),  # a=1.2, which conda takes for any 1.2.x
    (r"(?<![=<>!~])=(?!=)", "=="),  # a=1.2.3
    (r"(?<=[\w\]])(?: +|: *)(?=\d)", "=="),  # a 1.2, or a: 1.2
    (r"^[\w-]+::|^pip3? install +|,$", ""),  # channel::a, pip install a, or a last comma
    (r"(?<=[\d*]) *(?=[<>!])", ","),  # a>=1 <2
    (r"([<>]=? *[\d.]+?)(?:\.\*|\+\w+)", r"\1"),  # a>=1.*, or a>=1+cpu
)


class _Wanted(NamedTuple):
    name: str
    text: str
    versions: str = ""
    extras: tuple[str, ...] = ()
    marker: str = ""
    location: str = ""


class _Complaint(NamedTuple):
    message: str
    fix: str
    is_doubtful: bool = False


class _Line(NamedTuple):
    wanted: _Wanted | None = None
    options: tuple[tuple[str, str], ...] = ()
    complaint: _Complaint | None = None
    is_understood: bool = True


def add_pip_line(installs: Installs, line: str, at: Place) -> None:
    _add(installs, _read_line(line), at)


def add_pip_argument(installs: Installs, argument: str, at: Place) -> None:
    """Adds a requirement from pip's command line, where it can hold no option or comment."""
    _add(installs, _read_requirement(argument), at)


def is_local(location: str) -> bool:
    """Whether a path or URL names something on the machine that runs pip."""
    scheme = re.match(r"(?:\w+\+)?(\w{2,})(?::|@)", location)
    return scheme is None or scheme[1].lower() == "file"


def _add(installs: Installs, line: _Line, at: Place) -> None:
    if line.wanted:
        name, text, versions, extras, marker, location = line.wanted
        installs.pip.append(
            Requirement(name, text, at, "pip", versions, extras, marker, location, run=installs.run)
        )
    for name, value in line.options:
        installs.pip_options.append(PipOption(name, value, at, installs.run))
    if line.complaint:
        installs.misread.append(Misread(at, *line.complaint))
    if line.complaint or not line.is_understood:
        installs.is_complete = False


@lru_cache(maxsize=4096)
def _read_line(line: str) -> _Line:
    if "#" in line:
        line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0]
    line = line.strip()
    if not line:
        return _Line()
    if "\n" in line:
        return _Line(is_understood=False)
    if line.startswith("-"):
        return _read_options(line)
    # As in pip, the options start at the first word with a hyphen in front.
    requirement, hyphen, rest = line.partition(" -")
    read = _read_requirement(requirement.strip())
    if not hyphen or read.complaint or not read.is_understood:
        return read
    after = _read_options("-" + rest)
    if after.complaint:
        return read._replace(complaint=after.complaint)
    for name, _ in after.options:
        if name not in _OF_ONE_REQUIREMENT:
            message = f"pip ignores `{name}` on the line of a requirement"
            complaint = _Complaint(message, "give it a line of its own", is_doubtful=True)
            return read._replace(complaint=complaint)
    return read


def _read_options(line: str) -> _Line:
    try:
        words = iter(shlex.split(line[: _LONGEST * 10]))
    except ValueError:
        return _Line(is_understood=False)
    options: list[tuple[str, str]] = []
    for word in words:
        if not word.startswith("-") or word == "-":
            return _Line(options=tuple(options), complaint=_stray(word))
        name, value = split_option(word)
        if name in OPTIONS_WITH_VALUES:
            value = value or next(words, "")
            if not value:
                return _Line(complaint=_Complaint(f"`{name}` has no value", "put it on this line"))
        elif name not in SWITCHES:
            return _Line(complaint=_unknown_option(name))
        if name == "--editable":
            return _Line(_located(value)._replace(text=f"-e {value}"))
        options.append((name, value))
    return _Line(options=tuple(options))


def _stray(word: str) -> _Complaint:
    if word == "-":
        message = "pip ignores a line that starts with `- `"
        return _Complaint(message, "remove the hyphen", is_doubtful=True)
    message = f"pip ignores {shown(word)} after an option"
    return _Complaint(message, "give it a line of its own", is_doubtful=True)


def split_option(word: str) -> tuple[str, str]:
    """An option's long name, and any value joined to it. pip takes the start of a name too."""
    if not word.startswith("--"):
        return LONG_NAMES.get(word[:2], word[:2]), word[2:]
    name, _, value = word.partition("=")
    known = {*OPTIONS_WITH_VALUES, *SWITCHES}
    meant = [each for each in known if each.startswith(name)]
    return (meant[0] if len(meant) == 1 else name), value


def _unknown_option(name: str) -> _Complaint:
    message = f"pip takes no {shown(name)} among requirements"
    if name in _ONLY_FOR_THE_COMMAND:
        return _Complaint(message, "remove it, or give it to `pip install` in a Dockerfile")
    near = did_you_mean(name, (*OPTIONS_WITH_VALUES, *SWITCHES))
    return _Complaint(message, near or "remove it", is_doubtful=True)  # A newer pip may have it.


@lru_cache(maxsize=4096)
def _read_requirement(text: str) -> _Line:
    if len(text) > _LONGEST or text.endswith("\\"):  # It goes on in the next entry.
        return _Line(is_understood=False)
    text = text.removesuffix(";")  # pip allows a marker to be empty.
    if (plain := _plain(text)) and not text.lower().endswith(_ARCHIVES):
        return _Line(plain)
    if _is_location(text):
        return _Line(_located(text))
    if TEMPLATE.search(text) and "://" not in text:
        return _with_template(text)
    return _read_with_packaging(text)


def _plain(text: str) -> _Wanted | None:
    """Reads the usual form of a requirement without `packaging`, which is slow to import."""
    requirement, has_marker, marker = (part.strip() for part in text.partition(";"))
    named = re.match(_NAME_AND_EXTRAS, requirement)
    if not named or not text.isascii() or (has_marker and not is_simple(marker)):
        return None
    versions = requirement[named.end() :].strip()
    if versions and not all(re.fullmatch(_CLAUSE, each) for each in versions.split(",")):
        return None
    extras = tuple(named[2].split(",")) if named[2] else ()
    return _Wanted(normalised(named[1]), text, versions, extras, marker)


def _is_location(text: str) -> bool:
    before = re.split(r"[;@]", text, maxsplit=1)[0].strip()
    is_archive = before.partition("[")[0].lower().endswith(_ARCHIVES)
    return is_archive or before.startswith((".", "file:")) or "/" in before or "\\" in before


def _located(text: str) -> _Wanted:
    location, _, marker = text.partition("; " if "://" in text else ";")
    named = re.search(rf"[#&]egg=({_NAME})|(?:^|/)(\w+)-\d[^/]*\.whl$", location)
    name = normalised(named[1] or named[2]) if named else ""
    return _Wanted(name, text, marker=marker.strip(), location=location.strip())


def _with_template(text: str) -> _Line:
    """Reads the package's name from a line whose version is still to be filled in."""
    named = re.match(rf"({_NAME}) *(?:\[([\w, -]*)\])? *[<>=~!]=", text)
    if named is None:
        return _Line(is_understood=False)
    extras = tuple(re.findall(r"[\w-]+", named[2] or ""))
    return _Line(_Wanted(normalised(named[1]), named[1], "", extras), is_understood=False)


def _read_with_packaging(text: str) -> _Line:
    from packaging import requirements

    try:
        read = requirements.Requirement(text)
    except (ValueError, RecursionError):
        return _Line(complaint=_why_invalid(text))
    name, extras = normalised(read.name), tuple(sorted(read.extras))
    marker = str(read.marker or "")
    return _Line(_Wanted(name, text, str(read.specifier), extras, marker, read.url or ""))


def _why_invalid(text: str) -> _Complaint:
    message = f"pip cannot read the requirement {shown(text)}"
    corrected = (re.sub(pattern, replacement, text) for pattern, replacement in _CORRECTIONS)
    meant = next((each for each in corrected if _plain(each)), None)
    fix = f"write {shown(meant)}" if meant else "write one package, as NAME or NAME==VERSION"
    # Before 24.1, pip took anything for a version, and needed no comma between two bounds.
    old_clause = r"(?:[<>]=?|[=!~]=) *[^\s,;()=<>]+"
    old_form = rf"{_NAME} *(?:\[[\w, .-]*\])? *\(?{old_clause}(?:[ ,]*{old_clause})*\)? *(?:;.*)?"
    is_made_up = re.search(r"== *(?:latest|[\d.]*\.x)$", text, re.I)
    if re.fullmatch(old_form, text) and not is_made_up:
        return _Complaint(f"since version 24.1, {message}", fix, is_doubtful=True)
    return _Complaint(message, fix)
