"""Asks what one conda command would install. `conda_child.py` answers, with rattler."""

import json
import re
import sys
import tempfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from amlio.environments.solving.answers import Answer, NoAnswer, Unreachable
from amlio.environments.solving.cache import listings_folder
from amlio.environments.solving.channels import CondaSettings
from amlio.environments.solving.programs import new_deadline, run_solver

_CHILD = "amlio.environments.solving.conda_child"


class CondaQuestion(NamedTuple):
    specs: list[str]
    """A channel in one of them is one of the labels in `channels`."""
    channels: dict[str, list[str]]
    """The addresses of each, by a label that holds no secret, in order of priority."""
    implied: dict[str, list[str]]
    """One that the image's own settings may add. It is asked only before a refusal."""

    @property
    def addresses(self) -> list[str]:
        return list(chain(*self.channels.values(), *self.implied.values()))


def conda_question(
    specs: Sequence[str], channels: Sequence[str], settings: CondaSettings
) -> CondaQuestion:
    with_r = any(re.match(r"(.*::)?(r\b|mro-)", spec) for spec in specs)
    labels: dict[str, str] = {}

    def label(channel: str) -> str:
        channel = re.sub(r"/(linux-64|noarch)/?$", "", channel.strip())
        is_plain = re.fullmatch(r"\w[\w-]*", channel)
        return labels.setdefault(channel, channel if is_plain else f"channel-{len(labels) + 1}")

    named = [each for each in channels if each != "nodefaults"]
    for channel in named or ["defaults"]:
        label(channel)
    if "nodefaults" in channels or "defaults" in named:
        implied = []
    else:  # Miniconda adds `defaults`. Where a file names none, Miniforge takes conda-forge.
        implied = ["defaults" if named else "conda-forge"]
    labelled = []
    for spec in specs:
        channel, _, rest = spec.partition("#")[0].strip().rpartition("::")
        labelled.append(f"{label(channel)}::{rest}" if channel else rest)
    return CondaQuestion(
        labelled,
        {label: settings.locate(channel, with_r=with_r) for channel, label in labels.items()},
        {each: settings.locate(each, with_r=with_r) for each in implied if each not in labels},
    )


def solve_conda(question: CondaQuestion, settings: CondaSettings) -> Answer:
    with tempfile.TemporaryDirectory(prefix="amlio-") as folder:
        scratch = Path(folder)
        request = question._asdict() | {
            "cache": str(listings_folder("conda", question.addresses, scratch)),
            "verifies_tls": settings.verifies_tls,
            "timeout": settings.timeout,
        }
        command = (sys.executable, "-m", _CHILD)
        done = run_solver(command, json.dumps(request), scratch, settings.variables, new_deadline())
    try:
        reply = json.loads(done.stdout)
    except ValueError:
        raise NoAnswer(f"rattler ended with status {done.returncode} and no answer") from None
    if "failure" in reply:
        kind = Unreachable if reply["is_unreachable"] else NoAnswer
        raise kind(reply["failure"])
    return Answer.from_json(reply)
