"""Follows a page of the manual as a reader would, and checks the output that the page shows.

| A fenced block of | Is                                                                  |
| `yaml`, `python`  | Saved, under the name that its first line gives as a comment        |
| `diff`            | Applied to the file that its first line names in the same way       |
| `sh`              | Run. It must fail if the output shown has an error, and only then   |
| `text`            | The output of the `sh` block before it. `...` stands for any text   |
| `shell`           | Not run: it installs amlio                                          |
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tests.support.components import REPOSITORY

JOB_NAME = r"job_\d{8}_\d{6}_[0-9a-f]{8}"
SECONDS = r"\b\d+\.\d+ s\b"


class Block(NamedTuple):
    language: str
    text: str


class Step(NamedTuple):
    """An `sh` block, and what it really printed."""

    commands: str
    output: str


def blocks_of(page: str) -> list[Block]:
    fenced = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", Path(REPOSITORY, page).read_text())
    return [Block(*each) for each in fenced]


def follow(page: str, varying: Sequence[str] = ()) -> list[Step]:
    """Does all that the page says. `varying` are patterns of output that may differ from it."""
    blocks = blocks_of(page)
    steps = []
    for block, following in zip(blocks, [*blocks[1:], Block("", "")], strict=True):
        if block.language in ("yaml", "python"):
            _save(block.text)
        elif block.language == "diff":
            _apply(block.text)
        elif block.language == "sh":
            shown = following.text if following.language == "text" else ""
            steps.append(_run_and_check(block.text, shown))
        elif block.language == "text":
            assert steps, f"no command comes before this output:\n{block.text}"
            assert_shown(block.text, steps[-1].output, varying)
        else:
            assert block.language == "shell", f"nothing is done with this block:\n{block.text}"
    return steps


def run(commands: str) -> subprocess.CompletedProcess[str]:
    """Runs them in bash with this Python's `amlio`, and follows them if they change folder."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.NamedTemporaryFile("r") as last_folder:
        done = subprocess.run(
            ["bash", "-euc", f"trap 'pwd > {last_folder.name}' EXIT\n{commands}"],
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        os.chdir(last_folder.read().rstrip("\n"))
    return done


def assert_shown(shown: str, output: str, varying: Sequence[str] = ()) -> None:
    """The output is line for line what is shown, but for job names, times and `varying`."""
    real = output.replace(os.environ["AMLIO_HOME"], "~/.amlio")
    expected = shown
    for differing in (JOB_NAME, SECONDS, *varying):
        expected, real = (re.sub(differing, "<varies>", text) for text in (expected, real))
    pattern = "".join(map(_line_pattern, expected.splitlines()))
    assert re.fullmatch(pattern, real), f"the page shows:\n{shown}\nbut the output is:\n{output}"


def _line_pattern(line: str) -> str:
    if line == "...":
        return r"(?:.*\n)*?"
    return ".*".join(map(re.escape, line.split("..."))) + r"\n"


def _run_and_check(commands: str, shown: str) -> Step:
    done = run(commands)
    must_fail = bool(re.search(r": error: | Failed: ", shown))
    assert done.returncode == (1 if must_fail else 0), f"{commands}\n{done.stdout}"
    if ": warning: " not in shown:
        assert "warning:" not in done.stdout, f"the page hides a warning:\n{done.stdout}"
    return Step(commands, done.stdout)


def _save(content: str) -> None:
    path = _named_file(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def _apply(diff: str) -> None:
    path = _named_file(diff)
    lines = diff.splitlines(keepends=True)[1:]
    before = "".join(line[1:] for line in lines if not line.startswith("+"))
    after = "".join(line[1:] for line in lines if not line.startswith("-"))
    content = path.read_text()
    assert content.count(before) == 1, f"{path} must have this just once:\n{before}"
    path.write_text(content.replace(before, after))


def _named_file(block: str) -> Path:
    comment = re.match(r"# (\S+)\n", block)
    assert comment, f"the first line must name the file:\n{block}"
    return Path(comment[1])
