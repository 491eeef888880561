"""Cuts the solvers' explanations, which may run to pages, down to a sentence or two."""

import re
from collections.abc import Mapping

from amlio.environments.solving.blame import Refused
from amlio.environments.solving.credentials import without_credentials

_LONGEST = 260
_BRANCH = re.compile(r"([│├└─ ]*)(.*)")
_NO_CANDIDATES = ", for which no candidates were found."
_NOT_ON_THE_INDEX = re.compile(
    r"was not found in the|there (is no version|are no versions) of|(is|are) available"
)
_ABOUT_A_RELEASE = re.compile(r"depends? on|no wheels|no usable wheels|yanked")
_SAYS_NOTHING = re.compile(
    r"you require .*|we know from \(\d+\) that .*| \(reason: [^)]*\)"
    r"|\{[^{}]*\}|the requested Python version \(.*?\) does not satisfy \S+"
)
_LIST_OF_VERSIONS = re.compile(
    r"only the following versions of \S+ are available:(?: \S+[<>=]\S+)*|only \S+ is available"
)


def shortened(text: str) -> str:
    """Cuts out the middle of a long text. The end stays, since it usually has the point."""
    text = " ".join(without_credentials(text).split()).rstrip(".")
    if len(text) <= _LONGEST:
        return text
    start, end = text[: _LONGEST // 2], text[-_LONGEST // 2 :]
    return f"{start.rpartition(' ')[0]} ... {end.partition(' ')[2]}"


def network_failure(text: str) -> str:
    """The address and the last cause, from a chain of errors."""
    text = without_credentials(text)
    address = re.search(r"(?:https?|file)://[^\s)`']+", text)
    status = re.search(r"HTTP status \w+ error \((.*?)\)", text)
    last_line = text.strip().rpartition("\n")[2]
    cause = re.sub(r"^\s*(Caused by|cause|error): | \(os error \d+\)", "", last_line)
    where = "the registry"
    if address:
        where = re.sub(r"/(linux-64|noarch)/.*", "", address[0]).rstrip("/")
    return shortened(f"{where} answers {status[1]}" if status else f"{where} failed: {cause}")


def conda_refusal(text: str, pins: Mapping[str, str]) -> Refused:
    """Reads the tree that rattler draws. `pins` has the text of each requirement, by name."""
    text = text.removeprefix("Cannot solve the request because of: ")
    if absent := re.match(
        r"No candidates were found for ((?:\S+::)?([\w.+-]+).*?)\.?$", text, re.M
    ):
        wanted = absent[1].removesuffix(" *")
        return Refused(f"no channel has {wanted} for Linux", {absent[2]}, is_missing=True)
    chains = _chains(text)
    # Builds for other Pythons fill most of the tree, and matter only if there are no others.
    failing = [each for each in chains if "can be installed" not in each[0]] or chains
    chain = next((each for each in failing if _name_in(each[-1]) != "python"), failing[0])
    first, last = _name_in(chain[0]), _name_in(chain[-1])
    names = {first, last, *(_name_in(each[0]) for each in chains if each not in failing)}
    if last == "python" and first != last and last in pins:
        return Refused(f"{_subject(chain[0])} has no build that goes with {pins[last]}", names)
    steps = [line for line in chain[:-1] if line.endswith("would require")]
    ending = chain[-1]
    if ending.endswith(_NO_CANDIDATES):
        verdict = f"conflicts with {pins[last]}" if last in pins else "no channel has"
        ending = f"{ending.removesuffix(_NO_CANDIDATES)}, which {verdict}"
    return Refused(shortened(" ".join([*steps, ending])), names)


def _chains(text: str) -> list[list[str]]:
    """The lines from each root of the tree to each of its leaves."""
    chains: list[list[str]] = []
    path: list[tuple[int, str]] = []
    for line in text.strip().splitlines():
        drawing, words = re.findall(_BRANCH, line)[0]
        if words.startswith("The following packages are incompatible"):
            continue
        if path and len(drawing) > path[-1][0]:
            chains.pop()  # The line before was no leaf.
        path = [*(each for each in path if each[0] < len(drawing)), (len(drawing), words)]
        chains.append([words for _, words in path])
    return chains or [[text]]


def _name_in(line: str) -> str:
    return line.partition(" ")[0].rpartition("::")[2].rstrip(",")


def _subject(line: str) -> str:
    return re.split(r" cannot be| can be| would", line)[0].removesuffix(" *")


def uv_refusal(text: str, python: str) -> Refused:
    """Reads uv's proof. Only its premises are kept, less those that repeat the user's file."""
    proof = " ".join(text.partition("cause:")[2].partition("\nhint:")[0].split())
    steps = re.findall(r"(?:And because|Because) (.*?),? we can conclude", proof) or [proof]
    required = " ".join(step.partition("you require ")[2] for step in steps)
    names = set(re.findall(r"(?<![\w.=<>!~+-])[a-z0-9][\w-]*", required))
    is_missing = bool(_NOT_ON_THE_INDEX.search(proof)) and not _ABOUT_A_RELEASE.search(proof)
    premises = dict.fromkeys(_premise(step, python, is_missing) for step in steps)
    return Refused(shortened("; ".join(filter(None, premises)) or proof), names, is_missing)


def _premise(step: str, python: str, is_missing: bool) -> str:
    step = _SAYS_NOTHING.sub("", step)
    if not is_missing:
        step = _LIST_OF_VERSIONS.sub("", step)
    step = re.sub(r"(depends? on Python\S*[\d*])", rf"\1, not {python}", step)
    # By now it is known that no source package will do either.
    step = step.replace(
        "no usable wheels", f"no usable wheel or source package for Python {python}"
    )
    return re.sub(r"^(\s*and\b)+|(\band\s*)+$", "", step).strip()
