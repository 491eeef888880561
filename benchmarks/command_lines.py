"""amlio's errors on random command lines, beside what argparse and click really do with them.

The scripts run in this Python, and in each that `$AMLIO_BENCH_PYTHONS` names. All need click.
"""

import json
import os
import random
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import parsers
from tests.support.arguments import errors_for

SCRIPTS_PER_LIBRARY, LINES_PER_SCRIPT = 2_000, 5
_RUN_ALL = """
import json, sys
from importlib.metadata import version
from parsers import is_refused

def fails(script, words):
    try:
        return is_refused(script, words)
    except (IndexError, TypeError):  # Old argparse crashes on `-v=`, and click 7 on some tuples.
        return True

refused = [fails(script, words) for script, words in json.load(sys.stdin)]
name = f"Python {sys.version.split()[0]} with click {version('click')}"
print(json.dumps([name, refused]))
"""

Case = tuple[str, list[str]]
"""A script, and the words that it is given."""


def run(folder: Path) -> None:
    cases = _random_cases()
    pythons = [sys.executable, *os.environ.get("AMLIO_BENCH_PYTHONS", "").split()]
    refusals_by_python = [_refusals(python, cases) for python in pythons]
    refused = found = false_errors = 0
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)  # `errors_for` writes the script into the current folder.
        for case, *refusals in zip(cases, *refusals_by_python, strict=True):
            has_error = bool(errors_for(*case))
            if all(refusals):
                refused += 1
                found += has_error
            elif has_error:
                false_errors += 1
                print(f"a false error for {shlex.join(case[1])}, with this script:\n{case[0]}")
    print(f"{len(cases):,} command lines, of which every version refuses {refused:,}")
    print(f"amlio gives an error for {found:,} of those, {found / refused:.1%}")
    print(f"and for {false_errors:,} that some version accepts")


def _random_cases() -> list[Case]:
    chance = random.Random(0)
    cases = []
    for make_script in (parsers.argparse_script, parsers.click_script):
        for _ in range(SCRIPTS_PER_LIBRARY):
            script, levels = make_script(chance)
            for _ in range(LINES_PER_SCRIPT):
                cases.append((script, parsers.command_line(chance, levels)))
    return cases


def _refusals(python: str, cases: list[Case]) -> list[bool]:
    answer = subprocess.check_output(
        [python, "-c", _RUN_ALL],
        input=json.dumps(cases),
        text=True,
        env=os.environ | {"PYTHONPATH": str(Path(parsers.__file__).parent)},
    )
    name, refusals = json.loads(answer)
    print(f"{name} refuses {sum(refusals):,}")
    return refusals
